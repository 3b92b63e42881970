"""Fitting each method to the rows before a cut, and forecasting from the origins after it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.assessment.backtest.entrants import RIVALS, entrants
from kflows_cli.assessment.backtest.forecasts import Forecasts
from kflows_cli.assessment.backtest.origins import as_seen, cuts, default_steps, possible_origins, spread_out
from kflows_cli.assessment.backtest.result import Backtest
from kflows_cli.assessment.naive import SEASONAL_NAIVE, Naive, naive_forecasters
from kflows_cli.data.series import Series
from kflows_cli.errors import DataError, KflowsError, SettingsError, SolveError
from kflows_cli.forecasting.outliers import sets_aside
from kflows_cli.inference.spikes import unforeseen_faults
from kflows_cli.methods.auto.examples import evenly
from kflows_cli.methods.fitting import DEFAULT_METHOD, fit_model, provenance_of
from kflows_cli.models.model import Model
from kflows_cli.models.runs import Runs, truth_after
from kflows_cli.runtime.progress import Progress
from kflows_cli.runtime.resources import require_memory
from kflows_cli.settings import Settings
from kflows_cli.uncertainty.bands import MEMBERS_FOR_MANY_STARTS, Bands, check_level
from kflows_cli.uncertainty.calibration import Calibration
from kflows_cli.uncertainty.ensemble import step_work

# In multiplications. A band costs an ensemble, so a costly model has bands at fewer of the origins, and a
# very costly one over fewer steps. Moving an entry of a long window on is as slow as many multiplications.
USUAL_WORK, MOST_WORK, WORK_OF_AN_ENTRY = 3e9, 4e10, 50
FEWEST_BANDS = 16
# The forecasts of every method, the truth, and what is needed to score them.
COPIES_OF_THE_FORECASTS = 14


def run_backtest(
    series: Series,
    settings: Settings,
    methods: Sequence[str],
    steps: int | None,
    fits: int | None,
    level: float,
    progress: Progress,
) -> Backtest:
    """See `Forecaster.backtest`."""
    check_level(level)
    for name, value in {"steps": steps, "fits": fits}.items():
        if value is not None and not (isinstance(value, int | np.integer) and value >= 1):
            raise SettingsError(f"--{name} must be a whole number, 1 or more, not {value}.")
    entered, ends = entrants(settings, methods), cuts(series, steps, fits)
    done, total = count(), len(entered) * (len(ends) + 1) + 1

    def begin(stage: str) -> Progress:
        """Its own stages are shown as parts of this one."""
        number = next(done)
        progress(stage, number, total)
        return lambda part, *_: progress(f"{stage}: {part[:1].lower()}{part[1:]}", number, total)

    models: dict[str, list[Model]] = {}
    left_out: dict[str, str] = {}
    for name, own in entered.items():
        try:
            models[name] = [
                fit_model(series.head(end), own, progress=begin(f"Fitting {name}")) for end in ends
            ]
        except KflowsError as error:
            if name == DEFAULT_METHOD:
                raise type(error)(f"In the first {series.given_before(ends[0]):,} rows: {error}") from error
            left_out[name] = str(error)

    first, naive = models[DEFAULT_METHOD][0], [naive_forecasters(model) for model in models[DEFAULT_METHOD]]
    season = float(naive[0][SEASONAL_NAIVE].periods.max())
    steps = int(steps or default_steps(first, season, series))
    origins, unable = _origins(models, series, steps)
    left_out |= unable
    size = 8 * steps * len(origins) * len(first.columns)
    require_memory(COPIES_OF_THE_FORECASTS * size, "The backtest", "Give fewer --steps or --columns.")
    blocks = np.split(origins, np.searchsorted(origins, ends[1:]))
    seen = as_seen(series, first, origins) if sets_aside(first) else series

    def rows_for(name: str) -> Series:
        return seen if name not in models or sets_aside(models[name][0]) else series

    # Only the scores know of later rows. A mark such as 9999 in the truth would drown every difference.
    scored = (
        series.setting_aside(unforeseen_faults(series, first.estimation)) if sets_aside(first) else series
    )
    truth, found = truth_after(first, scored, origins, steps), {}
    for name in [*naive[0], *(name for name in models if name not in left_out)]:
        if name in models:
            begin(f"Forecasting with {name}")
        fitted: Sequence[Model | Naive] = models[name] if name in models else [each[name] for each in naive]
        predicted = [_forecasts(*pair, rows_for(name), steps) for pair in zip(fitted, blocks, strict=True)]
        found[name] = Forecasts(np.concatenate(predicted, axis=1), truth, first.score_units)
    result = Backtest(
        scored, first, ends, origins, level, season, found, left_out, entered, provenance_of(series)
    )

    asked = {result.verdict.best, *methods, settings.method} | (models.keys() - set(RIVALS))
    calibrating = begin("Checking the bands")
    for name in (name for name in models if name in asked and name in found):
        found[name] = _with_bands(found[name], models[name], blocks, rows_for(name), level, calibrating)
    return result


def _origins(models: dict[str, list[Model]], series: Series, steps: int) -> tuple[Indices, dict[str, str]]:
    """Those from which every method can start, and why any method that would leave too few is left out."""
    first, left_out = models[DEFAULT_METHOD][0], {}
    rows = possible_origins(first, series, steps)
    for name, fitted in models.items():
        delay = max(model.embedding.delay for model in fitted)
        roomy = rows[series.unbroken_before(rows) >= delay]
        reason = f"It starts from {delay} rows without a break, and too few origins have so many."
        if name == DEFAULT_METHOD and not len(roomy):
            raise DataError(f"No forecast of {steps:,} steps can be tested. {reason} Give fewer --steps.")
        if name == DEFAULT_METHOD or 2 * len(roomy) >= len(rows):
            rows = roomy
        else:
            left_out[name] = reason
    return spread_out(rows, steps, len(first.columns)), left_out


def _forecasts(forecaster: Model | Naive, origins: Indices, series: Series, steps: int) -> Array:
    if isinstance(forecaster, Naive):
        return forecaster.forecasts(series, origins, steps)
    if not len(origins):
        return np.empty((steps, 0, len(forecaster.columns)))
    with np.errstate(all="ignore"):
        return Runs.of(forecaster, series, origins, steps).predicted


def _with_bands(
    forecasts: Forecasts,
    models: list[Model],
    blocks: list[Indices],
    series: Series,
    level: float,
    progress: Progress,
) -> Forecasts:
    origins = np.concatenate(blocks)
    work = MEMBERS_FOR_MANY_STARTS * max(
        step_work(each) + WORK_OF_AN_ENTRY * each.embedding.width for each in models
    )
    predicted = forecasts.predicted[: max(1, int(MOST_WORK / work / FEWEST_BANDS))]
    chosen = evenly(origins, max(FEWEST_BANDS, int(USUAL_WORK / work / len(predicted))))
    places, edges = [], []
    for model, block in zip(models, blocks, strict=True):
        if len(own := np.flatnonzero(np.isin(origins, np.intersect1d(block, chosen)))):
            try:
                bands = Bands(model, Calibration.of(model, progress), level)
            except (DataError, SolveError):  # Too few rows to calibrate on.
                continue
            places.append(own)
            edges.append(bands.from_starts(series, origins[own], predicted[:, own]))
    if not places:
        return forecasts
    return replace(forecasts, banded=np.concatenate(places), edges=np.concatenate(edges, axis=1))
