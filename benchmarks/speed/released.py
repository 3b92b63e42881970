"""Today's speed beside that of version 0.2.0, which is taken from the repository's history."""

import io
import shlex
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.horizon.cases import load_case
from benchmarks.horizon.ours import run_of
from benchmarks.horizon.scoring import score
from benchmarks.speed.measure import ROOT, kflows, python
from kflows_cli.runtime.resources import available_cpus
from kflows_cli.storage.model_file import load_model
from kflows_cli.systems.cache import fetch_system

Rows = Iterator[tuple[str, ...]]
RELEASED = "69b82ef"
# A command takes a second to start, so it is timed on a longer run.
STEPS_IN_PYTHON, STEPS_OF_A_COMMAND = 50_000, 1_000_000
# What 0.2.0 trains. None of these systems is in the development third.
STORED_MODELS = {
    "Vector field (Rössler)": ("Rossler", slice(None)),
    "Kernel (Halvorsen, one column)": ("Halvorsen", slice(1)),
    "Polynomial map (Hénon)": ("Henon", slice(None)),
}
TRAINING_CASES = {
    "CellCycle": ("clean", "CellCycle", 7200),
    "Hopfield": ("clean", "Hopfield", 7200),
    "Halvorsen, one column": ("partial", "Halvorsen", 7200),
    "Rucklidge, one column": ("partial", "Rucklidge", 1000),
    "Rössler, 1% noise": ("noisy", "Rossler", 7200),
    "Hopfield, 1% noise": ("noisy", "Hopfield", 7200),
}
# The Python interface, once its imports are done and its compiled code is loaded.
TIMED = """
import time, numpy as np, kflows_cli
from kflows_cli import Forecaster
Forecaster().fit(np.sin(np.arange(60.0))).evaluate(np.sin(np.arange(90.0)))
{prepare}
began = time.perf_counter()
{call}
open("seconds", "w").write(repr(time.perf_counter() - began))
"""
LOAD = "f = Forecaster.load('{model}').set_params(cache='python-cache')"
# The command, and its twin in Python.
FEATURES = {
    "`train`": ("train --data {table} -o {model}", "Forecaster().fit('{table}')"),
    "`evaluate`": ("evaluate {model} --data later-{table}", "f.evaluate('later-{table}')"),
    "`evaluate --lyapunov`": (
        "evaluate {model} --data later-{table} --lyapunov",
        "f.evaluate('later-{table}', lyapunov=True)",
    ),
    "The first `--interval`": (
        "forecast {model} --steps 200 --interval 0.9 --cache cache",
        "f.forecast(200, interval=0.9)",
    ),
    "`update`": ("update {model} --data later-{table} -o updated.h5", "f.update('later-{table}')"),
}

# Version 0.2.0 has none of these. The last two fit models, which takes as long from Python.
NEW_FEATURES = {
    "`smooth`": ("smooth {model} -o smooth.csv", "f.smooth('{table}')"),
    "`equations`": ("equations {model}", "f.equations()"),
    "`diagnose`": ("diagnose --data {table}", None),
    "`backtest`": ("backtest --data {table}", None),
}


def runs(folder: Path) -> Rows:
    """Forecast steps a second on models that 0.2.0 stored, on one core"""
    old, gains = released_tree(folder), []
    yield (
        "Steps a second",
        "Python, 0.2.0",
        "Python, now",
        "Python, ratio",
        "Command, 0.2.0",
        "Command, now",
        "Command, ratio",
    )
    for name, (system, columns) in STORED_MODELS.items():
        np.savetxt(folder / "rows.csv", fetch_system(system).training.values[:, columns], delimiter=",")
        kflows("train --data rows.csv -o model.h5", folder, tree=old)
        load, command = (
            LOAD.format(model="model.h5"),
            f"forecast model.h5 --steps {STEPS_OF_A_COMMAND} -o out.csv",
        )
        in_python = [
            STEPS_IN_PYTHON / _called(load, f"f.forecast({STEPS_IN_PYTHON})", folder, tree)
            for tree in (old, ROOT)
        ]
        commands = [STEPS_OF_A_COMMAND / kflows(command, folder, tree=tree).seconds for tree in (old, ROOT)]
        gains.append([now / then for then, now in (in_python, commands)])
        cells = [(f"{then:,.0f}", f"{now:,.0f}", f"{now / then:.1f}") for then, now in (in_python, commands)]
        yield name, *cells[0], *cells[1]
    means = [f"{geometric_mean(each):.1f}" for each in zip(*gains, strict=True)]
    yield "Geometric mean", "", "", means[0], "", "", means[1]


