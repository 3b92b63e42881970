"""The ablation shares fits between its searches, which must not change their results."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from benchmarks.horizon import ablation
from benchmarks.horizon.cases import load_case
from benchmarks.horizon.ours import fit_auto, run_of
from benchmarks.horizon.scoring import score
from kflows_cli.methods.auto.stages import STAGES


@pytest.mark.slow
def test_a_score_without_a_stage_is_that_of_a_fresh_search(monkeypatch):
    stage, case = "Trying polynomial maps", load_case("short", "Henon")
    monkeypatch.setattr(ablation, "score", lambda many, run: score(replace(many, starts=case.starts), run))
    outcome = ablation.without_each(("short", "Henon"))
    with patch.dict(STAGES):
        del STAGES[stage]
        assert outcome[stage][0] == score(case, run_of(fit_auto(case))) != outcome[ablation.NOTHING][0]
