"""What an ensemble gives that a band of one width could not, against known answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from kflows_cli import Forecaster, plot
from kflows_cli.errors import SettingsError
from kflows_cli.models.runs import Runs
from tests.storage.test_stored_data import FIXTURES, KINDS, VERSION_1

# The width of a normal distribution's central 90%, in deviations.
WIDTH = 2 * norm.ppf(0.95)
SHOCKS = np.random.default_rng(0).normal(size=3000)
AUTOREGRESSION = lfilter([1], [1, -0.9], SHOCKS)


@pytest.fixture
def fit(tmp_path):
    return lambda rows, method="linear", delay=1, **more: Forecaster(
        method, delay=delay, cache=tmp_path, **more
    ).fit(rows)


def widths(forecaster, steps, start=None):
    rows = forecaster.forecast(steps, start=start, interval=0.9)
    return rows[:, -1] - rows[:, -2]


def test_a_band_is_wide_where_the_map_is_steep_and_narrow_where_it_is_flat(fit):
    rows = [0.3]
    for shock in 0.002 * SHOCKS[:1500]:
        rows.append(3.8 * rows[-1] * (1 - rows[-1]) + shock)
    forecaster = fit(np.array(rows), "rbf", centres=30)
    for start in (0.5, 0.845):  # These lead to the steepest place, and to the top of the parabola.
        slope = 3.8 * (1 - 2 * 3.8 * start * (1 - start))
        known = WIDTH * 0.002 * np.array([1, np.hypot(1, slope)])
        assert widths(forecaster, 2, np.array([start])) == pytest.approx(known, rel=0.2)


def test_a_band_follows_a_trend_out_of_the_training_range(fit):
    rows = np.cumsum(1 + SHOCKS[:1500])
    _, lower, upper = fit(rows).forecast(100, interval=0.9)[-1]
    assert rows.max() < lower < rows[-1] + 100 < upper
    # The steps add up, and so does the error in a drift that is fitted with a slope to 1,500 rows.
    assert upper - lower == pytest.approx(WIDTH * np.sqrt(100 + 100**2 * 4 / 1500), rel=0.25)


def test_a_band_shrinks_with_a_decay(fit):
    sizes = np.exp(-np.arange(3000) / 1000)
    rows = lfilter([1], [1, -0.5], SHOCKS * sizes)
    forecaster = fit(rows[:2000])
    for end in (2000, 3000):
        assert widths(forecaster, 1, rows[:end]) == pytest.approx(WIDTH * sizes[end - 1], rel=0.3)


@pytest.mark.parametrize("size", [0.5, 1.5])
def test_a_band_follows_a_change_in_the_noise_that_a_short_training_never_showed(fit, size):
    steady, changed = lfilter([1], [1, -0.5], SHOCKS[:250] * np.repeat([[1, 1], [1, size]], 125, axis=1))
    forecaster = fit(steady[:100])
    ratio = widths(forecaster, 1, changed) / widths(forecaster, 1, steady)
    assert 0.6 < np.log(ratio) / np.log(size) < 1.1


def test_a_band_stops_at_zero_for_a_flow_but_not_for_a_column_that_only_happens_to_be_positive(fit):
    flow, level = np.exp(0.5 * AUTOREGRESSION[:400]), AUTOREGRESSION[:400] - AUTOREGRESSION[:400].min()
    assert fit(flow).forecast(5, start=np.array([0.1]), interval=0.9)[:, 1].tolist() == [0] * 5
    assert fit(level).forecast(1, start=np.array([0.1]), interval=0.9)[0, 1] < -0.3


def test_the_paths_of_a_flow_and_the_band_of_its_smoothed_rows_stop_at_zero_too(fit):
    flow = np.exp(0.5 * AUTOREGRESSION[:400])
    forecaster = fit(flow)
    assert forecaster.forecast(5, start=np.array([0.1]), paths=20)[:, 1:].min() == 0
    flow[np.argmin(flow[5:-5]) + 5] = np.nan
    assert forecaster.smooth(flow, interval=0.9)[:, 1].min() == 0


def test_a_band_widens_after_runs_that_missed_though_single_steps_did_not(fit):
    def oscillation(frequency):
        return 100 * np.sin(frequency * np.arange(3000)) + lfilter(
            [0.1], [1, -1.998 * np.cos(frequency), 0.998], SHOCKS
        )

    forecaster, usual, faster = fit(oscillation(0.3)[:2400], delay=2), oscillation(0.3), oscillation(0.3015)
    before, after = (widths(forecaster, 100, rows[:2900]) for rows in (usual, faster))
    assert after[0] < 1.5 * before[0]
    assert after[-20:].mean() > 2 * before[-20:].mean()


def test_the_mean_and_the_paths_of_an_autoregression_are_the_known_ones(fit):
    forecaster, start = fit(AUTOREGRESSION), np.array([5.0])
    mean = forecaster.forecast(10, start=start, mean=True)
    np.testing.assert_allclose(mean[:, 0], 5 * 0.9 ** np.arange(1, 11), atol=0.35)
    rows = forecaster.forecast(40, start=start, paths=200)
    assert np.array_equal(rows[:, :1], forecaster.forecast(40, start=start))
    assert np.array_equal(rows[:7], forecaster.forecast(7, start=start, paths=200))
    assert (rows[1:, 1:] - 0.9 * rows[:-1, 1:]).std() == pytest.approx(1, rel=0.08)


def test_the_mean_of_chaos_settles_while_the_forecast_goes_on(tmp_path):
    forecaster = Forecaster.load(VERSION_1 / "kinds" / "polynomial.h5").set_params(cache=tmp_path)
    plain, mean = (np.asarray(forecaster.forecast(300, mean=each))[200:] for each in (False, True))
    assert (mean.std(axis=0) < 0.1 * plain.std(axis=0)).all()


def test_paths_are_named_drawn_and_limited(fit):
    forecaster = fit(pd.DataFrame({"x": AUTOREGRESSION[:200], "y": SHOCKS[200:400]}))
    table = forecaster.forecast(3, mean=True, paths=2)
    assert list(table) == ["x", "y", "x_path1", "y_path1", "x_path2", "y_path2"]
    drawn = plot(forecaster.stream(3, mean=True, paths=2)).axes[1].lines
    assert any(np.array_equal(line.get_ydata(), table.y_path2) for line in drawn)
    with pytest.raises(SettingsError, match="--paths is from 1 to 50,000"):
        forecaster.forecast(3, paths=10**6)


def test_a_hole_at_the_start_widens_the_first_step(fit):
    forecaster, holed = fit(AUTOREGRESSION), AUTOREGRESSION[:500].copy()
    holed[-2:] = np.nan
    assert widths(forecaster, 1, holed) == pytest.approx(WIDTH * np.sqrt(1 + 0.9**2 + 0.9**4), rel=0.12)


def test_bands_from_many_starts_are_those_of_single_forecasts_and_see_no_future(fit):
    forecaster, starts = fit(AUTOREGRESSION[:2000]), np.array([2100, 2500, 2900])
    spoiled = np.concatenate([AUTOREGRESSION[:2500], 3 * AUTOREGRESSION[2500:]])
    series, other = map(forecaster.read_later, (AUTOREGRESSION, spoiled))
    forecasts = Runs.of(forecaster.model_, series, starts, 5).predicted
    edges, others = (forecaster.bands(0.9).from_starts(each, starts, forecasts) for each in (series, other))
    np.testing.assert_allclose(others[:, :2], edges[:, :2])
    alone = forecaster.forecast(5, start=AUTOREGRESSION[:2500], interval=0.9)
    assert np.abs(edges[:, 1, 0] - alone[:, 1:]).mean() < 0.4  # Each is a sample of its own.


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_released_model_has_a_band(name, tmp_path):
    forecaster = Forecaster.load(FIXTURES / name).set_params(cache=tmp_path)
    future = pd.DataFrame(KINDS[name]["future"]) if "future" in KINDS[name] else None
    rows, model = np.asarray(forecaster.forecast(1, future=future, interval=0.9))[0], forecaster.model_
    forecast, lower, upper = rows[: len(model.columns)], *rows[len(model.columns) :].reshape(-1, 2).T
    assert ((lower <= forecast) & (forecast <= upper)).all()
    errors = np.abs(forecaster.bands(0.9).calibration.errors) * model.score_units
    assert (np.nanmedian(errors, axis=0) < (upper - lower) / 2).all()
    assert ((upper - lower) / 2 < 3 * np.nanmax(errors, axis=0)).all()
