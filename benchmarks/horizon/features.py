"""Each rival is a linear readout of its own features of the recent rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cholesky

from kflows_cli.arrays import Array, Indices


class Window(NamedTuple):
    """The newest row and those before it: `delay` in all, `spacing` rows apart."""

    delay: int
    spacing: int = 1

    @property
    def span(self) -> int:
        return (self.delay - 1) * self.spacing + 1

    def newest(self, recent: Array) -> Array:
        """(batch, rows, columns) to (batch, inputs)."""
        return recent[:, -self.span :: self.spacing].reshape(len(recent), -1)

    def along(self, rows: Array) -> Array:
        """The inputs at each row that has a whole window."""
        return self.newest(sliding_window_view(rows, self.span, axis=0).swapaxes(1, 2))


class Features(ABC):
    """What a readout needs: features along a series to be fitted, and a step at a time to forecast."""

    window: Window

    @abstractmethod
    def along(self, rows: Array) -> Array:
        """The features at the last rows of a series, as many as have them."""

    @abstractmethod
    def begin(self, past: Array, copies: int) -> Callable[[Array], Array]:
        """The function from inputs to features, for `copies` forecasts after each series in `past`."""

    def penalty(self, size: int) -> Array:
        """Upper triangular: the ridge acts on this matrix times the weights."""
        return np.eye(size)


class Memoryless(Features):
    """A function of the window alone."""

    @abstractmethod
    def __call__(self, inputs: Array) -> Array:
        """(batch, inputs) to (batch, features)."""

    def along(self, rows: Array) -> Array:
        return self(self.window.along(rows))

    def begin(self, past: Array, copies: int) -> Callable[[Array], Array]:
        return self


class Gaussians(Memoryless):
    """Kernel ridge regression, with the solution restricted to the span of some centres (Nyström)."""

    def __init__(self, window: Window, centres: Array, width: float) -> None:
        self.window = window
        # Per input, so that one list of widths serves any window.
        self.unit = width * np.sqrt(centres.shape[1])
        self.centres = centres
        scaled = centres / self.unit
        self.exponents = np.vstack([scaled.T, -0.5 * (scaled**2).sum(axis=1), np.ones(len(centres))])

    def __call__(self, inputs: Array) -> Array:
        scaled = inputs / self.unit
        lifted = np.column_stack([scaled, np.ones(len(inputs)), -0.5 * (scaled**2).sum(axis=1)])
        exponent: Array = lifted @ self.exponents
        # Smaller values change nothing, and their products are subnormal numbers, which are slow.
        np.exp(np.maximum(exponent, -60.0, out=exponent), out=exponent)
        return exponent

    def penalty(self, size: int) -> Array:
        """The norm of the kernel's own space, with enough jitter to cover rounding in the exponents."""
        rounding = 1e-14 * size * max(1.0, -self.exponents[-2].min())
        return np.asarray(cholesky(self(self.centres) + rounding * np.eye(size)))


def farthest_points(inputs: Array, count: int) -> Array:
    """Each is the input farthest from those before it, so that any prefix covers the attractor."""
    by_input = np.ascontiguousarray(inputs.T)
    distances = np.full(len(inputs), np.inf)
    chosen = [0]
    while len(chosen) < min(count, len(inputs)):
        gaps = by_input - inputs[chosen[-1], :, None]
        np.minimum(distances, np.einsum("ij,ij->j", gaps, gaps), out=distances)
        chosen.append(int(distances.argmax()))
    return inputs[chosen]


class Monomials(Memoryless):
    """Every product of at most `degree` inputs, as in nonlinear vector autoregression (NVAR)."""

    def __init__(self, window: Window, columns: int, degree: int) -> None:
        self.window = window
        # Each monomial is one of the degree below, times one input.
        self.recipes: list[tuple[Indices, Indices]] = []
        below: dict[tuple[int, ...], int] = {(): 0}
        for power in range(1, degree + 1):
            terms = list(combinations_with_replacement(range(window.delay * columns), power))
            lower, factor = np.array([(below[term[:-1]], term[-1]) for term in terms]).T
            self.recipes.append((lower, factor))
            below = {term: position for position, term in enumerate(terms)}

    def __call__(self, inputs: Array) -> Array:
        blocks = [np.ones((1, len(inputs)))]
        for lower, factor in self.recipes:
            blocks.append(blocks[-1][lower] * inputs.T[factor])
        return np.vstack(blocks).T
