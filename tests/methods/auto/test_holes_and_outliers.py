"""A hole or a fault costs only its cell, whatever design wins, and what is real stays."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from reservoirpy.datasets import santafe_laser
from scipy.signal import lfilter

from kflows_cli import Forecaster
from kflows_cli.assessment.backtest.origins import as_seen
from kflows_cli.errors import DataError
from kflows_cli.forecasting.outliers import screened_again
from kflows_cli.inference.estimation import Estimation
from kflows_cli.inference.spikes import faults
from kflows_cli.methods.auto.stages import STAGES
from tests.series import henon, lorenz, named

LORENZ = lorenz(1800)
STEPS = np.arange(700.0)


def spoiled(rows, share, seed=0):
    rng = np.random.default_rng(seed)
    cells = rng.random(rows.shape) < share
    sizes = rng.uniform(1, 5, rows.shape) * rng.choice([-1, 1], rows.shape) * rows.std(axis=0)
    return rows + cells * sizes, cells


def holed(rows, share, seed=1):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


@pytest.fixture(scope="module")
def clean():
    return Forecaster().fit(LORENZ[:1000])


def test_spikes_marks_dropouts_and_holes_leave_the_exact_field(tmp_path, drop_stages):
    drop_stages(("Whitening the lags", "Learning the kernel", "Fitting more centres"))
    rows, cells = spoiled(LORENZ[:1000], 0.005)
    rows[100::37, 0], rows[500:506, 2], rows[700, 1] = 9999, 0, rows[700, 1] + 0.01
    cells[100::37, 0] = cells[500:506, 2] = cells[700, 1] = True
    rows[200:400], rows[-1, 0], notes = holed(rows[200:400], 0.15), np.nan, []
    Forecaster(note=notes.append).fit(rows).save(tmp_path / "model.h5")
    forecaster = Forecaster.load(tmp_path / "model.h5")
    series = forecaster.model_.series
    assert np.array_equal(series.aside, cells & ~np.isnan(rows))
    assert np.array_equal(series.as_given.values, rows, equal_nan=True)
    assert any(f"Set aside {series.aside.sum()} cells" in note for note in notes)
    np.testing.assert_allclose(forecaster.model_.score_units, LORENZ[:1000].std(axis=0), rtol=0.03)
    np.testing.assert_allclose(forecaster.forecast(300), LORENZ[1000:1300], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3, 7])
def test_only_a_model_can_show_the_spikes_of_a_map(seed):
    rows, cells = spoiled(henon(620)[:600], 0.005, seed)
    forecaster = Forecaster().fit(rows)
    assert np.array_equal(forecaster.model_.series.aside, cells)
    np.testing.assert_allclose(forecaster.forecast(20), henon(620)[600:], atol=1e-6)


@pytest.mark.parametrize("back", [1, 2, 30])
@pytest.mark.parametrize("fault", [0.01, 9999, np.nan])
def test_a_start_with_a_fault_is_as_good_as_without(clean, back, fault):
    start = LORENZ[1200:1260].copy()
    start[-back, 1] += fault
    np.testing.assert_allclose(clean.forecast(200, start=start), LORENZ[1260:1460], atol=1e-5)


def test_an_update_sets_aside_and_knows_the_rows_that_it_has():
    rows, notes = LORENZ[:900].copy(), []
    rows[300, 0], rows[800, 2] = 0, rows[800, 2] + 0.01
    forecaster = Forecaster().fit(rows[:600]).set_params(note=notes.append).update(rows)
    assert forecaster.model_.series.set_aside[:, :2].tolist() == [[300, 0], [800, 2]]
    assert any("Set aside 1 cell" in note and "row 801" in note for note in notes)
    np.testing.assert_allclose(forecaster.forecast(300), LORENZ[900:1200], atol=1e-5)


@pytest.mark.parametrize("settings", [{"keep_outliers": True, "delay": 1}, {"method": "linear"}])
def test_a_flag_and_the_papers_methods_keep_every_cell(settings):
    rows = np.where(STEPS == 50, 9999, np.sin(0.3 * STEPS))[:120]
    assert np.array_equal(Forecaster(**settings).fit(rows).model_.series.values[:, 0], rows)


def test_an_autoregression_bridges_holes_in_training_and_at_the_end():
    signal = np.sin(0.3 * STEPS) + 0.5 * np.cos(0.71 * STEPS)
    rows = holed(signal[:400], 0.1)
    rows[-2] = np.nan
    np.testing.assert_allclose(Forecaster().fit(rows).forecast(50)[:, 0], signal[400:450], atol=1e-6)


def test_a_start_needs_a_window_after_a_break_and_some_value_of_each_column(clean):
    with pytest.raises(DataError, match="cannot be bridged"):
        Forecaster("linear", delay=4).fit(LORENZ[:99]).forecast(1, start=[LORENZ[:50], LORENZ[70:72]])
    with pytest.raises(DataError, match="no value of"):
        clean.forecast(1, start=np.vstack([LORENZ[:50], LORENZ[50:400] * [1, np.nan, 1]]))


@pytest.mark.parametrize("memory", [0, 0.5, 0.9, 1])
def test_heavy_tailed_shocks_are_real(memory):
    shocks = np.random.default_rng(3).standard_t(2.5, (2000, 6))
    assert not faults(named(lfilter([1], [1, -memory], shocks, axis=0))).any()


@pytest.mark.parametrize("rate", [40, 100, 250])
def test_heartbeats_are_real(rate):
    rng = np.random.default_rng(4)
    since = np.arange(4000)[:, None] / rate - np.cumsum(rng.normal(0.85, 0.08, 130))
    waves = (0.15, -0.2, 0.025), (-0.12, -0.03, 0.008), (1, 0, 0.01), (-0.25, 0.03, 0.009), (0.3, 0.25, 0.05)
    trace = sum(size * np.exp(-(((since - at) / width) ** 2) / 2) for size, at, width in waves).sum(axis=1)
    assert not faults(named(trace[:, None] + [0, 0.01, 0.05] * rng.normal(size=(4000, 3)))).any()


def test_steady_peaks_rainfall_switches_and_answers_to_an_input_are_real():
    rng = np.random.default_rng(5)
    smooth, kicks = np.sin(0.1 * STEPS) + 0.01 * rng.normal(size=700), 1.0 * (rng.random(700) < 0.01)
    rain = rng.exponential(size=700) * (rng.random(700) < 0.1)
    assert not faults(named(np.column_stack([smooth + 3 * (STEPS % 30 == 0), rain, STEPS % 20 < 7]))).any()
    driven = np.column_stack([smooth + 3 * kicks, kicks])
    assert not faults(named(driven, inputs=("y",))).any()
    assert np.array_equal(faults(named(driven))[:, 0], kicks > 0)


def test_a_suspect_stays_if_a_fit_of_noiseless_rows_gains_nothing_without_it(monkeypatch):
    rows = LORENZ[:400]
    suspects = np.zeros(rows.shape, bool)
    suspects[200, 1] = True
    monkeypatch.setattr(Estimation, "outliers", lambda *_: suspects)
    monkeypatch.setattr(Estimation, "as_predicted", lambda *_: suspects & False)
    assert not Forecaster().fit(rows).model_.series.aside.any()


@pytest.fixture(scope="module")
def sharp_peak():
    """Clean rows with one peak so sharp that the column alone takes its tip for a spike."""
    rows = lorenz(np.arange(3600) * 0.02)[2000::3]
    assert faults(named(rows[:500])).any()
    return rows


def test_the_tip_of_a_real_peak_is_kept_once_the_model_predicts_it(sharp_peak):
    rows, notes = sharp_peak[:500].copy(), []
    forecaster = Forecaster(note=notes.append).fit(rows)
    assert not forecaster.model_.series.aside.any()
    np.testing.assert_array_equal(forecaster.smooth(rows), rows)
    assert not any("Set aside" in note for note in notes)
    rows[300:302, 0] += 30
    assert forecaster.smoothing(rows).series.set_aside[:, :2].tolist() == [[300, 0], [301, 0]]


@pytest.fixture(scope="module")
def late_peak():
    """The same peak, in the rows that a backtest tests."""
    rows = lorenz(np.arange(2490) * 0.02)[1652::3]
    assert faults(named(rows))[238, 0]
    return rows


def test_a_backtest_forecasts_from_a_real_peak_but_not_from_a_spike(late_peak):
    rows = late_peak.copy()
    rows[205, 1] += 30
    seen = as_seen(named(rows), Forecaster().fit(rows[:180]).model_, np.array([240, 280]))
    assert seen.set_aside[:, :2].tolist() == [[205, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("spike", [0, 30])
def test_backtest_and_diagnose_set_aside_a_spike_and_no_real_peak(late_peak, spike):
    rows = late_peak.copy()
    rows[205, 1] += spike
    for series in (Forecaster().backtest(rows, steps=5).series, Forecaster().diagnose(rows).findings.series):
        assert series.set_aside[:, :2].tolist() == [[205, 1]] * bool(spike)


@pytest.fixture(scope="module")
def laser():
    return santafe_laser().astype(float)


def test_an_update_keeps_the_peaks_that_the_model_misses_and_sets_a_glitch_aside(drop_stages, laser):
    kept = {"Trying linear models", "Choosing what to look at", "Trying polynomials of lags"}
    drop_stages(STAGES.keys() - kept)
    forecaster, rows = Forecaster(delay=8).fit(laser[:1000]), laser[:3700].copy()
    assert forecaster.model_.outliers(named(rows)).any()
    rows[2500] += 80
    assert forecaster.update(rows[1000:]).model_.series.set_aside[:, 0].tolist() == [2500]


def test_an_update_puts_back_a_last_row_that_the_next_rows_bear_out(clean):
    cells = np.zeros((1000, 3), bool)
    cells[-1, 0] = True
    model = replace(clean.model_, series=clean.model_.series.setting_aside(cells))
    assert not screened_again(model, model.series.with_values(LORENZ[:1050]), print).aside.any()


@pytest.mark.parametrize("glitch", [0.02, 20])
def test_updates_go_on_row_by_row_after_a_glitch_and_lose_only_its_cell(clean, glitch):
    rows = LORENZ[:1005].copy()
    rows[1002, 0] += glitch
    forecaster = copy(clean).update(rows[1000:1003])
    for row in (1003, 1004):
        assert forecaster.update(rows[row : row + 1]).model_.series.set_aside[:, :2].tolist() == [[1002, 0]]


def test_an_update_puts_back_no_part_of_a_glitch_that_reaches_into_the_last_rows(clean):
    rows = LORENZ[:1060].copy()
    rows[1022:1025, 0] += 0.1
    forecaster = copy(clean).update(rows[1000:1030]).update(rows[1030:])
    assert forecaster.model_.series.set_aside[:, :2].tolist() == [[1022, 0], [1023, 0], [1024, 0]]


@pytest.mark.slow
def test_an_update_keeps_every_peak_of_the_laser(laser):
    assert not Forecaster().fit(laser[:2000]).update(laser[2000:6500]).model_.series.aside.any()


def test_an_update_does_not_widen_what_was_set_aside(sharp_peak):
    forecaster = Forecaster("autoregression", delay=3).fit(sharp_peak[:500, 0])
    before = forecaster.model_.series.set_aside
    assert len(before) == 2
    np.testing.assert_array_equal(forecaster.update(sharp_peak[500:, 0]).model_.series.set_aside, before)


@pytest.fixture
def model_misses_rows_100_and_298(monkeypatch):
    def outliers(self, series):
        return np.isin(np.arange(len(series)), [100, 298])[:, None] & ~series.missing

    monkeypatch.setattr("kflows_cli.inference.acquittal.mispredicted", lambda cells, *_: cells & False)
    return lambda: monkeypatch.setattr(Estimation, "outliers", outliers)


def test_an_update_keeps_what_training_kept_but_for_its_last_rows(model_misses_rows_100_and_298):
    forecaster = Forecaster("autoregression", delay=3).fit(LORENZ[:300, 0])
    model_misses_rows_100_and_298()
    assert forecaster.update(LORENZ[300:350, 0]).model_.series.set_aside[:, 0].tolist() == [298]


def test_analogues_take_no_cell_for_a_fault_because_it_has_no_precedent(model_misses_rows_100_and_298):
    model_misses_rows_100_and_298()
    forecaster = Forecaster("analogues").fit(LORENZ[:300, 0])
    assert not forecaster.smoothing(LORENZ[300:700, 0]).series.aside.any()


@pytest.mark.parametrize("noise", [0, 0.08])
def test_a_spike_of_two_equal_cells_is_not_blamed_on_their_neighbours(noise):
    rng = np.random.default_rng(0)
    for row in range(100, 1400, 90):
        column = lorenz(1500)[:, :1] + noise * rng.normal(size=(1500, 1))
        column[row : row + 2] += 8
        assert np.flatnonzero(faults(named(column))).tolist() == [row, row + 1]
