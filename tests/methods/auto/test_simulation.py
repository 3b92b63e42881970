"""Driven systems, which are fitted and judged by what they do from their inputs alone."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from scipy.signal import lfilter

from kflows_cli import Forecaster
from kflows_cli.data.tables.options import TableOptions
from kflows_cli.dynamics.embedding import Embedding
from kflows_cli.methods.auto.design import model_of
from kflows_cli.methods.auto.driven.record import Record
from kflows_cli.methods.auto.driven.repeats import repeats_itself
from kflows_cli.methods.auto.examples import Examples
from kflows_cli.methods.auto.fitters.simulation import Shots
from kflows_cli.methods.auto.fitters.state_space import fit_state_space, state_space_design
from kflows_cli.methods.auto.menu import Menu
from kflows_cli.methods.auto.stages import STAGES, simulation
from kflows_cli.methods.auto.stages.simulation import _candidate, _friction
from kflows_cli.models.runs import Runs
from tests.series import named, slow_input, tanks

PLAIN, SIMULATING = "Trying linear models", "Simulating from the inputs"


def spring(rows, gain=0.3):
    """The position of a stiffening spring, and the force on it."""
    force, position = lfilter([gain], [1, -0.8], np.random.default_rng(0).normal(size=rows)), np.zeros(rows)
    for row in range(2, rows):
        last = position[row - 1]
        position[row] = 1.7 * last - 0.8 * position[row - 2] - 0.05 * last**3 + 0.2 * force[row]
    return np.column_stack([position, force])


def trained(rows, stages):
    with patch.dict(STAGES, {name: STAGES[name] for name in stages}, clear=True):
        return Forecaster().fit(named(rows, inputs=("y",)))


def test_noise_on_the_output_does_not_bias_a_simulation(tmp_path):
    clean = spring(2500)
    seen = clean + np.outer(np.random.default_rng(1).normal(size=2500), [0.05, 0])
    future = named(clean[1500:], inputs=("y",))

    def error(forecaster):
        return np.std(forecaster.forecast(1000, start=seen[:1500], future=future)[:, 0] - clean[1500:, 0])

    refined = trained(seen[:1500], [PLAIN, SIMULATING])
    assert error(refined) < 0.02  # The noise is 0.05.
    assert 2 * error(refined) < error(
        trained(seen[:1500], [PLAIN, "Trying polynomial maps", "Choosing what to look at"])
    )
    refined.save(tmp_path / "model.h5")
    assert error(Forecaster.load(tmp_path / "model.h5").update(seen[:600], separate=True)) < 0.02


def test_two_cubics_that_agree_are_averaged_and_follow_a_stronger_input(monkeypatch):
    seen = spring(1500) + np.outer(np.random.default_rng(1).normal(size=1500), [0.005, 0])
    monkeypatch.setattr(simulation, "NETWORKS", ())
    forecaster, loud = trained(seen, [PLAIN, SIMULATING]), spring(2500, gain=0.4)[1500:]
    assert [design.fitter for design in forecaster.model_.findings.designs] == ["simulation"] * 2
    predicted = forecaster.forecast(950, start=loud[:50], future=named(loud[50:], inputs=("y",)))
    assert np.std(predicted[:, 0] - loud[50:, 0]) < 0.005


def test_the_sensitivities_of_two_outputs_agree_with_finite_differences():
    rng = np.random.default_rng(2)
    series = named(rng.normal(size=(40, 3)), inputs=("y",))
    examples = Examples.of(Embedding.of(series, 2), series)
    shots = Shots.of(examples, [examples.rows[:25], examples.rows[30:]], 10)
    design = Menu(examples, examples.rows).linear(2)
    weights, direction = 0.2 * rng.normal(size=(2, design.size, 2))

    def run(by):
        return shots.run(replace(design, parts=design.weighted(weights + by * direction)))

    slopes = (run(1e-6).predicted - run(-1e-6).predicted).ravel() / 2e-6
    assert run(0).sensitivities() @ direction.ravel() == pytest.approx(slopes, abs=1e-6)


def sliding(force):
    """The position of a mass with friction."""
    positions, position, speed = [], 0.0, 0.0
    for each in force:
        positions.append(position)
        speed += 0.1 * (each - 0.5 * speed - 0.4 * np.tanh(speed / 0.2))
        position += 0.1 * speed
    return np.column_stack([positions, force])


def network_of(rows):
    series = named(rows, inputs=("y",))
    examples = Examples.of(Embedding.of(series, 1).centred(rows), series)
    (design,) = fit_state_space(state_space_design(examples, 1, 4), examples, examples.rows, [0.0])
    return model_of([design], examples)


def simulated(model, rows):
    """From the first 20 rows."""
    return Runs.of(model, named(rows, inputs=("y",)), np.array([20]), len(rows) - 20).predicted[:, 0, 0]


def test_a_network_finds_a_ceiling_and_follows_other_inputs():
    other = tanks(600, seed=1)
    run = simulated(network_of(tanks(600)), other)
    assert run.max() == pytest.approx(8)
    assert np.std(run - other[20:, 0]) < 0.05 * other[:, 0].std()


def test_a_free_mass_moves_alike_far_from_where_it_was():
    model, other = network_of(sliding(slow_input(600, 0))), sliding(slow_input(400, 1))
    run = simulated(model, other)
    assert np.std(run - other[20:, 0]) < 0.05 * other[:, 0].std()
    assert simulated(model, other + np.array([500, 0])) - 500 == pytest.approx(run, abs=1e-5)


def test_the_level_at_which_a_step_response_settles_is_no_ceiling():
    steps = np.repeat([0.0, 1, 0, 1, 0, 1], 80)
    series = named(np.column_stack([lfilter([0, 0, 0.3], [1, -0.7], steps), steps]), inputs=("y",))
    examples = Examples.of(Embedding.of(series, 1), series)
    assert np.isinf(Record.of(examples, examples.rows, 1, False).limits()).all()


def test_only_a_long_experiment_counts_as_repeated():
    once, cycle = tanks(300), np.sin(0.1 * np.arange(900))
    assert repeats_itself(np.tile(once / once.std(axis=0), (3, 1)))
    assert not repeats_itself(tanks(900))
    assert not repeats_itself(np.column_stack([cycle, np.roll(cycle, 5)]))


@pytest.mark.slow
def test_a_repeated_experiment_is_not_learned_by_heart():
    force = slow_input(400, 0)
    once = sliding(np.tile(np.append(force, -force), 4))[800:]
    stages = [PLAIN, "Choosing what to look at", SIMULATING]
    forecaster, other = trained(once, stages), sliding(slow_input(400, 1))
    assert "from the inputs alone" in forecaster.summary()
    assert np.std(simulated(forecaster.model_, other) - other[20:, 0]) < 0.05 * other[:, 0].std()


@pytest.mark.slow
def test_a_network_wins_where_a_state_is_hidden_and_is_a_model_like_any_other(tmp_path):
    rows = tanks(1800) + np.outer(np.random.default_rng(1).normal(size=1800), [0.02, 0])
    forecaster, future = trained(rows[:1300], [PLAIN, SIMULATING]), named(rows[1300:], inputs=("y",))
    assert "a ceiling on x" in forecaster.summary()
    run = forecaster.forecast(500, future=future)
    assert np.std(run[:, 0] - rows[1300:, 0]) < 0.1
    forecaster.save(tmp_path / "model.h5")
    loaded = Forecaster.load(tmp_path / "model.h5")
    assert np.array_equal(loaded.forecast(200, future=future), run[:200])
    assert 0.7 < loaded.evaluate(future, interval=0.9)["coverage"] <= 1
    assert np.std(loaded.update(future).predict(future)[20:, 0] - rows[1320:, 0]) < 0.05


def test_a_few_rows_at_a_steady_speed_are_not_taken_for_the_time():
    rows = sliding(np.append(slow_input(200, 0), np.full(200, 0.8)))
    forecaster = Forecaster("linear", delay=2, table=TableOptions(inputs=(2,))).fit(rows)
    assert np.array_equal(forecaster.read_later(rows[-20:]).values, rows[-20:])


def test_the_curve_of_friction_looks_at_the_speed_alone():
    series = named(sliding(slow_input(600, 0)), inputs=("y",))
    examples = Examples.of(Embedding.of(series, 2), series)
    _, curve = _candidate(Menu(examples, examples.rows), 2, _friction).design.parts
    assert np.sign(curve.projection).ravel().tolist() == [1, 0, -1, 0, 0]
