"""A result as a summary for the terminal."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from finitum.output.formats import cell_text, numeric_columns
from finitum.presentation import Presentation, ResultTable

if TYPE_CHECKING:
    from finitum.presented import Presented

SHOWN_ROWS = 30


def table_view(table: ResultTable, shown: int = SHOWN_ROWS) -> RenderableType:
    """Cells are `Text`, so that a name in square brackets is never taken for markup."""
    view = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, numeric in zip(table.columns, numeric_columns(table), strict=True):
        view.add_column(
            Text(cell_text(column)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.rows[:shown]:
        view.add_row(*(Text(cell_text(cell)) for cell in row))
    hidden = len(table.rows) - shown
    more = [Text(f"and {hidden:,} more in {table.name}.csv", "dim")] if hidden > 0 else []
    return Group(Text(cell_text(table.title), "bold"), view, *more)


def _presentation_view(presentation: Presentation) -> Iterator[RenderableType]:
    yield Text(cell_text(presentation.headline), "bold")
    facts = Table.grid(padding=(0, 2))
    for label, fact in presentation.facts.items():
        facts.add_row(Text(cell_text(label), "dim"), Text(cell_text(fact)))
    yield facts
    for part in presentation.parts:
        if isinstance(part, ResultTable) and part.in_summary and part.rows:
            yield from (Text(), table_view(part))


def summary(result: Presented) -> RenderableType:
    return Group(*_presentation_view(result.presentation), Text(), Text(result.ending, "dim"))


def summary_text(result: Presented) -> str:
    text = io.StringIO()
    console = Console(file=text, width=120, color_system=None, force_jupyter=False)
    console.print(summary(result), *(Text(f"\nNote: {cell_text(note)}") for note in result.notes))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
