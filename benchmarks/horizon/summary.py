"""The results against their targets, as Markdown tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from benchmarks.horizon.cases import DEVELOPMENT, GROUPS
from benchmarks.horizon.results import Result

TUNED_RIVALS = ("gaussian", "polynomial", "reservoir")
NEAR_THE_CAP = 4000
RATIO_TARGETS = {"partial": 1.2, "noisy": 1.2, "maps": 1.0, "short": 1.0, "coarse": 1.0}
WORST_SHOWN = 8


@dataclass(frozen=True)
class Contest:
    """One case's scores, by forecaster."""

    group: str
    name: str
    scores: dict[str, float]
    lyapunov_per_step: float

    @property
    def best_rival(self) -> float:
        return max(self.scores[rival] for rival in TUNED_RIVALS)

    @property
    def ratio(self) -> float:
        """Fewer than one valid step counts as one, so that a ratio is never zero or infinite."""
        return max(self.scores["auto"], 1) / max(self.best_rival, 1)


def summarise(results: Sequence[Result]) -> str:
    by_case: dict[tuple[str, str], Contest] = {}
    for result in results:
        empty = Contest(result.group, result.name, {}, result.lyapunov_per_step or 0.0)
        by_case.setdefault((result.group, result.name), empty).scores[result.forecaster] = result.score
    contests = [contest for contest in by_case.values() if contest.scores.keys() >= set(TUNED_RIVALS)]
    simulated = [contest for contest in contests if contest.group != "measured"]
    entered = [contest for contest in simulated if "auto" in contest.scores]
    sections = [
        _table(
            "Rivals: median valid steps (Lyapunov times)",
            ("Group", "Cases", *TUNED_RIVALS, "Best"),
            _rivals(simulated),
        ),
        _table(
            "auto over the best rival",
            (
                "Cases",
                "Number",
                "Geometric mean",
                "Target",
                "Under 0.5",
                "Median Lyapunov times",
                "Best rival's",
            ),
            _targets(entered),
        ),
        _table("auto on the clean systems", ("Measure", "Result"), _habits(entered)),
        _table("Worst cases", ("Group", "Name", "auto", "Best rival", "Ratio"), _worst(entered)),
        _table(
            "Measured series: RMSE in deviations",
            ("Name", *TUNED_RIVALS, "linear", "auto"),
            _measured(contests),
        ),
    ]
    return "\n\n".join(filter(None, sections)) or "No results yet."


def _rivals(contests: list[Contest]) -> Iterator[list[str]]:
    for group, names in GROUPS.items():
        if chosen := [contest for contest in contests if contest.group == group]:
            columns = [[contest.scores[rival] for contest in chosen] for rival in TUNED_RIVALS]
            columns.append([contest.best_rival for contest in chosen])
            cells = [f"{median(steps):,.0f} ({_lyapunov_times(chosen, steps)})" for steps in columns]
            yield [group, f"{len(chosen)} of {len(names)}", *cells]


def _targets(contests: list[Contest]) -> Iterator[list[str]]:
    clean = [contest for contest in contests if contest.group == "clean"]
    rows = [
        ("clean", "20 Lyapunov times; at most 5 under 0.5", clean),
        ("clean, best rival under 4,000", "1.3", [one for one in clean if one.best_rival < NEAR_THE_CAP]),
        ("clean, near the cap", "0.95", [one for one in clean if one.best_rival >= NEAR_THE_CAP]),
        *(
            (group, f"{target:g}", [one for one in contests if one.group == group])
            for group, target in RATIO_TARGETS.items()
        ),
    ]
    for label, target, chosen in rows:
        if chosen:
            yield _target_row(label, target, chosen)
        development = [contest for contest in chosen if contest.name in DEVELOPMENT]
        rest = [
            contest for contest in chosen if contest.name in GROUPS["clean"] and contest not in development
        ]
        for part, members in (("development third", development), ("the rest", rest)):
            if members:
                yield _target_row(f"– {part}", "", members)


def _target_row(label: str, target: str, contests: list[Contest]) -> list[str]:
    ratios = [contest.ratio for contest in contests]
    return [
        label,
        str(len(contests)),
        f"{geometric_mean(ratios):.2f}",
        target,
        str(sum(ratio < 0.5 for ratio in ratios)),
        _lyapunov_times(contests, [contest.scores["auto"] for contest in contests]),
        _lyapunov_times(contests, [contest.best_rival for contest in contests]),
    ]


def _habits(contests: list[Contest]) -> Iterator[list[str]]:
    if not (clean := [one for one in contests if "on-attractor" in one.scores]):
        return
    strays = [one.name for one in clean if not one.scores["on-attractor"]]
    yield ["20,000 steps stay on the attractor", f"{len(clean) - len(strays)} of {len(clean)}"]
    yield ["Those that do not", ", ".join(strays)]
    for label, key in (("Seconds to train", "train-seconds"), ("Forecast steps a second", "steps-a-second")):
        values = sorted(one.scores[key] for one in clean)
        yield [label, f"median {median(values):,.0f}, from {values[0]:,.1f} to {values[-1]:,.0f}"]
    below_cap = [one.scores for one in clean if one.scores["auto"] < NEAR_THE_CAP]
    close = sum(0.5 <= scores["expected"] / max(scores["auto"], 1) <= 2 for scores in below_cap)
    yield [
        "Its expected steps are within a factor of 2",
        f"{close} of the {len(below_cap)} that last under 4,000",
    ]


def _worst(contests: list[Contest]) -> Iterator[list[str]]:
    for group in GROUPS:
        losses = [contest for contest in contests if contest.group == group and contest.ratio < 1]
        for one in sorted(losses, key=lambda contest: contest.ratio)[:WORST_SHOWN]:
            yield [
                group,
                one.name,
                f"{one.scores['auto']:,.0f}",
                f"{one.best_rival:,.0f}",
                f"{one.ratio:.2f}",
            ]


def _measured(contests: list[Contest]) -> Iterator[list[str]]:
    for contest in contests:
        if contest.group == "measured":
            scores = [contest.scores.get(name) for name in (*TUNED_RIVALS, "linear", "auto")]
            yield [contest.name, *("" if score is None else f"{score:.3f}" for score in scores)]


def _lyapunov_times(contests: list[Contest], steps: list[float]) -> str:
    return f"{median(count * one.lyapunov_per_step for one, count in zip(contests, steps, strict=True)):.1f}"


def _table(title: str, header: Sequence[str], rows: Iterator[list[str]]) -> str:
    if not (body := list(rows)):
        return ""
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
