"""The result files: one row for each case and forecaster, appended as it finishes."""

import csv
from pathlib import Path
from typing import NamedTuple

from benchmarks.horizon.rivals import RIVALS


class Result(NamedTuple):
    group: str
    name: str
    # A forecaster, or one of the other things that `ours.try_auto` measures.
    forecaster: str
    # Valid steps, or RMSE in the group `measured`.
    score: float
    # CPU time to tune, fit and forecast.
    seconds: float
    lyapunov_per_step: float | None


def table_of(forecaster: str) -> str:
    return "horizon-rivals" if forecaster in RIVALS else "horizon-auto"


def append(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{table_of(result.forecaster)}.csv").open("a", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        if file.tell() == 0:
            table.writerow(Result._fields)
        table.writerow(float(f"{cell:.7g}") if isinstance(cell, float) else cell for cell in result)


def read(folder: Path) -> dict[tuple[str, str, str], Result]:
    """By group, name and forecaster. A later row replaces an earlier one."""
    results = {}
    for path in (folder / "horizon-rivals.csv", folder / "horizon-auto.csv"):
        rows = path.read_text(encoding="utf-8").splitlines()[1:] if path.exists() else []
        for group, name, forecaster, score, seconds, exponent in csv.reader(rows):
            results[group, name, forecaster] = Result(
                group, name, forecaster, float(score), float(seconds), float(exponent) if exponent else None
            )
    return results
