"""The data of a text file: the block of rows that have numbers in the same columns."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from kflows_cli.data.dates import looks_like_date
from kflows_cli.data.tables.lines import Lines, Row
from kflows_cli.data.tables.numbers import is_missing, is_number, parse_number
from kflows_cli.data.tables.summaries import SUMMARY
from kflows_cli.data.tables.table import ENOUGH_ROWS
from kflows_cli.errors import DataError

# How far a preamble or a footer may reach, and how many of its lines may look like data.
MOST_NOTES, MOST_STRAY_ROWS = 2000, 3


@dataclass(frozen=True)
class Block:
    """What a row of data looks like."""

    lines: Lines
    width: int
    # The columns that hold a value in most rows, and those of them that hold dates.
    columns: list[int]
    dated: list[int]
    # Whether the first of them keeps rising or falling, so that a word there can only be a label.
    is_timed: bool
    # Whether the first column could hold the numbers of the rows, which R and pandas leave without a name.
    is_counted: bool
    last_row: Row

    @classmethod
    def of(cls, lines: Lines) -> "Block":
        sample = lines.sample()
        rows = [row for row in sample if any(map(is_number, row))]
        rows = rows or [row for row in sample if any(map(looks_like_date, row))]
        if not rows:
            shown = lines.text[len(lines) // 2][:40]
            raise DataError(
                f"{lines.file} has no rows of numbers. One of its rows is {shown!r}. "
                "Take out any units, or check --delimiter and --decimal."
            )
        # A preamble can be longer than a short table, so the later rows count for more.
        width = Counter(map(len, [*reversed(rows), *rows[len(rows) // 2 :]])).most_common(1)[0][0]
        rows = [row for row in rows if len(row) == width]
        cells = list(zip(*rows[len(rows) // 3 :], strict=True))
        counts = [sum(map(is_value, column)) for column in cells]
        columns = [k for k, count in enumerate(counts) if 2 * count >= max(counts) > 0]
        dated = [k for k in columns if 2 * sum(map(looks_like_date, cells[k])) > counts[k]]
        numbers = [parse_number(cell.replace(",", "."), ".") for cell in cells[columns[0]]]
        rises = [after > before for before, after in pairwise(filter(None, numbers))]
        is_steady = len(rises) >= ENOUGH_ROWS and not 0.1 < sum(rises) / len(rises) < 0.9
        is_counted = all(map(str.isdecimal, cells[0])) and len(set(cells[0])) == len(cells[0])
        return cls(lines, width, columns, dated, columns[0] in dated or is_steady, is_counted, rows[-1])

    def cells(self, row: Row) -> list[str]:
        return [row[k] if k < len(row) else "" for k in self.columns]

    def words(self, row: Row) -> list[int]:
        """The block's columns in which this row has text."""
        texts = [k for k in self.columns if k < len(row) and is_text(row[k])]
        return [k for k in texts if k not in self.dated or not looks_like_date(row[k])]

    def is_sound(self, row: Row) -> bool:
        """Data beyond doubt: no text among its values, and no label before them."""
        fits = len(row) == self.width if self.lines.is_spaced else 2 * len(row) > self.width
        return fits and any(map(is_value, self.cells(row))) and not (self.words(row) or self.is_labelled(row))

    def is_labelled(self, row: Row) -> bool:
        return self.columns[0] > 0 and bool(row) and is_text(row[0]) and not is_text(self.last_row[0])

    def is_heading(self, row: Row) -> bool:
        """A title has its words in the first column alone."""
        pairs = enumerate(zip(row, self.last_row, strict=False))
        names = [k for k, (cell, usual) in pairs if is_text(cell) and not is_text(usual)]
        words = self.words(row)
        return (any(names + words) or words == self.columns) and not any(map(is_value, self.cells(row)))

    def is_note(self, row: Row) -> bool:
        """Not data at all. A row of data with a faulty cell is no note: it must be named as a fault."""
        cells = self.cells(row)
        if not any(map(is_value, cells)):
            return any(row[self.width :]) or any(not (is_missing(cell) or is_number(cell)) for cell in row)
        if len(row) < self.width and (self.lines.is_spaced or len(row) == 1 < self.width - 1):
            return not self.is_short_year(row)
        if self.lines.is_spaced and len(row) > self.width:
            return bool(self.words(row))
        if self.columns[0] not in self.words(row) or cells[0][0].isdigit():
            return False
        return self.is_timed or bool(SUMMARY.match(cells[0])) or not all(map(is_value, cells[1:]))

    def is_short_year(self, row: Row) -> bool:
        """The year that is not over, where each month has a column."""
        is_next = bool(row) and self.last_row[0].isdecimal() and row[0] == str(int(self.last_row[0]) + 1)
        return is_next and self.width in (13, 14) and len(row) > 1 and len(row[0]) == 4

    def start(self) -> int:
        """The first sound row, after any few settings that merely look like one."""
        lines, reach = self.lines, min(len(self.lines), MOST_NOTES)
        sound: list[int] = []
        for k, row in enumerate(map(lines.row, range(reach))):
            if self.is_sound(row):
                sound.append(k)
                if len(sound) > MOST_STRAY_ROWS:
                    break
            elif sound and len(lines) - k > 10 * len(sound) and self.is_heading(row):
                names = set(filter(is_text, self.cells(row)))
                is_apart = lines.is_set_off(k) or len(sound) == 1 or sound[-1] < k - 1
                if len(names) > 1 and is_apart and lines.text[k] not in lines.text[: sound[0]]:
                    sound = []
        return sound[0] if sound else reach

    def stop(self, start: int) -> int:
        """Where the footer begins. Only a note after a blank line takes rows of numbers with it."""
        stop, strays = len(self.lines), 0
        for k in range(stop - 1, max(start, stop - MOST_NOTES), -1):
            if not self.is_note(row := self.lines.row(k)):
                strays += any(map(is_value, row))
                if strays > MOST_STRAY_ROWS:
                    break
            elif not strays or (self.lines.is_set_off(k) and k - start > 10 * strays):
                stop, strays = k, 0
        return stop


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell) and re.search(r"\w", cell) is not None


def is_value(cell: str) -> bool:
    """Sound or not: 0.25- and 1.5V are faulty numbers, not names."""
    return is_number(cell) or looks_like_date(cell) or bool(re.fullmatch(r"\W{0,2}\d+[.,]\d+ ?\S?", cell))
