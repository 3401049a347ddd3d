"""The line on standard error that shows how long work is going."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from finitum.context import COMPILING
from finitum.output.formats import printable


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """One line that is redrawn on a terminal; in a log, a new line every two seconds."""
    terminal = sys.stderr.isatty()
    interval = 0.1 if terminal else 2.0
    shown, due = "", time.monotonic() + interval

    def show(line: str) -> None:
        nonlocal shown, due
        # A compile is announced at once, as nothing else can be said until it ends.
        if line == shown or (time.monotonic() < due and line != COMPILING):
            return
        shown, due = line, time.monotonic() + interval
        if terminal:
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\x1b[K{printable(line)[:width]}", err=True, nl=False)
        else:
            click.echo(printable(line), err=True)

    try:
        yield show
    finally:
        if terminal and shown:
            click.echo("\r\x1b[K", err=True, nl=False)
