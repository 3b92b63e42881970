"""Tables whose rows are not samples: transposed, with a column for each month or day, or several series."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kflows_cli.arrays import Array, Mask
from kflows_cli.data.dates import MONTH_NUMBERS
from kflows_cli.data.series import Series
from kflows_cli.data.tables.calendars import ROWS_JUDGED, named_fields
from kflows_cli.data.tables.marks import likely_marks
from kflows_cli.data.tables.options import TableOptions
from kflows_cli.data.tables.table import ENOUGH_ROWS, TRANSPOSE, Table, check_size
from kflows_cli.data.tables.time_columns import find_time_columns
from kflows_cli.errors import DataError

# Too few rows to learn from, beside this many times as many columns.
FEW_ROWS, TIMES_AS_WIDE = 20, 5
LABEL = re.compile(
    r"(\w+[ _])?id|(particle|station|stn|site|sensor|probe|channel|device|node|track|object|body|atom|agent"
    r"|subject|member|country|region|geo|symbol|ticker|variable|series)[ _]?(id|n[or]|number|name|code)?",
    re.IGNORECASE,
)
# With these periods a series comes back to its values by itself: weekdays, months and hours.
SEASONS = (7, 12, 24)
# In deviations of what chance gives.
CLEARLY_NEARER = 3.7


def as_samples(table: Table, options: TableOptions, like: Series | None) -> Table:
    """The table with a row for each sample. A transposed one was turned as it was opened."""
    # A model of twelve yearly columns goes on reading them so.
    is_open = options.layout is None and not (options.columns or options.time or options.inputs)
    if options.layout == "months" or (is_open and (like is None or len(like.columns) == 1)):
        table = _by_month(_by_day(table) if is_open else table, options.layout == "months")
    rows, columns = table.cells.shape
    if options.layout or options.columns or (like and columns <= 2 * len(like.columns) + 20):
        return table
    shape = f"looks transposed: it has {rows:,} row(s) of {columns:,} columns"
    is_flat = rows < FEW_ROWS and columns >= TIMES_AS_WIDE * max(rows, 6) and not (like and any(table.names))
    # Statistical offices give each year a column, and each country a row.
    top = table.names if any(table.names) else table.cells.iloc[0]
    years = pd.to_numeric(pd.Series(top), errors="coerce")
    by_year = (years.diff().eq(1) & years.between(1800, 2100)).sum() >= max(ENOUGH_ROWS, columns / 2)
    if is_flat or (by_year and like is None and table.has_only_words(0)):
        raise DataError(f"{table.name} {shape}. {TRANSPOSE}, or --layout rows if each row is.")
    if like is None and columns > 2 * rows > 20:
        table.remarks.append(f"it {shape}. {TRANSPOSE}")
    return table


def _by_month(table: Table, is_asked: bool) -> Table:
    named = [MONTH_NUMBERS.get(name.lower()[:3]) or name.lstrip("0") for name in table.names]
    months = [str(month) for month in range(1, 13)]
    # Most months begin alike in most European languages.
    fits = [sum(map(str.__eq__, named[k : k + 12], months)) for k in range(len(named) - 11)]
    starts = [k for k, count in enumerate(fits) if k and count >= (12 if table.names[k].isdecimal() else 7)]
    first = min(starts, default=None)
    is_bare = not any(table.names) and len(named) in (13, 14)
    position = (first or 1) - 1
    if table.index_columns and named[:12] == months:
        first, position = 0, table.index_columns[0]
    years = table.whole_numbers(position) if first is not None or is_asked or is_bare else None
    if years is None or len(named) < 13 or not (is_asked or (years.min() > 1000 and years.max() < 2400)):
        if is_asked:
            raise DataError(f"{table.name} does not have a year and then twelve months. Pass --layout rows.")
        return table
    start = 1 if first is None else first
    grid, marks = _grid(table, range(start, start + 12))
    if first is None and not is_asked:
        if len(years) < 3 or (np.abs(np.diff(years)) != 1).any():
            return table
        if not _runs_on(grid[np.argsort(years)]):
            raise DataError(
                f"{table.name} may have a row for each year and a column for each month. "
                "Pass --layout months to read one monthly series, or --layout rows to read yearly columns."
            )
    fields = {"year": years.repeat(12), "month": np.tile(np.arange(1, 13), len(years))}
    return _unrolled(table, fields, grid, marks, np.ones(grid.size, bool))


def _by_day(table: Table) -> Table:
    """A year, a month and 31 columns are its days if the days that a month lacks hold no measurement."""
    years, months = (table.whole_numbers(k) if len(table.names) == 33 else None for k in (0, 1))
    if years is None or months is None or not len(years) == len(months) == len(table.cells):
        return table
    days = np.tile(np.arange(1, 32), len(years))
    fields = {"year": years.repeat(31), "month": months.repeat(31), "day": days}
    exists = pd.to_datetime(fields, errors="coerce").notna().to_numpy()
    if not 0.9 < exists.mean() < 1:
        return table
    grid, marks = _grid(table, range(2, 33))
    return _unrolled(table, fields, grid, marks, exists) if np.isnan(grid.ravel()[~exists]).all() else table


def _grid(table: Table, columns: range) -> tuple[Array, list[float]]:
    """Such a table fills out its last row with a mark, which no one could take for a measurement."""
    grid = np.column_stack([table.numbers(k) for k in columns])
    marks = [mark for mark in likely_marks(grid.ravel()) if mark != -1]
    return np.where(np.isin(grid, marks), np.nan, grid), marks


def _unrolled(table: Table, fields: dict[str, Any], grid: Array, marks: list[float], exists: Mask) -> Table:
    lines = table.cells.index.repeat(grid.shape[1])
    cells = pd.DataFrame(dict(enumerate([*fields.values(), grid.ravel()])), lines)[exists]
    cells = cells.sort_values(list(range(len(fields))))
    known = np.flatnonzero(cells[len(fields)].notna())
    table.remarks.append(f"a column for each {list(fields)[-1]}, read as one series (see --layout)")
    table.remarks.extend(f"{mark:g} taken as a missing value" for mark in marks)
    cells = cells.iloc[known[0] : known[-1] + 1] if len(known) else cells
    return replace(table, cells=cells, names=[*fields, "x1"], index_columns=(), reread=None)


def _runs_on(grid: Array) -> bool:
    """Whether December leads to the next January as one month leads to the next, and not to its own."""
    steps = pd.DataFrame(np.diff(grid.ravel(), append=np.nan).reshape(grid.shape)).abs().median()
    within_year = pd.Series(grid[:, -1] - grid[:, 0]).abs().median()
    pairs = np.abs(grid[:-1, -1:] - np.column_stack([grid[1:, 0], grid[:-1, 0]]))
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    to_next, to_own = pairs.sum(axis=0)
    # In unrelated columns, the logarithm of their ratio has a deviation of about 1 / sqrt(years).
    is_clear = len(pairs) > 2 and to_next < to_own * np.exp(-CLEARLY_NEARER / np.sqrt(len(pairs)))
    return bool(is_clear and steps[11] < 0.7 * within_year and steps[11] < 3 * steps.median())


def refuse_long(table: Table, times: Array | None, timing: Collection[int], left_out: set[int]) -> None:
    """A column tells series apart if its labels share times, or take turns and are named or act as such."""
    sharing = 1 if times is None else np.isfinite(times).sum() / pd.Series(times).nunique()
    cells = table.cells if sharing > 1 else table.cells.iloc[:ROWS_JUDGED]
    values = cells.drop(columns=list(left_out)).select_dtypes("number")
    for k in cells if len(cells) >= ENOUGH_ROWS else ():
        is_named = bool(LABEL.fullmatch(table.names[k]))
        if not (is_named or sharing > 1 or k in left_out) or not 2 < 2 * cells[k].nunique() <= len(cells):
            continue
        kinds, remedy = cells[k].nunique(), "pass --layout rows"
        if sharing > 1:
            is_few = sharing >= 1.5 and kinds <= 2 * sharing
            is_long = (is_few or is_named) and not cells[[k]].assign(time=times).duplicated().any()
            remedy = f"they have duplicate timestamps: {table.without_time(left_out)}"
        elif is_long := _takes_turns(cells, k):
            within, across = (rows.diff().abs().mean() for rows in (values.groupby(cells[k].values), values))
            is_time = k in timing or kinds in SEASONS or named_fields(table, k)
            is_long = (is_named and any(values.columns != k)) or (any(2 * within < across) and not is_time)
        if is_long:
            raise DataError(
                f"{table.name}: column {table.title(k)} tells {kinds} series apart. Pass --pivot {k + 1} to "
                f"give each its own columns. If the rows are one series, {remedy}."
            )


def _takes_turns(cells: pd.DataFrame, key: int) -> bool:
    """Each label comes again after the same number of rows, or once beside each value of a neighbour."""
    waits = pd.Series(range(len(cells)), cells.index).groupby(cells[key]).diff()
    if (waits[waits > 1].value_counts() >= 0.7 * waits.count()).any():
        return True
    beside = [k for k in (key - 1, key + 1) if k in cells and cells[k].nunique() < 0.7 * len(cells)]
    in_order = [k for k in beside if cells[k].is_monotonic_increasing or cells[key].is_monotonic_increasing]
    return any(not cells.duplicated([k, key]).any() for k in in_order)


def pivoted(table: Table, options: TableOptions) -> tuple[Table, TableOptions]:
    """The times, then columns such as x_1 and x_2, and the options that are left to apply to those."""
    key = table.require(options.pivot or "")
    labels = table.text(key).str.removesuffix(".0")
    longest = replace(table, cells=table.cells[labels.eq(labels.mode()[0]).to_numpy()], reread=None)
    roles, spare = find_time_columns(longest, options, None, {key})
    asked = [table.require(name) for name in options.columns if name in table.names]
    kept = asked or [k for k in table.cells if k not in (key, *spare) and table.has_numbers(k)]
    times = pd.DataFrame({k: table.text(k) for k in sorted(roles.values())}, labels.index)
    # Series that share no times are matched turn by turn.
    is_shared = times.duplicated().any()
    rows = times.groupby(list(times), sort=False).ngroup() if is_shared else labels.groupby(labels).cumcount()
    long = pd.DataFrame({k: table.numbers(k) for k in kept}, pd.MultiIndex.from_arrays([rows, labels]))
    if (twice := long.index.duplicated()).any():
        raise DataError(f"{table.place(twice.argmax(), key)}: its series has that time twice. Check --pivot.")
    check_size(table.name, rows.max() + 1, len(kept) * labels.nunique())
    pairs, first = [(k, label) for label in labels.unique() for k in kept], ~rows.duplicated().to_numpy()
    parts = [times[first].where(times.ne("")).reset_index(drop=True), long.unstack()[pairs]]
    cells = pd.concat(parts, axis=1, ignore_index=True).set_axis(table.cells.index[first])
    names = [f"{table.names[k] or f'column{k + 1}'}_{label}" for k, label in pairs]
    wide = replace(table, cells=cells, names=[*(table.names[k] for k in times), *names], index_columns=())
    time = 1 if len(roles) == 1 else None if roles else options.time
    return replace(wide, reread=None), replace(options, time=time, columns=() if asked else options.columns)
