"""`finitum run`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from finitum import runner
from finitum.cli.progress import progress_line
from finitum.output.files import check_writable
from finitum.output.formats import printable
from finitum.presented import Presented

F = TypeVar("F", bound=Callable[..., Any])
INTERRUPTED = 130
EXIT_STATUS = {"finished": 0, "time-limit": 3, "interrupted": INTERRUPTED}


def run_options(command: F) -> F:
    for option in (
        click.option(
            "--set",
            "overrides",
            metavar="KEY=VALUE",
            multiple=True,
            help="Override a key of the config, as in solver.name=scip.",
        ),
        click.option(
            "--out",
            metavar="DIR",
            type=click.Path(file_okay=False, path_type=Path),
            help="Write result.json, CSV tables and report.html here.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print only the result, as JSON."),
    ):
        command = option(command)
    return command


def show(*views: Any) -> None:
    """Print tables. A pipe gets whole lines, however long."""
    from rich.console import Console

    Console(width=None if sys.stdout.isatty() else 160).print(*views)


def show_summary(result: Presented) -> None:
    from finitum.output.terminal import summary

    show(summary(result))


def show_notes(result: Presented) -> None:
    for note in result.notes:
        click.echo(f"Note: {printable(note)}", err=True)


def run_config(config: Path, as_json: bool, out: Path | None, overrides: Sequence[str]) -> None:
    if out:
        check_writable(out)
    with progress_line() as on_progress:
        result = runner.run(config, overrides=overrides, on_progress=on_progress)
    # Shown first, so that a disk that has filled up does not cost the answer.
    if as_json:
        click.echo(result.to_json(), nl=False)
    else:
        show_summary(result)
    show_notes(result)
    if out:
        result.save(out)
        click.echo(f"Saved; open {out / 'report.html'}", err=True)
    sys.exit(EXIT_STATUS[result.stopped])


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@run_options
def run(config: Path, as_json: bool, out: Path | None, overrides: Sequence[str]) -> None:
    """Solve the problem in a TOML config."""
    run_config(config, as_json, out, overrides)
