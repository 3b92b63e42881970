from types import SimpleNamespace

import numpy as np
import pytest

from kflows_cli.methods.auto import selection
from kflows_cli.methods.auto.contest import Entry
from kflows_cli.methods.auto.outlook import Outlook
from kflows_cli.methods.auto.selection import winner

STEPS, STARTS = 240, 20


def entry(first_error, lasts, seed):
    """Its runs' errors grow exponentially, and pass 0.4 after about `lasts` steps."""
    made = Entry(SimpleNamespace(rows=range(7000)), [], [])
    ends = lasts * np.random.default_rng(seed).uniform(0.9, 1.1, STARTS)
    made.errors = [np.fmin(first_error * (0.4 / first_error) ** (np.arange(STEPS)[:, None] / ends), 1)]
    made.outlook = Outlook(np.arange(4000)[:, None] < lasts, np.ones((4000, 1), bool), 0, 0, False)
    return made


@pytest.mark.parametrize(("kernel_lasts", "kernel_wins"), [(100, True), (60, False)])
def test_lasting_longer_beats_being_exact_at_first(kernel_lasts, kernel_wins):
    linear, kernel = entry(1e-11, 60, seed=0), entry(1e-3, kernel_lasts, seed=1)
    assert linear.loss < kernel.loss
    contest = SimpleNamespace(
        plain=[linear], ranked=[linear, kernel], is_precise=False, examples=SimpleNamespace(is_driven=False)
    )
    assert winner(contest) is (kernel if kernel_wins else linear)


@pytest.mark.parametrize(
    ("is_precise", "blows_up_after", "kernel_wins"),
    [(True, 600, True), (True, 1000, True), (True, 2500, False), (False, 600, True), (False, 1000, False)],
)
def test_a_design_that_blows_up_wins_only_if_it_lasts_longer_first(is_precise, blows_up_after, kernel_wins):
    linear, polynomial, kernel = entry(1e-3, 30, 0), entry(1e-12, 4000, 1), entry(1e-7, 1500, 2)
    steps, known = np.arange(4000)[:, None], np.ones((4000, 1), bool)
    polynomial.outlook = Outlook(steps < blows_up_after, known, 1, 0, True)
    kernel.outlook = Outlook(steps < 1500, known, 0, 0, False)
    ranked, examples = [polynomial, kernel, linear], SimpleNamespace(is_driven=False)
    contest = SimpleNamespace(plain=[linear], ranked=ranked, is_precise=is_precise, examples=examples)
    assert winner(contest) is (kernel if kernel_wins else polynomial)


@pytest.mark.parametrize(
    ("season", "error_on_all_rows", "kernel_wins"), [(336, 0.2, False), (336, 0.05, True), (100, 0.2, True)]
)
def test_a_short_window_must_follow_a_season_that_the_held_out_rows_do_not_cover(
    season, error_on_all_rows, kernel_wins, monkeypatch
):
    seasonal, kernel = entry(1e-2, 60, seed=0), entry(1e-3, 100, seed=1)
    seasonal.season, seasonal.folds = season, [SimpleNamespace(hidden=np.arange(150), steps=75)]
    for each, error, delay in (seasonal, 0.1, 1000), (kernel, error_on_all_rows, 48):
        each.examples = SimpleNamespace(
            rows=np.arange(delay, 7000), embedding=SimpleNamespace(delay=delay), sound_starts=np.asarray
        )
        each.examples.error = error
    monkeypatch.setattr(Entry, "models", property(lambda each: [each.examples]))
    monkeypatch.setattr(
        selection, "run_errors", lambda model, starts, steps: np.full((steps, 9), model.error)
    )
    examples = SimpleNamespace(is_driven=False)
    contest = SimpleNamespace(
        plain=[seasonal], ranked=[kernel, seasonal], is_precise=False, examples=examples
    )
    assert winner(contest) is (kernel if kernel_wins else seasonal)
