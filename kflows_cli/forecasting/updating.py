"""Adding rows to a model, keeping its kernel and scaling (Part I, remark 3)."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.data.series import Series
from kflows_cli.dynamics.parts import KernelExpansion
from kflows_cli.errors import DataError, SolveError
from kflows_cli.forecasting.joining import joined
from kflows_cli.forecasting.outliers import screened_again, sets_aside
from kflows_cli.kernels.pairs import Points
from kflows_cli.methods.fitting import provenance_of
from kflows_cli.methods.registry import method_of, refit
from kflows_cli.methods.regressor import column_groups, padded, uses_centres
from kflows_cli.models.model import Model
from kflows_cli.regression.factor import Factor, extended_weights
from kflows_cli.regression.solve import check_weights, solve_if_low_rank
from kflows_cli.runtime.progress import Note
from kflows_cli.runtime.threads import given_threads
from kflows_cli.storage.derived import Derived

# Once the windows added since the factorisation are this share of it, a new one is about as cheap.
MOST_ADDED_SHARE = 0.125
FEWEST_WORTH_KEEPING = 1000


def updated(model: Model, new: Series, separate: bool, cache: Path | None, note: Note) -> Model:
    """A new model. `model` itself is never changed."""
    given = replace(model, series=model.series.as_given)
    series = joined(given, new, separate, note, model.series.aside)
    before, after = (model.embedding.complete_rows(each.values) for each in (given.series, series))
    # A method that bridges holes can use rows that make no whole window.
    if len(after) == len(before) and not (sets_aside(model) and len(new) > model.embedding.delay):
        raise DataError(
            f"The new rows add no window: that takes {model.embedding.delay + 1} together with no gap. "
            "Give more rows."
        )
    provenance, series = provenance_of(series), screened_again(model, series, note)
    result = None
    if not uses_centres(model.settings, len(after)) and _needs_a_factor(model):
        with suppress(SolveError), given_threads():  # A fresh solve may succeed where the update cannot.
            result = _by_block_update(model, series, cache, note)
    return replace(result or refit(model, series), provenance=provenance)


def prepare_updates(model: Model, cache: Path | None, note: Note) -> None:
    """Factorise now, so that even the first update is quick."""
    if not _needs_a_factor(model):
        return
    with given_threads():
        for part in _regressors(model):
            _factor(part, part.centres[: model.findings.factorised_windows], cache, note)


def _regressors(model: Model) -> list[KernelExpansion]:
    return method_of(model).exact_regressors(model)


def _needs_a_factor(model: Model) -> bool:
    """Only plain kernel regressors have one, and solving again at low rank is quicker than reading it."""
    if not (parts := _regressors(model)):
        return False
    windows, targets = model.embedding.pairs(model.series.values)
    return not all(solve_if_low_rank(part.kernel, Points(windows), targets, part.ridge) for part in parts)


def _by_block_update(model: Model, series: Series, cache: Path | None, note: Note) -> Model:
    windows, targets = model.embedding.pairs(series.values)
    known = model.findings.factorised_windows or model.findings.windows
    if len(windows) - known > MOST_ADDED_SHARE * known:
        known = len(windows) - 1  # Factorise afresh, all but a last window that takes the usual path.
    parts = []
    for part, group in zip(_regressors(model), column_groups(model.settings, targets.shape[1]), strict=True):
        old, new = np.split(windows, [known])
        own = targets[:, group]
        weights = extended_weights(
            _factor(part, old, cache, note), part.kernel, Points(old), new, own, part.ridge
        )
        check_weights(part.kernel, Points(windows), own, part.ridge, weights)
        parts.append(replace(part, centres=windows, weights=padded(weights, group, targets.shape[1])))
    findings = replace(model.findings, windows=len(windows), factorised_windows=known)
    return replace(model, series=series, parts=tuple(parts), findings=findings)


def _factor(part: KernelExpansion, windows: Array, cache: Path | None, note: Note) -> Factor:
    """It is far larger than the model, so it lives in the cache and not in the model's file."""
    kept = Derived.of("factor", (part.kernel, part.ridge, windows), cache)
    if arrays := kept.read():
        return Factor(**arrays)
    factor = Factor.of(part.kernel, Points(windows), part.ridge)
    if len(windows) >= FEWEST_WORTH_KEEPING and kept.write(vars(factor)):
        note(
            f"Kept a factor of {factor.entries.nbytes / 1e6:.0f} MB in {kept.path.parent}, for quick updates."
        )
    return factor
