"""Autoregressions for measured series, which every other design must then clearly beat."""

from dataclasses import dataclass, replace

import numpy as np

from kflows_cli.methods.auto.contest import Candidate, Contest, Entry, Fit
from kflows_cli.methods.auto.design import Design
from kflows_cli.methods.auto.examples import Examples
from kflows_cli.methods.auto.fitters.autoregression import columns_of, seasonal_design
from kflows_cli.methods.auto.judge import Fold
from kflows_cli.methods.auto.menu import Menu
from kflows_cli.methods.auto.search import Proposals, Search
from kflows_cli.methods.autoregression.choice import Column

MOST_COLUMNS_ALONE, FEWEST_ROWS = 12, 20
MOST_WEIGHTS, ROWS_PER_WEIGHT = 250, 4
# A longer window must leave this share of the rows with no hole before them.
WHOLE_SHARE = 0.3
LONGEST_BRIDGED = 160


@dataclass(frozen=True)
class Seasonal:
    """Each column by itself. The seasons are sought once, in all the rows."""

    columns: list[Column]
    delay: int

    def work(self, folds: list[Fold]) -> float:
        return 0.0

    def entered(self, examples: Examples, folds: list[Fold]) -> Entry:
        own = examples.with_delay(self.delay)
        fits = [seasonal_design(own, [each.without(fold.hidden) for each in self.columns]) for fold in folds]
        periods = (season.period for column in self.columns for season in column.seasons)
        return Entry(own, folds, fits, season=max(periods, default=0.0))


def autoregressions(search: Search) -> Proposals[None]:
    contest, examples = search.contest, search.contest.examples
    if contest.is_precise or not search.linear or search.linear.is_noiseless:
        return
    candidates: list[Candidate] = []
    embedding = examples.embedding
    is_autonomous = len(embedding.observed) == len(embedding.targets) == len(embedding.scale)
    if is_autonomous and len(examples.free) <= MOST_COLUMNS_ALONE:
        columns = columns_of(examples)
        if _have_enough_rows(columns, contest):
            delay = examples.embedding.delay if search.delay_is_given else seasonal_delay(examples, columns)
            candidates.append(Seasonal(columns, delay))
    if (
        len(examples.embedding.scale) > 1
        and search.rows > ROWS_PER_WEIGHT * len(examples.free) <= MOST_WEIGHTS
    ):
        candidates.append(Fit(joint_design(examples, search.rows), [0.0]))
    for candidate in candidates:
        entry = yield candidate
        entry.handicap = 0.0
        contest.plain.insert(contest.plain.index(search.linear), entry)


def _have_enough_rows(columns: list[Column], contest: Contest) -> bool:
    """They are from one recording. Among many, that can be a small share of the rows, or be held out."""
    least = max(FEWEST_ROWS, min(len(contest.examples.rows), 4000) / 2)
    return all(
        column.known.sum() >= least and 2 * column.without(fold.hidden).known.sum() >= column.known.sum()
        for column in columns
        for fold in contest.folds
    )


def seasonal_delay(examples: Examples, columns: list[Column]) -> int:
    """As long as the columns ask for, if a forecast can start from so many rows."""
    delay, shortest = max(column.delay for column in columns), examples.embedding.delay
    while delay > shortest:
        # Holes in a window are bridged by a filter, whose cost grows with the square of the window.
        bridged = delay * len(columns) <= LONGEST_BRIDGED
        values = examples.scaled if bridged else examples.series.values
        rows = np.intersect1d(examples.with_delay(delay).embedding.complete_rows(values), examples.rows)
        if len(rows) >= WHOLE_SHARE * len(examples.rows) and rows[-1] == examples.rows[-1]:
            break
        delay = delay * 7 // 8
    return max(delay, shortest)


def joint_design(examples: Examples, rows: int) -> Design:
    """As many lags as the rows can bear. The fit decides how many of them count."""
    weights = min(MOST_WEIGHTS, rows // ROWS_PER_WEIGHT)
    delay = int(np.clip(weights // len(examples.free), 1, examples.embedding.delay))
    return replace(Menu(examples, examples.rows).linear(delay), penalty="weights", fitter="autoregression")
