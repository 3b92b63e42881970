"""Running a model on its own output."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.regression.model import Model

# A run has blown up once it is this many times the training range from where it began, beyond what the
# largest training step could add up to. That allowance lets a trend go on for ever.
RANGES_TO_BLOW_UP = 100


def free_run(model: Model, histories: Array, inputs: Iterable[Array] = ()) -> Iterator[Array]:
    """Yield the next row of every run, in the data's units. A run that blows up is NaN from then on, and the
    iterator ends when all have.

    `histories` is runs × rows × columns, oldest first, with no gap in the last `delay` rows. A model with
    known inputs takes one runs × inputs array from `inputs` at each step, and ends when they do.
    """
    embedding = model.embedding
    observed, known, targets = embedding.observed, embedding.inputs, embedding.targets
    runs, per_row, past = len(histories), len(observed), embedding.delay * len(observed)
    recent = embedding.scaled(histories[:, -embedding.delay :])
    windows = np.empty((runs, embedding.width))
    windows[:, :past] = recent[:, ::-1][:, :, observed].reshape(runs, past)
    row = np.empty((runs, len(embedding.scale)))

    began = np.where(np.isnan(recent[:, -1, targets]), model.envelope.middle, recent[:, -1, targets])
    reach = RANGES_TO_BLOW_UP * model.envelope.span
    future = iter(inputs)
    alive = np.ones(runs, dtype=bool)
    for step in count(1):
        if len(known):
            if (given := next(future, None)) is None:
                return
            row[:, known] = windows[:, past:] = (given - embedding.offset[known]) / embedding.scale[known]
        predicted = np.full((runs, len(targets)), np.nan)
        with np.errstate(all="ignore"):
            predicted[alive] = model.step(windows[alive])
        alive = (np.abs(predicted - began) <= reach + step * model.envelope.largest_step).all(axis=1)
        if not alive.all():
            if not alive.any():
                return
            predicted[~alive] = np.nan
        yield embedding.in_data_units(predicted)
        row[:, targets] = predicted
        windows[:, per_row:past] = windows[:, : past - per_row]
        windows[:, :per_row] = row[:, observed]
