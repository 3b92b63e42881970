"""The one way in for users' data."""

import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kflows_cli.series import Series
from kflows_cli.tables.options import TableOptions

Source = Any


def read_series(
    sources: Sequence[Source],
    options: TableOptions = TableOptions(),  # noqa: B008
    *,
    like: Series | None = None,
    optional: Collection[str] = (),
    note: Callable[[str], None] = lambda _: None,
) -> Series:
    source = sources[0]
    files = [Path(source).name] if isinstance(source, str | Path) else []
    if files:
        source = pd.read_csv(sys.stdin if str(source) == "-" else source, header=None, dtype=str)
        if source.iloc[0].str.match("[A-Za-z]").any():
            source = source.iloc[1:].set_axis(source.iloc[0], axis=1)
    frame = pd.DataFrame(source)
    names = tuple(name if isinstance(name, str) else f"x{name + 1}" for name in frame.columns)
    return Series(np.array(frame, dtype=float), like.columns if like else names, origin={"files": files})
