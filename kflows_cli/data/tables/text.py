"""Delimited text as a Table. A few lines settle the layout, and pandas' C parser reads the rest."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kflows_cli.data.tables.block import is_text
from kflows_cli.data.tables.lines import Lines, Row, read_lines
from kflows_cli.data.tables.numbers import MISSING, find_decimal, parse_number
from kflows_cli.data.tables.options import TableOptions
from kflows_cli.data.tables.steps import is_monotone
from kflows_cli.data.tables.surroundings import cut_out, drop_side_notes
from kflows_cli.data.tables.table import END_ROWS, Table, check_size
from kflows_cli.data.tables.time_signs import MAYBE_TIME, SURELY_TIME
from kflows_cli.errors import DataError

SWAP_MARKS = str.maketrans(".,", ",.")


def read_text(
    data: bytes, name: str, options: TableOptions, known_names: Sequence[str], row_word: str = "line"
) -> Table:
    lines = read_lines(data, name, options, row_word)
    if options.layout == "columns":
        check_size(name, len(lines.row(len(lines) // 2)), len(lines))
        lines = lines.transposed()
    check_size(name, len(lines), len(lines.row(len(lines) // 2)))
    names, lines = cut_out(lines, options.header, known_names)
    if not lines:
        raise DataError(f"{name} has a header but no rows of numbers. Check the file.")
    sample = lines.sample()
    names = _fit_names(names, sample, name, is_quoted=lines.text[0].startswith('"'))
    drop_side_notes(lines, len(names))
    decimal = options.decimal or find_decimal(sample, lines.delimiter, name)
    if decimal == ",":
        lines.remarks.append("decimal commas")
    _check_widths(lines, range(min(len(lines), 5)), len(names))
    parse = _parser(lines, decimal, len(names))
    try:
        cells = parse()
    except pd.errors.ParserError as error:
        _check_widths(lines, range(len(lines)), len(names))
        raise DataError(f"{name} has a quotation mark that is never closed. Correct it.") from error
    if len(cells) != len(lines):
        number = lines.numbers[np.argmax([line.count('"') % 2 for line in lines.text])]
        raise DataError(f"{name}, line {number}: a quoted cell runs past the end of the line. Correct it.")
    if lines.is_spaced:  # Here a short row does not show which of its cells is missing.
        _check_widths(lines, np.flatnonzero(cells.iloc[:, -1].isna()), len(names))
    cells.index = lines.numbers
    return Table(
        name, cells, names, lines.word, decimal, (), lambda k: parse(usecols=[k], dtype=str)[k], lines.remarks
    )


def _fit_names(names: list[str], sample: Sequence[Row], file: str, is_quoted: bool) -> list[str]:
    widths = sorted(len(row) for row in sample if row)
    width = widths[len(widths) // 2] if widths else len(names)
    if width == len(names) + 1 and (is_quoted or not _displaces_time(names[0], sample)):
        # R leaves the column of row names out of the header. Those of a matrix may repeat.
        firsts = {row[0] for row in sample if row}
        if len(firsts) in (len(widths), 1) or all(map(is_text, firsts)):
            return ["", *names]
        raise DataError(
            f"{file}: the header has {len(names)} name(s) but the rows have {width} cells, and the first "
            "cells are numbers that repeat, so they may not be row names. Add the missing name (in R, write "
            "with row.names=FALSE), pass --no-header if it is a title, or check --delimiter and --decimal."
        )
    if width > len(names):
        raise DataError(
            f"{file}: the header has {len(names)} name(s) but the rows have {width} cells. "
            "Add any missing name, pass --no-header if it is a title, or check --delimiter and --decimal."
        )
    return names


def _displaces_time(first_name: str, sample: Sequence[Row]) -> bool:
    """Whether a column of row names would move the time's name to numbers that go up and down."""
    seconds = [parse_number(row[1], ".") for row in sample[:END_ROWS] if len(row) > 1]
    is_time = SURELY_TIME.fullmatch(first_name) or MAYBE_TIME.fullmatch(first_name)
    return bool(is_time) and not is_monotone(np.array(seconds, float), share=0.8)


def _check_widths(lines: Lines, rows: Iterable[int], width: int) -> None:
    for row in rows:
        found = len(lines.row(row))
        if found > width or (lines.is_spaced and 0 < found < width):
            raise DataError(
                f"{lines.file}, line {lines.numbers[row]}: {found} cell(s) where {width} were expected. "
                "Correct the line, or check --delimiter, --no-header and --skip-rows."
            )


def _parser(lines: Lines, decimal: str, width: int) -> Callable[..., pd.DataFrame]:
    # Told of decimal commas, pandas still reads 1.234 as a fraction. Swapping the two marks prevents that.
    swap = SWAP_MARKS if decimal == "," else {}
    header = lines.delimiter.join(map(str, range(width)))
    data = "\n".join([header, *lines.text, ""]).encode()
    data = data.translate(bytes.maketrans(b".,", b",.")) if swap else data
    spellings = {case for word in MISSING for case in (word, word.upper())} | {"NaN", "NaT"} | lines.missing

    def parse(**options: Any) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if lines.is_spaced else lines.delimiter.translate(swap),
                float_precision="round_trip",
                keep_default_na=False,
                na_values=[word.translate(swap) for word in spellings],
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            ).rename(columns=int)
        for position in cells.select_dtypes(object) if swap else ():
            cells[position] = cells[position].map(lambda c: c.translate(swap) if isinstance(c, str) else c)
        return cells

    return parse
