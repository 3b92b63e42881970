"""Optimisers. Each turns a gradient into a direction and a step size for every variable.

Keeping the two apart lets the ℓ₁ penalty be applied as a proximal step, which reaches exactly zero.
"""

from typing import ClassVar, Protocol

import numpy as np

from kflows_cli.arrays import Array


class Optimizer(Protocol):
    default_rate: ClassVar[float]
    default_iterations: ClassVar[int]

    def __init__(self, rate: float, iterations: int) -> None: ...

    def propose(self, gradient: Array, size: Array, penalty: float) -> tuple[Array, Array]:
        """`size` is the magnitude of each variable, and `penalty` the slope of the ℓ₁ term."""


class Sgd:
    """Plain gradient descent, at the rate and for as long as the authors' code runs it."""

    default_rate: ClassVar[float] = 0.012
    default_iterations: ClassVar[int] = 7000

    def __init__(self, rate: float, iterations: int) -> None:
        self.rate = rate

    def propose(self, gradient: Array, size: Array, penalty: float) -> tuple[Array, Array]:
        return gradient, np.full_like(gradient, self.rate)


class RelativeAdam:
    """Adam, with each step a share of the variable's own size, and a rate that falls towards the end.

    Weights and widths range over orders of magnitude. A step of fixed length would crawl for the large ones,
    and could throw a small weight that matters to zero, from where it never returns.
    """

    default_rate: ClassVar[float] = 0.1
    default_iterations: ClassVar[int] = 200
    MEAN_MEMORY, SQUARE_MEMORY = 0.8, 0.95

    def __init__(self, rate: float, iterations: int) -> None:
        self.rate, self.iterations, self.count = rate, iterations, 0
        self.mean = self.square = np.zeros(1)

    def propose(self, gradient: Array, size: Array, penalty: float) -> tuple[Array, Array]:
        self.count += 1
        self.mean = self.MEAN_MEMORY * self.mean + (1 - self.MEAN_MEMORY) * gradient
        self.square = self.SQUARE_MEMORY * self.square + (1 - self.SQUARE_MEMORY) * gradient**2
        direction = self.mean / (1 - self.MEAN_MEMORY**self.count)
        typical = np.sqrt(self.square / (1 - self.SQUARE_MEMORY**self.count))
        rate = self.rate * min(1.0, 3 * (1 - (self.count - 1) / self.iterations))
        return direction, rate * size / (typical + penalty + 1e-30)


OPTIMIZERS: dict[str, type[Optimizer]] = {"adam": RelativeAdam, "sgd": Sgd}


def shrink(values: Array, amounts: Array) -> Array:
    """The proximal step of an ℓ₁ penalty. Only α² enters the kernel, so the sign is dropped."""
    return np.maximum(np.abs(values) - amounts, 0.0)
