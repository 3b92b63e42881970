"""Kernel ridge regression as a method: learn a kernel, and solve for its weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.data.series import Series
from kflows_cli.dynamics.embedding import Embedding
from kflows_cli.dynamics.parts import KernelExpansion
from kflows_cli.errors import SolveError
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.term import TERMS
from kflows_cli.methods.method import Method
from kflows_cli.methods.regressor import column_groups, solved_part, uses_centres
from kflows_cli.models.findings import Findings
from kflows_cli.models.model import Model
from kflows_cli.regression import pseudo_inverse
from kflows_cli.regression.solve import require_memory_to_solve
from kflows_cli.runtime.progress import Progress
from kflows_cli.settings import Settings

FEWEST_WINDOWS = 10

# Kernels with their losses, best first.
Learned = list[tuple[Kernel, Array]]


class Lesson(NamedTuple):
    """What a kernel is learned from."""

    settings: Settings
    embedding: Embedding
    windows: Array
    targets: Array
    rng: np.random.Generator
    progress: Progress


@dataclass(frozen=True)
class KernelMethod(Method):
    learn: Callable[[Lesson], Learned]

    def fit(self, series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
        assert isinstance(settings.delay, int)
        embedding = Embedding.of(series, settings.delay, settings.unobserved)
        embedding = embedding.unscaled() if settings.raw_units else embedding
        rows = embedding.training_rows(series.values, FEWEST_WINDOWS, among=rows)
        if not uses_centres(settings, len(rows)):
            require_memory_to_solve(len(rows), pseudo_inverse.MATRICES if settings.recipe else 1)
        windows, targets = embedding.pairs(series.values, rows)

        rng = np.random.default_rng(settings.seed)
        parts, losses = [], []
        for group in column_groups(settings, targets.shape[1]):
            learned = self.learn(Lesson(settings, embedding, windows, targets[:, group], rng, progress))
            progress(f"Solving for {len(rows):,} windows", 0, 1)
            solve = partial(
                solved_part,
                windows=windows,
                targets=targets,
                group=group,
                settings=settings,
                progress=progress,
            )
            part, own_losses = _first_that_solves(learned, solve)
            parts.append(part)
            losses.append(own_losses)
        return Model(series, settings, embedding, tuple(parts), _mean_of(losses), Findings(len(rows)))

    def refit(self, model: Model, series: Series) -> Model:
        windows, targets = model.embedding.pairs(series.values)
        groups = zip(model.kernels, column_groups(model.settings, targets.shape[1]), strict=True)
        parts = tuple(
            solved_part(kernel, windows, targets, group, model.settings) for kernel, group in groups
        )
        return replace(
            model, series=series, parts=parts, findings=replace(model.findings, windows=len(windows))
        )

    def exact_regressors(self, model: Model) -> list[KernelExpansion]:
        if model.settings.recipe:  # A pseudo-inverse is not eq. 3.
            return []
        parts = cast(list[KernelExpansion], list(model.parts))
        windows = len(model.embedding.complete_rows(model.series.values))
        return parts if all(len(part.centres) == windows for part in parts) else []

    def facts(self, model: Model) -> dict[str, Any]:
        kernels = [{"alpha": kernel.alpha, "theta": kernel.flat_theta} for kernel in model.kernels]
        facts: dict[str, Any] = dict(kernels[0])
        if model.settings.per_column:
            facts["kernels"] = dict(zip(model.columns, kernels, strict=True))
        if model.settings.recipe:
            facts["recipe"] = model.settings.recipe
        if model.settings.centres:
            facts["centres"] = max(len(basis.weights) for basis in model.bases)
        return facts

    def describe(self, model: Model) -> list[str]:
        lines = [f"Expanded on {self.facts(model)['centres']:,} centres"] if model.settings.centres else []
        lines += ["Learned by the authors' recipe"] * bool(model.settings.recipe)
        lines += _learning(model.losses)
        for column, kernel in zip(model.columns, model.kernels, strict=False):
            lines += [f"For {column}"] * bool(model.settings.per_column) + _terms(kernel)
        return lines


def _first_that_solves(
    learned: Learned, solve: Callable[[Kernel], KernelExpansion]
) -> tuple[KernelExpansion, Array]:
    (kernel, losses), *others = learned
    try:
        return solve(kernel), losses
    except SolveError:
        if not others or not others[0][0].active:
            raise
    # Outside the handler, whose traceback would keep the failed matrix alive.
    return _first_that_solves(others, solve)


def _mean_of(losses: list[Array]) -> Array:
    """Over the columns' own runs, for as long as they all lasted, leaving out rejected steps."""
    if len(losses) == 1:
        return losses[0]
    steps = np.ma.masked_invalid([own[: min(map(len, losses))] for own in losses])
    return np.asarray(steps.mean(axis=0).filled(np.nan))


def _learning(losses: Array) -> list[str]:
    taken = losses[np.isfinite(losses)]
    if not len(taken):
        nothing = "Nothing was learned: the loss rejected every step, so the kernel is the one it started as."
        return [nothing] if len(losses) else []
    few, rejected = max(1, len(taken) // 10), len(losses) - len(taken)
    line = f"Loss {taken[:few].mean():.3g} → {taken[-few:].mean():.3g} in {len(losses)} steps"
    return [line + (f" ({rejected} rejected)" if rejected else "")]


def _terms(kernel: Kernel) -> list[str]:
    lines = [f"Kernel: Σ α² × term, with {len(kernel.active)} of {len(kernel.alpha)} terms active"]
    width = max(map(len, kernel.active), default=0)
    for name in kernel.active:
        lines.append(f"  {name:{width}}  α = {kernel.alpha[name]:<9.4g}  {TERMS[name].description}")
        if parameters := ", ".join(f"{key} = {value:.4g}" for key, value in kernel.theta[name].items()):
            lines.append(f"  {'':{width}}  {'':13}  {parameters}")
    return lines
