"""The authors' recipe: its terms, its steps against plain torch, its solve, and its settings."""

from math import exp, pi, sin

import numpy as np
import pytest
import torch

from kflows_cli import Forecaster
from kflows_cli.errors import KflowsError, SettingsError, SolveError
from kflows_cli.kernels.gram import cross_matrix
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Pairs, Points
from kflows_cli.learning.flow import Schedule
from kflows_cli.learning.losses import rho
from kflows_cli.learning.optimizers import Sgd
from kflows_cli.learning.recipe import Descent, Start, descend
from kflows_cli.learning.reference import RecipeReference
from kflows_cli.methods.fitting import fit_model, resolved
from kflows_cli.regression.pseudo_inverse import _solution, inverse_form, pseudo_inverse_weights
from kflows_cli.runtime.progress import silent
from kflows_cli.settings import Settings
from tests.series import henon, lorenz, named


def schedule(lambda2=0.0, steps=3):
    return Schedule(rho, Sgd, 0.012, steps, 21, 0.05, lambda2)


def sample(rng, rows=20):
    windows = rng.normal(size=(rows, 4))
    return windows, np.sin(windows[:, :2])


@pytest.mark.parametrize(
    ("name", "theta", "expected"),
    [
        ("authors-1", {"offset": -3}, 0.7 - 3),
        ("polynomial", {"gain": 2, "offset": 3, "degree": 0}, 1),
        ("polynomial", {"gain": 2, "offset": 3, "degree": 1}, 4 * 0.7 + 9),
        ("authors-6", {"period": 3, "width": 2}, exp(-sin(pi * 4 / 3) / 4)),
        ("authors-8", {"period": 3, "width": 2}, exp(-sin(pi * 2 / 3) / 4)),
        ("authors-9", {"width": 3}, (1 + 4 / 9) ** 0.5),
        ("authors-10", {"width": 3}, (1 + 4 / 9) ** -0.5),
        ("authors-11", {"width": 3}, (1 + 2 / 9) ** -0.5),
        ("authors-12", {"width": 3, "exponent": 3}, (1 + 4 / 9) ** -3),
        ("authors-13", {"width": 3, "exponent": 2}, (1 + 2 / 9) ** -2),
    ],
)
def test_a_term_at_distance_2(name, theta, expected):
    assert Kernel({name: 1.0}, {name: theta})(Pairs(np, np.array([0.7]), np.array([4.0]))) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("lambda2", [0.0, 0.01, 10.0, None], ids=["regular", "sparse", "dropping", "width"])
@pytest.mark.parametrize("seed", range(2))
def test_steps_are_those_of_autograd(lambda2, seed):
    rng = np.random.default_rng(seed)
    start = Start.of_dictionary(lambda2, rng)
    if lambda2 is None:
        start = Start({"gaussian": 1.0}, {"gaussian": {"width": 0.8}})
    ours, reference = Descent(start, schedule(lambda2 or 0.0)), RecipeReference(start, 0.05, lambda2 or 0.0)
    for _ in range(4):
        batches = [sample(rng) for _ in range(2 if lambda2 else 1)]
        expected = reference.descend([tuple(map(torch.tensor, batch)) for batch in batches])
        assert ours.step(batches) == pytest.approx(
            expected if expected >= 0 else np.nan, rel=1e-5, nan_ok=True
        )
    levels = np.array([level.item() for level in reference.alpha.values()])
    first = np.array(list(start.levels.values()))
    assert (levels != first).all()
    assert ours.levels - first == pytest.approx(levels - first, rel=1e-4, abs=1e-10)
    for name, own in reference.theta.items():
        for key, value in own.items():
            moved = torch.as_tensor(value, dtype=torch.float64).item() - start.theta[name][key]
            assert ours.theta[name][key] - start.theta[name][key] == pytest.approx(moved, rel=1e-4, abs=1e-10)
    assert lambda2 != 10 or (ours.weights == 0).any()


@pytest.mark.slow
def test_a_long_runs_compiled_steps_are_those_of_a_short_one():
    for seed, lambda2 in enumerate([0.0, 0.01, 10.0]):
        rng = np.random.default_rng(seed)
        start = Start.of_dictionary(lambda2, rng)
        plain, compiled = (Descent(start, schedule(lambda2, steps)) for steps in (3, 7000))
        assert plain.batch_kind is not compiled.batch_kind
        for batch in [sample(rng) for _ in range(3)]:
            assert compiled.step([batch]) == pytest.approx(plain.step([batch]), rel=1e-6, nan_ok=True)
        assert compiled.kernel().alpha == pytest.approx(plain.kernel().alpha, rel=1e-7)
        assert compiled.kernel().flat_theta == pytest.approx(plain.kernel().flat_theta, rel=1e-7)


def test_a_negative_loss_moves_nothing():
    start = Start({"sigmoid": 1.0}, {"sigmoid": {"gain": 1.0, "offset": 0.0}})
    rng, descents = np.random.default_rng(0), [Descent(start, schedule()) for _ in range(30)]
    rejected = [np.isnan(descent.step([sample(rng)])) for descent in descents]
    assert 0 < sum(rejected) < 30
    assert [(descent.levels[0], descent.theta) == (1.0, start.theta) for descent in descents] == rejected


