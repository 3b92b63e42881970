"""The result files, with a row for each series and forecaster, and the tables made from them."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measured.cases import SOURCES

COLUMNS = ["series", "forecaster", "rmse", "seconds", "coverage", "interval_score"]
LABELS = {"autoregression": "AR by AIC", "analogues": "Analogues", "chronos-2": "Chronos-2", "auto": "`auto`"}
RELEASED = "0.2.0"


def table_of(forecaster: str) -> str:
    return "measured-auto" if forecaster == "auto" else "measured-rivals"


def read(folder: Path, score: str) -> pd.DataFrame:
    """Series × forecasters."""
    rows = pd.concat([_rows(folder, forecaster) for forecaster in ("auto", RELEASED)])
    scores = rows.pivot(index="series", columns="forecaster", values=score)
    return scores.reindex(index=list(SOURCES), columns=[*LABELS, RELEASED]).astype(float)


def add(folder: Path, series: str, forecaster: str, scores: dict[str, float]) -> None:
    rows = _rows(folder, forecaster).to_dict("records")
    _write(folder, forecaster, pd.DataFrame([*rows, {"series": series, "forecaster": forecaster} | scores]))


def forget(folder: Path, series: Collection[str], forecasters: Collection[str]) -> None:
    for forecaster in forecasters:
        rows = _rows(folder, forecaster)
        _write(folder, forecaster, rows[~(rows["series"].isin(series) & (rows["forecaster"] == forecaster))])


def _rows(folder: Path, forecaster: str) -> pd.DataFrame:
    """All those of the file that holds this forecaster's."""
    path = folder / f"{table_of(forecaster)}.csv"
    return (pd.read_csv(path) if path.exists() else pd.DataFrame()).reindex(columns=COLUMNS)


def _write(folder: Path, forecaster: str, rows: pd.DataFrame) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = rows.reindex(columns=COLUMNS).sort_values(COLUMNS[:2])
    rows.to_csv(folder / f"{table_of(forecaster)}.csv", index=False, float_format="%.5g")


def tables(folder: Path) -> dict[str, pd.DataFrame]:
    """Of the series that have a result from every forecaster."""
    scores = read(folder, "rmse")[list(LABELS)].dropna()
    sources = [SOURCES[name] for name in scores.index]
    ratios = pd.DataFrame(
        {
            "Over the better of AR and analogues": scores["auto"]
            / scores[["autoregression", "analogues"]].min(axis=1),
            "Over Chronos-2": scores["auto"] / scores["chronos-2"],
        }
    )
    table = scores.rename(columns=LABELS).map("{:.3f}".format).join(ratios.map("{:.2f}".format))
    developed = np.array([source.development for source in sources], dtype=bool)
    table.insert(0, "Steps", [str(source.steps) for source in sources])

    def part(rows: np.ndarray) -> pd.DataFrame:
        means = np.exp(np.log(ratios[rows]).mean()).map("{:.2f}".format).to_frame("Geometric mean").T
        return pd.concat([table[rows], means]).fillna("").rename_axis("Series").reset_index()

    header, *bands = _bands(folder)
    return {
        "measured-development": part(developed),
        "measured-held-out": part(~developed),
        "measured-bands": pd.DataFrame(bands, columns=list(header)),
    }


def _bands(folder: Path) -> Iterator[tuple[str, ...]]:
    coverage, scores = (read(folder, score)[["auto", RELEASED]].dropna() for score in COLUMNS[-2:])
    ratios = scores["auto"] / scores[RELEASED]
    yield "Series", "Covers", "0.2.0 covers", "Interval score", "Ratio to 0.2.0's"
    for development, label in ((True, "those used in development"), (False, "the others")):
        names = [name for name in scores.index if SOURCES[name].development == development]
        for name in names:
            shares = (f"{share:.1%}" for share in coverage.loc[name])
            yield name, *shares, f"{scores.at[name, 'auto']:.3f}", f"{ratios[name]:.2f}"
        yield f"**Geometric mean of {label}**", "", "", "", f"**{np.exp(np.log(ratios[names]).mean()):.2f}**"
