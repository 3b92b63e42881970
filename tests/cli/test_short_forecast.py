"""A short forecast waits for no heavy library, whatever the model is made of."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.wide import systems
from kflows_cli import Forecaster
from kflows_cli.data.tables.options import TableOptions
from kflows_cli.dynamics.parts import PART_KINDS
from kflows_cli.methods.auto import outlook
from kflows_cli.methods.auto.stages import STAGES
from tests.series import henon, lorenz, noisy, tanks, write_csv

STORED = Path(__file__).parents[1] / "fixtures" / "version-1" / "kinds"
FORECASTS = """
import sys
from kflows_cli.cli.main import kflows
for path in sys.argv[1:]:
    inputs = ["--future", path.replace(".h5", ".csv")] * path.endswith("driven.h5")
    assert not kflows.main(["forecast", path, "--steps", "100", *inputs], standalone_mode=False)
    assert not {"numba", "torch", "sympy"} & sys.modules.keys(), path
"""


@pytest.mark.slow
def test_no_kind_of_part_loads_numba_torch_or_sympy(tmp_path, monkeypatch, drop_stages):
    monkeypatch.setattr(outlook, "MOST_WORK", 1e6)
    holed = henon(100)
    holed[-1, 0] = np.nan
    paths = [STORED / f"{name}.h5" for name in ("field", "filtered", "kernel")]
    for method, rows in [
        ("linear", holed),
        ("analogues", henon(200)),
        ("auto", lorenz(np.arange(200) * 0.05)[:, :1]),
        ("autoregression", systems.common_factors(200, 140)),
        ("auto", systems.lorenz96(400, 12, 0.03)),
        ("auto", systems.kuramoto_sivashinsky(600, length=22, points=32)),
    ]:
        paths.append(tmp_path / f"{len(paths)}.h5")
        Forecaster(method).fit(rows).save(paths[-1])
    driven, path = noisy(tanks(1300), np.array([0.01, 0])), tmp_path / "driven.h5"
    drop_stages(STAGES.keys() - {"Trying linear models", "Simulating from the inputs"})
    Forecaster(table=TableOptions(inputs=["y"])).fit(write_csv(tmp_path / "tanks.csv", driven)).save(path)
    write_csv(path.with_suffix(".csv"), driven[:, 1], header="y")
    paths.append(path)
    assert {part.kind for path in paths for part in Forecaster.load(path).model_.parts} == PART_KINDS.keys()
    done = subprocess.run([sys.executable, "-c", FORECASTS, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
