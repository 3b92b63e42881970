"""How long the commands that read a run take when it has ten times the cells."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

import h5py
import pandas as pd

from benchmarks.speed.measure import kflows
from kflows_cli.storage.hdf5 import put_json
from kflows_cli.study.folder import Run
from kflows_cli.study.results import read_results

SEEDS = 12  # Refits do not multiply, so even eleven seeds fall short.


def enlarged(run: Run, folder: Path) -> Run:
    """A finished run with more seeds, whose results are copies of the first seed's."""
    large = Run(folder, replace(run.plan, seeds=list(range(SEEDS))))
    folder.mkdir()
    large.create()
    for part in ("series", "models"):
        (folder / part).symlink_to((run.path / part).resolve())
    for system in run.plan.systems:
        source, target = run.cells_folder(system), large.cells_folder(system)
        target.mkdir(parents=True)
        for name, result in read_results(source).items():
            first = Path(shutil.copy(source / f"{name}.h5", target))
            with h5py.File(first, "r+") as file:
                put_json(file, "result", asdict(replace(result, plan=large.plan.digest)))
            for seed in range(1, SEEDS) if not name.startswith("refit_") else ():
                shutil.copy(first, target / first.name.replace("seed=0", f"seed={seed}"))
        read_results(target, update_index=True)  # As a worker does.
    return large


def measure(run: Run, scratch: Path) -> pd.DataFrame:
    columns = {}
    for each in (run, enlarged(run, scratch / "large")):
        seeds, folder = " ".join(f"--seed {seed}" for seed in each.plan.seeds), each.path.resolve()
        commands = {
            "`cv --all --dry-run`": f"cv --all --dry-run {seeds}",
            "`cv --status`": f"cv --status -o {folder}",
            "`report`": f"report {folder}",
            "`report --format html`": f"report {folder} --format html",
        }
        columns[f"Seconds for {each.plan.cell_count:,} cells"] = {
            label: round(kflows(command, scratch).seconds, 1) for label, command in commands.items()
        }
    return pd.DataFrame(columns).rename_axis("Command").reset_index()
