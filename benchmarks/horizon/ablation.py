"""`python -m benchmarks.horizon.ablation`: the score without each stage of auto. It resumes."""

import copy
import json
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import joblib

from benchmarks.horizon.cases import Case, load_case
from benchmarks.horizon.ours import fit_auto, run_of
from benchmarks.horizon.scoring import score
from benchmarks.record import show
from kflows_cli.methods.auto import menu
from kflows_cli.methods.auto.contest import Fit
from kflows_cli.methods.auto.examples import Examples
from kflows_cli.methods.auto.stages import STAGES
from kflows_cli.runtime.pool import run_in_pool
from kflows_cli.runtime.resources import available_cpus

# The first column of the coarse cases, from 500 rows.
SHORT_PARTIAL, FEW_ROWS = "short partial", 500
# Development systems, the three maps and one measured series.
NAMES = {
    "clean": "BeerRNN Blasius CaTwoPlus Chua Colpitts Duffing FluidTrampoline ForcedVanDerPol HyperQi YuWang",
    "partial": "Aizawa JerkCircuit QiChen SprottL",
    "noisy": "Aizawa Bouali JerkCircuit Thomas",
    "maps": "Henon Ikeda Logistic",
    "short": "Aizawa Colpitts Henon HyperLorenz Ikeda SprottB",
    SHORT_PARTIAL: "Aizawa Colpitts HyperLorenz SprottB",
    "coarse": "Aizawa Colpitts HyperLorenz SprottB",
    "measured": "sunspots",
}
CASES = [(group, name) for group, names in NAMES.items() for name in names.split()]
NOTHING = "Nothing"
# Valid steps and seconds of training, by the stage left out.
Outcome = dict[str, tuple[float, float]]


class Memory:
    """Searches that differ in one stage share most fits, so each is made once and timed as if anew."""

    def __init__(self) -> None:
        self.kept: dict[str, tuple[Any, float]] = {}
        self.saved = 0.0

    def of(self, function: Callable[..., Any], key: Callable[..., Any]) -> Callable[..., Any]:
        def remembering(*arguments: Any, **options: Any) -> Any:
            if (name := joblib.hash((function.__name__, key(*arguments, **options)))) in self.kept:
                self.saved += self.kept[name][1]
            else:
                began = time.process_time()
                self.kept[name] = function(*arguments, **options), time.process_time() - began
            return copy.copy(self.kept[name][0])

        return remembering


def without_each(which: tuple[str, str]) -> Outcome:
    case, memory = _case(*which), Memory()
    # Many more starts than the benchmark's, to tell a stage's worth from luck.
    apart = max(1, (case.starts[1] - case.starts[0]) // 4)
    case = replace(case, starts=tuple(range(case.starts[0], case.starts[-1], apart)))
    fit_auto(load_case("short", "Henon"))  # Imports are not timed.

    def of_fit(fit: Fit, examples: Examples, *_: Any) -> Any:
        parts = [part.stored() for part in fit.design.parts]
        return parts, examples.scaled, replace(fit, design=replace(fit.design, parts=()))

    with ExitStack() as stack:
        stack.enter_context(patch.object(Fit, "entered", memory.of(Fit.entered, of_fit)))
        for name in ("learn_metric", "farthest_points"):
            remembering = memory.of(getattr(menu, name), lambda *arguments, **options: (arguments, options))
            stack.enter_context(patch.object(menu, name, remembering))
        reached: list[str] = []
        outcome = {NOTHING: _timed(case, memory, {name: _noting(name, reached) for name in STAGES})}
        for name in STAGES:
            others = {other: stage for other, stage in STAGES.items() if other != name}
            outcome[name] = _timed(case, memory, others) if name in reached else outcome[NOTHING]
    return outcome


def _case(group: str, name: str) -> Case:
    if group != SHORT_PARTIAL:
        return load_case(group, name)
    case = load_case("coarse", name)
    return replace(case, seen=case.seen[:, :1], truth=case.truth[:, :1], training_rows=FEW_ROWS)


def _noting(name: str, reached: list[str]) -> Any:
    """The stage, noting whether it changed the search at all."""
    stage = STAGES[name]

    def noted(search: Any) -> Any:
        before = len(search.contest.entries)
        try:
            yield from stage(search)
        finally:
            reached.extend([name] * (before != len(search.contest.entries)))

    return noted


def _timed(case: Case, memory: Memory, stages: dict[str, Any]) -> tuple[float, float]:
    began = time.process_time() + memory.saved
    with patch.dict(STAGES, stages, clear=True):
        model = fit_auto(case)
    seconds = time.process_time() + memory.saved - began
    result = score(case, run_of(model))
    return 1 / result if case.group == "measured" else max(result, 1.0), seconds


def table(outcomes: dict[str, Outcome]) -> list[list[str]]:
    rows = [
        [
            "Left out",
            "Valid steps",
            "Cases that lose a tenth",
            "Cases that gain it",
            "Worst case",
            "Training time",
        ]
    ]
    for stage in STAGES:
        if all(each[stage] == each[NOTHING] for each in outcomes.values()):
            continue  # It is for other kinds of series.
        steps, seconds = (
            {case: each[stage][place] / each[NOTHING][place] for case, each in outcomes.items()}
            for place in (0, 1)
        )
        worst = min(steps, key=steps.__getitem__)
        rows.append(
            [
                stage,
                f"{geometric_mean(steps.values()):.2f}",
                str(sum(ratio < 0.9 for ratio in steps.values())),
                str(sum(ratio > 1 / 0.9 for ratio in steps.values())),
                f"{steps[worst]:.2f} ({worst})",
                f"{geometric_mean(seconds.values()):.2f}",
            ]
        )
    return rows


if __name__ == "__main__":
    kept = Path(sys.argv[1] if sys.argv[1:] else "ablation.json")
    outcomes = json.loads(kept.read_text()) if kept.exists() else {}
    with run_in_pool(
        without_each, [c for c in CASES if " ".join(c) not in outcomes], available_cpus()
    ) as done:
        for case, outcome in done:
            if isinstance(outcome, Exception):
                raise outcome
            outcomes[" ".join(case)] = outcome
            kept.write_text(json.dumps(outcomes))
    show("horizon-ablation", table(outcomes), "python -m benchmarks.horizon.ablation")
