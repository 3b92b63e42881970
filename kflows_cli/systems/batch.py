"""Fetching many systems at once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kflows_cli.pool import run_in_pool
from kflows_cli.progress import Progress, silent
from kflows_cli.resources import available_cpus
from kflows_cli.systems.cache import (
    Trajectory,
    cache_file,
    cache_folder,
    check_size,
    fetch_system,
    prepare_folder,
    read_cached,
)
from kflows_cli.systems.catalogue import check_system


def fetch_systems(
    names: Sequence[str],
    *,
    samples: int = 7200,
    points_per_period: int = 100,
    cache: Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Trajectory | Exception]:
    """Each system's trajectory, or why there is none: one failure does not stop the rest."""
    names = list(dict.fromkeys(map(check_system, names)))
    outcomes: dict[str, Trajectory | Exception] = {}
    for name in names:
        check_size(name, samples, points_per_period)
        if found := read_cached(cache_file(name, samples, points_per_period, cache)):
            outcomes[name] = found
    if missing := [name for name in names if name not in outcomes]:
        prepare_folder(cache_folder(cache))
        fetch = partial(fetch_system, samples=samples, points_per_period=points_per_period, cache=cache)
        progress("Integrating", len(outcomes), len(names))
        with run_in_pool(fetch, missing, jobs or available_cpus()) as finished:
            for name, outcome in finished:
                outcomes[name] = outcome
                progress("Integrating", len(outcomes), len(names))
    return {name: outcomes[name] for name in names}
