"""A series' time column, reduced to what a forecast needs to carry it onward."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    """Every field is a JSON value, so a model file stores it as it is."""

    name: str
