"""Formulas as compiled loops, against NumPy."""

import numpy as np
import pytest

from kflows_cli.compiled.fused import fused

RNG = np.random.default_rng(0)
SIGNED = np.concatenate([RNG.normal(size=2000) * 10 ** RNG.uniform(-6, 2.3, 2000), [0, 1, -1, np.pi]])
EPSILON = np.finfo(float).eps


def compiled(function, values):
    fused(lambda x: [function(x)], arrays=1, numbers=0)(values, found := np.empty_like(values))
    return found


@pytest.mark.parametrize("function", [np.sin, np.cos, np.tanh])
def test_a_bounded_function_errs_like_a_rounding_of_its_argument(function):
    found = compiled(function, np.append(SIGNED, [1e20, -1e300, np.nan]))
    assert (np.abs(found[:-3] - function(SIGNED)) < 3 * EPSILON * (1 + np.abs(SIGNED))).all()
    assert (np.abs(found[-3:-1]) <= 1).all()
    assert np.isnan(found[-1])


@pytest.mark.parametrize(
    ("function", "values"),
    [(np.exp, [*SIGNED, -800, 800]), (np.log, [*np.exp(SIGNED), 1e-300, 1e300])],
    ids=["exp", "log"],
)
def test_exp_and_log_are_right_to_rounding(function, values):
    values = np.array([*values, np.inf, np.nan])
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(compiled(function, values), function(values), rtol=3 * EPSILON)


def test_a_loop_takes_arrays_and_numbers_and_fills_each_result():
    def formula(x, y, gain):
        return [np.clip(gain * x - y**2, 0.0, None), 2.0, x]

    x, y, found = *RNG.normal(size=(2, 50)), np.empty((3, 50))
    fused(formula, arrays=2, numbers=1)(x, y, 3.0, *found)
    np.testing.assert_allclose(found, np.broadcast_arrays(*formula(x, y, 3.0)), atol=1e-14)
