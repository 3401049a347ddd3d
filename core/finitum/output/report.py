"""A presentation as one HTML file that needs no network."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import jinja2

from finitum.output.figures import plot_svg
from finitum.output.formats import cell_text, json_text, numeric_columns
from finitum.presentation import Plot, Presentation, ResultTable

if TYPE_CHECKING:
    from finitum.presented import Presented
    from finitum.result import Result


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("finitum.output"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": cell_text, "numeric": numeric_columns, "json": json_text}
    environment.tests["table"] = lambda part: isinstance(part, ResultTable)
    return environment


def page_html(
    title: str,
    presentation: Presentation,
    *,
    subtitle: str = "",
    notes: Sequence[str] = (),
    provenance: Mapping[str, object] | None = None,
    svg: Callable[[Plot], str] = plot_svg,
) -> str:
    """A whole page. Give `svg` to reuse figures that are already drawn."""
    return (
        _templates()
        .get_template("report.html")
        .render(
            title=title,
            subtitle=subtitle,
            presentation=presentation,
            notes=notes,
            provenance=provenance,
            svg=svg,
        )
    )


def report_html(result: Result) -> str:
    return page_html(
        result.kind,
        result.presentation,
        subtitle=result.ending,
        notes=result.notes,
        provenance=result.provenance,
    )


def summary_html(result: Presented) -> str:
    """A fragment for a notebook."""
    return _templates().get_template("summary.html").render(result=result)
