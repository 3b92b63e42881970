"""`--device cuda` beside the CPUs of the same machine: the time to fit and predict, and their agreement."""

import time

import numpy as np
import pandas as pd
import torch

from benchmarks.record import record
from kflows_cli import Forecaster, fetch_system

# System, method and training rows. The CPU is left out above MOST_CPU_ROWS.
CASES = [
    *(("Lorenz", method, 7200) for method in ("rbf", "sparse-kf", "regular-kf", "auto")),
    ("Chua", "auto", 7200),
    *(("Lorenz", method, 28_800) for method in ("rbf", "sparse-kf", "regular-kf")),
    *(("Lorenz", method, 72_000) for method in ("rbf", "regular-kf")),
]
MOST_CPU_ROWS, TEST_ROWS = 30_000, 7200


def measure(system: str, method: str, rows: int) -> dict[str, object]:
    trajectory = fetch_system(system, samples=rows)
    later, units = trajectory.continuation.values[:TEST_ROWS], trajectory.training.values.std(axis=0)
    figures: dict[str, object] = {"system": system, "method": method, "rows": rows}
    predicted = {}
    torch.cuda.reset_peak_memory_stats()
    for device in ("cpu", "cuda") if rows <= MOST_CPU_ROWS else ("cuda",):
        began = time.perf_counter()
        predicted[device] = Forecaster(method, device=device).fit(trajectory.training.values).predict(later)
        figures[f"{device}_seconds"] = time.perf_counter() - began
        figures[f"{device}_rmse"] = _rmse((predicted[device] - later) / units)
    figures["gpu_gb"] = torch.cuda.max_memory_allocated() / 1e9
    if "cpu" in predicted:
        figures["difference"] = _rmse((predicted["cuda"] - predicted["cpu"]) / units)
    print(figures, flush=True)
    return figures


def _rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(errors**2)))


if __name__ == "__main__":
    for method in ("rbf", "regular-kf"):  # To load the libraries of both factorisations.
        measure("Lorenz", method, 1500)
    record("gpu", pd.DataFrame([measure(*case) for case in CASES]), "python -m benchmarks.gpu", gpu=True)
