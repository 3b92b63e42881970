"""From a series to its verdict. Cheap evidence comes first.

A model is fitted only if chaos is still possible, or to judge cells that look like faults.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.assessment.diagnosis.findings import Doubt, Findings, Verdict
from kflows_cli.assessment.diagnosis.horizon import Horizon, autoregression
from kflows_cli.assessment.evidence.decay import Decay, is_growing
from kflows_cli.assessment.evidence.randomness import could_be_noise
from kflows_cli.assessment.evidence.regular import Regular
from kflows_cli.assessment.evidence.sample import Sample, is_driven, narrowed, own_columns
from kflows_cli.assessment.evidence.surrogates import SurrogateTest
from kflows_cli.assessment.lyapunov import Spectrum, has_slopes
from kflows_cli.data.series import Series
from kflows_cli.errors import DataError, SolveError
from kflows_cli.forecasting.outliers import sets_aside
from kflows_cli.inference.spikes import faults, unforeseen_faults
from kflows_cli.methods.auto.method import AUTO
from kflows_cli.methods.auto.stages import ANALOGUES, SEASONS
from kflows_cli.methods.fitting import fit_model, resolved
from kflows_cli.models.model import Model
from kflows_cli.runtime.progress import Progress
from kflows_cli.settings import Settings

# Analogues and seasons may forecast best, but their slopes say nothing of the system's.
FOR_EXPONENTS = replace(AUTO, left_out=(ANALOGUES, SEASONS))
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 100, 20_000, 1_000_000
ROWS_FOR_NOISE, SLOPES_FOR_NOISE = 2000, 2_000_000
# The surrogate test can miss a system that has more columns than the first. No model is fitted to more than
# the second.
MOST_COLUMNS_TESTED, MOST_COLUMNS_FITTED = 3, 600
# Noise through a curve that folds or saturates reaches a nonlinear gain of up to this.
STRONG_GAIN = 0.4
# A model stands in for that test if it lasts this many times as long as a linear one, and this many
# Lyapunov times.
FAR_LONGER, LYAPUNOV_TIMES = 2.0, 2.5


def examine_series(series: Series, settings: Settings, progress: Progress) -> Findings:
    settings, (narrow, stands_for_all) = resolved(settings), narrowed(series)
    screened = narrow if settings.keep_outliers else narrow.setting_aside(faults(narrow))
    found = Findings(screened, len(own_columns(series)), Sample.of(screened))

    @cache
    def fit() -> Model | None:
        if not stands_for_all and found.width > MOST_COLUMNS_FITTED:
            return None
        rows = narrow.as_given if stands_for_all else series
        most = int(np.clip(MOST_CELLS // len(rows.columns), ROWS_FOR_NOISE, MOST_ROWS))
        if len(rows) > most:
            end = max(most, int(found.sample.rows[-1]) + 1)
            rows = replace(rows.part(slice(end - most, end)), clock=rows.clock)
        if settings.method == AUTO.name and not isinstance(settings.delay, str):
            return FOR_EXPONENTS.fit(rows, settings, None, progress)
        return fit_model(rows, settings, progress=progress)

    if len(screened.set_aside) and len(found.sample.values) >= FEWEST_ROWS:
        with suppress(DataError, SolveError):  # Without a model, the suspects stay aside.
            found = _with_real_cells(found, series, fit())
    return Examination(fit, progress).of(found)


def _with_real_cells(found: Findings, series: Series, model: Model | None) -> Findings:
    """Only a model tells a sharp peak from a spike, and only one that was fitted without it."""
    if not model or not sets_aside(model):
        return found
    narrow = found.series
    rows = narrow.as_given if model.series.columns == narrow.columns else series
    places = [rows.columns.index(name) for name in narrow.columns]
    narrow = narrow.as_given.setting_aside(
        narrow.aside & unforeseen_faults(rows, model.estimation)[:, places]
    )
    return replace(found, series=narrow, sample=Sample.of(narrow))


def examine_model(model: Model, progress: Progress) -> Findings:
    """Of its training rows. A model that has no exponents gives way to one that has."""
    if not has_slopes(model):
        return examine_series(model.series.as_given, Settings(), progress)
    narrow, _ = narrowed(model.series)
    found = Findings(narrow, len(own_columns(model.series)), Sample.of(narrow))
    return Examination(lambda: model, progress).of(found)


@dataclass(frozen=True)
class Examination:
    # It gives None if the series is too wide.
    fit: Callable[[], Model | None]
    progress: Progress

    def of(self, found: Findings) -> Findings:
        values = found.sample.values
        if len(values) < FEWEST_ROWS or not values.size:
            return replace(found, doubt=Doubt.SHORT if len(values) < FEWEST_ROWS else Doubt.STILL)
        self.progress("Looking for lines and decay", 0, 1)
        if regular := Regular.of(values):
            verdict = Verdict.PERIODIC if regular.period else Verdict.QUASIPERIODIC
            return replace(_moving(found, verdict, regular), horizon=Horizon.of_lines(regular.steady))
        if names := _unrelated_regular_columns(found):
            return replace(found, doubt=Doubt.UNRELATED, regular_columns=names)
        linear = autoregression(Series(values[-MOST_ROWS:], found.names))
        found = replace(found, autoregression=linear, linear=Horizon.of_model(linear))
        if decay := Decay.of(values):
            return _moving(found, Verdict.DECAYING, decay)
        if is_growing(values):
            return replace(found, doubt=Doubt.GROWING)
        found = replace(found, surrogates=(test := SurrogateTest.of(values, self.progress)))
        is_linear = not test.is_nonlinear and test.gain < STRONG_GAIN / 2
        if is_linear and found.width <= MOST_COLUMNS_TESTED and _could_be_noise(found):
            return replace(found, verdict=Verdict.STOCHASTIC)
        return self._with_a_model(found)

    def _with_a_model(self, found: Findings) -> Findings:
        if not (model := self.fit()):
            return replace(found, doubt=Doubt.WIDE)
        self.progress("Forecasting the last rows", 0, 1)
        horizon = Horizon.of_model(model)
        lasts = max(horizon.steps, model.findings.expected_valid_steps or 0)
        spectrum = Spectrum.of_model(model, model.series, lasts, self.progress)
        return _judged(replace(found, model=model, horizon=horizon, spectrum=spectrum), lasts)


def _moving(found: Findings, verdict: Verdict, motion: Regular | Decay) -> Findings:
    # Under known inputs, the rows do not show what the system would do by itself.
    spectrum = Spectrum() if is_driven(found.series) else Spectrum.of_motion(motion)
    return replace(found, verdict=verdict, motion=motion, spectrum=spectrum, noise=motion.noise)


def _unrelated_regular_columns(found: Findings) -> tuple[str, ...]:
    """A regular column may be what drives the others, but not if several have too many frequencies."""
    values = found.sample.values
    # A grid is one system, however still some of its cells are.
    if len(found.names) <= MOST_COLUMNS_TESTED or found.series.origin.shape:
        return ()
    regular = [place for place in range(len(found.names)) if Regular.of(values[:, [place]])]
    if len(regular) < 2 or ((joint := Regular.of(values[:, regular])) and joint.dimension is not None):
        return ()
    return tuple(found.names[place] for place in regular)


def _judged(found: Findings, lasts: float) -> Findings:
    """Chaos takes a positive exponent, and a sign of determinism that does not rest on that exponent."""
    assert found.surrogates and found.linear and found.horizon and found.model
    test, known = found.surrogates, found.spectrum.known
    is_strong = test.is_nonlinear and test.gain > STRONG_GAIN
    outlasts = found.horizon.steps > FAR_LONGER * max(found.linear.steps, 1)
    if len(known) and known[0, 1] > 0 and (is_strong or (outlasts and known[0, 0] * lasts > LYAPUNOV_TIMES)):
        return replace(found, verdict=Verdict.CHAOTIC, noise=_noise(found.model, found))
    if is_driven(found.series):
        return replace(found, doubt=Doubt.DRIVEN)
    found = replace(found, spectrum=Spectrum())
    if is_strong or outlasts:
        return replace(found, doubt=Doubt.NO_EXPONENT)
    if _could_be_noise(found):
        return replace(found, verdict=Verdict.STOCHASTIC)
    return replace(found, doubt=Doubt.WEAK_TEST)


def _could_be_noise(found: Findings) -> bool:
    return not is_driven(found.series) and could_be_noise(found.sample.values[-MOST_ROWS:])


def _noise(model: Model, found: Findings) -> Array | None:
    """As the model states it. Otherwise a step's error is that of its row, and of its window passed on."""
    embedding, values = model.embedding, model.series.values
    if model.noise:
        scaled = np.sqrt(model.noise.measurement)
    else:
        count = min(ROWS_FOR_NOISE, 1 + SLOPES_FOR_NOISE // (embedding.width * len(embedding.targets)))
        windows, targets = embedding.pairs(values, embedding.complete_rows(values)[-count:])
        predicted, slopes = model.linearised(windows)
        passed_on = np.sum(slopes[..., : embedding.width - len(embedding.inputs)] ** 2, axis=2)
        scaled = np.median(np.abs(targets - predicted) / np.sqrt(1 + passed_on), axis=0) / 0.6745
    places = [model.columns.index(name) for name in found.names]
    shares = (scaled * embedding.scale[embedding.targets])[places] / found.sample.deviation
    return shares if np.isfinite(shares).all() else None
