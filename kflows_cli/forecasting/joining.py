"""Putting new rows after a model's own, without making a step that the system never took."""

from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Array, Indices, Mask
from kflows_cli.data.overlap.by_value import begins_with_all
from kflows_cli.data.overlap.comparison import NEW, Comparison
from kflows_cli.data.overlap.places import places_in
from kflows_cli.data.series import Series
from kflows_cli.errors import DataError
from kflows_cli.forecasting.reach import describe_far_rows, refuse_far_rows
from kflows_cli.forecasting.revising import SEPARATE, revised
from kflows_cli.models.model import Model
from kflows_cli.runtime.progress import Note

LONGEST_GAP = 10_000
# The model misses a false join by this many times its usual error, and by this many standard deviations.
JUMP_FACTOR, LEAST_JUMP = 20, 0.05


def joined(model: Model, new: Series, separate: bool, note: Note, faults: Mask | None = None) -> Series:
    """The new rows follow on from the old unless their times say otherwise, or they are `separate`.

    Those that the model has already are not added again. No join is judged by `faults` among the old.
    """
    old = model.series
    if old.clock and not new.clock and not separate:
        raise DataError(
            f"The new rows have no time column. Give them {old.clock.name!r}, or pass --separate."
        )
    places = np.full(len(new), NEW) if separate else places_in(old, new)
    if separate and len(new) > len(old) and begins_with_all(Comparison(old, new)):
        places[: len(old)] = np.arange(len(old))
    repeated = int(np.flatnonzero(places != NEW).max(initial=-1)) + 1
    start = int(np.argmax(places != NEW))  # Rows before the model's own are not added.
    unknown = new.values[start:][~np.isin(places[start:], old.given_rows)]
    if not separate:
        refuse_far_rows(model, unknown, "the new rows", "If they are right, pass --separate.")
    elif far := describe_far_rows(model, unknown):
        note(f"Warning: in the new rows, {far}. Check their units.")
    series = revised(old, new, places[:repeated], note) if repeated else old
    if repeated and places[repeated - 1] == len(old) - 1:
        series = _extended(series, new, repeated)
    elif repeated < len(new):
        series = _after_gap(series, new, repeated, separate)
        if not old.clock:
            _check_join(model, series.values, faults)
    return replace(series, labels=None, places=None, origin=old.origin.extended(new.origin))


def _extended(old: Series, new: Series, first: int, skipped: int = 0, is_join: bool = False) -> Series:
    """With `skipped` gap rows, and then the new rows from `first` on."""
    gap, rest = len(old) + np.arange(skipped), new.part(slice(first, None))
    return replace(
        old,
        values=np.vstack([old.values, np.full((skipped, len(old.columns)), np.nan), rest.values]),
        clock=new.clock,
        filler_rows=np.concatenate([old.filler_rows, gap, len(old) + skipped + rest.filler_rows]),
        joins=np.concatenate([old.joins, gap[: int(is_join)], len(old) + skipped + rest.joins]),
    )


def _after_gap(old: Series, new: Series, repeated: int, separate: bool) -> Series:
    if separate:
        return _extended(old, new, 0, skipped=1, is_join=True)
    first = int(new.given_rows[new.given_before(repeated)])
    if not (old.clock and new.clock and new.labels and new.labels[first]):
        if repeated:
            raise DataError(
                f"Row {new.given_before(first) + 1:,} of the new rows goes on from an earlier row "
                f"of the model, and not from its last. {SEPARATE}"
            )
        return _extended(old, new, 0)
    label, step_column = new.labels[first], old.clock.step_column
    steps = old.clock.steps_until(new.clock, label)
    if steps <= (0 if step_column else 0.5):
        raise DataError(
            f"The new rows begin at {label}, and the model's end at {old.clock.last_label()}. {SEPARATE}"
        )
    skipped = 0 if step_column else min(round(steps) - 1, LONGEST_GAP)
    series = _extended(old, new, first, skipped, is_join=skipped == LONGEST_GAP)
    if step_column:
        series.values[len(old), old.columns.index(step_column)] = old.clock.time_until(new.clock, label)
    return series


def _check_join(model: Model, values: Array, faults: Mask | None) -> None:
    """Without times, only the model can tell whether the new rows follow on."""
    if faults is not None:
        values = values.copy()
        values[: len(faults)][faults] = np.nan

    def misses(rows: Indices) -> Array:
        errors = model.one_step(values, rows) - model.embedding.target_values(values, rows)
        return np.asarray(np.abs(errors / model.score_units).max(axis=1))

    join, rows = len(model.series), model.embedding.complete_rows(values)
    if join in rows:
        nearby = np.concatenate([rows[rows < join][-50:], rows[rows >= join + model.embedding.delay][:50]])
        if misses(np.array([join]))[0] > max(LEAST_JUMP, JUMP_FACTOR * np.quantile(misses(nearby), 0.9)):
            raise DataError(
                "The new rows do not follow on from the model's last row. "
                "Give the rows that do, or --separate if they are another recording."
            )
