"""The functions that a model adds up. Each takes scaled windows and gives a value for every target column."""

from dataclasses import dataclass
from functools import cached_property

from kflows_cli.arrays import Array
from kflows_cli.kernels.gram import kernel_product
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.regression.monomials import monomials


@dataclass(frozen=True, eq=False)
class KernelExpansion:
    """Σⱼ k(window @ projection, centreⱼ) weightⱼ. With no projection, windows are used as they are."""

    kernel: Kernel
    centres: Array
    weights: Array
    ridge: float
    projection: Array | None = None

    @cached_property
    def points(self) -> Points:
        return Points(self.centres)

    def __call__(self, windows: Array) -> Array:
        return kernel_product(self.kernel, project(windows, self.projection), self.points, self.weights)


@dataclass(frozen=True, eq=False)
class PolynomialExpansion:
    """A polynomial kernel's regressor, written out as monomials of window @ projection."""

    degree: int
    weights: Array
    projection: Array | None = None

    def __call__(self, windows: Array) -> Array:
        return monomials(project(windows, self.projection), self.degree) @ self.weights


Expansion = KernelExpansion | PolynomialExpansion


def project(windows: Array, projection: Array | None) -> Array:
    return windows if projection is None else windows @ projection
