"""The study's command line. RUN is the folder of a `kflows cv --all`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.record import record
from benchmarks.study import replication, tenfold
from benchmarks.study.recorded import finished, record_run, whole_study
from kflows_cli.cli.main import Commands
from kflows_cli.study.folder import Run
from kflows_cli.study.report.findings import Findings

run_argument = click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))


@click.group(cls=Commands, help=__doc__)
def study() -> None: ...


@study.command()
@run_argument
@click.option("--command", required=True, help="The command that made the run.")
def keep(folder: Path, command: str) -> None:
    """Write its finished systems to benchmarks/results. Use the machine and the commit that made it."""
    findings = Findings.of(Run.open(folder))
    if findings.run.plan != whole_study(findings.run.plan.protocol):
        raise click.UsageError(f"{folder} is not a study of all the systems with the defaults.")
    record_run(finished(findings), command)
    click.echo(findings.tally)


@study.command("tenfold")
@run_argument
def time_tenfold(folder: Path) -> None:
    """Time planning, --status and report on it, and on a copy with ten times the cells."""
    with TemporaryDirectory() as scratch:
        table = tenfold.measure(Run.open(folder), Path(scratch))
    record("study-tenfold", table, "python -m benchmarks.study tenfold RUN")


@study.command()
@click.option("--jobs", type=click.IntRange(min=1), default=1, show_default=True)
def replicate(jobs: int) -> None:
    """Run the authors' recipe on every fourth system that benchmarks/results lacks."""
    if replication.replicate(jobs):
        sys.exit(1)


if __name__ == "__main__":
    study()
