"""The four methods that Part V compares."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.errors import SolveError
from kflows_cli.kernels.dictionary import EQUATION_9
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.learning.flow import Flow, Schedule
from kflows_cli.learning.race import race
from kflows_cli.learning.start import extent_of, random_kernel
from kflows_cli.methods.method import method
from kflows_cli.progress import Progress
from kflows_cli.regression.embedding import Embedding
from kflows_cli.regression.expansions import KernelExpansion
from kflows_cli.regression.model import Model
from kflows_cli.regression.solve import require_memory_to_solve, solve_weights
from kflows_cli.series import Series
from kflows_cli.settings import Settings

FEWEST_WINDOWS = 10
RBF_WIDTH = 0.5
REGRESSION = {"delay": 5, "lambda1": 0.05}
LEARNING = {"loss": "rho", "optimizer": "adam", "iterations": None, "batch": 100, "rate": None}
DICTIONARY = {"terms": EQUATION_9, "single_start": False}

# From windows, targets and a generator: kernels with their losses, best first.
Learner = Callable[[Array, Array, np.random.Generator], list[tuple[Kernel, Array]]]


@method("rbf", **REGRESSION)
def rbf(series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
    """A Gaussian kernel of width 0.5."""
    return _fit(series, settings, rows, progress, lambda *_: [(_gaussian(RBF_WIDTH), np.empty(0))])


@method("trained-rbf", **REGRESSION, **LEARNING)
def trained_rbf(series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
    """A Gaussian kernel whose width is learned."""

    def learn(windows: Array, targets: Array, rng: np.random.Generator) -> list[tuple[Kernel, Array]]:
        schedule = replace(Schedule.of(settings), learn_alpha=False)
        return [Flow(_gaussian(extent_of(windows).distance), windows, targets, schedule, rng).run(progress)]

    return _fit(series, settings, rows, progress, learn)


@method("regular-kf", **REGRESSION, **LEARNING, **DICTIONARY, lambda2=0.0)
@method("sparse-kf", **REGRESSION, **LEARNING, **DICTIONARY, lambda2=0.01)
def kernel_flows(series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
    """Algorithm 1 on a dictionary of terms, with an ℓ₁ penalty on their weights or without."""

    def learn(windows: Array, targets: Array, rng: np.random.Generator) -> list[tuple[Kernel, Array]]:
        start = random_kernel(settings.terms or (), extent_of(windows), rng)
        return race(start, windows, targets, Schedule.of(settings), rng, progress, not settings.single_start)

    return _fit(series, settings, rows, progress, learn)


def _gaussian(width: float) -> Kernel:
    return Kernel({"gaussian": 1.0}, {"gaussian": {"width": width}})


def _fit(
    series: Series, settings: Settings, rows: Indices | None, progress: Progress, learn: Learner
) -> Model:
    assert isinstance(settings.delay, int)
    assert settings.lambda1 is not None
    embedding = Embedding.of(series, settings.delay, settings.unobserved)
    rows = embedding.training_rows(series.values, FEWEST_WINDOWS, among=rows)
    require_memory_to_solve(len(rows))
    scaled = embedding.scaled(series.values)
    windows, targets = embedding.windows(scaled, rows), embedding.target_values(scaled, rows)

    runs = learn(windows, targets, np.random.default_rng(settings.seed))
    progress(f"Solving for {len(rows):,} windows", 0, 1)
    part, losses = _first_that_solves(runs, windows, targets, settings.lambda1)
    return Model(series, settings, embedding, (part,), losses, {"windows": len(rows)})


def _first_that_solves(
    runs: list[tuple[Kernel, Array]], windows: Array, targets: Array, lambda1: float
) -> tuple[KernelExpansion, Array]:
    (kernel, losses), *others = runs
    if not kernel.active:
        return KernelExpansion(kernel, windows[:1], np.zeros_like(targets[:1]), lambda1), losses
    try:
        weights, ridge = solve_weights(kernel, Points(windows), targets, lambda1)
        return KernelExpansion(kernel, windows, weights, ridge), losses
    except SolveError:
        if not others or not others[0][0].active:
            raise
    # Outside the handler, whose traceback would keep the failed matrix alive.
    return _first_that_solves(others, windows, targets, lambda1)
