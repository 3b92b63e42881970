"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kflows_cli.cli.completion import method_names

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

model = click.argument("model_path", metavar="MODEL", type=FILE)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
cache = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder of fetched systems, calibrations and factors.  [default: the user's cache folder]",
)
device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="Where large kernel matrices are built and solved.",
)
interval = click.option(
    "--interval",
    type=float,
    metavar="LEVEL",
    help="A band that holds this share of the true values, such as 0.9. The first use calibrates it.",
)


def _load_plugins(ctx: click.Context, _: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in paths:
        from kflows_cli.kernels.plugins import load_plugin

        ctx.meta.setdefault("files_read", []).append(path)
        load_plugin(path)


plugin = click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_load_plugins,
    metavar="FILE.py",
    help="Run this Python file first, to register kernel terms of your own.",
)


def data(help: str) -> Decorator:
    return click.option("--data", multiple=True, type=click.Path(allow_dash=True), metavar="FILE", help=help)


def files_read(*named: Path | str | None) -> list[Path | str | None]:
    """The command's inputs, which no output may replace."""
    meta = click.get_current_context().meta
    return [*named, *meta.get("files_read", ())]


def was_typed(name: str) -> bool:
    """A value from the environment or a config file is only a default, and cannot conflict with a flag."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps"):
        raise click.UsageError(
            f"Cannot tell what kind of picture {path} is. End its name in .png, .svg or .pdf."
        )


def _delay(_: click.Context, __: click.Parameter, value: str | None) -> int | str | None:
    return int(value) if value and value.removeprefix("-").isdecimal() else value


def _names(_: click.Context, __: click.Parameter, value: str | None) -> Any:
    return None if value is None else tuple(name.strip() for name in value.split(",") if name.strip())


SETTINGS = (
    click.option(
        "--method",
        metavar="NAME",
        help="auto (default), sparse-kf, regular-kf, trained-rbf, rbf or linear.",
        shell_complete=method_names,
    ),
    click.option("--lambda2", type=float, help="Sparse KF's penalty on the weights.  [default: 0.01]"),
    click.option(
        "--lambda1", type=float, help="The ridge; 0 is as little as the solve needs.  [default: 0.05]"
    ),
    click.option(
        "--delay",
        callback=_delay,
        metavar="N|auto|rmse|kmd",
        help="Past samples in a window, or how to choose their number.  [default: 5, or what auto finds]",
    ),
    click.option("--max-delay", type=int, help="The longest delay to try.  [default: 16 for auto, else 7]"),
    click.option(
        "--unobserved",
        callback=_names,
        default="",
        metavar="A,B",
        help="Columns to forecast from the others, which later files may lack.",
    ),
    click.option("--centres", type=int, help="For long series: expand on this many greedily chosen windows."),
    click.option("--per-column", is_flag=True, default=None, help="Learn one kernel for each column."),
    click.option("--raw-units", is_flag=True, default=None, help="Do not scale the columns, as in Part I."),
    click.option(
        "--terms",
        callback=_names,
        metavar="A,B",
        help="Names or numbers from `kflows terms`.  [default: all 21]",
    ),
    click.option(
        "--initial",
        metavar="TERM.KEY=X,...",
        help="Starting values, such as gaussian.alpha=1,gaussian.width=0.7.",
    ),
    click.option(
        "--loss", metavar="NAME", help="What learning minimises: rho, mmd or lyapunov.  [default: rho]"
    ),
    click.option("--optimizer", metavar="NAME", help="adam, or the paper's plain sgd.  [default: adam]"),
    click.option("--iterations", type=int, help="Learning steps.  [default: 200 for adam, 7000 for sgd]"),
    click.option("--rate", type=float, help="Learning rate.  [default: 0.1 for adam, 0.012 for sgd]"),
    click.option("--batch", type=int, help="Windows in a learning step.  [default: 100]"),
    click.option(
        "--single-start", is_flag=True, default=None, help="Run Algorithm 1 once, as the paper does."
    ),
    click.option("--seed", default=0, show_default=True, help="For the starting kernel and the batches."),
)


def settings(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(SETTINGS):
        command = option(command)
    return command
