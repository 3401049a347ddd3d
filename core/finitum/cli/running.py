"""`finitum run`."""

from collections.abc import Callable
from pathlib import Path

import click

from finitum import runner
from finitum.cli.progress import progress_line
from finitum.output.files import check_writable
from finitum.output.formats import printable

EXIT_STATUS = {"finished": 0, "time-limit": 3, "interrupted": 130}

json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `run` and `demo` share."""
    out = click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Save result.json, CSV tables and report.html here.",
    )
    overrides = click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a key, such as solver.name=highs. The value is TOML, or else text.",
    )
    return json_option(out(overrides(command)))


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@run_options
def run(config: Path, as_json: bool, out: Path | None, overrides: tuple[str, ...]) -> None:
    """Solve the problem in a TOML config."""
    if out:
        check_writable(out)
    with progress_line() as progress:
        result = runner.run(config, overrides=overrides, on_progress=progress)
    for note in result.notes:
        click.echo(f"Note: {printable(note)}", err=True)
    try:
        if as_json:
            click.echo(result.to_json(), nl=False)
        else:
            from finitum.output.terminal import new_console, print_summary

            print_summary(result, new_console())
    finally:  # A closed pipe must not lose the result.
        if out:
            result.save(out)
            click.echo(f"Saved in {out}; open {out / 'report.html'}", err=True)
    click.get_current_context().exit(EXIT_STATUS[result.stopped])
