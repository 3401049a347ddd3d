"""A result as a readable summary."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from finitum.output.formats import cell_text, numeric_columns, printable, status_line
from finitum.presentation import ResultTable

if TYPE_CHECKING:
    from finitum.result import Result

SUMMARY_ROWS = 30


def new_console() -> Console:
    """Standard output. A pipe or file has no width, so its lines are not folded."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_summary(result: Result, console: Console) -> None:
    """Print the headline, facts and main tables."""
    for block in _blocks(result):
        console.print(block)


def summary_text(result: Result) -> str:
    """The summary and the notes, as plain text."""
    text = io.StringIO()
    print_summary(result, Console(file=text, width=100, force_jupyter=False, color_system=None))
    notes = [f"Note: {printable(note)}" for note in result.notes]
    return "\n".join([*map(str.rstrip, text.getvalue().splitlines()), *notes])


def terminal_table(table: ResultTable, most_rows: int | None = None) -> Table:
    """A table in which no cell is cut short or read as markup."""
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, numeric in zip(table.columns, numeric_columns(table), strict=True):
        shown.add_column(
            Text(cell_text(column)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.rows[:most_rows]:
        shown.add_row(*(Text(cell_text(cell)) for cell in row))
    return shown


def _blocks(result: Result) -> Iterator[RenderableType]:
    yield Text(printable(result.presentation.headline), "bold")
    yield Text(status_line(result), "dim" if result.stopped == "finished" else "yellow")
    if result.presentation.facts:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="dim")
        facts.add_column(overflow="fold")
        for label, value in result.presentation.facts.items():
            facts.add_row(Text(printable(label)), Text(cell_text(value)))
        yield from ("", facts)
    for table in result.tables.values():
        if table.in_summary and table.rows:
            yield from ("", Text(printable(table.title), "bold"))
            yield terminal_table(table, SUMMARY_ROWS)
            if (hidden := len(table.rows) - SUMMARY_ROWS) > 0:
                yield Text(f"... and {hidden:,} more rows, which --out saves", "dim")
