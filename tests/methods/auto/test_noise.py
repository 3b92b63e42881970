"""`auto` on noisy recordings of known systems."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

from kflows_cli import Forecaster
from kflows_cli.data.tables.options import TableOptions
from tests.series import henon, lorenz, named

LORENZ = lorenz(1700)


@pytest.fixture(autouse=True)
def without_slow_kernels(drop_stages):
    drop_stages(("Whitening the lags", "Learning the kernel", "Fitting more centres"))


def noisy(rows, sizes, colour=0.0):
    white = np.random.default_rng(0).normal(size=rows.shape)
    return rows + np.multiply(sizes, rows.std(axis=0)) * lfilter(
        [(1 - colour**2) ** 0.5], [1, -colour], white, axis=0
    )


def miss(forecast, truth, like=LORENZ):
    return np.sqrt(np.mean(((np.asarray(forecast) - truth) / like.std(axis=0)) ** 2))


def solved(field, first, times):
    return solve_ivp(field, (0, times[-1]), first, t_eval=times, rtol=1e-8, atol=1e-8).y.T


def test_each_column_gets_its_own_size_of_coloured_noise():
    forecaster = Forecaster().fit(noisy(LORENZ, [0.01, 0.03, 0.08], 0.7)[:1600])
    noise = forecaster.model_.noise
    np.testing.assert_allclose(np.sqrt(noise.measurement), [0.01, 0.03, 0.08], rtol=0.12)
    np.testing.assert_allclose(noise.colour, 0.7, atol=0.06)
    assert miss(forecaster.forecast(40), LORENZ[1600:1640]) < 0.03


def test_one_column_gets_hidden_variables_that_survive_saving_and_updating(tmp_path):
    rows = noisy(LORENZ[:, :1], 0.02)
    Forecaster().fit(rows[:1400]).save(tmp_path / "model.h5")
    forecaster = Forecaster.load(tmp_path / "model.h5").update(rows[1400:1600])
    model = forecaster.model_
    assert model.hidden == 2
    assert miss(forecaster.forecast(60), LORENZ[1600:1660, :1], LORENZ[:, :1]) < 0.05
    assert model.scan.trace(model.start(model.histories(model.series, np.array([900]))), np.empty((1, 1, 0)))
    scaled = model.embedding.scaled(model.series.values)
    _, jacobians = model.linearised(
        model.estimation.smoothed_windows(model.series, scaled, np.arange(200, 1600))
    )
    assert np.linalg.slogdet(jacobians)[1].mean() / 0.02 == pytest.approx(-13.67, rel=0.15)


@pytest.mark.slow
def test_one_column_of_an_oscillator_gets_the_variables_that_it_drives():
    def colpitts(_, state):
        x, y, z = state
        return 4.48 * (z + 1 - np.exp(-y)), 4.48 * z, -0.112 * (x + y) - 0.709 * z

    rows = solved(colpitts, [0.1, 0.2, 0.3], 0.1 * np.arange(2400))[500:, :1]
    forecaster = Forecaster().fit(noisy(rows, 0.02)[:1800])
    assert miss(forecaster.smooth(), rows[:1800], rows) < 0.02 / 3
    assert miss(forecaster.forecast(60), rows[1800:1860], rows) < 0.05


def test_a_field_that_is_no_polynomial_gets_a_curve():
    def jerk(_, state):
        x, y, z = state
        return y, z, -0.6 * z - y - 1.2 * x + 2 * np.tanh(3 * x)

    rows = solved(jerk, [0.1, 0.2, 0.3], 0.15 * np.arange(1700))
    forecaster = Forecaster().fit(noisy(rows, 0.02)[:1600])
    assert forecaster.model_.kernels
    assert miss(forecaster.forecast(60), rows[1600:1660], rows) < 0.05


def test_one_noisy_column_of_a_map_is_cleaned_in_spite_of_spikes_and_holes():
    rows = henon(1500)[:, :1]
    seen = noisy(rows, 0.03)
    seen[np.random.default_rng(1).random(1500) < 0.03] = np.nan
    seen[[200, 530, 910, 1300]] += 3
    errors = (Forecaster().fit(seen).smooth() - rows) / rows.std()
    assert np.quantile(np.abs(errors), 0.68) < 0.03 / 2.5
    assert np.abs(errors[[200, 530, 910, 1300]]).max() < 0.1


def test_a_clean_map_gets_no_filter():
    assert Forecaster().fit(henon(400)[:, :1]).model_.noise is None


@pytest.mark.parametrize("columns", [[0, 1, 2], [0]])
def test_a_spike_in_the_last_row_neither_stops_a_forecast_nor_bends_it(columns):
    rows = noisy(LORENZ, 0.02)[:, columns]
    forecaster, start = Forecaster().fit(rows[:900]), rows[1300:1600].copy()
    for spike in (3, 60):
        start[-1, 0] = rows[1599, 0] + spike
        assert miss(forecaster.forecast(30, start=start), LORENZ[1600:1630, columns], rows) < 0.05


def test_process_noise_is_told_from_measurement_noise():
    state, kicks, rows = LORENZ[0], np.random.default_rng(1).normal(size=(2000, 20, 3)), []
    for row in kicks * 2 * 0.001**0.5:
        for kick in row:
            x, y, z = state
            state = state + 0.001 * np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]) + kick
        rows.append(state)
    model = Forecaster().fit(noisy(np.array(rows), 0.05)).model_
    np.testing.assert_allclose(np.sqrt(model.noise.measurement), 0.05, rtol=0.1)
    np.testing.assert_allclose(
        np.sqrt(model.noise.process.diagonal()) * model.embedding.scale, 2 * 0.02**0.5, rtol=0.3
    )


def test_a_known_input_drives_a_hidden_velocity():
    times = 0.1 * np.arange(1700)
    force = np.sin(0.9 * times) + np.sin(1.37 * times)

    def spring(time, state):
        return state[1], np.interp(time, times, force) - 0.3 * state[1] - state[0] - state[0] ** 3

    x = solved(spring, [0, 0], times)[:, :1]
    rows = named(np.column_stack([noisy(x, 0.05), force]), inputs=("y",))
    forecaster = Forecaster().fit(rows.part(slice(1500)))
    assert forecaster.model_.hidden == 1
    assert miss(forecaster.forecast(200, future=rows.part(slice(1500, None))), x[1500:], x) < 0.02


def test_uneven_steps_are_followed():
    times = np.cumsum(np.random.default_rng(2).uniform(0.008, 0.032, 1640))
    rows = lorenz(times)
    table = pd.DataFrame(noisy(rows, 0.02), columns=["x", "y", "z"]).assign(time=times)
    forecaster = Forecaster(table=TableOptions(sampling="irregular")).fit(table[:1600])
    assert miss(forecaster.forecast(40, future=table[["time"]][1600:]), rows[1600:]) < 0.03


def test_a_copied_column_and_a_stuck_one_follow_the_rest():
    seen = noisy(LORENZ, 0.02)
    rows, truth = (
        np.column_stack([each, np.full(1700, 7.3), 1.8 * each[:, 0] + 32]) for each in (seen, LORENZ)
    )
    forecaster = Forecaster().fit(rows[:1600])
    np.testing.assert_allclose(forecaster.forecast(10), truth[1600:1610], atol=0.4)
    np.testing.assert_allclose(forecaster.smooth(), truth[:1600], atol=0.4)


@pytest.mark.slow
def test_a_measured_velocity_gets_its_place_and_what_that_drives():
    def rucklidge(_, state):
        x, y, z = state
        return -2 * x + 6.7 * y - y * z, x, y * y - z

    rows = solved(rucklidge, [1, 0, 4.5], 0.06 * np.arange(2800))[300:, :1]
    forecaster = Forecaster().fit(noisy(rows, 0.02)[:2400])
    assert forecaster.model_.hidden == 2
    assert miss(forecaster.smooth(), rows[:2400], rows) < 0.02 / 4


@pytest.mark.slow
def test_a_map_that_is_far_from_any_polynomial_is_cleaned_in_spite_of_holes():
    points = [0.1 + 0.1j]
    for _ in range(2100):
        points.append(1 + 0.9 * points[-1] * np.exp(0.4j - 6j / (1 + abs(points[-1]) ** 2)))
    rows = np.column_stack([np.real(points), np.imag(points)])[100:]
    seen = noisy(rows, 0.02)
    seen[np.random.default_rng(1).random(rows.shape) < 0.15] = np.nan
    noise = Forecaster().fit(seen).model_.noise
    np.testing.assert_allclose(np.sqrt(noise.measurement), 0.02, rtol=0.2)
    assert np.sqrt(noise.process_variances).max() < 0.02


@pytest.mark.slow
def test_a_sine_gets_a_gentle_curve():
    rows = solved(lambda _, x: np.sin(np.roll(x, -1)) - 0.18 * x, [0.1, 0.2, 0.3], 0.3 * np.arange(2200))
    forecaster = Forecaster().fit(noisy(rows, 0.05)[:2100])
    assert [list(kernel.active) for kernel in forecaster.model_.kernels] == [["gaussian"]] * 3
    assert miss(forecaster.forecast(40), rows[2100:2140], rows) < 0.05
