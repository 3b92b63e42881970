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
    of_half, of_batch = solve_small(system[:half, :half], targets[:half]), solve_small(system, targets)
    numerator, denominator = np.vdot(of_half, targets[:half]), np.vdot(of_batch, targets)
    if not 0 < numerator <= denominator:
        return None
    slope = (of_batch * (-numerator / denominator**2)) @ of_batch.T
    slope[:half, :half] += (of_half / denominator) @ of_half.T
    return float(1 - numerator / denominator), slope


def mmd(matrix: Array, targets: Array, ridge: float) -> tuple[float, Array] | None:
    """The maximum mean discrepancy between the halves of a batch (Part I, eq. 8 and 29), relative to the most
    that the batch's spread in feature space allows. It is in [0, 1], and never looks at the targets.

    As printed, a lower or a wider kernel always has a smaller one. Dividing by the centred trace stops both.
    """
    size, half = len(matrix), len(matrix) // 2
    contrast = np.where(np.arange(size) < half, 1 / half, -1 / (size - half))
    contrast /= np.linalg.norm(contrast)
    centring = np.eye(size) - 1 / size
    spread = np.vdot(centring, matrix)
    squared = contrast @ matrix @ contrast / spread
    if not 0 < squared <= 1:
        return None
    value = float(np.sqrt(squared))
    return value, (np.outer(contrast, contrast) - squared * centring) / (2 * value * spread)


def solve_small(system: Array, targets: Array) -> Array:
    _, solution, failed = lapack.dposv(system.T, targets, lower=True)
    if failed:
        *_, solution, failed = lapack.dgesv(system.T, targets)
    return np.full_like(targets, np.nan) if failed else np.asarray(solution)


LOSSES: dict[str, Loss] = {"rho": rho, "mmd": mmd}
# Eq. 7 of Part I needs more than the matrix and has no gradient: see lyapunov_loss.py.
LOSS_NAMES = (*LOSSES, "lyapunov")
