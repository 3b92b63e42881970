"""Small models of a driven system, fitted to simulations from its inputs alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.dynamics.parts import Basis
from kflows_cli.methods.auto.contest import Contest, Entry
from kflows_cli.methods.auto.design import Design
from kflows_cli.methods.auto.driven.record import DEPTH
from kflows_cli.methods.auto.driven.repeats import repeats_itself
from kflows_cli.methods.auto.examples import Examples
from kflows_cli.methods.auto.fitters import FITTERS, SIMULATORS
from kflows_cli.methods.auto.fitters.simulation import SEARCH_ROWS, SIMULATION
from kflows_cli.methods.auto.fitters.state_space import state_space_design
from kflows_cli.methods.auto.judge import USELESS, Fold
from kflows_cli.methods.auto.mean import Mean
from kflows_cli.methods.auto.menu import USUAL_SHAPE, Menu, polynomial_basis, radial_basis
from kflows_cli.methods.auto.search import Proposals, Search
from kflows_cli.methods.auto.views import lag_matrix

# Runs this accurate leave the refinement nothing to gain.
CLEAN = np.log(1e-4)
FIRST_ORDER, LONGER_ORDERS = 2, (4, 10, 24)
STRENGTHS = (0.1, 1e-2, 1e-3, 1e-4)
MOST_WEIGHTS, ROWS_PER_FEATURE = 250, 6
DEGREE, KNOTS, FINE_KNOTS, FEW_VARIABLES = 3, 13, 41, 5
# A share of the variance along the widest.
THINNEST_AXIS = 1e-14
# The hidden variables and the ramps of each network.
NETWORKS, FEWEST_ROWS, MOST_NETWORK_COLUMNS = ((1, 4), (2, 6)), 100, 6
# A larger network is tried if the last one's error is within this factor of the best.
PROMISING = 1.5
# In the logarithm of the error of long runs.
AGREEING = 0.1
# The terms beside the linear ones, from a projection of the window and the points that it gives.
Terms = Callable[[Array, Array], list[Basis]]
# That projection, from the order.
Variables = Callable[[Menu, int], Array]


@dataclass(frozen=True)
class Simulation:
    design: Design

    def work(self, folds: list[Fold]) -> float:
        """Its own limits keep it small, and no earlier stage may use up its chance."""
        return 0.0

    def entered(self, examples: Examples, folds: list[Fold]) -> Entry:
        short = examples.with_delay(self.design.delay_needed(examples.embedding))
        design = self.design.for_delay(examples.embedding, short.embedding.delay)
        strengths = STRENGTHS if len(design.parts) > 1 else [0.0]
        rows = (np.setdiff1d(short.rows, fold.hidden)[-SEARCH_ROWS:] for fold in folds)
        by_fold = [FITTERS[design.fitter](design, short, own, strengths) for own in rows]
        entries = [Entry(short, folds, list(fits)) for fits in zip(*by_fold, strict=True)]
        return min(entries, key=lambda entry: entry.simulation_error)


def simulations(search: Search) -> Proposals[None]:
    contest = search.contest
    if contest.examples.is_driven and (contest.best.loss > CLEAN or repeats_itself(contest.examples.scaled)):
        yield from _on_lags(contest, search.menu)
        yield from _networks(contest)


def _networks(contest: Contest) -> Proposals[None]:
    examples, embedding = contest.examples, contest.examples.embedding
    if not len(examples.free) == len(embedding.scale) <= MOST_NETWORK_COLUMNS:
        return
    if len(examples.with_delay(DEPTH * 2).rows) < FEWEST_ROWS:
        return
    for hidden, ramps in NETWORKS:
        simulators = (entry for entry in contest.entries if entry.designs[0].fitter in SIMULATORS)
        least = min((entry.simulation_error for entry in simulators), default=np.inf)
        if least > USELESS:
            return
        entry = yield Simulation(state_space_design(examples, hidden, ramps))
        if entry.simulation_error > PROMISING * least:
            return


def _on_lags(contest: Contest, menu: Menu) -> Proposals[None]:
    """Each kind of term at a low order, and then higher orders of the best for as long as they help."""
    longest, tried = contest.examples.embedding.delay, dict[Entry, Terms]()
    for terms in (_none, _cubic, _curves, _friction):
        if candidate := _candidate(menu, min(FIRST_ORDER, longest), terms):
            tried[(yield candidate)] = terms
        # Such as a forced chaotic system, which its inputs alone do not foretell.
        if min(entry.simulation_error for entry in [contest.best, *tried]) > USELESS:
            return
    if not tried:
        return
    best = min(tried, key=lambda entry: entry.simulation_error)
    best_terms = tried[best]
    for order in LONGER_ORDERS:
        if order > longest or not (candidate := _candidate(menu, order, best_terms)):
            break
        if not (entry := (yield candidate)).simulation_error < best.simulation_error:
            break
        best = entry
    if best_terms is _cubic:
        yield from _with_a_second_cubic(best, menu)


def _with_a_second_cubic(first: Entry, menu: Menu) -> Proposals[None]:
    """Cubics that agree on the record err differently beyond it, and their errors partly cancel."""
    if candidate := _candidate(menu, first.examples.embedding.delay, _cubic, _past_outputs):
        second = yield candidate
        if abs(np.log(second.simulation_error / first.simulation_error)) < AGREEING:
            yield Mean([first, second])


def _candidate(menu: Menu, order: int, terms: Terms, variables: Variables | None = None) -> Simulation | None:
    """None if it would have too many weights."""
    lags = lag_matrix(menu.examples, np.arange(order))
    most = min(MOST_WEIGHTS // len(menu.examples.embedding.targets), len(menu.rows) // ROWS_PER_FEATURE)
    if lags.shape[1] >= most:
        return None
    # Close lags of a smooth series nearly coincide, and damping would hold their differences still.
    _, sizes, axes = np.linalg.svd(menu.windows @ lags / np.sqrt(len(menu.rows)), full_matrices=False)
    kept = sizes**2 > THINNEST_AXIS * sizes[0] ** 2
    linear = polynomial_basis(lags @ axes[kept].T / sizes[kept], int(kept.sum()), 1)
    state = (variables or _state)(menu, order)
    view = f"the last {order} rows" if order > 1 else "the newest row"
    design = Design(view, (linear, *terms(state, menu.windows @ state)), fitter=SIMULATION)
    return Simulation(design) if design.size <= most else None


def _state(menu: Menu, order: int) -> Array:
    """The newest row, the coming inputs and each output's last change, in standard deviations.

    Where the variables are few and the order allows, the change of that change is one more.
    """
    newest = lag_matrix(menu.examples, np.arange(1))
    outputs, *changes = _differences(menu, min(order, 3))
    most = 2 if newest.shape[1] + 2 * outputs.shape[1] <= FEW_VARIABLES else 1
    return _standardised(menu, np.hstack([newest, *changes[:most]]))


def _past_outputs(menu: Menu, order: int) -> Array:
    """Without the inputs, as in a spring or a circuit that is nonlinear only in its own state."""
    count = np.clip(FEW_VARIABLES // len(menu.examples.embedding.targets), 2, order)
    return _standardised(menu, np.hstack(_differences(menu, count)))


def _differences(menu: Menu, count: int) -> list[Array]:
    """The newest outputs, their last change, the change of that, and so on."""
    examples, embedding = menu.examples, menu.examples.embedding
    newest = lag_matrix(examples, np.arange(1))
    differences = [newest[:, np.flatnonzero(np.isin(embedding.observed[examples.free], embedding.targets))]]
    while len(differences) < count:
        differences.append(differences[-1] - np.roll(differences[-1], len(embedding.observed), axis=0))
    return differences


def _standardised(menu: Menu, projection: Array) -> Array:
    sizes = (menu.windows @ projection).std(axis=0)
    return np.asarray(projection[:, sizes > 0] / sizes[sizes > 0])


def _none(state: Array, points: Array) -> list[Basis]:
    return []


def _cubic(state: Array, points: Array) -> list[Basis]:
    return [polynomial_basis(state / np.abs(points).max(axis=0), state.shape[1], DEGREE)]


def _curves(state: Array, points: Array, count: int = KNOTS) -> list[Basis]:
    """Any function of each single variable, such as a saturation."""
    knots = np.linspace(points.min(axis=0), points.max(axis=0), count)
    return [
        radial_basis(USUAL_SHAPE, state[:, [axis]] / spacing, knots[:, [axis]] / spacing)
        for axis, spacing in enumerate(knots[1] - knots[0])
    ]


def _friction(state: Array, points: Array) -> list[Basis]:
    """A finer curve of each speed alone, since dry friction jumps at rest."""
    is_speed = np.count_nonzero(state, axis=0) == 2
    return _curves(state[:, is_speed], points[:, is_speed], FINE_KNOTS)
