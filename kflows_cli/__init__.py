"""Learn a chaotic system from a time series with Kernel Flows, and forecast it. Start with `Forecaster`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kflows_cli.data.tables.options import TableOptions
    from kflows_cli.errors import KflowsError
    from kflows_cli.forecaster import Forecaster
    from kflows_cli.forecasting.forecast import BlowUpError
    from kflows_cli.kernels.term import Parameter, term
    from kflows_cli.plotting.results import plot
    from kflows_cli.systems.cache import fetch_system

__version__ = "0.3.0"
__all__ = [
    "BlowUpError",
    "Forecaster",
    "KflowsError",
    "Parameter",
    "TableOptions",
    "fetch_system",
    "plot",
    "term",
]

# Imported on first use, so that `kflows --help` does not wait for NumPy.
_HOMES = {
    "BlowUpError": "forecasting.forecast",
    "Forecaster": "forecaster",
    "KflowsError": "errors",
    "Parameter": "kernels.term",
    "TableOptions": "data.tables.options",
    "fetch_system": "systems.cache",
    "plot": "plotting.results",
    "term": "kernels.term",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
