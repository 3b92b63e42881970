"""Choosing the delay for any method, from the last of its training rows (Part I, section 3.3.1)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Indices
from kflows_cli.data.series import Series
from kflows_cli.dynamics.embedding import Embedding
from kflows_cli.errors import DataError, SettingsError, SolveError
from kflows_cli.learning.energies import delay_energies
from kflows_cli.methods.registry import METHODS
from kflows_cli.models.evaluation import Evaluation
from kflows_cli.models.findings import DelayChoice
from kflows_cli.runtime.progress import Progress, silent
from kflows_cli.settings import Settings

DELAY_RULES = ("auto", "rmse", "kmd")
MAX_DELAY = {"auto": 16, "rmse": 7, "kmd": 7}
# No table has as many rows as the first. A search up to the second may fit a model for each delay.
LONGEST_DELAY, LONGEST_SEARCH = 10**9, 500
FEWEST_ROWS, MOST_ROWS, MOST_KMD_ROWS = 24, 2000, 1000
RUNS, RUN_STEPS = 24, 60
# Below this many standard deviations an error is the solver's own, and says nothing about the delay.
NEGLIGIBLE_ERROR = 1e-6
# With e the lowest error, in standard deviations, a delay is long enough if its own is at most e to this
# power, or this factor times e.
SHARE_OF_DIGITS, CLOSE_FACTOR = 0.9, 1.05
CLEAR_LEAD = 1.5


def check_delays(settings: Settings) -> None:
    if isinstance(settings.delay, int) and settings.delay > LONGEST_DELAY:
        raise SettingsError(f"--delay {settings.delay} is longer than any table. Give a smaller --delay.")
    if settings.max_delay and settings.max_delay > LONGEST_SEARCH:
        raise SettingsError(
            f"--max-delay must be at most {LONGEST_SEARCH}, not {settings.max_delay}. "
            "Give a longer delay as a number with --delay."
        )


def choose_delay(series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> DelayChoice:
    rule = str(settings.delay)
    # Every delay is judged on the same rows, so the longest must leave enough of them.
    longest = settings.max_delay or MAX_DELAY[rule]
    while len(usable := _usable(series, settings, longest, rows)) < FEWEST_ROWS + 2 * longest * len(
        series.columns
    ):
        if longest == 1:
            raise DataError(
                f"Too few rows for --delay {rule}: there are {len(usable)} windows with no gap. "
                "Give more rows, or a number as the delay."
            )
        longest -= 1
    delays = list(range(1, longest + 1))
    if rule == "kmd":
        return _by_energy(series, settings, delays, usable[-MOST_KMD_ROWS:])
    if rule == "auto":
        delays = [
            delay for delay in delays if delay == longest or delay.bit_count() == 1 or delay in (3, 6, 12, 24)
        ]
    score = _free_running_error if rule == "auto" else Evaluation.one_step_rmse
    errors = []
    for done, delay in enumerate(delays):
        progress("Choosing the delay", done, len(delays))
        errors.append(_validated(series, replace(settings, delay=delay), usable[-MOST_ROWS:], score))
    measure = "free-running error" if rule == "auto" else "one-step RMSE"
    chosen = delays[int(np.argmin(errors)) if rule == "auto" else where_it_levels(errors)]
    warning = None
    if chosen == longest > 1:
        warning = "The error is still falling at the longest delay tried. Try a larger --max-delay."
    return DelayChoice(rule, f"{measure} on validation rows", delays, errors, chosen, warning)


def where_it_levels(errors: Sequence[float]) -> int:
    """The first place that is nearly as good as the best. A pause on the way down does not end the search."""
    best = max(min(errors), NEGLIGIBLE_ERROR)
    good_enough = max(best**SHARE_OF_DIGITS, best * CLOSE_FACTOR)
    return next(place for place, error in enumerate(errors) if error <= good_enough)


def _usable(series: Series, settings: Settings, delay: int, among: Indices | None) -> Indices:
    rows = Embedding.of(series, delay, settings.unobserved).complete_rows(series.values)
    return rows if among is None else np.intersect1d(rows, among)


def _validated(
    series: Series, settings: Settings, rows: Indices, score: Callable[[Evaluation], float]
) -> float:
    """Fit the method to the first three quarters of `rows`, and score it on the others."""
    fitted, held_out = np.split(rows, [len(rows) * 3 // 4])
    first = fitted[0] - int(settings.delay or 0)
    part = series.part(slice(first, fitted[-1] + 1))
    try:
        model = METHODS[str(settings.method)].fit(part, settings, fitted - first, silent)
    except SolveError:
        return np.inf
    return float(np.nan_to_num(score(Evaluation(model, series, held_out)), nan=np.inf, posinf=np.inf))


def _free_running_error(evaluation: Evaluation) -> float:
    """The geometric mean over runs and steps. A lost run counts as one deviation, however far it goes."""
    rows = evaluation.rows
    steps = min(RUN_STEPS, len(rows) // 2)
    errors = evaluation.runs(
        rows[np.unique(np.linspace(0, len(rows) - steps, RUNS).astype(int))], steps
    ).errors
    return float(np.exp(np.nanmean(np.log(errors.clip(1e-15, 1.0)))))


def _by_energy(series: Series, settings: Settings, delays: list[int], rows: Indices) -> DelayChoice:
    embedding = Embedding.of(series, delays[-1], settings.unobserved)
    scaled = (embedding.unscaled() if settings.raw_units else embedding).scaled(series.values)
    energies = delay_energies(
        embedding, embedding.windows(scaled, rows), embedding.target_values(scaled, rows)
    )
    shares = energies / (energies.sum() or 1.0)
    top, *others = np.sort(shares)[::-1]
    warning = None
    if others and not top > CLEAR_LEAD * others[0]:
        warning = "The energies show no clear winner. --delay rmse is more reliable."
    measure = "share of the energy"
    return DelayChoice("kmd", measure, delays, shares.tolist(), delays[int(np.argmax(shares))], warning)
