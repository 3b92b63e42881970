"""Of two settings that cannot go together, a flag beats a variable, which beats the config file.

Two from the same place are both kept, so that the conflict is reported.
"""

from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

from kflows_cli.cli.options import was_typed
from kflows_cli.settings import Settings
from kflows_cli.tables.options import TableOptions

STRENGTH = {ParameterSource.DEFAULT_MAP: 1, ParameterSource.ENVIRONMENT: 2, ParameterSource.COMMANDLINE: 3}
TABLE_FLAGS = tuple(each.name for each in fields(TableOptions))
# The lists of `cv`, and the setting that each one varies.
LISTED_SETTINGS = {"ridges": "lambda1", "penalties": "lambda2"}


def strength(name: str) -> int:
    """0 for a value that nobody gave."""
    source = click.get_current_context().get_parameter_source(name)
    return STRENGTH.get(source, 0) if source else 0


def without_conflicts(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags of `train` or `cv`, less those that a stronger one rules out."""
    flags = dict(flags)

    def settle(*rivals: str) -> None:
        given = [name for name in rivals if flags.get(name) not in (None, ())]
        for name in given:
            if strength(name) < max(map(strength, given)):
                flags[name] = () if isinstance(flags[name], tuple) else None

    settle("system", "systems", "data", *(["everything"] if flags.get("everything") else []))
    methods = flags.get("methods") or ([flags["method"]] if flags.get("method") else [])
    for name in [*(each.name for each in fields(Settings)), *LISTED_SETTINGS]:
        if methods and not any(_takes(method, LISTED_SETTINGS.get(name, name)) for method in methods):
            settle("method", "methods", name)
    if isinstance(flags["delay"], int):
        settle("delay", "max_delay")
    if flags["loss"] == "lyapunov" and flags["per_column"]:
        settle("loss", "per_column")
    if flags["data"] and 0 < strength("protocol") < strength("data"):
        flags["protocol"] = "paper"
    return flags


def _takes(method: str, setting: str) -> bool:
    from kflows_cli.methods.fitting import FOR_EVERY_METHOD
    from kflows_cli.methods.method import METHODS

    if setting in FOR_EVERY_METHOD or method not in METHODS:  # A misspelt method is reported later.
        return True
    return setting in METHODS[method].defaults and (method, setting) != ("regular-kf", "lambda2")


def refuse_flags_for_the_other_source(named_systems: bool) -> None:
    others = ("holdout", *TABLE_FLAGS) if named_systems else ("samples", "points_per_period")
    for name in filter(was_typed, others):
        source = "--data" if named_systems else "named systems"
        raise click.UsageError(f"--{name.replace('_', '-')} is for {source}. Leave it out.")