def starts(folder: Path) -> Rows:
    """64 runs of 5,000 steps at once, from a kernel on one column of Halvorsen"""
    np.savetxt(folder / "rows.csv", fetch_system("Halvorsen").training.values[:, 0])
    kflows("train --data rows.csv -o model.h5", folder, available_cpus())
    prepare = f"from kflows_cli.models.runs import Runs\n{LOAD.format(model='model.h5')}"
    call = "Runs.of(f.model_, f.model_.series, np.arange(800, 7200, 100), 5000)"
    yield "Threads for 64 runs at once", "Steps a second"
    for threads in sorted({1, available_cpus()}):
        yield str(threads), f"{64 * 5000 / _called(prepare, call, folder, ROOT, threads):,.0f}"


def features(folder: Path) -> Rows:
    """Each feature at three sizes, on one column of Rössler with 1% noise, on one core"""
    old = released_tree(folder)
    yield ("One noisy column", "Rows", "Command, 0.2.0: s", "Command, now: s", "GB", "Python: s")
    for rows in (1000, 7200, 72_000):
        trajectory, rng = fetch_system("Rossler", samples=rows), np.random.default_rng(0)
        for prefix, half in {"": trajectory.training, "later-": trajectory.continuation}.items():
            noise = 0.01 * trajectory.training.values[:, 0].std() * rng.standard_normal(rows)
            np.savetxt(folder / f"{prefix}{rows}.csv", half.values[:, 0] + noise)
        for name, (command, call) in (FEATURES | NEW_FEATURES).items():
            table, before, called = f"{rows}.csv", "", ""
            if name in FEATURES:
                before = (
                    f"{kflows(command.format(table=table, model='then.h5'), folder, tree=old).seconds:.1f}"
                )
            now = kflows(command.format(table=table, model="now.h5"), folder)
            if call:
                called = f"{_called(LOAD.format(model='now.h5'), call.format(table=table), folder, ROOT):.2f}"
            yield name, f"{rows:,}", before, f"{now.seconds:.1f}", f"{now.gigabytes:.2f}", called


def training(folder: Path) -> Rows:
    """`kflows train` with the default method on one core, and the valid steps of its model"""
    old, ratios = released_tree(folder), []
    yield (
        "Training",
        "Rows",
        "Seconds, 0.2.0",
        "Seconds, now",
        "Time ratio",
        "Valid steps, 0.2.0",
        "Valid steps, now",
        "Steps ratio",
    )
    for name, (group, system, rows) in TRAINING_CASES.items():
        case = load_case(group, system)
        case = replace(case, starts=tuple(range(7200, 12_000, 200)), cap=2400)
        np.savetxt(folder / "rows.csv", case.training[-rows:], delimiter=",")
        seconds, steps = [], []
        for tree in (old, ROOT):
            seconds.append(kflows("train --data rows.csv -o model.h5", folder, tree=tree).seconds)
            steps.append(score(case, run_of(load_model(folder / "model.h5"))))
        ratios.append((seconds[1] / seconds[0], steps[1] / steps[0]))
        times = *(f"{each:.1f}" for each in seconds), f"{ratios[-1][0]:.2f}"
        yield name, f"{rows:,}", *times, *(f"{each:,.0f}" for each in steps), f"{ratios[-1][1]:.2f}"
    share, gain = (f"{geometric_mean(each):.2f}" for each in zip(*ratios, strict=True))
    yield "Geometric mean", "", "", "", share, "", "", gain


def _called(prepare: str, call: str, folder: Path, tree: Path, threads: int = 1) -> float:
    python("-c", TIMED.format(prepare=prepare, call=call), folder=folder, threads=threads, tree=tree)
    return float((folder / "seconds").read_text())


def released_tree(folder: Path) -> Path:
    archive = subprocess.check_output(shlex.split(f"git archive {RELEASED} kflows_cli"), cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "released", filter="data")
    return folder / "released"
