"""Failures that a user can act on. Each message gives the cause, where it is, and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class KflowsError(Exception):
    """Anything the command line reports in a line or two instead of a traceback."""


class SettingsError(KflowsError, ValueError):
    """A name or value that makes no sense, whatever the data."""


class DataError(KflowsError, ValueError):
    """A series or file that cannot be used."""


class SolveError(KflowsError):
    """A linear system whose solution cannot be trusted."""


def unknown_name(kind: str, name: str, known: Iterable[str], remedy: str = "") -> SettingsError:
    """The error for a misspelt name. Without a `remedy`, it lists all the names."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = [by_lower_case[match] for match in get_close_matches(name.lower(), by_lower_case)]
    suggestion = f" Did you mean {' or '.join(close)}?" if close else ""
    remedy = remedy or f"Choose from: {', '.join(by_lower_case.values())}."
    return SettingsError(f"Unknown {kind} {name!r}.{suggestion} {remedy}")
