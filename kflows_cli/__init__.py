"""Learn a chaotic system from a time series with Kernel Flows, and forecast it."""

__version__ = "0.1.0"
