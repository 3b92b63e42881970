"""From a series to a model: search, check that the winner's long runs hold, and fit it to all the rows."""

from dataclasses import replace

import numpy as np

from kflows_cli.arrays import Indices
from kflows_cli.auto.contest import Contest, Entry, fit_design
from kflows_cli.auto.design import Design, design_of
from kflows_cli.auto.examples import Examples, evenly
from kflows_cli.auto.judge import make_folds
from kflows_cli.auto.outlook import Outlook, outlook
from kflows_cli.auto.search import Search
from kflows_cli.auto.views import longest_delay, time_scale
from kflows_cli.methods.method import method
from kflows_cli.progress import Progress
from kflows_cli.regression.embedding import Embedding
from kflows_cli.regression.model import Model
from kflows_cli.series import Series
from kflows_cli.settings import Settings
from kflows_cli.threads import given_threads

FEWEST_WINDOWS = 12
MOST_WINDOWS = 30_000
FINALISTS = 4
# The share of its accuracy, in digits, that a design forfeits if all its long runs stray.
STRAYING_COST = 0.3


@method("auto", delay=None)
def auto(series: Series, settings: Settings, rows: Indices | None, progress: Progress) -> Model:
    """The kernel, window and ridge whose free runs last longest on held-out training rows."""
    embedding = Embedding.of(series, int(settings.delay or 1), settings.unobserved).centred(series.values)
    embedding.training_rows(series.values, FEWEST_WINDOWS, among=rows)
    with given_threads(), np.errstate(all="ignore"):
        examples = replace(Examples.of(embedding, series.values), among=rows)
        scale = time_scale(examples)
        examples = examples if settings.delay else examples.with_delay(longest_delay(examples, scale))
        contest = Contest(examples, make_folds(examples.rows, steps=int(np.clip(12 * scale, 24, 240))))
        search = Search(contest, scale, [series.columns[column] for column in embedding.observed])
        ranking = search.run(progress)
        winner, seen = _steadiest(ranking, ranking[0] in search.plain, series, contest.folds[0].starts)

        delay = int(settings.delay or winner.examples.embedding.delay)
        findings = {
            "expected_valid_steps": seen.valid_steps,
            "at_least": seen.at_least,
            "designs_tried": len(contest.entries),
        }
        model = Model(series, replace(settings, delay=delay), embedding, (), search.losses, findings)
        return _fitted(model, winner.design.for_delay(winner.examples, delay), examples.with_delay(delay))


def _steadiest(
    ranking: list[Entry], is_plain: bool, series: Series, starts: Indices
) -> tuple[Entry, Outlook]:
    """The first entry, unless its long runs stray and another is nearly as good without that."""
    tried: list[tuple[float, Entry, Outlook]] = []
    for entry in ranking[: 1 if is_plain else FINALISTS]:
        if any(loss <= entry.loss for loss, _, _ in tried):
            break
        model = Model(series, Settings(), entry.examples.embedding, entry.parts, filter=entry.design.filter)
        seen = outlook(model, starts[::2])
        tried.append((entry.loss * (1 - STRAYING_COST * np.sqrt(seen.strayed)), entry, seen))
    return min(tried, key=lambda finalist: finalist[0])[1:]


def refit(model: Model, series: Series) -> Model:
    """The same choices and scaling, with weights fitted to other rows."""
    model.embedding.training_rows(series.values, FEWEST_WINDOWS)
    design = design_of(model.parts, model.findings["design"], model.filter)
    examples = replace(
        Examples.of(model.embedding, model.series.values), scaled=model.embedding.scaled(series.values)
    )
    with given_threads(), np.errstate(all="ignore"):
        return _fitted(replace(model, series=series), design, examples)


def _fitted(model: Model, design: Design, examples: Examples) -> Model:
    rows = examples.rows if design.filter else evenly(examples.rows, MOST_WINDOWS)
    design, parts = fit_design(design, examples, rows)
    record = {"view": design.view, "penalty": design.penalty, "strength": design.strength}
    findings = model.findings | {"windows": len(rows), "design": record}
    return replace(model, embedding=examples.embedding, parts=parts, filter=design.filter, findings=findings)
