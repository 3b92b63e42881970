"""One table's numbers, oldest first, with their times."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.data.series import Series
from kflows_cli.data.tables.columns import Expected, choose_columns
from kflows_cli.data.tables.echoes import repeats_time
from kflows_cli.data.tables.layouts import as_samples, pivoted, refuse_long
from kflows_cli.data.tables.marks import mark_missing
from kflows_cli.data.tables.options import NO_TIME, TableOptions
from kflows_cli.data.tables.sampling import is_regular
from kflows_cli.data.tables.summaries import without_notes, without_summaries
from kflows_cli.data.tables.table import ENOUGH_ROWS, Table, listing
from kflows_cli.data.tables.time_columns import find_time_columns, written_roles
from kflows_cli.data.tables.time_signs import counts
from kflows_cli.data.tables.times import Times, read_times
from kflows_cli.errors import DataError


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    values: Array
    columns: tuple[str, ...]
    inputs: tuple[str, ...]
    times: Times | None
    remarks: list[str]
    grid: tuple[int, ...] = ()


def read_recording(
    table: Table, options: TableOptions, like: Series | None, expected: Expected | None
) -> Recording:
    if not table.sample_shape:
        table = without_summaries(without_notes(table))
        table, options = (
            pivoted(table, options) if options.pivot else (as_samples(table, options, like), options)
        )
    elif like and like.origin.shape and list(table.sample_shape) != like.origin.shape:
        raise DataError(
            f"{table.name} has grids of shape {table.sample_shape}, and the training data "
            f"{tuple(like.origin.shape)}. Give the same shape."
        )
    asked = [*options.columns, *(expected.names if expected else options.inputs)]
    named = [column for column in asked if not expected or column in (*table.names, *options.columns)]
    reserved = {k for k in map(table.find, named) if k is not None}
    if table.sample_shape:  # No cell of a grid tells the time.
        reserved.update(range(len(table.names))[-prod(table.sample_shape) :])
    needs_no_values = expected is not None and set(expected.names) <= set(expected.optional)
    if needs_no_values and len(table.names) == 1 and not reserved and options.time is None:
        options = replace(options, time=1)
    times, timing, spare = _find_times(table, options, like, reserved)
    positions, inputs = choose_columns(table, spare, options, expected)
    left_out = set(table.cells) - set(positions.values())
    if options.time != NO_TIME and options.layout != "rows" and not (options.pivot or table.sample_shape):
        refuse_long(table, times.elapsed if times else None, timing, left_out)
    columns = tuple(expected.names if expected else positions)
    values = np.full((len(table.cells), len(columns)), np.nan)
    for place, name in enumerate(columns):
        if name in positions:
            values[:, place] = table.numbers(positions[name])
    mark_missing(values, options.missing, table.remarks)
    if percentages := [name for name, k in positions.items() if table.has_percentages(k)]:
        table.remarks.append(f"{listing(percentages)} in per cent, so 10% is read as 10")
    if unused := [table.title(k) for k in sorted(spare - timing)]:
        table.remarks.append(f"ignored column {listing(unused)} (a time, counter or identifier)")
    if like is None and (constant := np.array(columns)[(values == values[0]).all(axis=0)].tolist()):
        table.remarks.append(f"carried along as constant: {listing(constant)}")
    if times:
        rows = _oldest_first(table, times, values, left_out)
        values, times = values[rows], times.take(rows)
    return Recording(table.name, values, columns, tuple(inputs), times, table.remarks, table.sample_shape)


def _find_times(
    table: Table, options: TableOptions, like: Series | None, reserved: set[int]
) -> tuple[Times | None, set[int], set[int]]:
    """The times, the columns that give them, and all the columns that tell the time or count the rows."""
    roles, found = find_time_columns(table, options, like, reserved)
    times = read_times(table, roles, options, like.clock if like else None) if roles else None
    timing, spare = set(roles.values()), set(found)
    others = [k for k in range(len(table.names)) if k not in spare | reserved and table.has_numbers(k)]
    if times and len(others) + len(reserved) > (len(like.columns) if like else 1):
        spare |= {k for k in others if repeats_time(table, k, times)}
    # A whole number that never changes, and stands before the time, is that of a station or an instrument.
    before = [k for k in others if timing and k < min(timing) and not (like or table.index_columns)]
    if len(before) < len(others) and len(table.cells) >= ENOUGH_ROWS:
        spare |= {k for k in before if (whole := table.whole_numbers(k)) is not None and not np.ptp(whole)}
    if not (others or reserved):  # A table's only numbers are its signal, even if they count.
        spare -= set([k for k in sorted(spare - timing) if counts(table, k)][-1:])
    written = written_roles(table, roles, spare)
    return times and replace(times, clock=replace(times.clock, roles=written)), timing, spare


def _oldest_first(table: Table, times: Times, values: Array, left_out: set[int]) -> Indices:
    """The rows in order of time, leaving out those that are blank."""
    position, lines, untimed = times.clock.column, table.cells.index, np.isnan(times.elapsed)
    as_they_are = table.without_time(left_out)
    if (stray := untimed & ~np.isnan(values).all(axis=1)).any():
        place = table.place(int(stray.argmax()), position)
        raise DataError(f"{place}: the time is missing. Fill it in, or {as_they_are}.")
    timed = np.flatnonzero(~untimed)
    rows = timed[np.argsort(times.elapsed[timed], kind="stable")]
    if len(repeats := np.flatnonzero(np.diff(times.elapsed[rows]) == 0)):
        first, second = rows[repeats[:1000]], rows[repeats[:1000] + 1]
        pairs = zip(times.labels[first[:3]], lines[first], lines[second], strict=False)
        shown = ", ".join(f"{label} ({table.row_word}s {one} and {other})" for label, one, other in pairs)
        shown += f" and {len(repeats) - 3:,} more" * (len(repeats) > 3)
        cause = f"If the times are rounded or the clock was set back, {as_they_are}. "
        cause += "If they are several recordings, give each its own file."
        if np.array_equal(*(table.cells.iloc[each].astype(str) for each in (first, second))):
            cause = "Each is the same row written twice, so keep one copy of it."
        title = table.title(position)
        raise DataError(f"{table.name}: duplicate timestamps in column {title}: {shown}. {cause}")
    falls = np.diff(times.elapsed[timed]) < 0
    if falls.any() and not falls.all() and not is_regular(times.take(rows)):
        # Sorting would interleave recordings whose clocks each start again.
        place = table.place(int(timed[np.argmax(falls != (falls.mean() > 0.5)) + 1]), position)
        raise DataError(f"{place}: the time turns back. Give each recording its own file, or {as_they_are}.")
    if falls.any():
        table.remarks.append("newest first, so reversed" if falls.all() else "sorted by time")
    return rows
