"""The replication under the authors' recipe: what it keeps, how it resumes, and what its tables say."""

import pandas as pd
import pytest

from benchmarks.study import replication
from benchmarks.study.replication_tables import lead
from kflows_cli.study.planning import Grid, plan_systems


def small_plan(protocol):
    penalties = (0.1,) if protocol == "as-run" else (0, 0.1)
    shared = {"recipe": "authors", "iterations": 2}
    return plan_systems(
        Grid(protocol, replication.FLOWS, (), penalties, 2, shared=shared), ["Henon"], 60, None
    )


def test_a_kept_system_is_not_run_or_added_again(tmp_path):
    """The two protocols also share a map's cached rows, whatever sampling each asks for."""
    as_run, paper = small_plan("as-run"), small_plan("paper")
    first = replication.measure(as_run, tmp_path)
    replication.keep(first, tmp_path)
    assert (replication.is_kept(as_run, tmp_path), replication.is_kept(paper, tmp_path)) == (True, False)
    second = replication.measure(paper, tmp_path)
    replication.keep(second, tmp_path)
    replication.keep(first.assign(smape=0.0), tmp_path)
    kept = replication.read(tmp_path)
    assert list(kept.smape) == pytest.approx([*first.smape, *second.smape], rel=1e-4)
    assert list(first[first.reported].as_run_hd) == list(first.groupby("method").as_run_hd.min())
    assert list(second[second.reported].fold) == [0, 0]


def test_every_fourth_system_is_planned_under_both_protocols():
    plans = [part.plan for part in replication.parts()]
    assert (
        len({(plan.protocol, *plan.systems, method) for plan in plans for method in plan.methods}) == 33 * 6
    )
    assert {plan.recipe for plan in plans} == {"authors"}


def planted_cells(systems):
    """Sparse KF has half the SMAPE of Regular KF in its best run, and twice it at λ₂ = 0.01."""
    runs = [("regular-kf", 0, True, 1, 5), ("regular-kf", 0, False, 0.1, 6)]
    runs += [
        ("sparse-kf", 1, True, 0.5, 1),
        ("sparse-kf", 0.01, False, 0.1, 3),
        ("sparse-kf", 0.01, False, 2, 2),
    ]
    rows = [
        ("as-run", system, method, penalty, 1, reported, smape * n, distance, None, 1.0, None)
        for n, system in enumerate(replication.systems()[:systems], start=1)
        for method, penalty, reported, smape, distance in runs
    ]
    return pd.DataFrame(rows, columns=replication.COLUMNS)


def test_the_lead_is_judged_on_the_systems_that_are_in():
    _, best, alike, honest, _ = lead(planted_cells(7)).values[:, 1:].tolist()
    assert best == ["7", "4", "2", "7", "0", "0.5", "0.0156", "Yes"]
    assert alike == ["7", "4", "8", "0", "7", "2", "0.0156", "No"]
    assert (honest[0], honest[-1]) == ("0", "Too few systems")
    assert set(lead(planted_cells(5))["Sparse KF leads"]) == {"Too few systems"}


def test_one_penalty_is_compared_by_the_mean_of_its_folds():
    """Sparse KF's list has the cells without a penalty too, and fold 0 is a refit."""
    runs = [
        ("regular-kf", 0, 1, 1),
        ("regular-kf", 0, 2, 3),
        ("regular-kf", 0, 0, 50),
        ("sparse-kf", 0, 1, 1),
    ]
    runs += [("sparse-kf", 0.01, 1, 4), ("sparse-kf", 0.01, 2, 8), ("sparse-kf", 1, 1, 0.1)]
    rows = [("paper", "Aizawa", *run[:3], False, run[3], None, None, 1.0, None) for run in runs]
    assert lead(pd.DataFrame(rows, columns=replication.COLUMNS)).values[-1, 1:4].tolist() == ["1", "2", "6"]
