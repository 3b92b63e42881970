"""Which of the lines above the data holds the names of its columns."""

import re
from collections.abc import Collection, Sequence
from itertools import chain

from kflows_cli.data.dates import looks_like_date
from kflows_cli.data.tables import delimiters
from kflows_cli.data.tables.block import Block, is_text, is_value
from kflows_cli.data.tables.lines import Row
from kflows_cli.data.tables.numbers import is_integer, is_missing, is_number, is_percentage
from kflows_cli.data.tables.time_signs import MAYBE_TIME
from kflows_cli.data.tables.writing import original_text
from kflows_cli.errors import DataError

UNITS = re.compile(
    r"[(\[].*[)\]]|\W+|\d+[sdn]|([kMGhmµμunc]?(s|m|g|l|L|V|A|W|N|J|Pa|Hz|bar|Ω|[Oo]hm)|K|°[CF]?|%\w*|pp[mb]"
    r"|dB\w?|psi|rpm|mph|kts?|knots|ft|feet|inch(es)?|[mc]m ?(Hg|H2O)|[mk]?Nm|[kM]?Wh|[mµμu]S|NTU|PSU"
    r"|atm|[Tt]orr|[mµμu]?mol|km|yr|mo|dy|hr|mn|RN|Smp|Avg|Tot|(?i:deg(rees?)?[ _]?\w?|sec(ond)?s?|min|rad"
    r"|volts?|amp(ere)?s?|met(er|re)s?|celsius|kelvin|percent|counts|sequence|a\.u\.))"
    r"([/^²³].*|\d?[ .]\S+-\d)?|\d{4} ?= ?100|in \W.*"
)
# What stands under the name of a column of dates.
DATE_UNITS = re.compile(r"|TS|UTC|GMT|\d+d|\W?(?i:[ymdhs]{2,4}[-/:.][-/:. ymdhst]+)\W?")
# What may stand before the names: "!", "Columns:" or "FIELDS".
LEAD = re.compile(r"^\W*(?i:columns?|fields|variables)\b\s*[:=]?\s|^\W+\s")
# Words that make a sentence of a line that is spaced as one. "by" alone may be a magnetic field.
PROSE = re.compile(
    r"(?i:\b(\w{3,}[^e\W]ed|made|taken|written) (by|on|at|in|with|from)|^\W*(begin|start) data)\b"
    r"|\b([Tt]he|[Tt]his|are|was|were|follows?|begins|starts)\b(?!\S\w)|^[^,]* (of|for|and|with) [^,]*$"
)
NEAR_LINES = 8


def find_header(block: Block, header: bool | None, known: Collection[str]) -> tuple[list[str] | None, int]:
    """The names if there are any, and the first row of data. `known` are the names of an earlier table."""
    lines, row, first = block.lines, block.lines.row, block.start()
    if header is False:
        return None, _without_header(block, first)
    if _is_above_row_names(block):
        return ["", *_plain(row(0))], 1
    found = [k for k in range(first) if block.is_heading(row(k))]
    found = [k for k in found if header or not _is_prose(lines.text[k], block)]
    names = {k: _spaced_names(lines.text[k], block) if lines.is_spaced else row(k) for k in found}
    # Far above the data, a line of prose may have as many words as there are columns.
    top = lines.numbers[first - 1] - NEAR_LINES if lines.is_spaced else 0
    fitting = [k for k in found if len(names[k]) >= max(1, block.columns[-1]) and lines.numbers[k] > top]
    if first < len(lines) and (header or not fitting):
        # Names can be numbers too: wavelengths, or the 0, 1, 2 that pandas gives.
        above = row(first - 1) if first else []
        is_full = len(above) == block.width and all(above[1:]) and bool(block.words(above))
        if not fitting and is_full and (header or _has_numbers_for_names(above, block)):
            return _plain(above), first
        below = [row(k) for k in range(first + 1, min(len(lines), first + 100))]
        if not found and (header or _is_numbered(row(first), below, known, lines.file)):
            return _plain(row(first)), first + 1
    # Among spaces, words that do not match the columns are prose. Among commas they are a fault.
    if not (fitting := fitting or ([] if lines.is_spaced else found)):
        return _names_among(_in_comments(block), block), _without_header(block, first)
    stack = [fitting[-1]]
    while (k := stack[-1] - 1) >= 0 and lines.numbers[k] + 1 == lines.numbers[k + 1]:
        if len(names.get(k, ())) <= block.columns[-1] and not _has_numbers_for_names(row(k), block):
            break
        stack.append(k)
    upward: list[Row] = [names.get(k) or row(k) for k in stack]
    if all(_faults(each, block) == 1 for each in upward):  # Units, with the names further up.
        higher: Sequence[Row] = [names[k] for k in fitting[::-1] if k < stack[-1]][:1] or _in_comments(block)
        upward = [each for each in higher if len(each) == block.width and not _faults(each, block)] or upward
    return _names_among(upward, block), _below_settings(block, stack[0] + 1, first)


