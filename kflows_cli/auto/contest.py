"""Fitting designs on the folds, and keeping their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.auto.design import Design, with_carry
from kflows_cli.auto.examples import Examples
from kflows_cli.auto.field import fit_field
from kflows_cli.auto.judge import Fold, run_losses
from kflows_cli.auto.least_squares import fit_map
from kflows_cli.auto.noise import TRUSTS, fit_noisy
from kflows_cli.regression.embedding import rows_before
from kflows_cli.regression.expansions import Expansion, total

PLAIN_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Entry:
    """A design on the shortest windows that serve, its loss from each start, and its first fold's fit."""

    design: Design
    examples: Examples
    losses: Array
    parts: tuple[Expansion, ...]

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def beats(self, other: "Entry", standard_errors: float) -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)) + 1e-3)


@dataclass
class Contest:
    examples: Examples
    folds: list[Fold]
    entries: list[Entry] = field(default_factory=list)

    @property
    def best(self) -> Entry:
        return min(self.entries, key=lambda entry: entry.loss)

    def enter(self, design: Design, strengths: Sequence[float]) -> Entry:
        """Score a design at each strength of its penalty, and keep the best of them."""
        delay = design.delay_needed(self.examples)
        design, examples = design.for_delay(self.examples, delay), self.examples.with_delay(delay)
        if design.state is None and design.filter is None:
            entries = self._maps(design, examples, strengths)
        else:
            entries = [self._singly(replace(design, strength=strength), examples) for strength in strengths]
        self.entries.append(min(entries, key=lambda entry: entry.loss))
        return self.entries[-1]

    def _maps(self, design: Design, examples: Examples, strengths: Sequence[float]) -> list[Entry]:
        """The strengths share one factorisation, and run side by side."""
        fits = [fit_map(design, examples, fold.rows, strengths) for fold in self.folds]

        def losses(fold: Fold, weights: Array) -> Array:
            def step(windows: Array) -> Array:
                features = design.features(windows).reshape(len(strengths), len(fold.starts), -1)
                return np.asarray((features @ weights).reshape(len(windows), -1) + windows @ examples.carry)

            windows = np.tile(examples.windows(fold.starts), (len(strengths), 1))
            return run_losses(examples, fold, step, windows).reshape(len(strengths), -1)

        table = np.hstack([losses(fold, weights) for fold, weights in zip(self.folds, fits, strict=True)])
        return [
            Entry(
                replace(design, strength=strength),
                examples,
                row,
                with_carry(examples, design.weighted(weights)),
            )
            for strength, row, weights in zip(strengths, table, fits[0], strict=True)
        ]

    def _singly(self, design: Design, examples: Examples) -> Entry:
        fits = []
        for fold in self.folds:
            design, parts = fit_design(design, examples, fold.rows)
            fits.append(parts)

        def losses(fold: Fold, parts: tuple[Expansion, ...]) -> Array:
            def step(windows: Array) -> Array:
                return total(parts, windows)

            windows = examples.windows(fold.starts)
            if design.filter:
                past = rows_before(examples.scaled, fold.starts, design.filter.memory)
                windows = design.filter.window_after(step, past, examples.embedding.delay)
            return run_losses(examples, fold, step, windows)

        table = np.hstack([losses(fold, parts) for fold, parts in zip(self.folds, fits, strict=True)])
        return Entry(design, examples, table, fits[0])


def fit_design(design: Design, examples: Examples, rows: Indices) -> tuple[Design, tuple[Expansion, ...]]:
    """The parts of the model, and the design with as much trust as its filter turned out to deserve."""
    if design.state is not None:
        return design, with_carry(examples, (fit_field(design, examples, rows),))
    (weights,) = fit_map(design, examples, rows, [PLAIN_RIDGE if design.filter else design.strength])
    if design.filter:
        estimate = fit_noisy(design, examples, rows, weights, design.filter.trust)
        weights = estimate.weights
        design = replace(design, filter=replace(design.filter, trust=estimate.trust or TRUSTS[0]))
    return design, with_carry(examples, design.weighted(weights))
