"""`finitum query`."""

from pathlib import Path

import click

from finitum_selection.sketched import load_sketch


@click.command()
@click.argument("sketch", type=click.Path(path_type=Path))
@click.argument("items", nargs=-1, required=True)
def query(sketch: Path, items: tuple[str, ...]) -> None:
    """Estimate the value of a set of ITEMS from a saved SKETCH."""
    click.echo(f"{load_sketch(sketch).value(items):.12g}")
