"""(K + λ₁I)⁺ Y, as the code of Part V's authors solves: eigenvalues below n ε times the largest are dropped.

Plain gradient steps often raise a term so far above λ₁ that this cutoff, and not the ridge, decides the fit.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh, lapack, qr

from kflows_cli.arrays import Array
from kflows_cli.errors import SolveError
from kflows_cli.kernels.gram import gram_triangle
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.kernels.radial_table import tabulated
from kflows_cli.regression.solve import require_memory_to_solve, solve_weights
from kflows_cli.runtime.threads import given_threads

EPSILON = float(np.finfo(float).eps)
# The matrix and its factors. Finding every eigenvector takes more, beside the matrix.
MATRICES, MATRICES_FOR_EIGENVECTORS = 2, 3
WINDOWS_WORTH_ITERATING = 500
# The sizes of subspace to try. Beyond them, finding every eigenvalue is about as quick.
KEPT_BLOCKS, DROPPED_BLOCKS = (128, 448), (24, 192)
PASSES, SPARE_SHARE, BAND = 2, 0.2, 64


def inverse_form(system: Array, targets: Array) -> tuple[float, Array]:
    """Yᵀ A⁺ Y, summed over the columns, and its derivative with respect to a small symmetric A."""
    factors, pivots, singular = lapack.dgetrf(system.T)
    # The condition number in the 1-norm bounds the eigenvalues' ratio, and its estimate may be a third of it.
    if not singular and lapack.dgecon(factors, lapack.dlange("1", system.T))[0] > 3 * EPSILON * len(system):
        weights = lapack.dgetrs(factors, pivots, targets)[0]
        return float(np.vdot(weights, targets)), weights @ -weights.T
    values, vectors = _kept_eigenpairs(system)
    along = vectors.T @ targets
    weights = vectors @ (along / values[:, None])
    turning = vectors @ (along / values[:, None] ** 2) @ (targets - vectors @ along).T
    return float(np.vdot(weights, targets)), weights @ -weights.T + turning + turning.T


def pseudo_inverse_weights(kernel: Kernel, points: Points, targets: Array, lambda1: float) -> Array:
    size = len(points)
    require_memory_to_solve(size, MATRICES)
    with given_threads(), np.errstate(all="ignore"):
        if kernel.definite and EPSILON * size * kernel.diagonal(points.windows).sum() < lambda1:
            return solve_weights(kernel, points, targets, lambda1)[0]  # Nothing is below the cutoff.
        system = _mirrored(gram_triangle(tabulated(kernel, points), points))
        system[np.diag_indices(size)] += lambda1
        if not np.isfinite(system.sum()):
            raise SolveError("The learned kernel overflows on the training windows. Try another --seed.")
        return np.ascontiguousarray(_solution(system, targets, lambda1))


def _mirrored(lower: Array) -> Array:
    """In place, a band at a time."""
    for start in range(0, len(lower), BAND):
        band, below = slice(start, start + BAND), slice(start + BAND, None)
        lower[band, band] = np.tril(lower[band, band]) + np.tril(lower[band, band], -1).T
        lower[band, below] = lower[below, band].T
    return lower


def _solution(system: Array, targets: Array, ridge: float) -> Array:
    """Most eigenvalues are usually on one side of the cutoff, so only those on the other are computed."""
    size, kept = len(system), None
    if size >= WINDOWS_WORTH_ITERATING:
        cutoff = EPSILON * size * float(np.abs(_ritz_pairs(system.dot, size, 8)[0]).max())
        if cutoff > ridge:
            kept = _few_eigenpairs(cutoff, system.dot, size, KEPT_BLOCKS)
        if kept is None and (weights := _if_few_are_dropped(system, targets, cutoff)) is not None:
            return weights
    if kept is None:
        require_memory_to_solve(size, MATRICES_FOR_EIGENVECTORS)
    values, vectors = kept or _kept_eigenpairs(system)
    return np.asarray(vectors @ (vectors.T @ targets / values[:, None]))


def _if_few_are_dropped(system: Array, targets: Array, cutoff: float) -> Array | None:
    factors, pivots, singular = lapack.dgetrf(system)

    def solve(right: Array) -> Array:
        return np.asarray(lapack.dgetrs(factors, pivots, right)[0])

    if singular or (found := _few_eigenpairs(1 / cutoff, solve, len(system), DROPPED_BLOCKS)) is None:
        return None
    dropped = found[1]
    weights = solve(targets - dropped @ (dropped.T @ targets))
    return np.asarray(weights - dropped @ (dropped.T @ weights))


def _kept_eigenpairs(system: Array) -> tuple[Array, Array]:
    values, vectors = eigh(system, driver="evd", check_finite=False)
    kept = np.abs(values) > EPSILON * len(system) * np.abs(values).max()
    return values[kept], vectors[:, kept]


def _few_eigenpairs(
    least: float, times: Callable[[Array], Array], size: int, blocks: tuple[int, ...]
) -> tuple[Array, Array] | None:
    """Those of magnitude above `least`, from the first subspace that has room to spare, if one has."""
    for block in blocks:
        values, vectors = _ritz_pairs(times, size, block)
        beyond = np.abs(values) > least
        if beyond.mean() <= 1 - SPARE_SHARE:
            return values[beyond], vectors[:, beyond]
    return None


def _ritz_pairs(times: Callable[[Array], Array], size: int, count: int) -> tuple[Array, Array]:
    """The largest eigenpairs of the symmetric matrix that `times` applies, by subspace iteration."""
    image = times(np.random.default_rng(0).normal(size=(size, count)))
    for _ in range(PASSES):
        basis = qr(image, mode="economic", check_finite=False)[0]
        image = times(basis)
    if not np.isfinite(image).all():
        raise SolveError("The learned kernel's matrix is singular or overflows. Try another --seed.")
    values, vectors = eigh(basis.T @ image, driver="evd")
    return values, basis @ vectors
