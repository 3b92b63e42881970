"""The readings of a column that are tried, and their average by how well each forecasts it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kflows_cli.arrays import Array, Indices, Mask
from kflows_cli.methods.autoregression.seasons import Season, find_seasons
from kflows_cli.methods.autoregression.structure import MOST_LAGS, Predictor, Structure
from kflows_cli.methods.autoregression.trend import has_trend, is_growing

MOST_ROWS, FEWEST_ROWS_FOR_SEASONS = 6000, 24
# The share of a season's shape that lasts from one cycle to the next.
MEMORIES = (1.0, 0.85, 0.6)
# The same for a level under noise, from one row to the next. This is exponential smoothing.
LEVEL_MEMORY = 0.8
CYCLES_IN_A_WINDOW, LONGEST_WINDOW, SHARE_OF_ROWS = 12, 1500, 0.4
MOST_ROOTS = 160
KEPT_SHARE = 2 / 3
ORIGINS, STEPS = 300, 24
# Readings that do about as well on so few origins are better averaged than chosen between.
SHARPNESS = 0.15


@dataclass(frozen=True, eq=False)
class Column:
    """The last rows of one column, in standard deviations. Its holes are NaN."""

    values: Array
    # Where they begin in their series.
    first_row: int
    seasons: list[Season]
    has_trend: bool
    # The rows before them.
    earlier: Array

    @classmethod
    def of(cls, values: Array, first_row: int = 0) -> "Column":
        known = np.flatnonzero(~np.isnan(values))
        first = max(known[0], known[-1] + 1 - MOST_ROWS)
        earlier, values, seasons = values[known[0] : first], values[first : known[-1] + 1], list[Season]()
        if len(known) >= FEWEST_ROWS_FOR_SEASONS:
            seasons = find_seasons(Structure(np.empty(0), followed=1).filled(values))
        return cls(values, first_row + int(first), seasons, has_trend(values), earlier)

    def without(self, rows: Indices) -> "Column":
        """With holes at these rows of its series. A long series may hold out most of its last rows, or all.

        As many earlier ones then take their place.
        """
        values, first = np.append(self.earlier, self.values), self.first_row - len(self.earlier)
        values[np.isin(first + np.arange(len(values)), rows)] = np.nan
        start = len(self.earlier)
        if np.count_nonzero(~np.isnan(values[start:])) < KEPT_SHARE * self.known.sum():
            start = max(0, int(np.flatnonzero(~np.isnan(values)).max(initial=0)) + 1 - len(self.values))
        kept = values[start : start + len(self.values)]
        return replace(self, values=kept, first_row=first + start, earlier=values[:start])

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def delay(self) -> int:
        """The rows that its predictor would like to look at."""
        cycles = CYCLES_IN_A_WINDOW * max((season.period for season in self.seasons), default=0)
        return int(min(max(cycles, MOST_LAGS), LONGEST_WINDOW, SHARE_OF_ROWS * len(self.values)))

    def predictor(self, delay: int) -> Predictor:
        column = Structure(self._frequencies, followed=2).filled(self.values)
        fits = [fit for each in self._structures() if (fit := each.fitted(column, self.known, delay))]
        errors = _squared_errors(fits, column, self.known)
        rows = self.known.sum()
        criteria = np.log(errors + 1e-300).mean(axis=1) + [2 * fit.parameters / rows for fit in fits]
        shares = np.exp(SHARPNESS * np.sqrt(rows) * (criteria.min() - criteria))
        shares[shares < 0.02] = 0
        shares /= shares.sum()
        weights = shares @ np.array([fit.weights for fit in fits])
        return Predictor(
            float(shares @ [fit.intercept for fit in fits]),
            weights if is_growing(self.values) else _steadied(weights),
            float(shares @ [fit.parameters for fit in fits]),
        )

    @property
    def _frequencies(self) -> Array:
        return np.concatenate([np.empty(0), *(season.frequencies for season in self.seasons)])

    def _structures(self) -> list[Structure]:
        longest = max((season.period for season in self.seasons), default=1)
        shapes = [(self._frequencies, memory ** (1 / longest)) for memory in MEMORIES if self.seasons]
        structures = [Structure(np.empty(0), LEVEL_MEMORY, followed=1 + self.has_trend)]
        for frequencies, memory in [(np.empty(0), 1.0), *shapes]:
            structures += [
                Structure(frequencies, memory, constant=True),
                Structure(frequencies, memory, differenced=True, constant=self.has_trend),
                Structure(frequencies, memory, followed=1 + self.has_trend),
            ]
        return structures


def _steadied(weights: Array) -> Array:
    """Least squares can put a root just outside the unit circle. Only a short fit is that uncertain."""
    if len(weights) > MOST_ROOTS:
        return weights
    radius = np.abs(np.roots(np.append(1, -weights))).max(initial=1)
    return np.asarray(weights / radius ** np.arange(1, len(weights) + 1))


def _squared_errors(fits: list[Predictor], column: Array, known: Mask) -> Array:
    """Fits × steps ahead, of free runs within the column. So few weights flatter a fit but little."""
    delay = len(fits[0].weights)
    steps = int(np.clip((len(column) - delay) // 6, 1, STEPS))
    whole = sliding_window_view(column, delay + steps)
    origins = np.flatnonzero(known[delay : delay + len(whole)])
    origins = origins[np.random.default_rng(0).permutation(len(origins))[:ORIGINS]]
    truth, scored = whole[origins, delay:], known[origins[:, None] + delay + np.arange(steps)]
    errors = []
    for fit in fits:
        runs, oldest_first = whole[origins], fit.weights[::-1].copy()
        for step in range(steps):
            runs[:, delay + step] = fit.intercept + runs[:, step : delay + step] @ oldest_first
        errors.append(np.sum((runs[:, delay:] - truth) ** 2 * scored, axis=0))
    return np.array(errors)
