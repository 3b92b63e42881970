"""`auto` as a forecaster of the benchmark. It is given the training rows and nothing else."""

from collections.abc import Iterator
from itertools import chain, islice, repeat

import numpy as np

from benchmarks.horizon.scoring import Run
from kflows_cli import Forecaster
from kflows_cli.arrays import Array
from kflows_cli.regression.model import Model
from kflows_cli.regression.rollout import free_run
from kflows_cli.series import Series


def auto(training: Array) -> Run:
    series = Series(training, tuple(f"x{column + 1}" for column in range(training.shape[1])))
    return run_of(Forecaster("auto").fit(series).model_)


def run_of(model: Model) -> Run:
    def run(histories: list[Array], steps: int) -> Iterator[Array]:
        pasts = np.concatenate([model.histories(rows, np.array([len(rows)])) for rows in histories])
        blown_up = np.full((len(histories), len(model.columns)), np.nan)
        return islice(chain(free_run(model, pasts), repeat(blown_up)), steps)

    return run
