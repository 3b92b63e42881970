"""The active terms on one batch, evaluated once with their θ-derivatives, on one triangle of the pairs."""

from functools import cache, cached_property

import numpy as np

from kflows_cli.arrays import Array, Indices
from kflows_cli.kernels.dual import Dual
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import TINY, Pairs, Points, Values
from kflows_cli.kernels.term import TERMS


class Triangle:
    """Packs a symmetric matrix into its upper triangle, and back."""

    def __init__(self, size: int) -> None:
        rows, columns = np.triu_indices(size)
        self.entries = rows * size + columns
        self.places: Indices = np.empty((size, size), dtype=np.intp)
        self.places[rows, columns] = self.places[columns, rows] = np.arange(len(rows))
        self.multiplicity = np.where(rows == columns, 1.0, 2.0)

    def pack(self, matrix: Array) -> Array:
        return matrix.take(self.entries)

    def unpack(self, packed: Array) -> Array:
        return packed.take(self.places)


triangle = cache(Triangle)


def differentiated(name: str, theta: dict[str, Values], pairs: Pairs) -> tuple[Values, dict[str, Values]]:
    term = TERMS[name]
    variables = {
        key: value if term.parameters[key].choices else Dual.variable(key, value)
        for key, value in theta.items()
    }
    result = term.formula(np, pairs, **variables)
    return (result.value, result.slopes) if isinstance(result, Dual) else (result, {})


class Batch:
    """The terms do not depend on α, so one Batch serves an α step and the θ step after it."""

    def __init__(self, kernel: Kernel, windows: Array) -> None:
        self.names = kernel.active
        self.triangle = triangle(len(windows))
        points = Points(windows)
        dot = self.triangle.pack(windows @ windows.T)
        squared = self.triangle.pack(points.left(windows) @ points.right.T)
        pairs = Pairs(np, dot, squared, points.resolution)
        self.values = np.empty((len(self.names), len(dot)))
        self.slopes = {
            name: self.evaluate(name, kernel.theta[name], pairs, values)
            for name, values in zip(self.names, self.values, strict=True)
        }

    def evaluate(self, name: str, theta: dict[str, float], pairs: Pairs, values: Array) -> dict[str, Values]:
        """Fill `values` with a term's, and give their derivative with respect to each θ that has one."""
        values[:], slopes = differentiated(name, theta, pairs)
        return slopes

    @cached_property
    def amplitudes(self) -> Array:
        return np.asarray(np.maximum(self.values.max(axis=1, initial=TINY), -self.values.min(axis=1)))

    def matrix(self, alpha: Array) -> Array:
        return self.triangle.unpack(alpha**2 @ self.values)

    def alpha_gradient(self, alpha: Array, matrix_slope: Array) -> Array:
        return 2 * alpha * self.weight_gradient(matrix_slope)

    def weight_gradient(self, matrix_slope: Array) -> Array:
        """With respect to α²."""
        return self.values @ self._packed(matrix_slope)

    def theta_gradient(self, alpha: Array, matrix_slope: Array) -> dict[tuple[str, str], float]:
        packed = self._packed(matrix_slope)
        return {
            (name, key): float(
                weight * (packed @ slope if isinstance(slope, np.ndarray) else packed.sum() * slope)
            )
            for name, weight in zip(self.names, alpha**2, strict=True)
            for key, slope in self.slopes[name].items()
        }

    def _packed(self, matrix_slope: Array) -> Array:
        return self.triangle.pack(matrix_slope) * self.triangle.multiplicity
