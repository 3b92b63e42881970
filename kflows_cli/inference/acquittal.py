"""Telling which suspected cells are real after all, once there is a model.

A column alone takes the tip of a sharp peak for a spike. A model takes for a fault whatever it mispredicts,
and on rows that it was not fitted to that is often a peak unlike any that it has seen.
"""

import numpy as np

from kflows_cli.arrays import Array, Indices, Mask
from kflows_cli.data.series import Series
from kflows_cli.inference.estimation import Estimation
from kflows_cli.inference.interpolation import interpolated, runs_of, short_holes
from kflows_cli.inference.surprises import (
    BEYOND_ALL,
    BEYOND_THE_TAIL,
    LONGEST,
    ROWS_BACK,
    least_fault,
    predictions,
)

# Of a cell, its prediction and its column's interpolation, two agree if the third is this many times as far.
NEARER = 4.0
# In scaled units. Under more noise than this, a prediction can meet a spike by chance.
SLIGHT_NOISE = 0.005
# Mending a fault cuts the errors after it so many times. The second needs no other sign.
SOME_GAIN, GREAT_GAIN = 1.6, 10.0
# A model that hardly looks at a column gains nothing, but its errors are then this share of the fault.
NEGLIGIBLE = 0.02
LONGEST_HOLE = 8


def foreseen(cells: Mask, series: Series, estimation: Estimation) -> Mask:
    """Those of the columns' own suspects that the model predicts.

    A model may follow a fault from one row to the next, so it is shown a suspect only once that is cleared.
    """
    embedding, noise, left = estimation.embedding, estimation.stated, cells.copy()
    if not cells.any() or (noise and noise.measurement.max() > SLIGHT_NOISE**2):
        return np.zeros_like(cells)
    scaled, targets = embedding.scaled(series.values), embedding.targets
    expected = _by_own_column(cells, scaled, series)
    while len(rows := np.flatnonzero(left.any(axis=1))):
        if noise:
            predicted = estimation.predicted_rows(np.where(left, np.nan, scaled), series.breaks, rows)
        else:
            predicted = predictions(embedding, estimation.step, np.where(left, expected, scaled), rows)[rows]
        own = np.ix_(rows, targets)
        cleared = left[own] & (NEARER * np.abs(scaled[own] - predicted) < np.abs(scaled[own] - expected[own]))
        if not cleared.any():
            break
        left[own] &= ~cleared
    return cells & ~left


def mispredicted(cells: Mask, series: Series, estimation: Estimation) -> Mask:
    """Those of the model's own suspects for which the model is to blame.

    A fault shows two of three signs. Its column's interpolation agrees with the model. Once it is mended,
    the errors after it are ordinary. And they are smaller than they were.
    """
    real, embedding = np.zeros_like(cells), estimation.embedding
    if estimation.stated or not cells.any():
        return real
    given = embedding.scaled(series.values)
    mended, rows = given.copy(), np.flatnonzero(cells.any(axis=1))
    own, least = np.ix_(rows, embedding.targets), least_fault(estimation.errors)
    for _ in range(2 * LONGEST):  # Each round settles one more row of a fault, or of one close behind it.
        predicted = predictions(embedding, estimation.step, mended, rows)[rows]
        # The last rows of a series are suspected along with a fault before them, until that is mended.
        real[own] = np.abs(predicted - given[own]) <= least
        mended[own] = np.where(cells[own] & ~real[own] & ~np.isnan(predicted), predicted, given[own])
    left = cells & ~real
    agreed = NEARER * np.abs(mended - _by_own_column(left, given, series)) < np.abs(mended - given)
    starts, ends = runs_of(np.asarray(left.any(axis=1)))
    reach = max(ROWS_BACK, embedding.delay + 2)
    after = np.union1d(starts, ends[:, None] + np.arange(reach))
    before, remaining = (_errors(each, after, estimation) for each in (given, mended))
    ordinary = BEYOND_THE_TAIL * np.abs(estimation.errors).max()
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        soon, size = slice(end, end + ROWS_BACK), before[start]
        if np.isnan(remaining[soon]).all():  # Then only the rows before it can tell.
            earlier = _errors(mended, np.arange(max(0, start - estimation.memory), start), estimation)
            is_fault = agreed[start].any() or size > BEYOND_ALL * np.fmax.reduce(earlier, initial=0)
        else:
            spans = soon, slice(end, end + reach)
            gain = min(_norm(before[span]) / (_norm(remaining[span]) + 1e-300) for span in spans)
            rest = _norm(remaining[soon])
            signs = agreed[start].any(), rest <= ordinary, gain > SOME_GAIN or rest < NEGLIGIBLE * size
            is_fault = sum(signs) >= 2 or gain > GREAT_GAIN
        real[start:end] |= not is_fault
    return cells & real


def _by_own_column(cells: Mask, scaled: Array, series: Series) -> Array:
    """With these cells interpolated, and the short holes in their columns."""
    holes = short_holes(series.missing & cells.any(axis=0), LONGEST_HOLE)
    return interpolated(np.where(cells, np.nan, scaled), cells | holes)


def _errors(scaled: Array, rows: Indices, estimation: Estimation) -> Array:
    """The largest of each row, or NaN if it is not among `rows` or cannot be predicted."""
    embedding = estimation.embedding
    errors = scaled[:, embedding.targets] - predictions(embedding, estimation.step, scaled, rows)
    return np.asarray(np.fmax.reduce(np.abs(errors), axis=1))


def _norm(errors: Array) -> float:
    return float(np.sqrt(np.nansum(errors**2)))
