"""Losses of a batch's kernel matrix. Each returns its value and its derivative with respect to that matrix.

The windows of a batch come in random order, so its first half is a random half.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from kflows_cli.arrays import Array

# From K, the targets and the ridge. None rejects the step.
Loss = Callable[[Array, Array, float], tuple[float, Array] | None]


def rho(matrix: Array, targets: Array, ridge: float) -> tuple[float, Array] | None:
    """1 − Ycᵀ(Kc + λ₁I)⁻¹Yc / Ybᵀ(Kb + λ₁I)⁻¹Yb for a batch b and its half c (Part V, eq. 6).

    It is a squared relative error, in [0, 1], unless the kernel is indefinite on this batch.
    """
    half = len(targets) // 2
    system = matrix.copy()
    system.flat[:: len(system) + 1] += ridge
    of_half, of_batch = _solve(system[:half, :half], targets[:half]), _solve(system, targets)
    numerator, denominator = np.vdot(of_half, targets[:half]), np.vdot(of_batch, targets)
    if not 0 < numerator <= denominator:
        return None
    slope = (of_batch * (-numerator / denominator**2)) @ of_batch.T
    slope[:half, :half] += (of_half / denominator) @ of_half.T
    return float(1 - numerator / denominator), slope


def _solve(system: Array, targets: Array) -> Array:
    _, solution, failed = lapack.dposv(system.T, targets, lower=True)
    if failed:
        *_, solution, failed = lapack.dgesv(system.T, targets)
    return np.full_like(targets, np.nan) if failed else np.asarray(solution)


LOSSES: dict[str, Loss] = {"rho": rho}
