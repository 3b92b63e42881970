"""How people spell numbers, and missing ones."""

import math
import re
from collections.abc import Sequence

from kflows_cli.errors import DataError

SPELLINGS = "nan -nan na n/a #n/a <na> nat null none missing - – — -- --- ? : . .. ..."
MISSING = frozenset(["", *SPELLINGS.split(), *("*" * length for length in range(3, 13))])
WORDS = {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")}
WORDS |= {"true": 1.0, "false": 0.0}
SPACERS = " '’\u00a0\u202f"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}([{thousands}{SPACERS}]\d{{3}})+|\d+"
    return re.compile(rf"([+-] ?)?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([ed][+-]?\d+)?", re.ASCII)


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# To Python's own spelling. Fortran writes its exponents with a d.
PLAIN = {".": str.maketrans("dD−", "ee-", "," + SPACERS), ",": str.maketrans("dD−,", "ee-.", "." + SPACERS)}


def parse_number(cell: str, decimal: str) -> float | None:
    """NaN for a missing value, and None for text. A percentage keeps its unit, so 10% is 10."""
    word = cell.strip().lower().replace("−", "-")
    if NUMBER[decimal].fullmatch(digits := word.removesuffix("%").rstrip()):
        return float(digits.translate(PLAIN[decimal]))
    return math.nan if word in MISSING else WORDS.get(word)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return not is_missing(cell) and any(parse_number(cell, decimal) is not None for decimal in ".,")


def is_percentage(cell: str) -> bool:
    return cell.rstrip().endswith("%") and is_number(cell)


def is_integer(cell: str) -> bool:
    return re.fullmatch(r"[+-]?[0-9]+", cell.strip()) is not None


def find_decimal(rows: Sequence[Sequence[str]], delimiter: str, file: str) -> str:
    """The mark that the cells prove, since 1.234 and 1,234 on their own can each be read both ways."""
    votes = {".": 0, ",": 0}
    doubtful: dict[int, str] = {}
    for position, cell in (each for row in rows for each in enumerate(row)):
        marks = [m for m in votes if ("." in cell or "," in cell) and parse_number(cell, m) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and not is_missing(cell):
            doubtful[position] = cell
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    for position, cell in doubtful.items():
        # Semicolons go with decimal commas. Beside plain 987, though, 1.234 may well be a thousand and more.
        beside_integers = any(position < len(row) and is_integer(row[position]) for row in rows)
        if ("," in cell and delimiter != ";") or (delimiter == ";" and beside_integers):
            raise DataError(
                f"{file}: {cell!r} in column {position + 1} may have a decimal mark or a thousands "
                "separator. Say which mark is the decimal one with --decimal . or --decimal ,"
            )
    return "," if any("," in cell for cell in doubtful.values()) else "."
