"""The regressor of Part V, eq. 3: the weights (K + λ₁I)⁻¹ Y, or an error if they cannot be trusted."""

from contextlib import suppress

import numpy as np
from scipy.linalg import lapack

from kflows_cli.arrays import Array
from kflows_cli.errors import SolveError
from kflows_cli.kernels.gram import gram_triangle, kernel_product
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.kernels.radial_table import tabulated
from kflows_cli.regression.low_rank import pivoted_cholesky, solve_with_root
from kflows_cli.runtime.resources import require_memory
from kflows_cli.runtime.threads import given_threads

# Rounding in K swamps a ridge much smaller than this, relative to K's largest entry.
SMALLEST_RIDGE = 1e-12
# Targets with a jump can need this many times more.
SECOND_TRY = 1000.0
WINDOWS_WORTH_LOW_RANK = 1500
ROWS_CHECKED = 64
LARGEST_RESIDUAL = 1e-3
REMEDY = "Try a larger --lambda1, or only positive definite --terms (see `kflows terms`)."


def require_memory_to_solve(windows: int, matrices: int = 1) -> None:
    require_memory(
        8 * matrices * windows**2,
        f"The kernel matrix of {windows:,} windows",
        "Give --centres 2000, or fewer rows.",
    )


def needed_ridge(lambda1: float, amplitude: float) -> float:
    """λ₁ as given, except that 0 stands for as little as the solve needs."""
    return lambda1 or SMALLEST_RIDGE * amplitude or 1.0


def largest_safe_amplitude(lambda1: float) -> float:
    """The largest entry that a term may have if the ridge is still to count."""
    return 0.1 * (lambda1 or 1.0) / SMALLEST_RIDGE


def solve_weights(kernel: Kernel, points: Points, targets: Array, lambda1: float) -> tuple[Array, float]:
    """The weights, and the ridge that was added."""
    require_memory_to_solve(len(points))
    if solution := solve_if_low_rank(kernel, points, targets, lambda1):
        return solution
    if not lambda1:
        with suppress(SolveError):
            return _solve(kernel, points, targets, 0.0)
    return _solve(kernel, points, targets, lambda1, SECOND_TRY)


def solve_if_low_rank(
    kernel: Kernel, points: Points, targets: Array, lambda1: float
) -> tuple[Array, float] | None:
    """The same, or None if it would take the whole matrix. That is found out early."""
    if kernel.definite and len(points) >= WINDOWS_WORTH_LOW_RANK:
        with suppress(SolveError), given_threads(), np.errstate(all="ignore"):
            return _solve_by_root(kernel, points, targets, lambda1)
    return None


def _solve_by_root(
    kernel: Kernel, points: Points, targets: Array, lambda1: float
) -> tuple[Array, float] | None:
    diagonal = kernel.diagonal(points.windows)
    ridge = needed_ridge(lambda1, float(diagonal.max()))
    # What the root leaves out must be far below the ridge.
    if not (diagonal.min() > 0 and SMALLEST_RIDGE * diagonal.max() <= ridge < np.inf):
        return None
    if (root := pivoted_cholesky(kernel, points, diagonal)) is None:
        return None
    weights = np.ascontiguousarray(solve_with_root(root, targets, ridge))
    check_weights(kernel, points, targets, ridge, weights)
    return weights, ridge


def _solve(
    kernel: Kernel, points: Points, targets: Array, lambda1: float, margin: float = 1.0
) -> tuple[Array, float]:
    kernel = tabulated(kernel, points)
    matrix = gram_triangle(kernel, points)
    ridge = needed_ridge(
        lambda1, margin * float(np.abs(matrix[:, 0]).max(initial=np.abs(matrix.diagonal()).max()))
    )
    matrix[np.diag_indices(len(points))] += ridge
    with given_threads():
        if kernel.definite:
            _, weights, failed = lapack.dposv(matrix, targets, lower=True, overwrite_a=True)
        else:
            workspace = int(lapack.dsysv_lwork(len(points), lower=True)[0])
            *_, weights, failed = lapack.dsysv(matrix, targets, workspace, lower=True, overwrite_a=True)
    if failed or not np.isfinite(weights).all():
        raise SolveError(f"The kernel matrix is singular to working precision at λ₁ = {ridge:g}. {REMEDY}")
    weights = np.ascontiguousarray(weights)
    check_weights(kernel, points, targets, ridge, weights)
    return weights, ridge


def check_weights(kernel: Kernel, points: Points, targets: Array, ridge: float, weights: Array) -> None:
    size = np.sqrt(np.mean(targets**2))
    # The matrix is now its own factor, so a few of its rows are made again.
    rows = slice(None, None, max(1, len(points) // ROWS_CHECKED))
    fitted = kernel_product(kernel, points.windows[rows], points, weights)
    residual = np.sqrt(np.mean((fitted + ridge * weights[rows] - targets[rows]) ** 2))
    if not residual <= LARGEST_RESIDUAL * size:
        raise SolveError(
            f"The solve lost its accuracy: its relative residual is {residual / size:.2g}. {REMEDY}"
        )
    # λ₁ × weights is the error on the training rows. Only an eigenvalue near −λ₁ takes it past the targets.
    if ridge * np.sqrt(np.mean(weights**2)) > size * (1 + 1e-9):
        raise SolveError(f"The kernel is indefinite and fits its own rows worse than zero would. {REMEDY}")
