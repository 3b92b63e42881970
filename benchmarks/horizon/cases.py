"""Every case of the benchmark, as data: `load_case(group, name)` for each name in `GROUPS[group]`."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.systems.cache import fetch_system
from kflows_cli.systems.catalogue import study_systems

# Methods are developed on these systems alone, and the rest are reported separately.
DEVELOPMENT = study_systems()[::3]
PANEL = study_systems()[::4]
MAPS = ("Henon", "Ikeda", "Logistic")
# Half of each list is in the development third.
SHORT_FLOWS = ("Aizawa", "Colpitts", "HyperLorenz", "SprottB", "Finance", "Halvorsen", "Lorenz", "Rossler")
COARSE_FLOWS = (*SHORT_FLOWS, "Thomas", "DoubleGyre")
# The steps over which a measured series is scored: several oscillations, or one solar cycle.
MEASURED_STEPS = {"laser": 50, "sunspots": 11}
FILE_STEPS = 100

GROUPS: dict[str, tuple[str, ...]] = {
    "clean": study_systems(),
    "partial": PANEL,
    "noisy": PANEL,
    "maps": MAPS,
    "short": MAPS + SHORT_FLOWS,
    "coarse": COARSE_FLOWS,
    "measured": tuple(MEASURED_STEPS),
}
STARTS = 8
MEASURED_STARTS = 100
NOISE = 0.01


@dataclass(frozen=True, eq=False)
class Case:
    group: str
    name: str
    # The whole series as a forecaster may see it, and as it is scored. They differ only by noise.
    seen: Array
    truth: Array
    training_rows: int
    # The first row of each forecast.
    starts: tuple[int, ...]
    # The most steps that a forecast runs.
    cap: int
    lyapunov_per_step: float | None = None

    @property
    def training(self) -> Array:
        return self.seen[: self.training_rows].copy()

    @property
    def histories(self) -> list[Array]:
        """Copies, so that a forecaster can neither reach the future through them nor change it."""
        return [self.seen[:start].copy() for start in self.starts]

    @property
    def scale(self) -> Array:
        """The unit of each column's error."""
        deviation: Array = self.truth[: self.training_rows].std(axis=0)
        return np.where(deviation > 0, deviation, 1.0)


def load_case(group: str, name: str) -> Case:
    """In the group `measured`, a name other than those in GROUPS is the path of a table of numbers."""
    match group:
        case "clean":
            return _simulated(group, name)
        case "partial":
            whole = _simulated(group, name)
            return replace(whole, seen=whole.seen[:, :1], truth=whole.truth[:, :1])
        case "noisy":
            clean = _simulated(group, name)
            noise = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(clean.truth.shape)
            return replace(clean, seen=clean.truth + NOISE * clean.scale * noise)
        case "maps":
            return _simulated(group, name, cap=200)
        case "short":
            # For a flow, the training rows span eight periods.
            cap = 200 if name in MAPS else 1000
            return _simulated(group, name, samples=1000, per_period=25, training=200, apart=100, cap=cap)
        case "coarse":
            return _simulated(group, name, samples=3000, per_period=15, training=3000, apart=125, cap=2000)
        case "measured":
            return _measured(name)
    raise ValueError(f"Unknown group {group!r}.")


def _simulated(
    group: str,
    name: str,
    *,
    samples: int = 7200,
    per_period: int = 100,
    training: int = 7200,
    apart: int = 275,
    cap: int = 5000,
) -> Case:
    trajectory = fetch_system(name, samples=samples, points_per_period=per_period)
    rows = np.vstack([trajectory.training.values, trajectory.continuation.values])
    starts = tuple(training + apart * k for k in range(STARTS))
    return Case(
        group, name, rows, rows, training, starts, cap, trajectory.training.origin["lyapunov_per_step"]
    )


def _measured(name: str) -> Case:
    if name == "laser":
        from reservoirpy.datasets import santafe_laser  # type: ignore[import-untyped]

        table = santafe_laser()
    elif name == "sunspots":
        from statsmodels.datasets import sunspots  # type: ignore[import-untyped]

        table = sunspots.load_pandas().data[["SUNACTIVITY"]]
    else:
        table = np.loadtxt(name, delimiter=",", ndmin=2)
    rows = np.array(table, dtype=np.float64)
    training, steps = 2 * len(rows) // 3, MEASURED_STEPS.get(name, FILE_STEPS)
    starts = np.unique(np.linspace(training, len(rows) - steps, MEASURED_STARTS).astype(int))
    return Case("measured", Path(name).stem, rows, rows, training, tuple(starts.tolist()), steps)
