"""Where a backtest cuts its series, how far it forecasts, and from which rows."""

import numpy as np

from kflows_cli.arrays import Indices, Mask
from kflows_cli.data.series import Series
from kflows_cli.errors import DataError, SettingsError
from kflows_cli.inference.spikes import ROWS_TO_JUDGE_BY, unforeseen_faults
from kflows_cli.methods.auto.examples import Examples, evenly
from kflows_cli.methods.auto.views import time_scale
from kflows_cli.models.model import Model
from kflows_cli.models.runs import room_after

FEWEST_ROWS = 30
# A short series is quickly fitted, and every row counts. So more of it is tested, with fresh fits on the way.
FEW_ROWS, FITS_OF_FEW_ROWS = 1200, 3
SHARE_OF_FEW_ROWS, USUAL_SHARE, LARGEST_SHARE = 1 / 3, 1 / 4, 1 / 2
# The tested rows should hold this many forecasts end to end, the fewest that can show a difference.
END_TO_END = 3
# The default length of a forecast: about two oscillations, or twice as long as `auto` expects to last.
FEWEST_STEPS, TIME_SCALES, TIMES_EXPECTED, MOST_STEPS = 12, 12, 2, 2000
FEWEST_ORIGINS, MOST_ORIGINS = 12, 100
# In the forecasts of one method.
MOST_VALUES = 2_000_000
# Origins × columns. Each is screened for faults, and a run of many columns is many trials at once.
MOST_STARTING_CELLS = 6000


def cuts(series: Series, steps: int | None, fits: int | None) -> Indices:
    """How many rows each fit has. The tested rows begin at the first."""
    measured = np.flatnonzero(_is_measured(series))
    if len(measured) < FEWEST_ROWS:
        raise DataError(
            f"A backtest needs {FEWEST_ROWS} rows, and there are {len(measured)}. Give more rows."
        )
    is_short = len(measured) < FEW_ROWS
    share = max(SHARE_OF_FEW_ROWS if is_short else USUAL_SHARE, END_TO_END * (steps or 0) / len(series))
    tested = measured[-int(min(share, LARGEST_SHARE) * len(measured)) :]
    if steps and steps > (most := len(series) - int(tested[0])):
        raise SettingsError(
            f"A backtest forecasts at most half of the rows, which is {most:,} steps and not {steps:,}. "
            f"Give --steps {max(1, most // END_TO_END)} or fewer, so that methods can be told apart."
        )
    count = min(len(tested), fits or (FITS_OF_FEW_ROWS if is_short else 1))
    return np.array([part[0] for part in np.array_split(tested, count)])


def default_steps(model: Model, season: float, series: Series) -> int:
    """From the first fit, and from where the later rows have breaks, but not from their values."""
    scale = time_scale(Examples.of(model.embedding, model.series))
    expected = float(f"{TIMES_EXPECTED * (model.findings.expected_valid_steps or 0):.1g}")
    wanted = max(FEWEST_STEPS, TIME_SCALES * scale, expected, round(season))
    room = room_after(model, series, np.arange(len(model.series), len(series))).max()
    affordable = MOST_VALUES // (FEWEST_ORIGINS * len(model.columns))
    return max(1, int(min(wanted, MOST_STEPS, room // END_TO_END, affordable)))


def possible_origins(model: Model, series: Series, steps: int) -> Indices:
    """The rows after the model's own from which `steps` can be forecast, given enough rows before them."""
    rows = np.arange(len(model.series), len(series))
    room = room_after(model, series, rows)
    if room.max() < steps:
        raise DataError(
            f"The tested rows have no {steps:,} steps together without a break or a missing input. "
            + (f"Give --steps {room.max()} or fewer." if room.max() else "Fill in the inputs.")
        )
    # Deep inside a hole nobody would begin a forecast.
    is_measured = _is_measured(series)
    measured_before = np.append(0, np.cumsum(is_measured))
    has_truth = measured_before[np.minimum(rows + steps, len(series))] > measured_before[rows]
    return np.asarray(rows[(room >= steps) & is_measured[rows - 1] & has_truth])


def _is_measured(series: Series) -> Mask:
    """The rows that have a value to forecast."""
    return np.asarray(~np.isnan(series.values[:, ~np.isin(series.columns, series.inputs)]).all(axis=1))


def spread_out(rows: Indices, steps: int, columns: int) -> Indices:
    affordable = min(MOST_VALUES // steps, MOST_STARTING_CELLS) // columns
    return evenly(rows, int(np.clip(affordable, FEWEST_ORIGINS, MOST_ORIGINS)))


def as_seen(series: Series, model: Model, origins: Indices) -> Series:
    """With faults set aside as they would have been at the time: by the rows before the next origin."""
    cells, judged = np.zeros(series.values.shape, bool), len(model.series)
    cells[:judged] = model.series.aside
    for origin in origins[origins > judged].tolist():
        first = max(0, min(judged, origin - ROWS_TO_JUDGE_BY))
        known = series.part(slice(first, origin))
        cells[judged:origin] = unforeseen_faults(known, model.estimation)[judged - first :]
        judged = origin
    return series.setting_aside(cells)
