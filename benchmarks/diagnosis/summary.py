"""The docs' tables, from one line for each case."""

import numpy as np
import pandas as pd


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    chaotic = results[results["kind"] == "chaotic"]
    return {"diagnosis-verdicts": _verdicts(results), "diagnosis-exponents": _exponents(chaotic)}


def _parts(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    seen = results["development"]
    return {"Development": results[seen], "The others": results[~seen], "All": results}


def _verdicts(results: pd.DataFrame) -> pd.DataFrame:
    def line(name: str, part: pd.DataFrame) -> dict[str, object]:
        right, undecided = part["verdict"] == part["kind"], part["verdict"] == "undecided"
        return {
            "Series": name,
            "Number": len(part),
            "One column": (part["columns"] == 1).sum(),
            "Right": right.sum(),
            "Undecided": undecided.sum(),
            "Wrong": (~right & ~undecided).sum(),
            "Wrongly chaotic": (~right & (part["verdict"] == "chaotic")).sum(),
        }

    kinds = {str(kind).capitalize(): part for kind, part in results.groupby("kind", sort=False)}
    return pd.DataFrame([line(*each) for each in (kinds | _parts(results)).items()]).astype(str)


def _exponents(chaotic: pd.DataFrame) -> pd.DataFrame:
    """A missing exponent counts as an infinite error, and as an interval that misses."""

    def line(name: str, part: pd.DataFrame) -> dict[str, object]:
        def errors(estimates: pd.DataFrame) -> pd.DataFrame:
            return (estimates.div(part["true"], axis=0) - 1).abs().fillna(np.inf)

        theirs, held = errors(part.filter(like="nolds")), part["true"].between(part["low"], part["high"])
        return {
            "Chaotic series": name,
            "Number": len(part),
            "Median error": f"{errors(part[['exponent']]).median().item():.1%}",
            "Intervals that hold the truth": f"{held.mean():.0%}",
            "Their median half-width": f"±{((part['high'] - part['low']) / 2 / part['true']).median():.0%}",
            "nolds, best setting": f"{theirs.median().min():.0%}",
            "nolds, best for each series": f"{theirs.min(axis=1).median():.0%}",
        }

    lone = chaotic["columns"] == 1
    parts = {"One column": chaotic[lone], "All columns": chaotic[~lone]} | _parts(chaotic)
    return pd.DataFrame([line(*each) for each in parts.items()]).astype(str)
