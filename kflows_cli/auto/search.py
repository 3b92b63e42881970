"""Which designs are tried, in what order. Cheap trials decide where the expensive ones go."""

from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.auto import views
from kflows_cli.auto.contest import Contest, Entry
from kflows_cli.auto.design import SHAPES, Design, polynomial, polynomial_within, radial
from kflows_cli.auto.examples import evenly
from kflows_cli.auto.least_squares import residuals
from kflows_cli.auto.metric import farthest_points, learn_metric
from kflows_cli.auto.noise import TRUSTS, noise_level
from kflows_cli.auto.views import View
from kflows_cli.progress import Progress
from kflows_cli.regression.filtering import Filter
from kflows_cli.regression.monomials import monomial_count

STRENGTHS = {
    "weights": (1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 1.0),
    "slopes": (1e-7, 1e-5, 1e-4, 1e-3, 1e-2, 0.05, 0.2),
}
# Runs that stay within about 1e-10 are at the precision of the data or of the arithmetic.
EXACT = np.log(1e-10)
FEW_CENTRES, MANY_CENTRES = 300, 1600
USUAL_SHAPE = "inverse-multiquadric"


class Search:
    def __init__(self, contest: Contest, scale: int, names: list[str]) -> None:
        """`scale` is the series' time scale, and `names` are those of the observed columns."""
        self.contest, self.examples, self.scale, self.names = contest, contest.examples, scale, names
        self.rows = contest.folds[0].rows
        self.windows = self.examples.windows(self.rows)
        self.states = [views.newest_row(self.examples, self.windows)]
        self.plain: list[Entry] = []
        self.ranked_views: list[View] = []
        self.learned: list[tuple[Entry, View, str, Array]] = []
        self.losses = np.empty(0)

    def run(self, progress: Progress) -> list[Entry]:
        """All the entries, the most deserving first."""
        stages = {
            "Trying linear models": self.linear,
            "Trying polynomials": self.polynomials,
            "Choosing what to look at": self.choose_views,
            "Learning the kernel": self.learn,
            "Fitting more centres": self.enlarge,
            "Separating the noise": self.denoise,
        }
        for done, (name, stage) in enumerate(stages.items()):
            progress(name, done, len(stages) + 1)
            stage()
            if self.contest.best.loss < EXACT or not self.states[0].variables:
                break
        progress("Fitting all the rows", len(stages), len(stages) + 1)
        return self.ranking()

    def ranking(self) -> list[Entry]:
        """A plainer model stands unless another is clearly better, so that luck is not taken for skill."""
        ranked = sorted(self.contest.entries, key=lambda entry: entry.loss)
        for entry, margin in zip(self.plain, (2.5, 2.5, 0.5), strict=False):
            if not ranked[0].beats(entry, margin):
                return [entry, *ranked]
        return ranked

    def linear(self) -> None:
        newest = views.lag_matrix(self.examples, np.arange(1))
        # With no slope at all the step is the mean, and with no input the increment is.
        mean = Design("nothing: it is the mean", (polynomial(newest, newest.shape[1], 1),), "slopes")
        drift = Design("nothing: it is a steady drift", (polynomial(newest[:, :0], 0, 1),))
        self.plain = [self.contest.enter(mean, [1e8]), self.contest.enter(drift, [1e-12])]
        longest = self.examples.embedding.delay
        entries = []
        for delay in sorted({min(longest, delay) for delay in (1, 2, 5, 12, 30, longest)}):
            lags = views.lag_matrix(self.examples, np.arange(delay))
            if delay == 1 or lags.shape[1] <= min(250, len(self.rows) // 4):
                view = f"the last {delay} rows" if delay > 1 else "the newest row"
                design = Design(view, (polynomial(lags, lags.shape[1], 1),), "slopes")
                entries.append(self.contest.enter(design, (1e-13, *STRENGTHS["slopes"])))
        self.plain.append(min(entries, key=lambda entry: entry.loss))

    def polynomials(self) -> None:
        self.fields(self.states[0])
        if self.contest.best.loss >= EXACT:
            self.grow_state()
            for state in (
                {self.states[0], self.states[-1]}
                if len(self.states) == 1
                else self.states[:: len(self.states) - 1]
            ):
                self.polynomial_maps(state)

    def fields(self, state: View) -> None:
        if len(self.examples.embedding.observed) < len(self.examples.embedding.scale) or self.scale < 2:
            return
        variables, before = state.variables, np.inf
        for degree in (2, 3, 4, 5):
            if (
                monomial_count(variables, degree) > min(130, len(self.rows) // 3)
                or self.contest.best.loss < EXACT
            ):
                break
            design = Design(state.name, (polynomial(None, variables, degree),), state=state.projection)
            loss = self.contest.enter(design, [1e-12]).loss
            if loss > before - 0.5 and degree > 3:
                break
            before = loss
        if 2 <= variables <= 6 and len(self.rows) >= 1000 and self.contest.best.loss >= EXACT:
            points = self.windows @ state.projection
            curves = [
                self.curve(points, variable, min(100, 360 // variables)) for variable in range(variables)
            ]
            design = Design(state.name, (polynomial(None, variables, 2), *curves), state=state.projection)
            self.contest.enter(design, [1e-9])

    @staticmethod
    def curve(points: Array, variable: int, count: int):  # type: ignore[no-untyped-def]
        """Any smooth function of one variable."""
        centres = np.linspace(points.min(axis=0), points.max(axis=0), count)
        width = 10 * (np.ptp(points[:, variable]) or 1) / count
        return radial(USUAL_SHAPE, np.eye(points.shape[1])[:, [variable]] / width, centres)

    def grow_state(self) -> None:
        """Add the change of any column whose next change the state does not tell."""
        embedding = self.examples.embedding
        open_places = [
            place for place in self.examples.free if embedding.observed[place] in embedding.targets
        ]
        if not 2 <= len(open_places) <= 6 or embedding.delay < 2 or self.scale < 2:
            return
        rows = evenly(self.rows, 1500)
        usual = np.median(np.abs(self.examples.increments(rows)), axis=0)
        while open_places:
            design = self.kernel_design(self.states[-1], USUAL_SHAPE, 0.6, 150)
            left = np.median(np.abs(residuals(design, self.examples, rows, 1e-6)), axis=0)
            left = np.where(left > 0.35 * usual, left, 0)[
                np.searchsorted(embedding.targets, embedding.observed[open_places])
            ]
            if not left.any():
                break
            place = open_places.pop(int(left.argmax()))
            self.states.append(
                views.with_difference(self.states[-1], self.examples, self.windows, place, self.names[place])
            )

    def polynomial_maps(self, view: View) -> None:
        before, tried = np.inf, {1}
        for most_terms in (12, 40, 150, 500, 1300):
            basis = polynomial_within(view.projection, self.windows, min(most_terms, len(self.rows) * 2 // 3))
            if basis.degree not in tried:
                tried.add(basis.degree)
                loss = self.contest.enter(Design(view.name, (basis,)), STRENGTHS["weights"][:5]).loss
                if loss < EXACT or (most_terms >= 150 and loss > before - 0.7):
                    break
                before = loss

    def kernel_design(
        self, view: View, shape: str, sharpness: float | Array, count: int, importance: Array | float = 1.0
    ) -> Design:
        """`sharpness` is a learned metric, or one number for all the variables."""
        metric = (
            np.eye(view.variables) * sharpness / np.sqrt(view.variables)
            if np.ndim(sharpness) == 0
            else sharpness
        )
        projection = view.projection @ metric
        chosen = farthest_points(self.windows @ projection, min(count, len(self.rows)), importance)
        trend = polynomial_within(
            view.projection, self.windows, min(60, len(self.rows) // 10) if view.is_state else 0
        )
        penalty = "weights" if view.is_state else "slopes"
        return Design(view.name, (trend, radial(shape, projection, self.windows[chosen])), penalty)

    def enter_kernel(self, design: Design, near: Entry | None = None) -> Entry:
        strengths = STRENGTHS[design.penalty]
        if near:
            place = strengths.index(near.design.strength)
            strengths = strengths[max(0, place - 2) : place + 2]
        return self.contest.enter(design, strengths)

    def choose_views(self) -> None:
        options = self.states + views.lag_views(self.examples, self.windows, self.scale)
        entries = [
            self.enter_kernel(self.kernel_design(view, USUAL_SHAPE, 1.0, FEW_CENTRES)) for view in options
        ]
        order = np.argsort([entry.loss for entry in entries], kind="stable")
        self.ranked_views = [options[place] for place in order]
        self.learned = [
            (
                entries[place],
                options[place],
                USUAL_SHAPE,
                np.eye(options[place].variables) / np.sqrt(options[place].variables),
            )
            for place in order[:2]
        ]
        if not self.ranked_views[0].is_state:
            self.polynomial_maps(self.ranked_views[0])

    def learn(self) -> None:
        rows = evenly(self.rows, 1500)
        windows, count = self.examples.windows(rows), min(130, len(rows) // 5)
        first = self.ranked_views[0]
        plans = [(first, shape) for shape in SHAPES] + [
            (view, USUAL_SHAPE) for view in self.ranked_views[1:2]
        ]
        for view, shape in plans if count >= 8 else []:
            start = 0.6 / np.sqrt(view.variables)
            given = self.kernel_design(view, shape, 1.0, 1).bases[0].features(windows)
            metric, losses = learn_metric(
                shape, windows @ view.projection * start, self.examples.increments(rows), given, count
            )
            metric = metric * start * 1.2
            entry = self.enter_kernel(self.focused(view, shape, metric, FEW_CENTRES))
            self.learned.append((entry, view, shape, metric))
            if entry is self.contest.best or not len(self.losses):
                self.losses = losses

    def focused(self, view: View, shape: str, metric: Array, count: int) -> Design:
        """With its centres closest together where a smaller design errs most."""
        rough = self.kernel_design(view, shape, metric, min(count // 3, len(self.rows) // 4))
        errors = np.linalg.norm(residuals(rough, self.examples, self.rows), axis=1)
        errors = np.convolve(errors, [0.25, 0.5, 0.25], "same")
        return self.kernel_design(view, shape, metric, count, errors + np.median(errors) + 1e-300)

    def enlarge(self) -> None:
        self.learned.sort(key=lambda found: found[0].loss)
        entry, view, shape, metric = self.learned[0]
        if entry.loss > self.contest.best.loss + 6:
            return
        count = MANY_CENTRES if len(self.contest.folds) == 1 else FEW_CENTRES
        large = self.enter_kernel(self.focused(view, shape, metric * 1.5, count), entry)
        second, other_view, other_shape, other_metric = self.learned[1]
        if second.loss < entry.loss + 0.5:
            self.enter_kernel(self.focused(other_view, other_shape, other_metric * 1.5, count), second)
        if large.loss < self.contest.best.loss + 1:
            self.enter_kernel(
                self.focused(view, shape, metric * (2.8 if large.design.strength > 1e-10 else 2.2), count),
                large,
            )

    def denoise(self) -> None:
        columns = len(self.examples.embedding.scale)
        if not (
            self.examples.is_autonomous and 1e-7 < noise_level(self.examples) < 0.3 and 2 <= columns <= 6
        ):
            return
        start = Filter(TRUSTS[-1], memory=min(300, 15 * self.scale))
        for state in self.states[:2]:
            designs = [Design(state.name, (polynomial_within(state.projection, self.windows, 60),))]
            for count, sharpness in ((240 // columns, 0.8), (800 // columns, 1.5)):
                designs.append(
                    self.kernel_design(state, USUAL_SHAPE, sharpness, min(count, len(self.rows) // 8))
                )
            for design in designs:
                entry = self.contest.enter(replace(design, filter=start), [1e-3])
                if entry.design.filter == start and entry is self.contest.best and design is not designs[0]:
                    return
