"""The Python interface, which the commands use too."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.errors import KflowsError, SettingsError, unknown_name
from kflows_cli.evaluation import Evaluation
from kflows_cli.forecasting import BlowUpError, Forecast
from kflows_cli.frames import as_frame, is_frame
from kflows_cli.progress import Progress, silent
from kflows_cli.regression.model import Model
from kflows_cli.series import Series
from kflows_cli.settings import Settings
from kflows_cli.storage.model_file import load_model, save_model
from kflows_cli.tables.options import TableOptions

# An array, a DataFrame, the name of a file, a Series, or a list of recordings of those kinds.
Data = Any
# A DataFrame if the data was one, and an array otherwise.
Rows = Any


class NotFittedError(KflowsError, AttributeError):
    """The forecaster has no model yet."""


class Forecaster:
    """Learns a time series and forecasts it, in the manner of a scikit-learn estimator.

    The settings are those of `kflows train`, with underscores for dashes: `Forecaster(lambda2=0.01)`.
    `table` says how to read the data, and `note` is told how it was understood.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        table: TableOptions | None = None,
        note: Callable[[str], None] | None = None,
        **settings: Any,
    ) -> None:
        self.table, self.note = table, note
        self.set_params(**asdict(Settings()) | settings | {"method": method})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in _PARAMETERS:
                raise unknown_name("setting", name, _PARAMETERS)
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = Forecaster().get_params()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name]
        )
        return f"Forecaster({', '.join(changed)})"

    @property
    def settings(self) -> Settings:
        return Settings(**{entry.name: getattr(self, entry.name) for entry in fields(Settings)})

    @property
    def model_(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError("This forecaster has no model yet. Call fit or load first.")
        return self._model

    def fit(self, data: Data, y: None = None, *, progress: Progress = silent) -> Self:
        """Learn from all the rows, so that a forecast continues from the last one."""
        from kflows_cli.methods.fitting import fit_model, resolved

        settings = resolved(self.settings)
        model = fit_model(self.read(data), settings, progress=progress)
        if model.kernels and not any(kernel.active for kernel in model.kernels):
            raise SettingsError(f"λ₂ = {settings.lambda2:g} dropped every term. Try a smaller --lambda2.")
        self._model = model
        return self

    def forecast(self, steps: int, *, start: Data = None, future: Data = None) -> Rows:
        """The next `steps` rows after the training data, or after `start`. `future` holds the known inputs.

        If the forecast blows up, the BlowUpError has the rows before that in `rows`.
        """
        forecast = self.stream(steps, start=start, future=future)
        rows: list[Array] = []

        def collected() -> Rows:
            values = np.reshape(rows, (-1, len(self.model_.columns)))
            frame = self.model_.series.origin.get("frame") if start is None else is_frame(start)
            if not frame:
                return values
            return as_frame(values, self.model_.columns, forecast.start.clock, forecast.labels())

        try:
            rows.extend(forecast)
        except BlowUpError as error:
            error.rows = collected()
            raise
        return collected()

    def stream(self, steps: int, *, start: Data = None, future: Data = None) -> Forecast:
        """The same forecast as an iterable that computes one row at a time."""
        model = self.model_
        clock = model.series.clock
        not_needed = (*model.columns, *([clock.step_column] if clock and clock.step_column else []))
        return Forecast.of(
            model,
            steps,
            None if start is None else self.read_later(start),
            None if future is None else self.read(future, like=model.series, optional=not_needed),
        )

    def predict(self, data: Data) -> Rows:
        """Each row of `data` from the true rows before it. Rows that have no whole window are NaN."""
        model, series = self.model_, self.read_later(data)
        rows = model.embedding.predictable_rows(series.values)
        predicted = np.full((len(series), len(model.columns)), np.nan)
        predicted[rows] = model.one_step(series.values, rows)
        if not is_frame(data):
            return predicted
        if series.labels is None and len(series) == len(data):
            return as_frame(predicted, model.columns, None, ()).set_axis(data.index)
        return as_frame(
            predicted[series.given_rows], model.columns, series.clock, filter(None, series.labels or ())
        )

    def evaluate(self, data: Data) -> dict[str, float]:
        """`smape`, `rmse`, `hausdorff`, `valid_steps` and `attractor_hausdorff` on rows it has not seen."""
        return self.evaluation(data).scores()

    def score(self, data: Data, y: None = None) -> float:
        """`valid_steps`: more is better."""
        return self.evaluation(data).valid_steps()

    def evaluation(self, data: Data) -> Evaluation:
        """Data that begins with all the training rows is scored only on the rows after them."""
        seen, series = self.model_.series, self.read(data, like=self.model_.series)
        among = None
        if np.array_equal(series.values[: len(seen)], seen.values, equal_nan=True):
            if len(series) > len(seen):
                among = np.arange(len(seen), len(series))
                self._tell(f"The first {len(seen):,} rows are the training rows, and are not scored.")
            else:
                self._tell("Warning: these are the training rows, so the scores flatter the model.")
        return Evaluation.of(self.model_, series, among)

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self.model_, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = load_model(Path(path))
        forecaster = cls(**asdict(model.settings))
        forecaster._model = model
        return forecaster

    def read_later(self, data: Data) -> Series:
        """A series to forecast from, matched to the training columns. Unobserved ones may be absent."""
        return self.read(data, like=self.model_.series, optional=self.model_.settings.unobserved)

    def read(self, data: Data, like: Series | None = None, optional: Collection[str] = ()) -> Series:
        if isinstance(data, Series):
            if like and data.columns != like.columns:
                raise SettingsError(
                    f"The model has columns {like.columns}, and this series has {data.columns}."
                )
            return data
        from kflows_cli.tables.reading import read_series

        sources = _recordings(data)
        series = read_series(
            sources, self.table or TableOptions(), like=like, optional=optional, note=self._tell
        )
        if is_frame(sources[-1]):
            series.origin["frame"] = True
        return series

    def _tell(self, message: str) -> None:
        if self.note:
            self.note(message)


_PARAMETERS = (*(entry.name for entry in fields(Settings)), "table", "note")


def _recordings(data: Data) -> Sequence[Any]:
    """A list of tables is several recordings. A list of numbers, or of rows, is one table."""
    if not isinstance(data, list | tuple):
        return [data]
    several = all(isinstance(item, str | os.PathLike | np.ndarray) or is_frame(item) for item in data)
    return data if several else [np.asarray(data)]
