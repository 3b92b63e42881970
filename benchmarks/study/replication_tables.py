"""The replication's tables in docs/method.md. Each line says how many systems it holds."""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.record import RESULTS
from kflows_cli.study.plan import AS_RUN, PAPER
from kflows_cli.study.report.published import printed
from kflows_cli.study.report.summaries import FEWEST_PAIRS
from kflows_cli.study.report.table import shown

PAIR = ["regular-kf", "sparse-kf"]
# The default of `kflows train`. With one penalty, Sparse KF has as many tries as Regular KF.
ONE_PENALTY = 0.01


def tables(cells: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"recipe-lead": lead(cells), "recipe-width": width(cells)}


def lead(cells: pd.DataFrame) -> pd.DataFrame:
    as_run = _scores(cells[cells.reported], AS_RUN, PAIR)
    alike = cells[cells.lambda2.isin([0, ONE_PENALTY])].sort_values("as_run_hd")
    folds = alike[(alike.fold > 0) & ((alike.method == "regular-kf") | (alike.lambda2 > 0))]
    means = folds.groupby(["protocol", "system", "method"], as_index=False).smape.mean()
    comparisons = {
        "Printed, on the systems of the next line": _printed(as_run),
        "`as-run`: best of 18 against best of 3": as_run,
        f"`as-run` with λ₂ = {ONE_PENALTY}: best of 3 each": _scores(alike, AS_RUN, PAIR),
        "`paper`: best of 7 against 1": _scores(cells[cells.reported], PAPER, PAIR),
        f"`paper` with λ₂ = {ONE_PENALTY}: mean of 3 folds each": _scores(means, PAPER, PAIR),
    }
    header = ["Comparison", "Systems", "Regular KF", "Sparse KF", "Sparse better", "Regular better"]
    lines = [[label, *_compared(pairs)] for label, pairs in comparisons.items()]
    return pd.DataFrame(lines, columns=[*header, "Median ratio", "p", "Sparse KF leads"])


def width(cells: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for protocol in (AS_RUN, PAPER):
        recipe = _scores(cells[cells.reported], protocol, ["trained-rbf"])
        study = pd.read_csv(RESULTS / f"study-{protocol}.csv").assign(protocol=protocol)
        usual = _scores(study, protocol, ["rbf", "trained-rbf"]).loc[recipe.index]
        theirs = _printed(recipe) if protocol == AS_RUN else recipe[:0]
        medians = [_median(each) for each in (usual["rbf"], usual["trained-rbf"], recipe, theirs)]
        wins = int((recipe["trained-rbf"] < usual["rbf"]).sum())
        lines.append([f"`{protocol}`", *map(shown, [len(recipe), *medians, wins])])
    header = ["Protocol", "Systems", "RBF", "Trained, default", "Trained, recipe", "Trained, printed"]
    return pd.DataFrame(lines, columns=[*header, "Recipe beats RBF"])


def _scores(cells: pd.DataFrame, protocol: str, methods: list[str]) -> pd.DataFrame:
    """Each method's first SMAPE, on the systems where they all have one."""
    own = cells[cells.protocol == protocol].drop_duplicates(["system", "method"])
    return own.pivot(index="system", columns="method", values="smape").reindex(columns=methods).dropna()


def _printed(like: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {method: [printed(s, method, "smape") for s in like.index] for method in like}, dtype=float
    )


def _compared(pairs: pd.DataFrame) -> list[str]:
    regular, sparse = (pairs[method] for method in PAIR)
    ratios = sparse / regular
    logs = np.log(ratios[ratios != 1])
    chance, verdict = None, "Too few systems"
    if len(pairs) >= FEWEST_PAIRS:
        chance = float(wilcoxon(logs).pvalue) if len(logs) else 1.0
        verdict = "Yes" if chance < 0.05 and logs.median() < 0 else "No"
    counts = [int((logs < 0).sum()), int((logs > 0).sum())]
    return [
        *map(shown, [len(pairs), _median(regular), _median(sparse), *counts, _median(ratios), chance]),
        verdict,
    ]


def _median(values: pd.Series | pd.DataFrame) -> float | None:
    return float(np.median(values)) if len(values) else None
