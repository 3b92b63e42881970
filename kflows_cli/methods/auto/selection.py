"""The one rule that picks the winner: a plain model stands until another clearly forecasts better."""

from collections.abc import Collection

import numpy as np

from kflows_cli.arrays import Array, stretches_of
from kflows_cli.methods.auto.contest import Contest, Entry
from kflows_cli.methods.auto.driven.repeats import repeats_itself
from kflows_cli.methods.auto.examples import evenly
from kflows_cli.methods.auto.fitters import SIMULATORS
from kflows_cli.methods.auto.judge import MOST_STARTS, USELESS, Squares, run_errors
from kflows_cli.methods.auto.outlook import expected_steps

FINALISTS = 4
# The share of its accuracy, in digits, that a design forfeits if all its long runs come to rest.
STALLING_COST = 0.3
# To displace a plainer entry: standard errors, beyond the challenger's handicap.
CLEAR = 1.5
# A challenger whose usual run is this much better need not have the smaller RMSE, which its worst runs set.
MUCH_LONGER = 0.3
# Through noise, valid steps overrule the size of the errors only if there are this many times as many.
FAR_LONGER = 2.0
# In the logarithm of the error of long runs from the inputs alone.
BETTER_SIMULATION = 0.05
# That error itself, in deviations, of a model that has the system's response about right.
FAITHFUL = 0.1
# On copies, errors below this tell nothing of other inputs. A network then comes before many basis functions.
AS_GOOD = 1e-3
# Luck counts for more in a short series. At this length a handicap doubles.
FEW_ROWS = 200
# To displace one without dynamics: twice the logarithm of the likelihood ratio of held-out single steps.
# Those are independent, while the runs of a random walk overlap so much that luck passes for skill.
LIKELIER = 5.0


def winner(contest: Contest, barred: Collection[Entry] = ()) -> Entry:
    """The plain entries challenge in turn, plainest first, and then the best of the others."""
    challengers = [entry for entry in contest.plain if entry not in barred]
    others = [
        entry for entry in contest.ranked if entry not in [*contest.plain, *barred] and entry.has_dynamics
    ]
    if others:
        challengers.append(_longest_lasting(others, contest.is_precise))
    standing = challengers[0]
    for challenger in challengers[1:]:
        if _displaces(challenger, standing):
            standing = challenger
    if contest.examples.is_driven:
        simulated = [entry for entry in others if entry.designs[0].fitter in SIMULATORS]
        # Where the held-out rows are copies, a flexible design need only remember them.
        faithful = [entry for entry in simulated if entry.simulation_error < FAITHFUL]
        if faithful and repeats_itself(contest.examples.scaled):
            return min(
                faithful, key=lambda entry: (max(entry.simulation_error, AS_GOOD), entry.designs[0].size)
            )
        return _best_simulator(standing, [*others[:FINALISTS], *simulated]) if simulated else standing
    return _outlasting(standing, others)


def _best_simulator(standing: Entry, others: list[Entry]) -> Entry:
    """Short runs lean on the rows that they start from, and do not show the errors that build up slowly."""
    best = min(others, key=lambda entry: entry.simulation_error)
    least_gain = BETTER_SIMULATION * (1 + FEW_ROWS / len(standing.examples.rows))
    is_better = best.simulation_error < np.exp(-least_gain) * min(standing.simulation_error, USELESS)
    best = best if is_better else standing
    # A mean is the safer under new inputs, so one of its members must clearly beat it.
    close = np.exp(BETTER_SIMULATION) * best.simulation_error
    means = (entry for entry in others if entry is not best and best in entry.members)
    return next((entry for entry in means if entry.simulation_error < close), best)


def _outlasting(standing: Entry, others: list[Entry]) -> Entry:
    """Extrapolating a smooth curve is all but exact at first, which flatters it, and then soon fails."""
    longest = max([standing, *others], key=lambda entry: entry.log_horizons.mean())
    least = 0 if standing.is_noiseless else np.log(FAR_LONGER)
    return longest if lasts_longer(longest, standing, least) else standing


