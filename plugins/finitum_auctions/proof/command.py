"""`finitum verify`."""

from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="As for the run.")
def verify(config: Path, folder: Path, overrides: tuple[str, ...]) -> None:
    """Check an auction result in DIR against its proof."""
    from finitum_auctions.proof.audit import findings

    for finding in findings(config, folder, overrides):
        click.echo(finding)
    click.echo("Verified.")
