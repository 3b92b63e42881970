"""A Batch whose terms are compiled loops, for runs of thousands of steps."""

from collections.abc import Callable
from functools import cache

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.kernels.pairs import Pairs, Values
from kflows_cli.kernels.term import TERMS
from kflows_cli.learning.batch import Batch, differentiated


class CompiledBatch(Batch):
    def evaluate(self, name: str, theta: dict[str, float], pairs: Pairs, values: Array) -> dict[str, Values]:
        learned, fixed = _keys(name)
        slopes = {key: np.empty_like(values) for key in learned}
        loop = _loop(name, *[theta[key] for key in fixed])
        loop(
            pairs.dot,
            pairs.squared,
            pairs.resolution,
            *[theta[key] for key in learned],
            values,
            *slopes.values(),
        )
        return slopes


@cache
def _keys(name: str) -> tuple[list[str], list[str]]:
    """The θ that have a gradient, and the others."""
    parameters = TERMS[name].parameters
    fixed = [key for key, parameter in parameters.items() if parameter.choices]
    return [key for key in parameters if key not in fixed], fixed


@cache
def _loop(name: str, *choices: float) -> Callable[..., None]:
    from kflows_cli.compiled.fused import fused

    learned, fixed = _keys(name)

    def formula(dot: Values, squared: Values, resolution: Values, *theta: Values) -> list[Values]:
        named = dict(zip(learned + fixed, theta + choices, strict=True))
        value, slopes = differentiated(name, named, Pairs(np, dot, squared, resolution))
        return [value, *(slopes[key] for key in learned)]

    return fused(formula, arrays=2, numbers=1 + len(learned))
