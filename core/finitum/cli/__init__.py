"""The `finitum` command. Each file here holds a group of subcommands."""

import os
import sys
import threading
from typing import Any

import click

from finitum.cli.examples import demo, example
from finitum.cli.plugins import plugins
from finitum.cli.running import EXIT_STATUS, run
from finitum.errors import CheckError, InputError
from finitum.registry import current_registry


class _Main(click.Group):
    """Adds the plugins' commands, and turns errors into messages and exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or self._commands().get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = f"Error: {error}", 2
        except CheckError as error:
            message, status = f"Check failed: {error}", 1
        except KeyboardInterrupt:
            message, status = "Interrupted.", EXIT_STATUS["interrupted"]
        click.echo(message, err=True)
        ctx.exit(status)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as leaving:
            # Python would wait for a solver's thread that has yet to notice the stop.
            if leaving.code in (3, 130) and threading.active_count() > 1:
                sys.stdout.flush()
                os._exit(int(leaving.code))
            raise

    def _commands(self) -> dict[str, click.Command]:
        offers = current_registry().offers("finitum_commands")
        return {command.name: command for offer in offers for command in offer} | {**self.commands}


@click.group(
    cls=_Main,
    commands=[run, demo, example, plugins],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="finitum")
def main() -> None:
    """Exact combinatorial auctions, network models, set selection and bandits.

    Try `finitum demo`.
    """