def lasts_longer(entry: Entry, other: Entry, least: float) -> bool:
    """Clearly, and by `least` in the logarithm of the valid steps."""
    return _is_clear((entry.log_horizons - other.log_horizons)[other.squares.has_run], least)


def _displaces(challenger: Entry, standing: Entry) -> bool:
    if not standing.has_dynamics:
        if not _likelihood_gain(challenger, standing) > LIKELIER:
            return False
        if not challenger.handicap:
            return True
    both = standing.squares.has_run & challenger.squares.has_run
    handicap = challenger.handicap * (1 + FEW_ROWS / len(standing.examples.rows))
    smaller = standing.squares.shares(both) - challenger.squares.shares(both)
    longer = standing.losses[both] - challenger.losses[both]
    is_better = _is_clear(smaller, handicap) or _is_clear(longer, handicap + MUCH_LONGER)
    return is_better and not _misses_a_season(challenger, standing)


def _misses_a_season(challenger: Entry, standing: Entry) -> bool:
    """A window shorter than a season does not tell its phase, and held-out rows may have no weekend.

    Runs from all the rows do. They flatter the challenger, which must then be ahead in them too.
    """
    if not standing.season:
        return False
    stretch = max(len(each) for fold in standing.folds for each in stretches_of(fold.hidden))
    if standing.season <= max(stretch, challenger.examples.embedding.delay):
        return False
    steps = standing.folds[0].steps
    rows = np.intersect1d(standing.examples.rows, challenger.examples.rows)[:-steps]
    if not len(starts := standing.examples.sound_starts(evenly(rows, MOST_STARTS))):
        return False
    new, old = (Squares.of([run_errors(each.models[0], starts, steps)]) for each in (challenger, standing))
    return new.mean > old.mean


def _is_clear(gains: Array, least: float) -> bool:
    return bool(gains.mean() > least + CLEAR * gains.std() / np.sqrt(len(gains)))


def _likelihood_gain(challenger: Entry, standing: Entry) -> float:
    new, old = challenger.one_step_squares, standing.one_step_squares
    both = ~np.isnan(new + old).any(axis=1)
    return float(both.sum() * np.log(old[both].mean(axis=0) / new[both].mean(axis=0)).sum())


def _longest_lasting(ranked: list[Entry], is_precise: bool) -> Entry:
    """One that its stage prefers stands unless the best beats it by its margin."""
    for entry in ranked:
        if entry.margin and not ranked[0].beats(entry, entry.margin):
            return entry

    if is_precise:
        return _best_in_the_long_run(ranked)

    def score(entry: Entry) -> float:
        # Where no run is right for long, the size of the errors matters as much.
        return (entry.loss + entry.squares.mean) / 2

    def charged(entry: Entry) -> float:
        return float(score(entry) + STALLING_COST * abs(entry.loss) * np.sqrt(entry.outlook.stalled))

    ranked, finalists = sorted(ranked, key=score), list[Entry]()
    for entry in ranked[:FINALISTS]:
        if any(charged(other) <= score(entry) for other in finalists):
            break
        finalists.append(entry)
    best = min(finalists, key=charged)
    steady = _best_in_the_long_run([best, *(entry for entry in ranked if entry is not best)])
    return steady if _long_run(steady) > FAR_LONGER * _long_run(best) else best


def _best_in_the_long_run(ranked: list[Entry]) -> Entry:
    """A design that strays may do so before chaos would have spoiled it, which short runs do not show."""
    finalists = []
    for entry in ranked[:FINALISTS]:
        finalists.append(entry)
        if not entry.outlook.strayed:
            break
    return max(finalists, key=_long_run)


def _long_run(entry: Entry) -> float:
    return expected_steps([entry.outlook])[0]
