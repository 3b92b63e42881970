"""`autoregression` and `analogues`, the two plain kinds in auto's contest, as methods of their own."""

import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.ar_model import AutoReg

from kflows_cli import Forecaster
from kflows_cli.methods.auto.summary import describe
from kflows_cli.methods.autoregression.choice import Column
from kflows_cli.methods.autoregression.seasons import find_seasons
from kflows_cli.systems.maps import iterate
from tests.series import henon, named

TIMES = np.arange(700)


def noise(seed, rows=700):
    return np.random.default_rng(seed).normal(size=rows)


def test_an_autoregression_is_as_good_as_statsmodels_which_is_told_the_order():
    column = 5 + lfilter([1], [1, -1.5, 0.8], noise(0, 4000))
    ours = Forecaster("autoregression").fit(column[:1500]).predict(column)[1500:, 0]
    theirs = AutoReg(column[:1500], 2).fit().apply(column).predict(1500)
    assert np.linalg.norm(ours - column[1500:]) < 1.01 * np.linalg.norm(theirs - column[1500:])


def test_a_short_column_whose_level_wanders_under_noise_is_forecast_nearly_as_by_its_law():
    ours, best = [], []
    for seed in range(12):
        column = 0.3 * noise(seed, 400).cumsum() + noise(100 + seed, 400)
        predictor = Column.of(column[:80]).predictor(32)
        ours.append(predictor.intercept + lfilter(predictor.weights, [1], column)[79:-10] - column[89:])
        best.append(lfilter([0.258], [1, -0.742], column)[79:-10] - column[89:])  # Its Kalman filter.
    assert np.linalg.norm(ours) < 1.12 * np.linalg.norm(best)


@pytest.mark.parametrize("period", [7, 24, 52.18])
def test_a_season_is_found_from_the_values_alone(period):
    column = np.exp(np.sin(2 * np.pi * TIMES / period)) + 0.3 * noise(1)
    assert find_seasons(column)[0].period == pytest.approx(period, rel=0.005)


def test_a_multiple_of_the_period_needs_lines_of_its_own():
    rates = 20 + 10 * np.sin(2 * np.pi * TIMES[:240] / 12)
    for seed in range(40):
        counts = np.random.default_rng(seed).poisson(rates).astype(float)
        assert find_seasons(counts)[0].period == pytest.approx(12, rel=0.05)
    counts = np.random.default_rng(0).poisson(rates + 4 * np.sin(2 * np.pi * TIMES[:240] / 24))
    assert 24 in [season.period for season in find_seasons(counts.astype(float))]


def test_a_few_floods_do_not_hide_a_season():
    column = np.sin(2 * np.pi * TIMES / 12) + 0.5 * noise(3) + 60 * (noise(4) > 2.4)
    assert find_seasons(column)[0].period == pytest.approx(12, rel=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_red_noise_has_no_season(seed):
    assert not find_seasons(lfilter([1], [1, -0.9], noise(seed)))


def test_the_summary_of_analogues_has_nothing_but_them():
    model = Forecaster("analogues").fit(henon(200)).model_
    assert [line.split()[0] for line in describe(model)] == ["The", "analogues", "what", "Expect"]


def test_analogues_follow_a_map_that_no_autoregression_can():
    rows = henon(1100)
    lasted = [
        Forecaster(name).fit(rows[:1000]).score(rows[1000:]) for name in ("autoregression", "analogues")
    ]
    assert lasted[0] < 2 < 5 < lasted[1]


@pytest.mark.parametrize("method", ["autoregression", "analogues"])
def test_they_take_holes_inputs_and_a_stuck_column(method):
    push = noise(2)
    rows = np.column_stack([lfilter([1], [1, -0.5], push), np.full(700, 3.0), push])
    holed = rows[:680].copy()
    holed[50:600:37, 0] = np.nan
    series = named(holed)
    forecaster = Forecaster(method).fit(named(holed, inputs=series.columns[2:]))
    forecast = forecaster.forecast(20, future=named(rows[680:], inputs=series.columns[2:]))
    assert np.sqrt(np.mean((forecast - rows[680:, :2]) ** 2)) < 0.2


def test_analogues_take_a_short_window_where_only_a_few_steps_can_be_foretold():
    rows = iterate("Ikeda", 1500)[0][:, 0] + 0.01 * np.random.default_rng(0).normal(size=1500)
    assert Forecaster("analogues").fit(rows[:1200]).evaluate(rows[1200:])["valid_steps"] > 1.5


@pytest.mark.parametrize("rows", [100_000, 120_000])
@pytest.mark.slow
def test_seasons_are_fitted_though_a_long_series_holds_out_its_last_rows(rows):
    rng = np.random.default_rng(0)
    clean = np.resize(rng.normal(size=24).repeat(7), rows + 168)
    forecaster = Forecaster("autoregression").fit(clean[:rows] + 0.3 * rng.normal(size=rows))
    assert np.std(forecaster.forecast(168)[:, 0] - clean[rows:]) < 0.15


def test_the_longest_recording_may_be_held_out_whole():
    rng = np.random.default_rng(0)
    recordings = [
        lfilter([1], [1, -0.9], rng.normal(size=(rows, 1)), axis=0) for rows in [1900] * 22 + [2100]
    ]
    forecaster = Forecaster("autoregression").fit(recordings)
    assert forecaster.forecast(1, start=np.full((100, 1), 2.0))[0, 0] == pytest.approx(1.8, abs=0.1)
