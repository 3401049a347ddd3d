"""What a problem shows of an answer: the source of the summary, CSV files and report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen
class ResultTable:
    """A table, saved as `<name>.csv`. A `str` cell is always text; numbers stay numbers."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    in_summary: bool = True


@attrs.frozen
class Plot:
    """A figure, drawn only when a report is written."""

    name: str
    title: str
    draw: Callable[[Figure], None]
    caption: str = ""


@attrs.frozen
class Presentation:
    """One sentence, a few labelled facts, then tables and plots in reading order."""

    headline: str
    facts: Mapping[str, object] = attrs.field(factory=dict)
    parts: Sequence[ResultTable | Plot] = ()
