"""Rough time and memory, for ordering tasks, sizing requests and `--dry-run`. No result depends on them."""

from collections.abc import Iterable
from typing import Any

from kflows_cli.study.plan import AS_RUN, Cell, Plan
from kflows_cli.study.standing import Standing
from kflows_cli.study.tasks import Fetch, Refit, Task

TYPICAL_ROWS = 4800
# Core-seconds to learn, and to solve and score at TYPICAL_ROWS: a little over the recorded study's means.
SECONDS = {
    "linear": (0.02, 0.0),
    "rbf": (0.0, 1.2),
    "trained-rbf": (0.1, 0.4),
    "regular-kf": (0.5, 2.6),
    "sparse-kf": (0.3, 0.6),
}
RECIPE_SECONDS = {"trained-rbf": (0.3, 1.2), "regular-kf": (4.0, 3.0), "sparse-kf": (5.0, 3.0)}
OTHER_METHOD_SECONDS = 20.0
SECONDS_TO_INTEGRATE = 6.0
# The solve is cubic in the rows and the kernel matrix quadratic.
GROWTH = 2.5
# A fit on all the rows is scored on more rows than a fold is, and runs free as well.
REFIT_FACTOR = 1.4
IDLE_WORKER_BYTES = 400_000_000
# A pseudo-inverse may need every eigenvector, and LAPACK twice as much again to find them.
RECIPE_MATRICES = 4
# Methods that are not listed above choose their own centres, and are taken to stay below this many.
OTHER_METHOD_ROWS = 10_000
# Centres are picked from a larger set of candidates.
SIDE_PER_CENTRE = 4


def task_seconds(plan: Plan, task: Task) -> float:
    if isinstance(task, Fetch):
        return SECONDS_TO_INTEGRATE
    cell = task.winner if isinstance(task, Refit) else task
    rows = plan.samples * (1 - 1 / plan.folds) if cell.fold else plan.samples
    settings = plan.candidates[cell.candidate]
    seconds = RECIPE_SECONDS if "recipe" in settings else SECONDS
    learning, solving = seconds.get(settings["method"], (OTHER_METHOD_SECONDS, 0.0))
    size = rows / TYPICAL_ROWS * (_matrix_side(settings, rows) / TYPICAL_ROWS) ** (GROWTH - 1)
    return float(learning + solving * size * (1 if cell.fold else REFIT_FACTOR))


def seconds_left(standings: Iterable[Standing]) -> float:
    return sum(task_seconds(each.run.plan, task) for each in standings for task in _tasks_left(each))


def worker_bytes(plan: Plan) -> int:
    """The largest kernel matrix, and Python with its libraries."""
    side = max(_matrix_side(settings, plan.samples) for settings in plan.candidates.values())
    return IDLE_WORKER_BYTES + int(8 * side**2 * (RECIPE_MATRICES if plan.recipe else 1))


def _matrix_side(settings: dict[str, Any], rows: float) -> float:
    if settings["method"] == "linear":
        return 0
    if "centres" in settings:
        return float(min(rows, SIDE_PER_CENTRE * settings["centres"]))
    return rows if settings["method"] in SECONDS else min(rows, OTHER_METHOD_ROWS)


def _tasks_left(standing: Standing) -> list[Task]:
    """With each method's last candidate standing in for a winner that is not known yet."""
    plan, system = standing.run.plan, standing.system
    left = {name for name, result in standing.outcomes.items() if not result or result.error}
    tasks: list[Task] = [] if standing.data or plan.data else [Fetch(system)]
    tasks += [cell for own in standing.cells.values() for cell in own if cell.name in left]
    fold = 1 if plan.protocol == AS_RUN else 0
    return tasks + [
        Cell(system, names[-1], 0, fold)
        for method, names in plan.methods.items()
        if f"refit_{method}" in left
    ]