def _is_above_row_names(block: Block) -> bool:
    """Whether the first line is the header of R's write.table, which has no cell for the row names.

    Its names may be numbers, or be few enough for a title, so it is known by the way that it is written.
    """
    lines = block.lines
    if len(lines) < 3 or not len(names := lines.row(0)) == len(below := lines.row(1)) - 1 == block.width - 1:
        return False
    if not (names and block.is_sound(below)) or lines.numbers[1] > lines.numbers[0] + 1:
        return False
    if lines.text[0].count('"') == 2 * len(names):
        return lines.text[1].startswith('"') and lines.text[1].count('"') < 2 * block.width
    # Without quotes, a number above row names is no row name, and a count is no row of data.
    counts = len(names) > 2 and names in ([str(k + one) for k in range(len(names))] for one in (0, 1))
    has_labels = block.columns[0] == 1 or 0 in block.dated
    return len(names) > 1 and all(map(is_number, names)) and (counts or has_labels)


def _without_header(block: Block, first: int) -> int:
    """The first row of data. One with a faulty or missing cell must not pass for a title."""
    while first and len(row := block.lines.row(first - 1)) == block.width and not block.is_note(row):
        if not (any(map(is_value, row)) or all(map(is_missing, row))):
            break
        first -= 1
    return first


def _below_settings(block: Block, start: int, first: int) -> int:
    """The first row of data, from `start` below the names to `first`, the first sound row."""
    while start < min(first + 1, len(block.lines) - 1) and _is_setting(block.lines.row(start), block):
        start += 1
    # Settings can have their labels in a column that the data leaves empty. One label alone may be an event.
    are_labelled = all(block.is_labelled(block.lines.row(k)) for k in range(start, first))
    return first if block.columns[0] == 1 and first - start > 1 and are_labelled else start


def _is_prose(line: str, block: Block) -> bool:
    """A sentence may fall into as many parts as there are columns, at its own spaces or commas."""
    lines = block.lines
    by_commas = lines.delimiter == "," and line.count(", ") == line.count(",") > lines.text[-1].count(", ")
    by_spaces = lines.is_spaced and not re.search(r'\S(\s\s|\t)|"', line.strip())
    return block.width > 1 and (by_commas or by_spaces) and bool(PROSE.search(line.strip()))


def _faults(row: Row, block: Block) -> float:
    """The share of its cells that are units, blank or repeated."""
    cells = block.cells(row) if len(block.columns) > 1 else list(row)
    units = [UNITS.fullmatch(cell) is not None for cell in cells]
    if all(units[1:] or units) or any(DATE_UNITS.fullmatch(row[k]) for k in block.dated if k < len(row)):
        return 1
    poor = [unit or not cell or cells.count(cell) > 1 for cell, unit in zip(cells, units, strict=True)]
    return sum(poor) / len(poor)


def _names_among(upward: Sequence[Row], block: Block) -> list[str] | None:
    """Of lines that lie one on another, the lowest with few faults. One that names the time goes first."""
    sound = [row for row in upward if _faults(row, block) <= 0.5]
    timed = [row for row in sound if MAYBE_TIME.fullmatch(row[0]) and not UNITS.fullmatch(row[0])]
    return next(map(_plain, [*timed * block.is_timed, *sound, *upward[1:2], *upward]), None)


def _in_comments(block: Block) -> list[Row]:
    """numpy.savetxt and gnuplot put the header in the last comment, and a row of units may follow it."""
    upward: list[Row] = []
    for line in [line.lstrip("#%/ \t") for line in block.lines.comments if re.search(r"\w", line)][:-3:-1]:
        names = delimiters.split(LEAD.sub("", line), block.lines.delimiter)
        names = _spaced_names(line, block) if block.lines.is_spaced or block.width == 1 else names
        if line[0] == "@" or not block.columns[-1] < len(names) <= block.width or any(map(is_number, names)):
            break
        upward += [] if _is_prose(line, block) else [names]
    return upward


