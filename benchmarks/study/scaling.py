"""An estimate of the wall time on a cluster, by dealing the measured cells out as the slurm executor does."""

import heapq
from collections.abc import Iterable

import pandas as pd

CORES_A_NODE = 64
# A task's start and its workers' imports. On three systems, SLURM's run time was 2.8 to 3.3 s beyond this
# model's time for the cells.
START_SECONDS = 3.0


def makespan(seconds: Iterable[float], workers: int) -> float:
    """Each job in turn goes to the worker that is free first."""
    free_at = [0.0] * workers
    for each in seconds:
        heapq.heapreplace(free_at, free_at[0] + each)
    return max(free_at)


def task_seconds(cells: pd.Series, cpus: int) -> float:
    """One system: its cells, the longest first, and then its refits."""
    refits = cells.index.str.startswith("refit_")
    rounds = (sorted(each, reverse=True) for each in (cells[~refits], cells[refits]))
    return START_SECONDS + sum(makespan(each, cpus) for each in rounds)


def wall_seconds(seconds: pd.DataFrame, nodes: int, cpus: int) -> float:
    tasks = [task_seconds(cells, cpus) for _, cells in seconds.iterrows()]
    return makespan(tasks, nodes * CORES_A_NODE // cpus)
