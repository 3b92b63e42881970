"""The study under the authors' recipe, on every fourth system. Its CSV is all that it needs to resume."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks.record import RESULTS, record_origin
from benchmarks.resuming import run_tasks
from kflows_cli.errors import KflowsError
from kflows_cli.runtime.files import whole_file
from kflows_cli.settings import AUTHORS
from kflows_cli.study.folder import Run
from kflows_cli.study.plan import AS_RUN, PAPER, Plan
from kflows_cli.study.planning import Grid, plan_systems
from kflows_cli.study.standing import Standing
from kflows_cli.study.tasks import Refit, Task, perform, record_failure
from kflows_cli.systems.catalogue import SAMPLES, study_systems

NAME, COMMAND = "study-recipe", "python -m benchmarks.study replicate --jobs 2"
KEY = ["protocol", "system", "method"]
# A row is a cell, or with fold 0 a refit. `reported` marks the one that the protocol puts in its table.
COLUMNS = [*KEY, "lambda2", "fold", "reported", "smape", "as_run_hd", "valid_steps", "seconds", "error"]
GAUSSIAN, FLOWS = ["trained-rbf"], ["regular-kf", "sparse-kf"]


def systems() -> list[str]:
    return list(study_systems())[::4]


class Part(NamedTuple):
    system: str
    protocol: str
    methods: list[str]

    @property
    def plan(self) -> Plan:
        grid = Grid(self.protocol, self.methods, shared={"recipe": AUTHORS})
        return plan_systems(grid, [self.system], SAMPLES, None)

    def measured(self) -> pd.DataFrame:
        return measure(self.plan)


def parts() -> list[Part]:
    """With the cheap cells first."""
    groups = product((GAUSSIAN, FLOWS), systems(), (AS_RUN, PAPER))
    return [Part(system, protocol, methods) for methods, system, protocol in groups]


def read(results: Path = RESULTS) -> pd.DataFrame:
    path = results / f"{NAME}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=COLUMNS)


def is_kept(plan: Plan, results: Path = RESULTS) -> bool:
    kept = set(read(results)[KEY].itertuples(index=False, name=None))
    return all((plan.protocol, plan.systems[0], method) in kept for method in plan.methods)


def keep(rows: pd.DataFrame, results: Path = RESULTS) -> None:
    """Add the rows of each protocol, system and method that the CSV lacks."""
    kept = read(results)
    new = rows[~pd.MultiIndex.from_frame(rows[KEY]).isin(pd.MultiIndex.from_frame(kept[KEY]))]
    with whole_file(results / f"{NAME}.csv") as draft:
        (pd.concat([kept, new]) if len(kept) else new).to_csv(draft, index=False, float_format="%.5g")


def replicate(jobs: int) -> int:
    """The number of plans that failed."""

    def kept(rows: pd.DataFrame) -> str:
        keep(rows)
        record_origin(NAME, COMMAND)
        return f"{rows.seconds.sum():.0f} s"

    return run_tasks(Part.measured, [part for part in parts() if not is_kept(part.plan)], jobs, kept)


def measure(plan: Plan, cache: Path | None = None) -> pd.DataFrame:
    """What `kflows cv` does, in this process. A refit of as-run only repeats its cell, and is left out."""
    with TemporaryDirectory() as folder:
        run, tried = Run(Path(folder), plan), set[Task]()
        run.create()
        while tasks := (standing := Standing.read(run, plan.systems[0])).next_tasks(tried):
            tried.update(tasks)
            for task in tasks:
                try:
                    if not (isinstance(task, Refit) and plan.protocol == AS_RUN):
                        perform(run, cache, task)
                except KflowsError as error:
                    record_failure(run, task, standing.data, error)
        return pd.DataFrame(_rows(standing), columns=COLUMNS)


def _rows(standing: Standing) -> Iterator[dict[str, object]]:
    """A cell that two methods share is listed for both, and its seconds for the first."""
    plan, timed = standing.run.plan, set()
    for method in plan.methods:
        results, winner = standing.cells_of(method), standing.winner(method)
        if winner and plan.protocol == PAPER:
            results[winner] = standing.refit(method)
        for cell, result in results.items():
            yield result.scores | {
                "protocol": plan.protocol,
                "system": standing.system,
                "method": method,
                "lambda2": plan.candidates[cell.candidate].get("lambda2"),
                "fold": cell.fold,
                "reported": cell == winner,
                "seconds": 0.0 if cell in timed else round(result.cpu_seconds, 1),
                "error": result.error,
            }
            timed.add(cell)
