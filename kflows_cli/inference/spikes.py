"""Finding cells that are no measurement, before there is a model.

A fault of the instrument leaves the cells around it as they were. A real shock has consequences, and a real
peak has flanks. So a cell is a spike only if, without it, nothing around it is out of the ordinary.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from kflows_cli.arrays import Array, Mask
from kflows_cli.data.series import Series
from kflows_cli.inference.acquittal import LONGEST_HOLE, foreseen
from kflows_cli.inference.estimation import Estimation
from kflows_cli.inference.interpolation import Autoregression, runs_of, short_holes
from kflows_cli.inference.surprises import is_rhythm

ROWS_TO_JUDGE_BY = 2000
FEWEST_CELLS, ROUNDS = 40, 3
# A peak that takes more cells than this to remove is real.
WIDEST = 2
# In deviations of the usual error.
ORDINARY = 4.0
# A spike is this many times the error that one cell in a hundred has: 7 deviations, if errors are normal.
BEYOND_THE_TAIL = 2.7
# Where errors are tiny but uneven, it is enough to be this many times any error nearby.
UNMISTAKABLE = 30.0
# In deviations of the column. A real kink can pass for a spike of this size, and only a model can tell.
SMALLEST = 0.02
# Unless the usual error is under this share of the column's deviation, a spike and a shock look alike.
PREDICTABLE = 0.5
# A mark lies this many ranges of the other values beyond them, or the second number if it occurs only once.
FAR_IF_REPEATED, FAR = 3.0, 20.0
MOST_MARKED, FEWEST_DISTINCT = 0.25, 20
# A dropout holds one value for up to this many rows, between two jumps this many times any usual step.
LONGEST_DROPOUT, JUMP = 50, 3.0


def faults(series: Series, like: Series | None = None) -> Mask:
    """Rows × columns: the marks, dropouts and spikes of the columns that are forecast.

    A short series cannot show what is usual, so it is judged together with the last rows of one `like` it.
    """
    if like is not None and len(series) < ROWS_TO_JUDGE_BY:
        earlier = like.values[len(series) - ROWS_TO_JUDGE_BY :]
        both = series.with_values(np.vstack([earlier, np.nan * earlier[:1], series.values]))
        joins = np.append(len(earlier), len(earlier) + 1 + series.breaks)
        return faults(replace(both, joins=joins))[len(earlier) + 1 :]
    found = np.zeros(series.values.shape, bool)
    holes = short_holes(series.missing, LONGEST_HOLE)
    is_input = np.isin(series.columns, series.inputs)
    driven = _after_jumps(series.values[:, is_input])
    for place in np.flatnonzero(~is_input):
        column = series.values[:, place].copy()
        if np.count_nonzero(~np.isnan(column)) >= FEWEST_CELLS:
            gross = _marks(column) | _dropouts(column) & ~driven
            column[gross] = np.nan
            bridged = holes[:, place] | short_holes(gross[:, None], LONGEST_HOLE)[:, 0]
            found[:, place] = gross | _spikes(column, bridged) & ~driven
    return found


def unforeseen_faults(series: Series, estimation: Estimation, like: Series | None = None) -> Mask:
    """The `faults`, but for those that a model predicts, as it does the tip of a rare sharp peak."""
    with np.errstate(all="ignore"):
        cells = faults(series, like)
        return cells & ~foreseen(cells, series, estimation)


def _after_jumps(inputs: Array) -> Mask:
    """The rows that may be answering a sudden change in a known input."""
    steps = np.nan_to_num(np.abs(np.diff(inputs, axis=0, prepend=inputs[:1])))
    jumps = (steps > JUMP * np.quantile(steps, 0.9, axis=0)).any(axis=1)
    return np.convolve(jumps, np.ones(4))[: len(jumps)] > 0


def _marks(column: Array) -> Mask:
    """Up to two values at either end, such as 9999, with nothing between them and the rest."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) >= FEWEST_DISTINCT:
        for low, high in sorted(np.ndindex(3, 3), key=sum, reverse=True)[:-1]:
            rest = values[low : len(values) - high]
            outer = np.r_[:low, len(values) - high : len(values)]
            distances = np.maximum(rest[0] - values[outer], values[outer] - rest[-1])
            far = np.where(counts[outer] > 2, FAR_IF_REPEATED, FAR) * (rest[-1] - rest[0])
            if (distances > far).all() and counts[outer].sum() <= MOST_MARKED * counts.sum():
                return np.isin(column, values[outer])
    return np.zeros(len(column), bool)


def _dropouts(column: Array) -> Mask:
    """Runs of one value, such as 0, that the column jumps to and then back from."""
    found, steps = np.zeros(len(column), bool), np.diff(column)
    starts, ends = runs_of(steps == 0)
    inner = (starts > 0) & (ends < len(steps)) & (ends - starts < LONGEST_DROPOUT)
    starts, ends = starts[inner], ends[inner]
    usual = np.abs(np.delete(steps, np.concatenate([starts - 1, ends])))
    if len(starts) and np.count_nonzero(usual > 0) > (1 - MOST_MARKED) * len(steps):
        into, out = steps[starts - 1], steps[ends]
        sudden = (into * out < 0) & (np.minimum(abs(into), abs(out)) > JUMP * np.nanquantile(usual, 0.95))
        if not is_rhythm(starts[sudden]):
            for start, end in zip(starts[sudden], ends[sudden], strict=True):
                found[start : end + 1] = True
    return found


