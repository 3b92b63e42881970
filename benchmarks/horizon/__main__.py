"""The benchmark's command line."""

import shlex
import sys
from pathlib import Path

import click

from benchmarks.horizon import results
from benchmarks.horizon.cases import GROUPS
from benchmarks.horizon.rivals import RIVALS
from benchmarks.horizon.runner import plan, run_tasks
from benchmarks.horizon.summary import tables
from benchmarks.record import RESULTS, markdown, record_origin
from kflows_cli.cli.main import Commands

results_option = click.option(
    "--results",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=RESULTS,
    help="Folder of the result files.  [default: benchmarks/results]",
)


@click.group(cls=Commands)
def horizon() -> None:
    """How far ahead each forecaster stays right."""


@horizon.command()
@click.option("--group", "groups", multiple=True, type=click.Choice(list(GROUPS)), default=list(GROUPS))
@click.option("--name", "names", multiple=True, help="Only this system or series. Repeat for more.")
@click.option(
    "--forecaster",
    "forecasters",
    multiple=True,
    type=click.Choice([*RIVALS, "auto"]),
    default=list(RIVALS),
    help="[default: the rivals]",
)
@click.option(
    "--data",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="Another measured series: comma-separated numbers with no header.",
)
@click.option("--dev-only", is_flag=True, help="Leave out the systems that are not in the development third.")
@click.option("--redo", is_flag=True, help="Run cases that already have a result.")
@click.option("--jobs", type=click.IntRange(min=1), default=1, show_default=True)
@results_option
def run(
    groups: tuple[str, ...],
    names: tuple[str, ...],
    forecasters: tuple[str, ...],
    files: tuple[str, ...],
    dev_only: bool,
    redo: bool,
    jobs: int,
    folder: Path,
) -> None:
    """Score forecasters, carrying on from the results so far."""
    tasks = plan(groups, names, forecasters, files, dev_only)
    if unmatched := set(names) - {task.key[1] for task in tasks}:
        raise click.UsageError(f"The chosen cases have none named {', '.join(sorted(unmatched))}.")
    done = {} if redo else results.read(folder)
    tasks = [task for task in tasks if task.key not in done]
    failures = run_tasks(tasks, jobs, folder)
    for name in {results.table_of(task.forecaster) for task in tasks} if folder == RESULTS else ():
        record_origin(name, shlex.join(["python", "-m", "benchmarks.horizon", *sys.argv[1:]]))
    if failures:
        sys.exit(1)


@horizon.command()
@results_option
def summary(folder: Path) -> None:
    """Print the results as tables."""
    click.echo("\n\n".join(map(markdown, tables(results.read(folder).values()).values())))


if __name__ == "__main__":
    horizon()
