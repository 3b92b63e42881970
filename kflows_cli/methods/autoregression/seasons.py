"""Seasons, found from the values alone: combs of lines that stand out of the spectrum."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kflows_cli.arrays import Array

OVERSAMPLING = 16
MOST_SEASONS, MOST_HARMONICS, MOST_LINES = 3, 60, 80
FEWEST_CYCLES = 2.4
# A season's strongest line may be any of its first harmonics.
PEAKS, DEEPEST_HARMONIC = 6, 7
# In multiples of the background, about which the power of noise is exponentially distributed.
WORTH_A_LINE, CLEAR = 2.5, 5.0
# Beyond the logarithm of the rows, which the highest line of noise reaches.
LEAST_EVIDENCE = 4.0
# A second look gives noise a second chance, so it needs this many times the evidence.
SECOND_LOOK = 1.5
# What a period of a whole number of rows gains by having no fraction to fit.
WHOLE_NUMBER_BONUS = 2.0
# Any multiple of a period has its lines too, and more chances to catch a stray one.
SUBHARMONIC_COST = 3.0
# So it also gives way to that period, unless its other lines add this much evidence.
WORTH_A_MULTIPLE = 6.0


@dataclass(frozen=True, eq=False)
class Season:
    period: float
    # Those of its harmonics that are worth fitting, in cycles a row.
    frequencies: Array


def find_seasons(column: Array) -> list[Season]:
    """The strongest first. `column` has no holes. A few floods can hide a season that its ranks show."""
    least, ranks = np.log(len(column)) + LEAST_EVIDENCE, np.searchsorted(np.sort(column), column)
    return _seasons(column, least) or _seasons(ranks.astype(float), SECOND_LOOK * least)


def _seasons(column: Array, least_evidence: float) -> list[Season]:
    rows, seasons = len(column), list[Season]()
    power = _over_background(column)
    grid = np.linspace(0, 0.5, len(power))
    while len(seasons) < MOST_SEASONS:
        combs = [_comb(power, period) for period in _likely_periods(power, rows)]
        evidence, season = max(combs, key=lambda comb: comb[0], default=(0.0, None))
        room = MOST_LINES - sum(len(each.frequencies) for each in seasons)
        if season is None or evidence < least_evidence or not room:
            break
        if not seasons:  # Later combs lack the lines that were taken out, so they do not compare as fairly.
            close = [comb for comb in combs if comb[0] > evidence - WORTH_A_MULTIPLE]
            season = _fundamental(season, close, power, rows)
        seasons.append(Season(season.period, season.frequencies[:room]))
        for frequency in season.frequencies:
            power[np.abs(grid - frequency) < 2 / rows] = 0
    return seasons


def _fundamental(season: Season, close: list[tuple[float, Season]], power: Array, rows: int) -> Season:
    """The best of the `close` combs whose period goes into the season's and has its strongest line."""
    strongest = int(_gains(power, np.array([season.period])).argmax()) + 1

    def divides(period: float) -> bool:
        times = round(season.period / period)
        return times > 1 and not strongest % times and abs(times / season.period - 1 / period) < 0.5 / rows

    if not (shorter := [comb for comb in close if divides(comb[1].period)]):
        return season
    return _fundamental(max(shorter, key=lambda comb: comb[0])[1], close, power, rows)


def _over_background(column: Array) -> Array:
    """The periodogram over its running median. Differencing and a taper keep slow changes from leaking."""
    rows = len(column)
    changes = np.diff(column)
    edges = np.minimum(np.arange(1, rows), np.arange(rows - 1, 0, -1)) / (0.1 * rows)
    tapered = (changes - changes.mean()) * np.sin(np.pi / 2 * edges.clip(0, 1)) ** 2
    power = np.abs(np.fft.rfft(tapered, OVERSAMPLING * rows)) ** 2
    bins, reach = power[::OVERSAMPLING], int(np.clip(rows // 50, 8, 20))
    medians = np.median(sliding_window_view(np.pad(bins, reach, "reflect"), 2 * reach + 1), axis=1)
    background = np.interp(np.arange(len(power)) / OVERSAMPLING, np.arange(len(bins)), medians) / np.log(2)
    return np.asarray(power / (background + 1e-20 * power.max() + 1e-300))


def _likely_periods(power: Array, rows: int) -> list[float]:
    """Each has one of the highest peaks for a harmonic. Its other harmonics then sharpen it."""
    padded = np.pad(power, 1, "reflect")
    peaks = np.flatnonzero((power >= padded[:-2]) & (power >= padded[2:]) & (power > CLEAR))
    periods = set()
    for peak in peaks[np.argsort(-power[peaks])[:PEAKS]]:
        for harmonic in range(1, DEEPEST_HARMONIC + 1):
            near = OVERSAMPLING * rows * harmonic / np.maximum(peak + np.linspace(-4, 4, 33), 1)
            sharpest = float(near[_gains(power, near).cumsum(axis=1).max(axis=1).argmax()])
            periods |= {sharpest, float(round(sharpest))}
    return sorted(period for period in periods if 2 <= period <= rows / FEWEST_CYCLES)


def _gains(power: Array, periods: Array) -> Array:
    """Periods × harmonics: about the log-likelihood that each line would add, less its cost."""
    frequencies = np.arange(1, MOST_HARMONICS + 1) / periods[:, None]
    heights = np.interp(2 * frequencies * (len(power) - 1), np.arange(len(power)), power)
    return np.where(frequencies <= 0.5, heights - WORTH_A_LINE, -np.inf)


def _comb(power: Array, period: float) -> tuple[float, Season]:
    gains = _gains(power, np.array([period]))[0]
    # One tall line must not hide the many low ones, nor pay for a comb that is mostly empty.
    evidence = np.where(gains > CLEAR, CLEAR * (1 + np.log(np.maximum(gains, CLEAR) / CLEAR)), gains).cumsum()
    harmonics = np.flatnonzero(gains[: evidence.argmax() + 1] > -WORTH_A_LINE / 2) + 1
    bonus = WHOLE_NUMBER_BONUS * period.is_integer() - SUBHARMONIC_COST * np.log(gains.argmax() + 1)
    return float(evidence.max() + bonus), Season(period, harmonics / period)
