"""Files that released versions wrote must keep opening. Never remake them; add a folder for a new format.

A folder is named for its format of models: 0.2.0 wrote version-1, and 0.3.0 wrote version-2.
"""

import io
import json
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kflows_cli import Forecaster, fetch_system
from kflows_cli.dynamics.parts.part import PART_KINDS

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1, VERSION_2 = VERSIONS = FIXTURES / "version-1", FIXTURES / "version-2"
FORECASTS = json.loads((VERSION_1 / "forecasts.json").read_text())
KINDS = {
    f"{version.name}/kinds/{name}.h5": results
    for version in VERSIONS
    for name, results in json.loads((version / "kinds" / "results.json").read_text()).items()
}
# These kernels have large weights of opposite signs, which magnify another processor's rounding.
ROUNDING = dict.fromkeys(["averaged", "anchored", "kernel", "sparse-kf", "mirrored", "local-kernel"], 1e-5)
ROUNDING["filtered"] = 1e-7  # It was run with finite differences for its Jacobians.


@pytest.mark.parametrize("name", FORECASTS)
def test_a_stored_model_forecasts_as_it_did(name):
    # Another processor rounds differently, and a kernel of large amplitude magnifies that.
    np.testing.assert_allclose(
        Forecaster.load(VERSION_1 / f"{name}.h5").forecast(3), FORECASTS[name], atol=1e-5
    )


@pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)
def test_a_stored_run_reports_as_it_did(version, kflows, tmp_path):
    shutil.copytree(version / "run", tmp_path / "run")
    then = pd.read_csv(version / "report.csv")
    now = pd.read_csv(io.StringIO(kflows("report", "run", "--format", "csv").stdout))
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert len(kflows("forecast", "run/models/Logistic/sparse-kf.h5", "--steps", 3).stdout.splitlines()) == 4


def test_a_cached_trajectory_is_used_and_not_made_again(tmp_path, monkeypatch):
    shutil.copytree(VERSION_2 / "cache", tmp_path / "cache")
    monkeypatch.delattr("kflows_cli.systems.cache._make")
    found = fetch_system("Logistic", samples=120, cache=tmp_path / "cache")
    values = np.vstack([found.training.values, found.continuation.values])
    assert len(values) == 240
    np.testing.assert_allclose(values[1:], 4 * values[:-1] * (1 - values[:-1]))


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_runs_as_it_did(name):
    then, model = KINDS[name], Forecaster.load(FIXTURES / name)
    future = pd.DataFrame(then["future"]) if "future" in then else None
    rounding = ROUNDING.get(Path(name).stem, 1e-9)
    forecast = model.forecast(len(then["forecast"]), future=future)
    np.testing.assert_allclose(forecast, then["forecast"], rtol=0, atol=300 * rounding)
    one_step = np.asarray(model.predict(model.model_.series))[-len(then["one_step"]) :]
    np.testing.assert_allclose(one_step, then["one_step"], rtol=0, atol=10 * rounding)


def test_every_kind_of_part_has_a_fixture():
    models = (Forecaster.load(FIXTURES / name).model_ for name in KINDS)
    assert {part.kind for model in models for part in model.parts} == PART_KINDS.keys()


def test_stored_outliers_fallbacks_and_recipes_are_still_there():
    hidden, fallback, recipe = (
        Forecaster.load(VERSION_2 / "kinds" / f"{name}.h5").model_
        for name in ("hidden", "fallback", "recipe")
    )
    assert np.argwhere(hidden.series.aside).tolist() == [[100, 0]]
    assert len(fallback.fallback.analogues.library) == 599
    assert recipe.settings.recipe == "authors"


@pytest.mark.parametrize("name", [name for name in KINDS if "times" in KINDS[name]])
def test_a_stored_clock_goes_on_as_it_did(name):
    forecast = Forecaster.load(FIXTURES / name).stream(20)
    assert list(islice(forecast.labels(), 20)) == [time[:10] for time in KINDS[name]["times"]]


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_takes_new_rows_and_is_saved_again(name, tmp_path):
    model = Forecaster.load(FIXTURES / name)
    series = model.model_.series
    before = np.asarray(model.predict(series))[-10:]
    model.update(series.with_values(series.values[-80:] + 1e-9), separate=True).save(tmp_path / "again.h5")
    after = np.asarray(Forecaster.load(tmp_path / "again.h5").predict(series))[-10:]
    assert np.abs(after - before).max() < 0.2 * np.nanstd(series.values)
