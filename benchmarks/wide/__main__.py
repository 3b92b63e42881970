"""`python -m benchmarks.wide FOLDER [WORDS ...]` runs the cases whose names have any of the words, or all.

Each runs in a process of its own, on one thread. FOLDER keeps the finished ones, and the table of those is
recorded.
"""

import json
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")

from benchmarks.record import show
from benchmarks.wide.cases import CASES

HEADER = "Case", "auto", "For comparison", "Training, s", "Memory, GB", "What it found"


def measured(name: str) -> dict:
    return CASES[name]()


def line(name: str, result: dict) -> list[str]:
    ours, beside = "", ""
    if "exponent" in result:
        ours = f"{result['steps'] * result['exponent']:.1f} Lyapunov times"
        beside = f"A Lyapunov time is {1 / result['exponent']:.1f} steps"
    elif "oracle" in result:
        ours = f"{result['steps'] / result['oracle']:.2f} of the oracle"
        beside = f"The oracle lasts {result['oracle']:.0f} steps"
    elif "steps" in result:
        ours = f"{result['steps']:,.0f} steps"
    elif "rmse" in result:
        ours, beside = f"RMSE {result['rmse']:.3f}", f"The mean {result['mean']:.3f}"
    if "polynomials" in result:
        beside = (
            f"Polynomial {result['polynomials']['steps']:.0f}, reservoir {result['reservoirs']['steps']:.0f}"
        )
    ours = "at least " * result.get("outlasted", False) + ours
    return [name, ours, beside, f"{result['seconds']:.0f}", f"{result['gigabytes']:.1f}", result["found"]]


def main(folder: Path, words: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: folder / (re.sub(r"\W+", "-", name) + ".json") for name in CASES}
    for name, file in files.items():
        if not file.exists() and any(word in name for word in words or [""]):
            with ProcessPoolExecutor(1) as pool:
                file.write_text(json.dumps(pool.submit(measured, name).result()))
            print(name, file.read_text(), flush=True)
    lines = [line(name, json.loads(file.read_text())) for name, file in files.items() if file.exists()]
    show("wide", [HEADER, *lines], "python -m benchmarks.wide FOLDER")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
