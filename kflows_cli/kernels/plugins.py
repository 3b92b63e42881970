"""Running a researcher's file of terms. Only an explicit request does this, never a model or a config."""

import runpy
import traceback
from pathlib import Path

import numpy as np

from kflows_cli.errors import KflowsError
from kflows_cli.kernels import kernel  # noqa: F401 (the built-in terms take their names first)
from kflows_cli.kernels.dual import Dual
from kflows_cli.kernels.pairs import Pairs
from kflows_cli.kernels.term import TERMS, Extent, Term


def load_plugin(path: Path) -> None:
    """Register the file's terms, and try each once, so that a mistake is reported with its line."""
    module = f"kflows plugin {path.resolve()}"
    try:
        runpy.run_path(str(path), run_name=module)
        for term in TERMS.values():
            if term.formula.__module__ == module:
                _try(term)
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise KflowsError(f"The plugin failed ({place}): {type(error).__name__}: {error}") from error


def _try(term: Term) -> None:
    theta = {key: parameter.start_for(Extent(1.0, 1.0)) for key, parameter in term.parameters.items()}
    learned = {key: Dual.variable(key, theta[key]) for key in theta if not term.parameters[key].choices}
    pairs = Pairs(np, np.array([1.0, 0.5]), np.array([0.0, 1.0]))
    values = term.formula(np, pairs, **theta)
    if np.shape(values) != (2,) or not np.isfinite(values).all():
        raise ValueError(f"{term.name} must give a finite number for every pair, also at r = 0.")
    term.formula(np, pairs, **theta | learned)
