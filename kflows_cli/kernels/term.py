"""What a kernel term is, and the register of all of them."""

from collections.abc import Callable
from dataclasses import dataclass

from kflows_cli.errors import SettingsError
from kflows_cli.kernels.pairs import Values


@dataclass(frozen=True)
class Extent:
    """The size of the training windows, from which parameters take their starting values."""

    distance: float  # between two windows, root mean square
    norm: float  # of a window, root mean square


@dataclass(frozen=True)
class Parameter:
    """One θ. It keeps its sign, and stays within a factor of 1,000 of its start unless it has `limits`."""

    start: float | Callable[[Extent], float] = 1.0
    limits: tuple[float, float] | None = None
    # A parameter with no gradient is searched over these values instead.
    choices: tuple[float, ...] = ()

    def start_for(self, extent: Extent) -> float:
        return self.start(extent) if callable(self.start) else self.start


Formula = Callable[..., Values]


@dataclass(frozen=True)
class Term:
    name: str
    formula: Formula
    parameters: dict[str, Parameter]
    # Positive semi-definite in every dimension, for every allowed θ.
    definite: bool

    @property
    def description(self) -> str:
        return (self.formula.__doc__ or self.name).strip().splitlines()[0]


TERMS: dict[str, Term] = {}


def term(*, definite: bool, **parameters: Parameter) -> Callable[[Formula], Formula]:
    """Register `formula(xp, pairs, **parameters)` as a term, under its function's name.

    `xp` is `numpy` or `torch`. Derivatives come from the same formula, and listings show its docstring.
    """

    def register(formula: Formula) -> Formula:
        name = formula.__name__.replace("_", "-")
        if name in TERMS and TERMS[name].formula.__module__ != formula.__module__:
            raise SettingsError(f"There is already a term called {name}. Give yours another name.")
        TERMS[name] = Term(name, formula, parameters, definite)
        return formula

    return register
