"""All the monomials of some variables up to a degree: the features of a polynomial kernel."""

from functools import cache
from math import comb

import numpy as np

from kflows_cli.arrays import Array, Indices


def monomial_count(variables: int, degree: int) -> int:
    return comb(variables + degree, degree)


def monomials(values: Array, degree: int) -> Array:
    """One column for each, starting with 1. Those of a lower degree come first, whatever `degree` is."""
    variables = np.ascontiguousarray(values.T)
    layers = [np.ones((1, len(values)))]
    for parents, factors in _recipes(len(variables), degree):
        layers.append(layers[-1][parents] * variables[factors])
    return np.concatenate(layers).T


@cache
def _recipes(variables: int, degree: int) -> list[tuple[Indices, Indices]]:
    """Each monomial is one of the degree below, times a variable no earlier than that one's last."""
    recipes = []
    last = np.zeros(1, dtype=np.intp)
    for _ in range(degree):
        parents, last = np.nonzero(np.arange(variables) >= last[:, None])
        recipes.append((parents, last))
    return recipes
