"""Setting aside the cells of a user's rows that are no measurement, and saying which they are."""

from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Mask
from kflows_cli.data.series import Series
from kflows_cli.inference.surprises import LONGEST, ROWS_BACK
from kflows_cli.models.model import Model
from kflows_cli.runtime.progress import Note

MOST_NAMED = 5
# Only the rows that follow can show a fault in so many last rows.
UNDECIDED_ROWS = LONGEST + ROWS_BACK


def sets_aside(model: Model) -> bool:
    """The papers' methods do not have the setting, and take every cell as it is."""
    return model.settings.keep_outliers is False


def screened(model: Model, series: Series, note: Note) -> Series:
    """Other rows of the model's system."""
    return _named(series, _outliers(model, series), note)


def screened_start(model: Model, series: Series, note: Note) -> Series:
    """Only the rows that a forecast starts from are looked at."""
    cells, recent = np.zeros(series.values.shape, bool), slice(-model.estimation.memory, None)
    cells[recent] = _outliers(model, series.part(recent))
    return _named(series, cells, note)


def screened_again(model: Model, series: Series, note: Note) -> Series:
    """The training rows as given, and more. What was set aside stays so, unless it was corrected.

    Training also kept some cells that the model misses, as sharp events. Those stay too.
    The last rows are judged afresh, now that others follow them.
    """
    old, (cells, kept) = model.series.as_given, np.zeros((2, *series.values.shape), bool)
    shared = slice(min(len(old), len(series)))
    kept[shared] = series.values[shared] == old.values[shared]
    cells[shared] = model.series.aside[shared] & kept[shared]
    settled = max(0, len(old) - UNDECIDED_ROWS)
    kept[settled:] = False
    for row in np.flatnonzero(cells.any(axis=1)).tolist():
        if row < settled:  # It leaves a hole, just behind which the model could not find a fault again.
            settled = max(settled, row + model.embedding.delay + 1)
    cells[settled:] = False
    series = series.setting_aside(cells)
    return _named(series, _outliers(model, series, kept), note)


def name_outliers(series: Series, note: Note) -> None:
    if not (count := len(series.set_aside)):
        return
    named = ", ".join(
        f"{series.columns[int(column)]} = {value:g} in row {series.given_before(int(row)) + 1:,}"
        for row, column, value in series.set_aside[:MOST_NAMED]
    )
    more = f", and {count - MOST_NAMED:,} more that `kflows smooth` marks" * (count > MOST_NAMED)
    note(
        f"Set aside {count:,} cell{'s' * (count > 1)} as no measurement: {named}{more}. "
        "To keep such cells, train with --keep-outliers."
    )


def _named(series: Series, cells: Mask, note: Note) -> Series:
    name_outliers(replace(series, set_aside=series.set_aside[:0]).setting_aside(cells), note)
    return series.setting_aside(cells)


def _outliers(model: Model, series: Series, kept: Mask | np.bool_ = np.False_) -> Mask:
    """The model has no say on the cells that are `kept`."""
    if not sets_aside(model) or len(series) < 2:
        return np.zeros(series.values.shape, bool)
    from kflows_cli.inference.acquittal import mispredicted
    from kflows_cli.inference.spikes import unforeseen_faults

    with np.errstate(all="ignore"):
        # Beside a cell that was set aside earlier, its sound neighbours could pass for faults.
        plain = unforeseen_faults(series.as_given, model.estimation, like=model.series) & ~series.aside
        rest = series.setting_aside(plain)
        suspects = model.outliers(rest) & ~kept
        return plain | suspects & ~mispredicted(suspects, rest, model.estimation)
