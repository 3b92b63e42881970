"""`kflows evaluate`: score a model on rows that it has not seen."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kflows_cli.cli import options
from kflows_cli.cli.console import print_json, say
from kflows_cli.cli.table_options import table_options
from kflows_cli.tables.options import TableOptions

if TYPE_CHECKING:
    from kflows_cli.series import Series

MEANINGS = {
    "smape": "one step ahead, in percent",
    "rmse": "one step ahead, in standard deviations",
    "hausdorff": "between the one-step predictions and the truth",
    "valid_steps": "running free, until the error passes 0.4 (mean of 8 starts)",
    "attractor_hausdorff": "between a long free run and the truth",
}


@click.command()
@options.model
@options.data("Rows to score. Repeat for more recordings.  [default: the continuation of the model's system]")
@click.option("--plot", type=options.FILE, help="Draw the phase portrait, trajectories and loss.")
@options.as_json
@options.cache
@table_options
def evaluate(
    model_path: Path,
    data: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
    cache: Path | None,
    table: TableOptions,
) -> None:
    """Score a model on rows that it has not seen."""
    from kflows_cli.api import Forecaster
    from kflows_cli.storage.files import check_outputs

    check_outputs([plot], options.files_read(model_path, *data))
    options.check_picture(plot)
    forecaster = Forecaster.load(model_path).set_params(table=table, note=say)
    evaluation = forecaster.evaluation(data or _continuation(forecaster.model_.series, cache))
    scores = evaluation.scores()
    if plot:
        from kflows_cli.pictures import evaluation_figure, save_figure

        save_figure(evaluation_figure(evaluation), plot)
    if as_json:
        print_json({"method": forecaster.model_.settings.method, "rows": len(evaluation.rows)} | scores)
        return
    click.echo(f"Scores of {forecaster.model_.settings.method} on {len(evaluation.rows):,} rows")
    for name, value in scores.items():
        shown = "blew up" if value == float("inf") else f"{value:.4g}" if value < 1000 else f"{value:,.0f}"
        click.echo(f"  {name:20}  {shown:10}  {MEANINGS.get(name, '')}")


def _continuation(training: "Series", cache: Path | None) -> "Series":
    from kflows_cli.systems.cache import fetch_system

    origin = training.origin
    if "system" not in origin:
        raise click.UsageError(
            "This model was trained on your own data. Give rows it has not seen with --data FILE."
        )
    return fetch_system(
        origin["system"],
        samples=origin["samples"],
        points_per_period=origin["points_per_period"],
        cache=cache,
    ).continuation