def test_a_run_that_overflows_gives_way_to_the_next_start():
    doomed = Start({"authors-6": 1.0}, {"authors-6": {"period": 1.0, "width": 0.01}})
    rng = np.random.default_rng(0)
    kernel, losses = descend([doomed, Start.of_gaussian()], *sample(rng), schedule(), rng, silent)
    assert (kernel.active, len(losses)) == (["gaussian"], 3)
    with pytest.raises(SolveError, match="overflowed"):
        descend([doomed], *sample(rng), schedule(), rng, silent)


def test_a_form_that_drops_eigenvalues_has_the_slope_of_autograd():
    rng = np.random.default_rng(0)
    root, targets = rng.normal(size=(12, 4)), rng.normal(size=(12, 2))
    system = torch.tensor(root * [1, -1, 2, 3] @ root.T, requires_grad=True)
    expected = (torch.tensor(targets) * (torch.linalg.pinv(system) @ torch.tensor(targets))).sum()
    expected.backward()
    value, slope = inverse_form(system.detach().numpy(), targets)
    assert value == pytest.approx(expected.item())
    assert slope == pytest.approx(system.grad.numpy())


@pytest.mark.parametrize("rows", [100, 600])
@pytest.mark.parametrize("gain", [1.0, 30.0, 1e3, 1e9])
def test_the_solve_is_the_pseudo_inverses(rows, gain):
    series = lorenz(rows + 1) / 8
    windows, targets, points = series[:-1], series[1:], Points(series[:-1])
    theta = {"polynomial": {"gain": gain, "offset": gain, "degree": 2}, "authors-9": {"width": 1.0}}
    kernel = Kernel({"polynomial": 1.0, "authors-9": 1.0}, theta)
    matrix = cross_matrix(kernel, windows, points)
    values, vectors = np.linalg.eigh(matrix + 0.05 * np.eye(rows))
    inverses = (np.abs(values) > rows * np.finfo(float).eps * values.max()) / values
    expected = matrix @ (vectors @ (inverses[:, None] * (vectors.T @ targets)))
    found = matrix @ pseudo_inverse_weights(kernel, points, targets, 0.05)
    assert np.abs(found - expected).max() < 0.05 * np.abs(expected - targets).max()


def test_the_solve_drops_an_eigenvalue_that_cancels_the_ridge():
    series = lorenz(601) / 8
    windows, targets, points = series[:-1], series[1:], Points(series[:-1])
    kernel = Kernel({"authors-9": 1.0}, {"authors-9": {"width": 1.0}})
    matrix = cross_matrix(kernel, windows, points)
    ridge = -np.linalg.eigvalsh(matrix)[10] + 1e-11
    expected = np.linalg.pinv(matrix + ridge * np.eye(600), rtol=None, hermitian=True) @ targets
    assert pseudo_inverse_weights(kernel, points, targets, ridge) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("dropped", [100, 500, 1000])
def test_the_solve_is_exact_however_many_eigenvalues_it_drops(dropped):
    """Few dropped, few kept and neither each take their own path."""
    rng, size = np.random.default_rng(0), 1100
    vectors, targets = np.linalg.qr(rng.normal(size=(size, size)))[0], rng.normal(size=(size, 2))
    values = (
        np.where(np.arange(size) < dropped, 1.0, 1e15) * rng.uniform(1, 2, size) * rng.choice([-1, 1], size)
    )
    kept, system = vectors[:, dropped:], vectors * values @ vectors.T
    found = system @ _solution((system + system.T) / 2, targets, 1.0)
    np.testing.assert_allclose(found, kept @ (kept.T @ targets), atol=1e-8)


def test_the_recipe_fills_in_its_settings():
    sparse, width = (resolved(Settings(name, recipe="authors")) for name in (None, "trained-rbf"))
    assert (sparse.method, sparse.optimizer, sparse.rate, sparse.batch) == ("sparse-kf", "sgd", 0.012, 100)
    assert (sparse.iterations, width.iterations, len(sparse.terms)) == (7000, 1000, 20)
    assert (resolved(sparse), resolved(width)) == (sparse, width)


@pytest.mark.parametrize(
    "given",
    [
        {"optimizer": "adam"},
        {"rate": 0.1},
        {"batch": 50},
        {"loss": "mmd"},
        {"terms": "gaussian"},
        {"initial": "gaussian.width=1"},
        {"centres": 50},
        {"single_start": False},
    ],
    ids=str,
)
def test_the_recipe_refuses_what_it_decides(given):
    with pytest.raises(SettingsError, match=f"decides --{next(iter(given)).replace('_', '-')}"):
        resolved(Settings(recipe="authors", **given))


def test_only_a_penalty_drops_terms():
    regular, sparse = (
        fit_model(named(henon(60)), Settings(delay=1, lambda2=penalty, recipe="authors", iterations=30))
        for penalty in (0, 1)
    )
    assert len(sparse.kernels[0].active) < len(regular.kernels[0].active) == 20
    assert max(regular.kernels[0].alpha.values()) <= 1


def test_each_penalty_has_a_start_of_its_own():
    first, again, other = (
        fit_model(named(henon(60)), Settings(lambda2=penalty, recipe="authors", iterations=0)).kernels
        for penalty in (0.01, 0.01, 0.1)
    )
    assert first == again != other


def test_a_pseudo_inverse_that_would_not_fit_is_refused_before_learning(monkeypatch):
    monkeypatch.setattr("kflows_cli.runtime.resources.available_memory", lambda: 12 * 2000**2)
    monkeypatch.delattr("kflows_cli.methods.paper.descend")
    with pytest.raises(KflowsError, match="kernel matrix"):
        Forecaster(recipe="authors").fit(lorenz(2005))
