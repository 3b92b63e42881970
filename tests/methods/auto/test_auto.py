"""`auto` on series whose future is known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kflows_cli import Forecaster
from kflows_cli.methods.auto.metric import farthest_points, learn_metric
from kflows_cli.methods.auto.outlook import Outlook, _survival, expected_steps
from kflows_cli.methods.registry import refit
from kflows_cli.models.evaluation import Evaluation
from kflows_cli.storage.model_file import save_model
from tests.series import henon, lorenz, named, write_csv

LORENZ = lorenz(4500)
RNG = np.random.default_rng(0)
STEPS = np.arange(700.0)


@pytest.fixture(scope="module")
def clean():
    return Forecaster().fit(LORENZ[:1500])


@pytest.fixture(scope="module")
def noisy():
    seen = LORENZ + 0.01 * LORENZ.std(axis=0) * np.random.default_rng(1).standard_normal(LORENZ.shape)
    return Forecaster().fit(seen[:1600]), seen


@pytest.fixture(scope="module")
def partial():
    return Forecaster().fit(LORENZ[:900, 0])


def test_it_finds_lorenzs_quadratic_field_and_outlasts_sparse_kf(clean):
    flow, lasted = clean.model_.parts[0], clean.score(LORENZ[1500:])
    assert [basis.degree for basis in flow.parts] == [2]
    assert lasted * 0.02 * 0.906 > 18  # Lyapunov times
    assert lasted > 1.3 * Forecaster("sparse-kf").fit(LORENZ[:1500]).score(LORENZ[1500:])


def test_a_long_run_stays_on_the_attractor(clean):
    run = clean.forecast(6000)
    np.testing.assert_allclose(run.std(axis=0), LORENZ.std(axis=0), rtol=0.1)
    assert np.abs(run).max() < 1.2 * np.abs(LORENZ).max()


@pytest.mark.slow
def test_one_column_is_enough_and_the_expected_horizon_is_honest(partial):
    lasted = partial.score(LORENZ[900:, 0])
    assert lasted > 3 * Forecaster("linear").fit(LORENZ[:900, 0]).score(LORENZ[900:, 0])
    assert 0.4 < partial.model_.findings["expected_valid_steps"] / lasted < 2.5


@pytest.mark.parametrize("rows", [100, 200])
def test_no_fold_is_credited_with_rows_that_it_was_fitted_to(rows):
    assert Forecaster().fit(LORENZ[:rows, 0]).model_.findings["expected_valid_steps"] <= rows / 4


def test_noise_is_filtered_out_of_the_windows(noisy):
    forecaster, seen = noisy
    errors = (forecaster.predict(seen[1600:]) - LORENZ[1600:])[100:] / LORENZ.std(axis=0)
    assert np.sqrt(np.mean(errors**2)) < 0.005  # Half the noise of the rows that it was given.


def test_a_filtered_prediction_uses_no_later_row(noisy):
    forecaster, seen = noisy
    changed = seen[1600:2000].copy()
    changed[300:] += 1
    assert np.array_equal(forecaster.predict(changed)[1:301], forecaster.predict(seen[1600:2000])[1:301])


def test_a_filter_starts_from_whatever_rows_follow_a_gap(noisy):
    forecaster, seen = noisy
    start = seen[2000:2200].copy()
    start[-8] = np.nan
    np.testing.assert_allclose(forecaster.forecast(5, start=start), LORENZ[2200:2205], atol=0.5)


@pytest.mark.parametrize("kind", ["clean", "noisy", "partial"])
def test_every_kind_of_model_reloads_and_refits_to_the_same_forecast(request, tmp_path, kind):
    forecaster = request.getfixturevalue(kind)
    forecaster = forecaster[0] if kind == "noisy" else forecaster
    forecaster.save(tmp_path / "model.h5")
    loaded = Forecaster.load(tmp_path / "model.h5")
    assert np.array_equal(loaded.forecast(50), forecaster.forecast(50))
    model = loaded.model_
    again, first = (
        Evaluation.of(each, model.series).predicted for each in (refit(model, model.series), model)
    )
    # A fit through noise goes on from where it was, which moves it by far less than the noise of 0.08.
    np.testing.assert_allclose(again, first, atol=0.004 if kind == "noisy" else 1e-6)


@pytest.mark.parametrize(
    "signal",
    [
        np.full(700, 0.1),
        3 - 0.7 * STEPS,
        np.sin(0.3 * STEPS) + 0.5 * np.cos(0.71 * STEPS),
        0.05 * STEPS + np.sin(STEPS * np.pi / 6),
        1.0 * (STEPS % 20 < 7),
    ],
    ids=["constant", "trend", "two tones", "trend and season", "square wave"],
)
def test_simple_signals_are_continued_exactly(signal):
    np.testing.assert_allclose(Forecaster().fit(signal[:400]).forecast(300)[:, 0], signal[400:], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_white_noise_gets_its_mean_and_no_claim_of_skill(seed):
    noise = np.random.default_rng(seed).normal(5, 2, 300)
    forecaster = Forecaster().fit(noise)
    np.testing.assert_allclose(forecaster.forecast(20), noise.mean(), atol=0.05)
    assert forecaster.model_.findings["expected_valid_steps"] < 1


def test_a_noisy_trend_goes_on_rising():
    line = 0.1 * STEPS
    forecast = Forecaster().fit(line[:400] + np.random.default_rng(0).normal(0, 1, 400)).forecast(300)
    np.testing.assert_allclose(forecast[:, 0], line[400:], atol=3)


def test_units_and_offsets_do_not_matter(clean):
    scale, offset = np.array([1e-8, -1e8, 3]), np.array([0, 5e9, 1000])
    forecast = (Forecaster().fit(LORENZ[:1500] * scale + offset).forecast(300) - offset) / scale
    np.testing.assert_allclose(forecast, clean.forecast(300), atol=1e-6)


def test_a_stuck_sensor_and_a_copied_column_cost_nothing():
    rows = np.column_stack([LORENZ, np.full(len(LORENZ), 7.3), 1.8 * LORENZ[:, 0] + 32])
    np.testing.assert_allclose(Forecaster().fit(rows[:1500]).forecast(300), rows[1500:1800], atol=1e-5)


def test_a_given_delay_is_kept_and_unobserved_columns_are_recovered():
    rows = henon(320)
    forecaster = Forecaster(delay=3, unobserved=["y"]).fit(named(rows[:300]))
    assert forecaster.model_.embedding.delay == 3
    np.testing.assert_allclose(forecaster.forecast(20), rows[300:], atol=1e-6)


def test_train_uses_auto_and_says_what_it_chose(kflows, tmp_path):
    write_csv(tmp_path / "map.csv", henon(300))
    summary = kflows("train", "--data", "map.csv").stdout
    assert all(words in summary for words in ("Method auto", "polynomial of degree", "valid"))
    facts = json.loads(kflows("train", "--data", "map.csv", "--json").stdout)
    assert (facts["model"], facts["alpha"]["polynomial"]) == ("map.h5", 1)
    assert facts["expected_valid_steps"] > 30


def test_the_learned_metric_finds_the_direction_that_matters():
    points = np.random.default_rng(4).normal(size=(600, 3))
    direction = np.array([0.6, 0.8, 0])
    targets = np.sin(3 * points @ direction)[:, None]
    metric, losses = learn_metric("gaussian", 0.4 * points, targets, np.ones((600, 1)), 30)
    assert abs(np.linalg.svd(metric)[0][:, 0] @ direction) > 0.99
    assert losses[-1] < 0.1 * losses[0]


def test_centres_are_spread_and_never_repeated():
    assert farthest_points(np.array([[0.0], [1], [10], [4], [10], [0]]), 6).tolist() == [0, 2, 3, 1]


def test_a_run_whose_truth_ends_is_neither_a_success_nor_a_failure():
    # Of three runs, one fails at step 2. The second's truth then ends, and the third fails at step 4.
    valid = np.array([[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]], dtype=bool)
    known = np.array([[1, 1, 1], [1, 1, 1], [1, 0, 1], [1, 0, 1]], dtype=bool)
    assert _survival(valid, known) == pytest.approx([1, 2 / 3, 2 / 3, 0])


def test_the_expected_steps_pool_folds_of_unequal_length():
    def fold(rows, lasts):
        return Outlook(np.arange(rows)[:, None] < lasts, np.ones((rows, len(lasts)), dtype=bool), 0, 0, False)

    assert expected_steps([fold(3, [9, 9])]) == (3, True)
    # Three of four pass step 1. The one that is still watched after step 3 speaks for those three.
    assert expected_steps([fold(3, [9, 9]), fold(8, [1, 5])]) == (1 + 4 * 0.75, False)


@pytest.mark.parametrize("seed", [10, 11, 16])
def test_a_random_walk_stays_where_it_is(seed):
    walk = np.cumsum(np.random.default_rng(seed).normal(size=120))
    np.testing.assert_allclose(Forecaster().fit(walk).forecast(50), walk[-1], atol=1e-6)


@pytest.mark.slow
def test_an_anchored_kernel_leads_back_from_far_away(drop_stages):
    drop_stages(("Trying Gaussian processes", "Averaging the best"))  # Only ridge kernels are ever anchored.
    model = Forecaster().fit(LORENZ[:900, 0]).model_
    anchored = [replace(recipe, anchored=True) for recipe in model.findings.designs]
    model = refit(replace(model, findings=replace(model.findings, designs=anchored)), model.series)
    far = np.random.default_rng(0).normal(0, 1000, (20, model.embedding.width))
    assert np.abs(model.step(far)).mean() < 500
    assert Evaluation.of(model, named(LORENZ[900:, :1])).valid_steps() > 30


def test_a_confined_model_keeps_to_the_training_range_after_reloading(tmp_path):
    growth = 1.5 ** np.arange(20.0)
    save_model(
        replace(Forecaster("linear", delay=1).fit(growth).model_, confined=True), tmp_path / "model.h5"
    )
    np.testing.assert_allclose(
        Forecaster.load(tmp_path / "model.h5").forecast(99), growth[-1] + 0.02 * np.ptp(growth)
    )


def test_growth_goes_on():
    growth = 1.02**STEPS
    np.testing.assert_allclose(Forecaster().fit(growth[:200]).forecast(50)[:, 0], growth[200:250], rtol=1e-6)
