"""K + λ₁I, built and factorised in place on a GPU."""

from collections.abc import Callable

import torch

from kflows_cli.arrays import Array
from kflows_cli.gpu import to_gpu
from kflows_cli.kernels.gpu_gram import cross_matrix
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points


def solve_on_gpu(
    kernel: Kernel, points: Points, targets: Array, ridge_for: Callable[[float], float]
) -> tuple[Array, float, bool]:
    """The weights, the ridge that `ridge_for` gave for K's height, and whether the factorisation failed."""
    # In the column order of LAPACK, so that torch makes no copy.
    matrix, right = cross_matrix(kernel, points.windows, points).T, to_gpu(targets)
    ridge = ridge_for(float(torch.cat([matrix[:, 0], matrix.diagonal()]).abs().max()))
    matrix.diagonal().add_(ridge)
    failed = matrix.new_empty((), dtype=torch.int32)
    if kernel.definite:
        torch.linalg.cholesky_ex(matrix, out=(matrix, failed))
        halfway = torch.linalg.solve_triangular(matrix, right, upper=False)
        weights = torch.linalg.solve_triangular(matrix.T, halfway, upper=True)
    else:
        pivots = failed.new_empty(len(points))
        torch.linalg.lu_factor_ex(matrix, out=(matrix, pivots, failed))
        weights = torch.linalg.lu_solve(matrix, pivots, right)
    return weights.numpy(force=True), ridge, bool(failed)
