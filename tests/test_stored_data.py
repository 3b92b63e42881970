"""Files that released versions wrote must keep opening. Never remake them; add a folder for a new format."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kflows_cli import Forecaster

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"
FORECASTS = json.loads((VERSION_1 / "forecasts.json").read_text())


@pytest.mark.parametrize("name", FORECASTS)
def test_a_stored_model_forecasts_as_it_did(name):
    # Another processor rounds differently, and a tall kernel magnifies that.
    np.testing.assert_allclose(
        Forecaster.load(VERSION_1 / f"{name}.h5").forecast(3), FORECASTS[name], atol=1e-5
    )


def test_a_stored_run_reports_as_it_did(kflows, tmp_path):
    shutil.copytree(VERSION_1 / "run", tmp_path / "run")
    then = pd.read_csv(VERSION_1 / "report.csv")
    now = pd.read_csv(io.StringIO(kflows("report", "run", "--format", "csv").stdout))
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert len(kflows("forecast", "run/models/Logistic/sparse-kf.h5", "--steps", 3).stdout.splitlines()) == 4
