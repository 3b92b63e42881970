"""A factorised K + λ₁I, and the solution for more windows from it (Part I, remark 3)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from kflows_cli.arrays import Array
from kflows_cli.kernels.gram import cross_matrix, gram_triangle
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.kernels.radial_table import tabulated
from kflows_cli.regression.solve import require_memory_to_solve


def ridged_gram(kernel: Kernel, points: Points, ridge: float) -> Array:
    """The lower triangle of K + λ₁I."""
    require_memory_to_solve(len(points))
    matrix = gram_triangle(tabulated(kernel, points), points)
    matrix[np.diag_indices(len(points))] += ridge
    return matrix


@dataclass(frozen=True, eq=False)
class Factor:
    """Cholesky's factor, which is the Newton basis at the windows, packed into half a square.

    An indefinite matrix has none, and keeps its LU factors with their `pivots` instead.
    """

    entries: Array
    pivots: Array

    @classmethod
    def of(cls, kernel: Kernel, points: Points, ridge: float) -> "Factor":
        root, failed = lapack.dpotrf(
            ridged_gram(kernel, points, ridge), lower=True, overwrite_a=True, clean=False
        )
        if not failed:
            return cls(lapack.dtrttf(root, uplo="L")[0], np.empty(0))
        del root
        matrix = cross_matrix(kernel, points.windows, points).T
        matrix[np.diag_indices(len(points))] += ridge
        return cls(*lapack.dgetrf(matrix, overwrite_a=True)[:2])

    def solve(self, right: Array) -> Array:
        if len(self.pivots):
            return np.asarray(lapack.dgetrs(self.entries, self.pivots, right)[0])
        return np.asarray(lapack.dpftrs(len(right), self.entries, right, uplo="L")[0])


def extended_weights(
    factor: Factor, kernel: Kernel, old: Points, new: Array, targets: Array, ridge: float
) -> Array:
    """The weights of the n old windows and then the m new, by block elimination: n²m work, not n³."""
    old_targets, new_targets = np.split(targets, [len(old)])
    cross = cross_matrix(kernel, new, old)
    cardinal = factor.solve(cross.T)
    left = cross_matrix(kernel, new, Points(new)) + ridge * np.eye(len(new)) - cross @ cardinal
    new_weights = lapack.dgesv(left, new_targets - cross @ factor.solve(old_targets))[2]
    return np.vstack([factor.solve(old_targets - cross.T @ new_weights), new_weights])
