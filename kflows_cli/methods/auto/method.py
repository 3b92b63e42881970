"""From a series to a model: search, pick the winner, and fit it to all the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kflows_cli.arrays import Indices, Mask
from kflows_cli.data.series import Series
from kflows_cli.dynamics.embedding import Embedding
from kflows_cli.inference.acquittal import foreseen
from kflows_cli.inference.spikes import faults
from kflows_cli.methods.auto import summary
from kflows_cli.methods.auto.contest import NOISELESS, Contest
from kflows_cli.methods.auto.design import designs_of
from kflows_cli.methods.auto.examples import Examples
from kflows_cli.methods.auto.finish import fitted, safe_winner, with_fallback
from kflows_cli.methods.auto.fitters.frame import NOISY_MAP
from kflows_cli.methods.auto.judge import make_folds
from kflows_cli.methods.auto.menu import Menu
from kflows_cli.methods.auto.search import Search, Stage
from kflows_cli.methods.auto.stages import STAGES, stages_of
from kflows_cli.methods.auto.stages.noise import LEAST_NOISE
from kflows_cli.methods.auto.views import longest_delay, time_scale
from kflows_cli.methods.method import Method
from kflows_cli.models.model import Model
from kflows_cli.runtime.progress import Progress
from kflows_cli.runtime.threads import given_threads
from kflows_cli.settings import Settings

FEWEST_WINDOWS = 12
MOST_SEARCHES = 3
GAIN_WITHOUT_FAULTS = 4.0
# As a share of the model's own error.
SLIGHT_NOISE = 0.01


@dataclass(frozen=True)
class Auto(Method):
    """The design whose free runs last longest on held-out training rows."""

    # Stages that are not run.
    left_out: tuple[str, ...] = ()

    def fit(self, series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
        with given_threads(), np.errstate(all="ignore"):
            if settings.keep_outliers:
                return _best(series, settings, rows, progress, self.left_out)
            suspects = faults(series)
            model = _best(series.setting_aside(suspects), settings, rows, progress, self.left_out)
            # A model sees what the columns alone do not show, and the faults may have misled the search.
            for _ in range(MOST_SEARCHES - 1):
                if not (cells := model.outliers(model.series)).any():
                    break
                series = model.series.setting_aside(cells)
                # A fit through noise gave them no weight, but they may have been all the noise there was.
                if self._stays_noisy(model, series):
                    return replace(model, series=series)
                again = _best(series, settings, rows, progress, self.left_out)
                # The second search may have been luckier, so its design is also tried with the cells.
                if _were_real(model, again) or _were_real(self.refit(again, model.series), again):
                    break
                cleared = again.estimation.as_predicted(series.as_given)
                model = replace(again, series=series.as_given.setting_aside(series.aside & ~cleared))
            return _with_real_cells(model, suspects)

    def refit(self, model: Model, series: Series) -> Model:
        examples = Examples.of(model.embedding, model.series).of_series(series)
        model.embedding.training_rows(examples.scaled, FEWEST_WINDOWS)
        with given_threads(), np.errstate(all="ignore"):
            again = fitted(designs_of(model), examples)
            again = with_fallback(again, examples, model.fallback.room) if model.fallback else again
        findings = replace(model.findings, windows=again.findings.windows, designs=again.findings.designs)
        return replace(
            again,
            findings=findings,
            settings=model.settings,
            losses=model.losses,
            provenance=model.provenance,
        )

    def _stays_noisy(self, model: Model, without_faults: Series) -> bool:
        if not (noise := model.noise) or noise.measurement.min() <= LEAST_NOISE**2:
            return False
        if designs_of(model)[0].fitter != NOISY_MAP:
            return True
        # High differences tell a flow's noise from its faults. For a map, only a fit without them can.
        after = self.refit(model, without_faults).estimation.noise
        remains = after.measurement.max() > noise.measurement.max() / GAIN_WITHOUT_FAULTS**2
        return bool(remains and after.measurement.max() > SLIGHT_NOISE**2 * after.process_variances.max())

    def describe(self, model: Model) -> list[str]:
        return summary.describe(model)

    def facts(self, model: Model) -> dict[str, Any]:
        return summary.facts(model)


def _with_real_cells(model: Model, suspects: Mask) -> Model:
    """It predicts them without having been fitted to them, so it needs no new fit."""
    given = model.series.as_given
    if not (real := foreseen(suspects, given, model.estimation)).any():
        return model
    return replace(model, series=given.setting_aside(model.series.aside & ~real))


def _were_real(with_them: Model, without: Model) -> bool:
    """In rows with no noise, faults are what limits a fit. Cells that did not limit it are sharp events."""
    if with_them.noise or without.noise:
        return False
    before, after = (np.median(np.abs(model.estimation.errors)) for model in (with_them, without))
    return bool(before < NOISELESS and after > before / GAIN_WITHOUT_FAULTS)


def _best(
    series: Series, settings: Settings, rows: Indices | None, progress: Progress, left_out: tuple[str, ...]
) -> Model:
    embedding = Embedding.of(series, int(settings.delay or 1), settings.unobserved).centred(series.values)
    examples = replace(Examples.of(embedding, series), among=rows)
    embedding.training_rows(examples.scaled, FEWEST_WINDOWS, among=rows)
    search = _searched(examples, stages_of(str(settings.method), left_out), settings, progress)
    progress("Fitting all the rows", len(STAGES), len(STAGES) + 1)
    entry, model = safe_winner(search, int(settings.delay or 0))
    losses = search.kernels[entry].losses if entry in search.kernels else model.losses
    return replace(model, settings=replace(settings, delay=model.embedding.delay), losses=losses)


def _searched(examples: Examples, stages: dict[str, Stage], settings: Settings, progress: Progress) -> Search:
    scale, delay_is_given = time_scale(examples), bool(settings.delay)
    examples = examples if delay_is_given else examples.with_delay(longest_delay(examples, scale))
    folds = make_folds(examples.rows, scale, len(examples.embedding.targets))
    contest = Contest(examples, [replace(fold, starts=examples.sound_starts(fold.starts)) for fold in folds])
    menu = Menu(examples, contest.folds[0].rows)
    search = Search(contest, menu, scale, delay_is_given)
    search.stages = stages
    search.carry_on(progress)
    return search


AUTO, AUTOREGRESSION, ANALOGUES = (
    Auto(name, {"delay": None, "keep_outliers": False}) for name in ("auto", "autoregression", "analogues")
)
