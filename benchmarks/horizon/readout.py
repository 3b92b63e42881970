"""Ridge regression of a series' increments on features, and forecasts from the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from benchmarks.horizon.features import Features
from kflows_cli.arrays import Array

QR_BLOCK = 32
# The most rows before a start that any features use.
MEMORY = 260
BLOWN_UP = 1e6


@dataclass(frozen=True)
class LeastSquares:
    """The triangular QR factor of [features | targets]. Normal equations would lose half the digits.

    More rows and each ridge are cheap updates of this one factor.
    """

    triangle: Array
    size: int
    rows: int

    @classmethod
    def of(cls, features: Array, targets: Array) -> "LeastSquares":
        width = features.shape[1] + targets.shape[1]
        return cls(np.zeros((width, width)), features.shape[1], 0).extended(features, targets)

    def extended(self, features: Array, targets: Array) -> "LeastSquares":
        triangle = self._stacked_on(np.hstack([features, targets]), triangular_rows=0)
        return LeastSquares(triangle, self.size, self.rows + len(features))

    def weights(self, penalty: Array, ridge: float) -> Array:
        """They minimise the mean squared residual plus ridge × ‖penalty @ weights‖²."""
        below = np.zeros((self.size, len(self.triangle)), order="F")
        below[:, : self.size] = np.sqrt(ridge * self.rows) * penalty
        top = self._stacked_on(below, triangular_rows=self.size)[: self.size]
        return np.asarray(solve_triangular(top[:, : self.size], top[:, self.size :], check_finite=False))

    def _stacked_on(self, below: Array, triangular_rows: int) -> Array:
        block = min(QR_BLOCK, len(self.triangle))
        return np.asarray(lapack.dtpqrt(triangular_rows, block, self.triangle, below, overwrite_b=True)[0])


def free_run(features: Features, weights: Array, histories: list[Array]) -> Iterator[Array]:
    """Endless forecasts from every history by every readout in `weights`, as (readouts, starts, columns)."""
    memory = min(MEMORY, *map(len, histories))
    past = np.stack([history[-memory:] for history in histories])
    readouts, (starts, _, columns) = len(weights), past.shape
    features_of = features.begin(past, readouts)
    recent = np.tile(past[:, -features.window.span :], (readouts, 1, 1))
    lost = np.zeros(len(recent), dtype=bool)
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            increments = features_of(features.window.newest(recent)).reshape(readouts, starts, -1) @ weights
        newest = recent[:, -1] + increments.reshape(-1, columns)
        lost |= ~(np.abs(newest) < BLOWN_UP).all(axis=1)
        newest[lost] = 0.0
        recent = np.concatenate([recent[:, 1:], newest[:, None]], axis=1)
        yield np.where(lost[:, None], np.nan, newest).reshape(readouts, starts, columns)