def _spaced_names(line: str, block: Block) -> list[str]:
    """A name for each column, where names can hold spaces themselves, or else none."""
    for text in (re.sub(r'^\((".*")\)$', r"\1", line.strip()), LEAD.sub("", line.strip(" \t|"))):
        with_units = re.findall(r"\S+(?: [(\[].*?[)\]])?", text)
        for names in (delimiters.split(text, " "), with_units, re.split(r"\s{2,}|\t", text)):
            if len(names) == block.width and not (len(names) > 1 and re.search(r"=\w+,", text)):
                return [name.removesuffix(",") for name in names]
    names, signs = delimiters.split(line, " "), [cell == "%" for cell in block.last_row]
    if any(signs) and len(names) == signs.count(False):  # The sign of "10 %" is split off as a column.
        return ["" if is_sign else names.pop(0) for is_sign in signs]
    if len(names) != block.width - 1:
        return []
    if len(block.dated) == 2:  # One name for a date and its time of day.
        return [*names[: block.dated[1]], "", *names[block.dated[1] :]]
    # R leaves the column of row names out of the header.
    return names if block.is_counted or block.columns[0] > 0 else []


def _plain(row: Row) -> list[str]:
    return [re.sub(r"^Unnamed: \d+(\.\d+)?$", "", original_text(cell)) for cell in row]


def _is_setting(row: Row, block: Block) -> bool:
    """Below the names: a note, a rule, or one count for all columns and no time."""
    time, *others = block.cells(row)
    is_count = block.is_timed and not time and len(set(others)) == 1 and is_integer(others[0])
    rule = r"[-=_*]*" if len(row) == 1 < block.width else r"[-=_]*"
    return is_count or block.is_note(row) or (any(row) and all(re.fullmatch(rule, cell) for cell in row))


def _has_numbers_for_names(row: Row, block: Block) -> bool:
    """Whether a row such as "time,400,500" is a header, not data with a faulty first cell."""
    numbers = [k for k, cell in enumerate(row) if is_number(cell)]
    if not numbers or len(row) != block.width or not any(map(is_text, row)):
        return False
    if _names_quantiles(row, [block.last_row]):
        return True
    counts = [row[k] for k in numbers] == [str(k) for k in range(len(numbers))]
    is_axis = block.is_timed and numbers == block.columns[1:] and len({row[k] for k in numbers}) > 2
    counts |= len(numbers) > 2 and [row[k] for k in numbers] == [str(k + 1) for k in range(len(numbers))]
    return counts or is_axis or all(is_integer(row[k]) and not is_integer(block.last_row[k]) for k in numbers)


def _names_quantiles(row: Row, data: Sequence[Row]) -> bool:
    """As "5%,50%,95%" does, above data that has no such sign."""
    numbers, cells = list(filter(is_number, row)), chain.from_iterable(data)
    return bool(numbers) and all(map(is_percentage, numbers)) and not any(map(is_percentage, cells))


def _is_numbered(row: Row, below: Sequence[Row], known_names: Collection[str], file: str) -> bool:
    """Whether a first row that is all numbers is a header nevertheless."""
    if known_names and set(known_names) <= set(row):
        return True
    if below and _names_quantiles(row, below):
        return True
    has_index = len(row) > 1 and not is_number(row[0])
    if list(row[has_index:]) != [str(k) for k in range(len(row) - has_index)] or looks_like_date(row[0]):
        return False
    cells = [cell for other in below for cell in other[has_index:] if is_number(cell)]
    if has_index or not cells:
        return has_index
    # Among whole numbers, a lone 0 stands out only if the others never come down to it.
    stands_out = len(row) == 1 and not any(cell == "0" or cell.startswith("-") for cell in cells)
    if len(row) <= 2 and any(map(is_integer, cells)) and not stands_out:
        return False
    # A writer of 1.0 would have put 0.0 for a value.
    if (len(row) > 2 and not any(map(is_integer, cells))) or any(re.search(r"[.,]0$", c) for c in cells):
        return True
    raise DataError(
        f"{file}: the first row, {' '.join(row[:5])}, may be data or column numbers. "
        "Say which with --no-header or --header."
    )
