"""Everything that decides a fit, apart from the data."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from kflows_cli.errors import SettingsError


@dataclass(frozen=True)
class Settings:
    """None leaves a value to the method. A fitted model holds the values that were used."""

    method: str | None = None
    delay: int | str | None = None
    lambda1: float | None = None
    lambda2: float | None = None
    terms: tuple[str, ...] | None = None
    loss: str | None = None
    optimizer: str | None = None
    iterations: int | None = None
    batch: int | None = None
    rate: float | None = None
    single_start: bool | None = None
    unobserved: tuple[str, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("lambda1", "lambda2", "rate"):
            value = getattr(self, name)
            if value is not None:
                if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                    raise SettingsError(f"--{name} must be a finite number, 0 or more, not {value}.")
                object.__setattr__(self, name, float(value))
        for name, least in {"delay": 1, "iterations": 0, "batch": 4, "seed": 0}.items():
            value = getattr(self, name)
            if value is not None and not (name == "delay" and isinstance(value, str)):
                if not (isinstance(value, Integral) and int(value) >= least):
                    raise SettingsError(f"--{name} must be a whole number, {least} or more, not {value}.")
                object.__setattr__(self, name, int(value))
        for name in ("terms", "unobserved"):
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, tuple(value.split(",") if isinstance(value, str) else value))
