"""Large kernel matrices on a GPU, a band of rows at a time, from the same formulas as on the CPU."""

from collections.abc import Iterator

import torch

from kflows_cli.arrays import Array
from kflows_cli.gpu import to_gpu
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Pairs, Points

# Enough to keep a GPU busy, with temporaries of only 34 MB each.
BAND_ENTRIES = 2**22


def cross_matrix(kernel: Kernel, windows: Array, points: Points) -> torch.Tensor:
    """K(windows, X), left on the GPU."""
    matrix = to_gpu(windows[:0]).new_empty(len(windows), len(points))
    for rows, band in _bands(kernel, windows, points):
        matrix[rows] = band
    return matrix


def kernel_product(kernel: Kernel, windows: Array, points: Points, weights: Array) -> Array:
    """K(windows, X) @ weights."""
    own = to_gpu(weights)
    return torch.cat([band @ own for _, band in _bands(kernel, windows, points)]).numpy(force=True)


def _bands(kernel: Kernel, windows: Array, points: Points) -> Iterator[tuple[slice, torch.Tensor]]:
    own, left, centres, right = map(to_gpu, (windows, points.left(windows), points.windows, points.right))
    height = max(1, BAND_ENTRIES // len(points))
    for start in range(0, len(windows), height):
        rows = slice(start, start + height)
        yield rows, kernel(Pairs(torch, own[rows] @ centres.T, left[rows] @ right.T, points.resolution))
