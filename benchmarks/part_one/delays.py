"""The delay that each rule finds on maps whose delay is known."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from kflows_cli import Forecaster
from kflows_cli.arrays import Array
from kflows_cli.systems import maps

ROWS, TRANSIENT = 400, 100


def three_lags(x: float, before: float, earlier: float, *, a: float, b: float) -> tuple[float, ...]:
    """The generalised Hénon map. Its next value does not depend on the newest one at all."""
    return a - before**2 - b * earlier, x, before


def cases() -> Iterator[tuple[str, int, Array]]:
    def orbit(step: maps.Step, size: int) -> Array:
        return maps.orbit(step, (0.1,) * size, ROWS + TRANSIENT)[TRANSIENT:]

    for r in (3.7, 3.9, 4.0):
        yield f"logistic, r = {r}", 1, orbit(partial(maps.logistic, r=r), 1)
    for a, b in ((1.4, 0.3), (1.2, 0.3), (1.6, 0.1)):
        for name, column in zip("xy", orbit(partial(maps.henon, a=a, b=b), 2).T, strict=True):
            yield f"Hénon {name}, a = {a}, b = {b}", 2, column
    for a, b in ((1.76, 0.1), (1.6, 0.2), (1.7, 0.05)):
        yield f"three lags, a = {a}, b = {b}", 3, orbit(partial(three_lags, a=a, b=b), 3)[:, 0]


def measure(methods: Sequence[str], files: Sequence[Path], samples: int) -> Iterator[Sequence[str]]:
    yield "series", "true", *(f"rmse, {method}" for method in methods), "kmd"
    for name, delay, rows in cases():
        found = [str(Forecaster(method, delay="rmse").fit(rows).model_.embedding.delay) for method in methods]
        energy = Forecaster("linear", delay="kmd").fit(rows).model_.findings["delay_choice"]
        yield (
            name,
            str(delay),
            *found,
            f"{energy['delay']}{' (no clear winner)' if energy['warning'] else ''}",
        )
