"""Elementary functions of one number, in plain arithmetic. The C library's stop a loop from vectorising."""

from collections.abc import Callable
from math import factorial, pi, sqrt
from typing import Any

import numpy as np
from numba import njit

inlined: Callable[[Any], Any] = njit(inline="always", error_model="numpy")

# Adding this rounds to a whole number, and leaves it in the last bits.
ROUNDER = 1.5 * 2.0**52
LOG_2_HIGH, LOG_2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
ROOT_HALF_BITS = int(np.float64(sqrt(0.5)).view(np.int64))
# Taylor coefficients, from the highest power.
EXP = tuple(1 / factorial(power) for power in range(13, -1, -1))
SIN_PI = tuple((-1) ** k * pi ** (2 * k + 1) / factorial(2 * k + 1) for k in range(10, -1, -1))
ARTANH = tuple(1 / (2 * k + 1) for k in range(10, -1, -1))


@inlined
def _series(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for power in range(len(coefficients)):
        total = total * x + coefficients[power]
    return total


@inlined
def exp(x: float) -> Any:
    """2ⁿ times a series in the remainder."""
    rounded = x * 1.4426950408889634 + ROUNDER
    n = rounded - ROUNDER
    value = _series(EXP, x - n * LOG_2_HIGH - n * LOG_2_LOW)
    value *= np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708 else np.inf if x > 709 else value


@inlined
def log(x: float) -> Any:
    """Of a positive number that is not subnormal, written as 2ⁿ times one near 1."""
    bits = np.float64(x).view(np.int64)
    n = (bits - ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (n << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    value = n * LOG_2_HIGH + (n * LOG_2_LOW + 2 * ratio * _series(ARTANH, ratio * ratio))
    return value if x < np.inf else x


@inlined
def _sin_pi(half_turns: float) -> Any:
    whole = np.rint(half_turns)
    rest = half_turns - whole
    value = rest * _series(SIN_PI, rest * rest)
    return value if whole == 2 * np.rint(0.5 * whole) else -value


@inlined
def sin(x: float) -> Any:
    """This and `cos` err as much as a rounding of x would."""
    return _sin_pi(x * (1 / pi))


@inlined
def cos(x: float) -> Any:
    return _sin_pi(x * (1 / pi) + 0.5)


@inlined
def tanh(x: float) -> Any:
    """To a rounding of 1."""
    return 1 - 2 / (exp(2 * x) + 1)
