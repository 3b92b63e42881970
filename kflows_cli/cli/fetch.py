"""`kflows fetch`: integrate named systems into the cache."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kflows_cli.cli.completion import system_names
from kflows_cli.cli.console import say, show_progress
from kflows_cli.errors import KflowsError
from kflows_cli.systems.catalogue import check_system, known_systems, study_systems

if TYPE_CHECKING:
    from kflows_cli.series import Series


@click.command()
@click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="NAME",
    help="A system to fetch. Repeat for more.",
    shell_complete=system_names,
)
@click.option("--all", "everything", is_flag=True, help="Fetch the 132 systems of the paper's study.")
@click.option("--list", "listing", is_flag=True, help="Print the names of the systems, and fetch nothing.")
@click.option("--samples", default=7200, show_default=True, help="Training rows. As many more follow them.")
@click.option("--points-per-period", default=100, show_default=True, help="Samples in a dominant period.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one system's training rows as a table.")
@click.option("--continuation", is_flag=True, help="With --csv, print the rows after the training rows.")
@click.option("--jobs", type=click.IntRange(min=1), help="Systems to integrate at once.  [default: all CPUs]")
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder of fetched systems.  [default: the user's cache folder]",
)
def fetch(
    systems: tuple[str, ...],
    everything: bool,
    listing: bool,
    samples: int,
    points_per_period: int,
    as_csv: bool,
    continuation: bool,
    jobs: int | None,
    cache: Path | None,
) -> None:
    """Integrate chaotic systems and keep them in the cache."""
    if listing:
        click.echo("\n".join(known_systems()))
        return
    names = list(dict.fromkeys([*map(check_system, systems), *(study_systems() if everything else ())]))
    if not names:
        raise click.UsageError("Say what to fetch: --system NAME, --all or --list.")
    if as_csv and len(names) > 1:
        raise click.UsageError("--csv prints one table. Give exactly one --system.")
    if continuation and not as_csv:
        raise click.UsageError("--continuation chooses the rows that --csv prints. Add --csv.")

    if not as_csv:
        _fetch_and_list(names, samples, points_per_period, cache, jobs)
        return

    from kflows_cli.systems.cache import fetch_system

    trajectory = fetch_system(names[0], samples=samples, points_per_period=points_per_period, cache=cache)
    _warn(trajectory.training)
    _print_table(trajectory.continuation if continuation else trajectory.training)


def _fetch_and_list(
    names: Sequence[str], samples: int, points_per_period: int, cache: Path | None, jobs: int | None
) -> None:
    from kflows_cli.systems.batch import fetch_systems
    from kflows_cli.systems.cache import cache_file

    with show_progress() as progress:
        outcomes = fetch_systems(
            names,
            samples=samples,
            points_per_period=points_per_period,
            cache=cache,
            jobs=jobs,
            progress=progress,
        )
    failures = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Exception)}
    for name, outcome in outcomes.items():
        if not isinstance(outcome, Exception):
            rows, columns = outcome.training.values.shape
            path = cache_file(name, samples, points_per_period, cache)
            click.echo(f"{name}: 2 × {rows} rows of {columns} column{'s' * (columns > 1)} in {path}")
            _warn(outcome.training)
    if len(names) == 1 and isinstance(only := failures.get(names[0]), KflowsError):
        raise only
    for name, error in failures.items():
        say(f"{name} failed: {error if isinstance(error, KflowsError) else repr(error)}")
    if failures:
        raise KflowsError(f"{len(failures)} of {len(names)} systems failed. The others are in the cache.")


def _warn(series: "Series") -> None:
    if warning := series.origin.get("warning"):
        say(f"Warning: {warning}")


def _print_table(series: "Series") -> None:
    """Python writes the shortest digits that read back as the same float."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(series.columns)
    table.writerows(series.values.tolist())
