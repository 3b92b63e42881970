"""Fitting designs on the folds, and keeping their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.methods.auto.design import Design, model_of
from kflows_cli.methods.auto.examples import Examples, evenly
from kflows_cli.methods.auto.fitters import FITTERS
from kflows_cli.methods.auto.judge import (
    ROUNDING,
    SEARCH_ROWS,
    Fold,
    Squares,
    run_errors,
    run_losses,
    simulation_errors,
)
from kflows_cli.methods.auto.outlook import LONG_RUNS, Outlook, outlook
from kflows_cli.models.metrics import valid_steps
from kflows_cli.models.model import Model

# Runs that stay within about 1e-10 are at the precision of the data or of the arithmetic.
EXACT = np.log(1e-10)
# A smaller gain in the mean logarithm of the error is no gain.
LEAST_GAIN = 1e-3
# The best of many designs owes about this much of its lead to luck.
HANDICAP = 0.1
# The error of a single step, in deviations.
NOISELESS = 1e-3
# Runs this accurate, and this far ahead of every plain model, are not those of a measured series.
PRECISE, FAR_AHEAD = np.log(0.01), 2.0


@dataclass(eq=False)
class Entry:
    """One design, on the shortest windows that serve."""

    examples: Examples
    folds: list[Fold]
    # For each fold, the design as fitted to it.
    fits: list[Design]
    # The standard errors by which another entry must beat it. Its stage sets this, to prefer what is plain.
    margin: float = 0.0
    # What it must gain, in the logarithm of the error, to displace a plainer entry. One that was not chosen
    # on the held-out rows has none.
    handicap: float = HANDICAP
    has_dynamics: bool = True
    # The longest period that it follows, in rows.
    season: float = 0.0

    @property
    def designs(self) -> list[Design]:
        return self.fits[:1]

    def design_for(self, delay: int) -> Design:
        return self.fits[0].for_delay(self.examples.embedding, delay)

    @property
    def members(self) -> list["Entry"]:
        """Those of which its model is the mean."""
        return [self]

    @property
    def models(self) -> list[Model]:
        return [model_of([design], self.examples) for design in self.fits]

    @cached_property
    def starts(self) -> list[Indices]:
        """Those of each fold's that have enough rows before them. Only a season's window can be too long."""
        return [fold.starts[np.isin(fold.starts, self.examples.rows)] for fold in self.folds]

    @cached_property
    def errors(self) -> list[Array]:
        """For each fold, steps × starts. NaN where there is no run, or no truth."""
        tables = [np.full((fold.steps, len(fold.starts)), np.nan) for fold in self.folds]
        for table, model, fold, starts in zip(tables, self.models, self.folds, self.starts, strict=True):
            table[:, np.isin(fold.starts, starts)] = run_errors(model, starts, fold.steps)
        return tables

    @cached_property
    def losses(self) -> Array:
        """From each start of each fold."""
        return np.hstack(list(map(run_losses, self.errors)))

    @cached_property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def is_exact(self) -> bool:
        """A polynomial of lags can be so for a whole run, while rounding errors grow beside the attractor."""
        design = self.fits[0]
        is_delicate = (design.fitter, design.penalty) == (
            "map",
            "weights",
        ) and self.examples.embedding.delay > 1
        return self.loss < EXACT and not (is_delicate and self.outlook.blew_up)

    @cached_property
    def log_horizons(self) -> Array:
        """Of the valid steps from each start."""
        return np.log1p(np.hstack(list(map(valid_steps, self.errors))))

    @cached_property
    def squares(self) -> Squares:
        return Squares.of(self.errors)

    @property
    def is_noiseless(self) -> bool:
        return bool(np.sqrt(self.squares.first_step) < NOISELESS)

    @cached_property
    def one_step_squares(self) -> Array:
        """Held-out rows × targets. NaN where the rows before are too few, or the truth is not known."""
        series, embedding, tables = self.examples.series, self.examples.embedding, []
        for model, fold in zip(self.models, self.folds, strict=True):
            whole = np.isin(fold.held_out, self.examples.rows)
            rows = fold.held_out[whole]
            seen = series.values if model.noise or series.stand_ins is None else series.stand_ins
            misses = model.one_step(seen, rows, series.breaks) - embedding.target_values(series.values, rows)
            tables.append(np.full((len(whole), len(embedding.targets)), np.nan))
            tables[-1][whole] = (misses / model.score_units) ** 2 + ROUNDING**2
        return np.vstack(tables)

    @cached_property
    def simulation_error(self) -> float:
        """The RMSE of long runs, in which a driven system has only its inputs to go by."""
        errors = np.hstack(list(map(simulation_errors, self.models, self.folds)))
        return float(np.sqrt(np.nanmean(errors**2))) if np.isfinite(errors).any() else np.inf

    @cached_property
    def outlook(self) -> Outlook:
        return outlook(self.models[0], evenly(self.starts[0], LONG_RUNS))

    def beats(self, other: "Entry", standard_errors: float) -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)) + LEAST_GAIN)


class Candidate(Protocol):
    """What a stage proposes."""

    def work(self, folds: list[Fold]) -> float:
        """About the multiplications that it takes to enter."""

    def entered(self, examples: Examples, folds: list[Fold]) -> Entry: ...


@dataclass(frozen=True)
class Fit:
    """A design, at the best of some strengths of its penalty."""

    design: Design
    strengths: Sequence[float]
    # A trial that only decides what to try next can do with fewer than a fold has.
    most_rows: int = SEARCH_ROWS

    def work(self, folds: list[Fold]) -> float:
        return float(self.design.size**2 * sum(min(len(fold.rows), self.most_rows) for fold in folds))

    def entered(self, examples: Examples, folds: list[Fold]) -> Entry:
        short = examples.with_delay(self.design.delay_needed(examples.embedding))
        design = self.design.for_delay(examples.embedding, short.embedding.delay)
        rows = (evenly(design.rows_among(short, fold.rows), self.most_rows) for fold in folds)
        by_fold = [FITTERS[design.fitter](design, short, own, self.strengths) for own in rows]
        entries = [Entry(short, folds, list(fits)) for fits in zip(*by_fold, strict=True)]
        return min(entries, key=lambda entry: entry.loss)


@dataclass
class Contest:
    examples: Examples
    folds: list[Fold]
    entries: list[Entry] = field(default_factory=list)
    # Those that stand until they are clearly beaten, plainest first. The first is the mean.
    plain: list[Entry] = field(default_factory=list)

    @property
    def ranked(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: entry.loss)

    @property
    def best(self) -> Entry:
        return self.ranked[0]

    @property
    def is_precise(self) -> bool:
        bar = min([PRECISE, *(entry.loss - FAR_AHEAD for entry in self.plain)])
        return any(entry.loss < bar for entry in self.entries)

    def enter(self, candidate: Candidate) -> Entry:
        self.entries.append(candidate.entered(self.examples, self.folds))
        return self.entries[-1]

    def design_of(self, entry: Entry) -> Design:
        """On the contest's own windows."""
        return entry.design_for(self.examples.embedding.delay)
