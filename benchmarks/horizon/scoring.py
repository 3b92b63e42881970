"""What a forecaster is, and how one is scored on a case."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.horizon.cases import Case
from kflows_cli.arrays import Array

# run(histories, steps) continues each history. It yields (starts, columns) a step at a time, which lets
# scoring stop it early. NaN follows a blow-up.
Run = Callable[[list[Array], int], Iterator[Array]]

THRESHOLD = 0.4
# In an RMSE no error counts for more than this many deviations, so that one blow-up is not the whole score.
WORST_ERROR = 10.0


def score(case: Case, run: Run) -> float:
    """RMSE for a measured series, where lower is better, and valid steps for the others."""
    return rmse(case, run) if case.group == "measured" else float(valid_steps(case, run).mean())


def valid_steps(case: Case, run: Run) -> Array:
    """For each start, the steps before the root mean square error over columns first exceeds 0.4."""
    valid = np.ones(len(case.starts), dtype=bool)
    steps = np.zeros(len(case.starts))
    for errors in _errors(case, run):
        valid &= errors <= THRESHOLD
        if not valid.any():
            break
        steps += valid
    return steps


def rmse(case: Case, run: Run) -> float:
    """Over all starts and steps, in deviations."""
    errors = np.fmin(list(_errors(case, run)), WORST_ERROR)
    return float(np.sqrt(np.mean(errors**2)))


def _errors(case: Case, run: Run) -> Iterator[Array]:
    """Each start's error, a step at a time."""
    starts, scale = np.array(case.starts), case.scale
    for step, rows in zip(range(case.cap), run(case.histories, case.cap), strict=True):
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.sqrt(np.mean(((rows - case.truth[starts + step]) / scale) ** 2, axis=1))
        yield errors
