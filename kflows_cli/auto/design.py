"""A design is a model with its weights left open: which functions, and how they are to be fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.auto.examples import Examples
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.regression.expansions import (
    Basis,
    Expansion,
    FlowExpansion,
    KernelExpansion,
    PolynomialExpansion,
)
from kflows_cli.regression.filtering import Filter
from kflows_cli.regression.monomials import monomial_count

# Smooth terms of the dictionary at unit width, from local to far-reaching. Projections set the widths.
SHAPES = {
    "gaussian": {"width": 0.5**0.5},
    "inverse-multiquadric": {"offset": 1.0, "gain": 1.0},
    "multiquadric": {"offset": 1.0},
}


@dataclass(frozen=True, eq=False)
class Design:
    # What the functions look at, in words.
    view: str
    bases: tuple[Basis, ...]
    # What the ridge holds down: the "weights", or the "slopes" of the step with respect to its window.
    penalty: str = "weights"
    strength: float = 0.0
    # With a projection here, the bases are a vector field on that state, and not the increment itself.
    state: Array | None = None
    # With a filter, the fit allows for noise in the windows as well as in the targets.
    filter: Filter | None = None

    @property
    def size(self) -> int:
        return sum(len(basis.weights) for basis in self.bases)

    def features(self, windows: Array) -> Array:
        return np.hstack([basis.features(windows) for basis in self.bases])

    def weighted(self, weights: Array) -> tuple[Basis, ...]:
        shares = np.split(weights, np.cumsum([len(basis.weights) for basis in self.bases])[:-1])
        return tuple(
            replace(basis, weights=share.copy()) for basis, share in zip(self.bases, shares, strict=True)
        )

    def ridge_scales(self) -> Array:
        """Beside a kernel, a polynomial of low degree goes almost free."""
        share = 1e-3 if len(self.bases) > 1 else 1.0
        scales = [1.0 if isinstance(basis, KernelExpansion) else share for basis in self.bases]
        return np.repeat(scales, [len(basis.weights) for basis in self.bases])

    def delay_needed(self, examples: Examples) -> int:
        per_row, delay = len(examples.embedding.observed), examples.embedding.delay
        projections: list[Any] = [b.projection for b in self.bases] if self.state is None else [self.state]
        used = np.hstack(projections)[: delay * per_row].any(axis=1)
        return int(np.flatnonzero(used).max(initial=0)) // per_row + 1

    def for_delay(self, examples: Examples, delay: int) -> "Design":
        """The same functions of shorter windows, or of longer ones."""
        per_row = len(examples.embedding.observed)
        old, new = examples.embedding.delay * per_row, delay * per_row

        def resized(projection: Any) -> Array:
            padding = np.zeros((max(0, new - old), projection.shape[1]))
            return np.vstack([projection[: min(old, new)], padding, projection[old:]])

        if self.state is not None:
            return replace(self, state=resized(self.state))
        return replace(self, bases=tuple(replace(b, projection=resized(b.projection)) for b in self.bases))


def polynomial(projection: Array | None, variables: int, degree: int) -> PolynomialExpansion:
    return PolynomialExpansion(degree, np.empty((monomial_count(variables, degree), 0)), projection)


def polynomial_within(projection: Array, windows: Array, most_terms: int) -> PolynomialExpansion:
    """The highest degree that has at most `most_terms`, of variables scaled into [−1, 1]."""
    variables = projection.shape[1]
    degree = max(d for d in range(1, 21) if d == 1 or monomial_count(variables, d) <= most_terms)
    reach = np.abs(windows @ projection).max(axis=0)
    return polynomial(projection / np.where(reach > 0, reach, 1), variables, degree)


def radial(shape: str, projection: Array, centre_windows: Array) -> KernelExpansion:
    kernel = Kernel({shape: 1.0}, {shape: SHAPES[shape]})
    return KernelExpansion(
        kernel, centre_windows @ projection, np.empty((len(centre_windows), 0)), 0.0, projection
    )


def with_carry(examples: Examples, parts: tuple[Expansion, ...]) -> tuple[Expansion, ...]:
    """The newest row is added last, so that the increment keeps its digits until then."""
    weights = np.vstack([np.zeros(examples.carry.shape[1]), examples.carry])
    return (*parts, PolynomialExpansion(1, weights))


def design_of(parts: tuple[Expansion, ...], record: dict[str, Any], filter: Filter | None) -> Design:
    """Undo a fit. `record` has the design's view, penalty and strength."""
    if isinstance(flow := parts[0], FlowExpansion):
        return Design(bases=flow.parts, state=flow.projection, filter=filter, **record)
    return Design(
        bases=tuple(p for p in parts[:-1] if not isinstance(p, FlowExpansion)), filter=filter, **record
    )
