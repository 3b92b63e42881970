"""A grid of cells from any source, before any column has a meaning."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from kflows_cli.arrays import Array, Mask
from kflows_cli.data.dates import looks_like_date
from kflows_cli.data.tables.marks import MARK
from kflows_cli.data.tables.numbers import is_missing, is_number, is_percentage, parse_number
from kflows_cli.errors import DataError, SettingsError, unknown_name

Item = TypeVar("Item")
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 120_000_000
# A sample has about so many rows, among them the first and last few.
SAMPLE_SIZE, END_ROWS = 200, 20
MOST_LISTED = 8
# Fewer rows than this can be evenly spaced by chance.
ENOUGH_ROWS = 8
TRANSPOSE = "Pass --layout columns if each column is a sample"


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    # Columns are numbered from 0. The index holds the line or row number that a message would give.
    cells: pd.DataFrame
    # "" for a column without a name.
    names: Sequence[str]
    row_word: str = "row"
    decimal: str = "."
    # The columns that came from a DataFrame's index, which are never coordinates.
    index_columns: Sequence[int] = ()
    # Reads a column again as text, where the source has text.
    reread: Callable[[int], pd.Series] | None = None
    # What the user should know about how it was read. Later stages add to it.
    remarks: list[str] = field(default_factory=list)
    # The shape of each sample, if the last columns are the cells of a grid.
    sample_shape: tuple[int, ...] = ()

    def find(self, column: str | int) -> int | None:
        """The position of a column given by name, or else by its number from 1."""
        if isinstance(column, str) and column in self.names:
            if self.names.count(column) > 1:
                raise DataError(f"{self.name} has several columns named {column!r}. Choose by position.")
            return self.names.index(column)
        if (is_position := str(column).isdecimal()) and not 1 <= int(column) <= len(self.names):
            raise SettingsError(f"{self.name} has no column {column}. Count from 1 to {len(self.names)}.")
        return int(column) - 1 if is_position else None

    def require(self, column: str | int) -> int:
        if (position := self.find(column)) is not None:
            return position
        known = [name for name in self.names if name]
        remedy = f"{self.name} has: {listing(known)}." if known else f"Choose by position in {self.name}."
        raise unknown_name("column", str(column), known, remedy)

    def title(self, position: int) -> str:
        return repr(self.names[position]) if self.names[position] else str(position + 1)

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, {self.row_word} {self.cells.index[row]}, column {self.title(position)}"

    def head(self, count: int) -> "Table":
        return replace(self, cells=self.cells.iloc[:count], reread=None)

    def spread(self, position: int) -> "Table":
        """One column's cells from end to end, to judge it by without reading all of it."""
        column = self.cells[position]
        return replace(self, cells=column.iloc[spread(range(len(column)))].to_frame(), reread=None)

    def whole_numbers(self, position: int) -> Array | None:
        """A column without its missing cells, if it holds nothing but whole numbers."""
        if len(self.cells) > 10 * SAMPLE_SIZE and self.spread(position).whole_numbers(position) is None:
            return None
        values = self.sound_numbers(position)
        values = values[~np.isnan(values)]
        return values if len(values) and not (values % 1).any() else None

    def sound_numbers(self, position: int) -> Array:
        """The column's numbers, or none of them if it holds anything else."""
        with suppress(DataError):
            if self.cells[position].dtype.kind in "iufO":
                return self.numbers(position)
        return np.full(len(self.cells), np.nan)

    def without_time(self, unwanted: Collection[int]) -> str:
        """The remedy for times that cannot be used, with which `unwanted` columns must not be forecast."""
        kept = [k for k in range(len(self.names)) if k not in unwanted and self.has_numbers(k)]
        others = [k for k in range(len(self.names)) if k not in kept and not self.has_only_words(k)]
        is_plain = all(all(map(looks_like_date, self.sample(k))) for k in others)
        columns = "" if is_plain else f" --columns {','.join(str(k + 1) for k in kept)}"
        return f"pass --time none{columns} to take the rows as evenly spaced"

    def sample(self, position: int) -> list[str]:
        """Some of a column's cells that are not missing."""
        cells = (str(cell).strip() for cell in spread(self.cells[position].dropna().array))
        return [cell for cell in cells if not is_missing(cell)]

    def has_numbers(self, position: int) -> bool:
        return any(map(is_number, self.sample(position)))

    def has_percentages(self, position: int) -> bool:
        return self.cells[position].dtype.kind == "O" and any(map(is_percentage, self.sample(position)))

    def has_dates(self, position: int) -> bool:
        sample = self.sample(position)
        return 2 * sum(map(looks_like_date, sample)) > len(sample)

    def has_only_words(self, position: int) -> bool:
        """Such as a station's name or a flag. "12 V" is not a word: it is a number that needs mending."""
        cells = self.sample(position)
        return bool(cells) and not any(is_number(cell) or re.match(r"\W{0,2}\d", cell) for cell in cells)

    def text(self, position: int) -> pd.Series:
        """A column as it was written, with "" where it is missing."""
        cells = self.cells[position]
        if self.reread and cells.dtype != object:
            cells = self.reread(position).iloc[: len(cells)]
        return cells.astype(str).str.strip().where(cells.notna(), "").reset_index(drop=True)

    def numbers(self, position: int) -> Array:
        cells = self.cells[position]
        if cells.dtype.kind in "biuf":
            values: Array = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(cells.astype(object))
            parsed = [parse_number(str(c), self.decimal if isinstance(c, str) else ".") for c in distinct]
            if None in parsed:
                row = int(np.argmax(codes == parsed.index(None)))
                words = [str(cell).strip() for cell, n in zip(distinct, parsed, strict=True) if n is None]
                # A few words may be a logger's marks. Many are a column of something else.
                flag = f"--missing={shlex.quote(','.join(words))}"
                is_mark = len(words) <= MOST_LISTED and all(len(w) < 40 and "," not in w for w in words)
                raise DataError(
                    f"{self.place(row, position)}: {words[0][:60]!r} is not a number. Correct it, "
                    f"{f'declare it a gap with {flag}, ' * is_mark}or choose other columns with --columns."
                )
            values = np.array([*parsed, np.nan])[codes]  # The code of a missing cell is -1.
            signed = np.array([*(is_percentage(str(cell)) for cell in distinct), False])[codes]
            if signed.any() and (bare := ~signed & ~_need_no_sign(values)).any():
                row, other = (int(each.argmax()) for each in sorted((signed, bare), key=np.count_nonzero))
                raise DataError(
                    f"{self.place(row, position)}: {str(cells.iloc[row]).strip()!r} stands among numbers "
                    f"such as {str(cells.iloc[other]).strip()!r}, so it is not clear which are percentages. "
                    "Write all of them with the % sign, or none."
                )
        if np.isinf(values).any():
            place = self.place(int(np.argmax(np.isinf(values))), position)
            raise DataError(f"{place}: the value is infinite. Correct it, or leave it empty to mark a gap.")
        return values


def _need_no_sign(values: Array) -> Mask:
    """Zero is the same in per cent, and a mark such as -999 has no unit."""
    marks = [value for value in np.unique(values) if MARK.fullmatch(f"{value:.15g}")]
    return np.isnan(values) | np.isin(values, [0, *marks])


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{name} has {columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            f"{TRANSPOSE}, to transpose the table. Otherwise keep fewer columns."
        )
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise DataError(
            f"{name} has {rows:,} rows of {columns:,} columns and the limits are {MAX_ROWS:,} rows and "
            f"{MAX_CELLS:,} cells. Keep only the latest rows, or every n-th."
        )


def spread(items: Sequence[Item]) -> list[Item]:
    """A sample from end to end. The odd stride keeps it out of step with hours and months."""
    if len(items) <= SAMPLE_SIZE:
        return list(items)
    stride = len(items) // SAMPLE_SIZE * 2 + 1
    return [*items[:END_ROWS], *items[END_ROWS:-END_ROWS:stride], *items[-END_ROWS:]]


def listing(words: Sequence[object]) -> str:
    more = len(words) - MOST_LISTED
    return ", ".join(map(str, words[:MOST_LISTED])) + (f" and {more:,} more" if more > 0 else "")
