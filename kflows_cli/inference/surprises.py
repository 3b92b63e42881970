"""The cells that a model of exact rows shows to be faults, however small they are beside the range.

Such a cell is far from its prediction, and the rows after it go on from the prediction, not from the cell.
After a real shock they go on from the cell.
"""

from collections.abc import Callable

import numpy as np

from kflows_cli.arrays import Array, Indices, Mask
from kflows_cli.dynamics.embedding import Embedding

# A suspect's error is this many times that of one step in a hundred, and this many times those just before.
BEYOND_THE_TAIL, ABRUPT, ROWS_BEFORE = 3.0, 5.0, 2
# It is also this many times the upper quartile of so many steps that were to be as fast.
BEYOND_ITS_LIKE, STEPS_ALIKE = 8.0, 21
# In scaled units. Below this lie rounding and the tolerances of integrators.
SMALLEST = 1e-5
# A fault lasts at most this many rows, and then this many are back within a share of its size.
LONGEST, ROWS_BACK, CLOSE = 4, 3, 0.25
# With no rows after it to tell, a fault is this many times the largest error in training.
BEYOND_ALL = 5.0
# A column is predictable if its errors are under this share of its steps.
PREDICTABLE = 0.2
# Peaks that come at steady intervals of up to this many rows are part of the signal.
LONGEST_RHYTHM, STEADY = 60, 0.2
MOST_SUSPECTS, ROWS_AT_A_TIME = 2000, 8192


def unexplained_cells(
    embedding: Embedding, step: Callable[[Array], Array], scaled: Array, usual: Array
) -> Mask:
    """Rows × targets. `usual` is a sample of the step's errors on the training rows."""
    found = np.zeros((len(scaled), len(embedding.targets)), bool)
    targets, expected = scaled[:, embedding.targets], predictions(embedding, step, scaled)
    errors, speeds = np.abs(targets - expected), np.abs(expected - np.roll(targets, 1, axis=0)).max(axis=1)
    near = np.quantile(np.abs(usual), 0.9, axis=0)
    bar = np.maximum(least_fault(usual), BEYOND_ITS_LIKE * _usual_at_each_speed(errors, speeds))
    before = np.fmax.reduce([np.roll(errors, lag + 1, axis=0) for lag in range(ROWS_BEFORE)])
    sizes = np.where((errors > bar) & (errors > ABRUPT * before), errors, 0).max(axis=1)
    suspects = np.argsort(-sizes)[: min(MOST_SUSPECTS, np.count_nonzero(sizes))]
    if not len(suspects):
        return found

    span = LONGEST + ROWS_BACK
    padded = np.vstack([scaled, np.full((span, scaled.shape[1]), np.nan)])
    past = embedding.windows(scaled, suspects)[:, : embedding.width - len(embedding.inputs)]
    allowed = np.maximum(CLOSE * sizes[suspects, None], 2 * near)
    rejected = np.zeros((span, len(suspects), found.shape[1]), bool)
    for ahead in range(span):
        row = padded[suspects + ahead]
        inputs, given = np.nan_to_num(row[:, embedding.inputs]), row[:, embedding.targets]
        predicted = step(np.hstack([past, inputs]))
        rejected[ahead] = ~(np.abs(given - predicted) <= allowed) & ~np.isnan(given)
        past = embedding.moved_on(past, np.where(rejected[ahead] | np.isnan(given), predicted, given), inputs)

    # Had the cells been real, the row after them would have followed from them.
    lengths = span - np.argmax(rejected[::-1].any(axis=2), axis=0)
    following = np.vstack([errors, np.full((span, found.shape[1]), np.nan)])[suspects + lengths]
    misled = (following > allowed).any(axis=1)
    unheard_of = (errors[suspects] > BEYOND_ALL * np.abs(usual).max(axis=0)).any(axis=1)
    untold = np.isnan(following).all(axis=1)
    # A model may have learned to ignore a faulty column, and yet predict it well.
    predictable = near < PREDICTABLE * np.quantile(
        np.nan_to_num(np.abs(np.diff(targets, axis=0))), 0.9, axis=0
    )
    stray = (rejected[0] & predictable).any(axis=1) & ~untold
    guilty = (lengths <= LONGEST) & (misled | stray | unheard_of & untold)
    guilty &= unheard_of | (suspects + span <= len(scaled))
    later, which, columns = np.nonzero(rejected & guilty[:, None])
    found[suspects[which] + later, columns] = True
    for column in np.unique(columns):
        found[:, column] &= not is_rhythm(np.flatnonzero(np.diff(found[:, column] * 1) > 0))
    return found


def least_fault(usual: Array) -> Array:
    """For each target, the error up to which a cell is no suspect."""
    # The faults themselves may be more than one in a hundred, so the tail is also judged from further in.
    near, far = np.quantile(np.abs(usual), [0.9, 0.99], axis=0)
    return np.asarray(np.maximum(BEYOND_THE_TAIL * np.minimum(far, 3 * near), SMALLEST))


def _usual_at_each_speed(errors: Array, speeds: Array) -> Array:
    """A model that mistimes a sharp event errs greatly and then catches up, just as it does at a fault."""
    usual, known = np.zeros(errors.shape), np.flatnonzero(~np.isnan(speeds + errors.sum(axis=1)))
    order = known[np.argsort(speeds[known])]
    if groups := len(order) // STEPS_ALIKE:
        alike = order[-groups * STEPS_ALIKE :].reshape(groups, STEPS_ALIKE)
        usual[alike] = np.quantile(errors[alike], 0.75, axis=1, keepdims=True)
    return usual


def step_errors(embedding: Embedding, step: Callable[[Array], Array], scaled: Array) -> Array:
    """Rows × targets: their sizes, or NaN where the window or the cell is missing."""
    return np.abs(scaled[:, embedding.targets] - predictions(embedding, step, scaled))


def predictions(
    embedding: Embedding, step: Callable[[Array], Array], scaled: Array, among: Indices | None = None
) -> Array:
    """Rows × targets: one step from each whole window, and otherwise NaN."""
    predicted = np.full((len(scaled), len(embedding.targets)), np.nan)
    rows = embedding.predictable_rows(scaled)
    rows = rows if among is None else rows[np.isin(rows, among)]
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        some = rows[start : start + ROWS_AT_A_TIME]
        predicted[some] = step(embedding.windows(scaled, some))
    return predicted


def is_rhythm(rows: Indices) -> bool:
    if len(rows) < 5:
        return False
    intervals = np.diff(rows)
    typical = np.median(intervals)
    return bool(typical <= LONGEST_RHYTHM and np.median(np.abs(intervals - typical)) <= STEADY * typical)