def _spikes(column: Array, holes: Mask) -> Mask:
    """Large spikes blur the autoregression, so each round without the suspects can show smaller ones."""
    suspects = np.zeros(len(column), bool)
    levels = np.unique(column[~np.isnan(column)])
    if len(levels) < FEWEST_DISTINCT:
        return suspects
    column = (column - np.nanmedian(column)) / (span := np.ptp(levels))
    resolution = np.diff(levels).min() / span / 2
    # A sharp autoregression can blame the wrong cell beside a hole, which a straight line never does.
    for _ in range(WIDEST):
        suspects |= _corners(np.where(suspects, np.nan, column), resolution)
    model = Autoregression.of(np.where(suspects, np.nan, column))
    suspects = _convicted(model, column, holes, suspects, resolution)
    for _ in range(ROUNDS):
        peaks = _peaks(model, column, holes | suspects, resolution)
        model = Autoregression.of(np.where(suspects | peaks, np.nan, column))
        before, suspects = suspects, _convicted(model, column, holes, suspects | peaks, resolution)
        if np.array_equal(before, suspects):
            break
    return np.zeros_like(suspects) if is_rhythm(runs_of(suspects)[0]) else suspects


def _corners(column: Array, resolution: float) -> Mask:
    """The cells that lie furthest from the line between their neighbours, if that is far."""
    places, found = np.flatnonzero(~np.isnan(column)), np.zeros(len(column), bool)
    gaps = np.diff(places)
    signed = np.diff(np.diff(column[places]) / gaps) / (1 / gaps[1:] + 1 / gaps[:-1])
    bends = np.abs(signed)
    far = bends > ORDINARY * _usual(bends, resolution)
    corners = far & (bends == maximum_filter1d(bends, 3))
    # A spike of two cells bends the cell on each side as much as its own, but the other way.
    ways = np.sign(signed) * far
    for first in np.flatnonzero(np.abs(np.correlate(ways, [1, -1, -1, 1])) == 4):
        corners[first : first + 4] = False, True, True, False
    found[places[1:-1]] = corners
    return found


def _peaks(model: Autoregression, column: Array, holes: Mask, resolution: float) -> Mask:
    """The cells whose removal would do most for the errors around them, if it would do much."""
    filled = model.filled(column, holes)
    pulls = np.abs(model.slopes(filled)) / np.sqrt(2 * model.curvatures(filled) + 1e-300) * ~holes
    least = max(ORDINARY * _usual(np.abs(model.errors(filled)), resolution), SMALLEST * np.nanstd(filled))
    return np.asarray((pulls == maximum_filter1d(pulls, 2 * len(model.taps) - 1)) & (pulls > least))


def _convicted(model: Autoregression, column: Array, holes: Mask, suspects: Mask, resolution: float) -> Mask:
    """A suspect that is cleared goes back, and may then show that its neighbours are real too."""
    order = len(model.taps) - 1
    while suspects.any():
        filled = model.filled(column, holes | suspects)
        errors, offsets = np.abs(model.errors(filled)), np.abs(column - filled)
        sizes, usual = offsets * np.sqrt(model.curvatures(filled) / 2), _usual(errors, resolution)
        by_cell = np.pad(np.nan_to_num(errors).max(axis=0), (order // 2, order - order // 2))
        nearby, tail = maximum_filter1d(by_cell, order + 3), np.nanquantile(errors, 0.99)
        unmistakable = sizes > UNMISTAKABLE * np.maximum(nearby, usual)
        large = unmistakable | (sizes > BEYOND_THE_TAIL * max(tail, 2.6 * usual))
        large &= suspects & (offsets > SMALLEST * np.nanstd(filled))
        # Several cells together can be made to fit much that is real.
        alone = np.convolve(large, np.ones(order + 1))[order // 2 :][: len(large)] < 2
        plain = (nearby < ORDINARY * usual) & (alone | (sizes > 2 * BEYOND_THE_TAIL * tail))
        guilty = large & (unmistakable | plain) & short_holes(large[:, None], WIDEST)[:, 0]
        guilty &= tail < PREDICTABLE * np.nanquantile(np.abs(filled), 0.99)
        if np.array_equal(guilty, suspects):
            break
        suspects = guilty if np.array_equal(large, suspects) else large
    return suspects


def _usual(errors: Array, floor: float) -> float:
    """The deviation of normal errors that have the same upper quartile."""
    known = errors[~np.isnan(errors)]
    return max(float(np.quantile(known, 0.75)) / 1.15, floor) if len(known) else np.inf
