"""Offline HTML reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from finitum.output.formats import cell_text, json_text, numeric_columns, status_line
from finitum.presentation import Plot, Presentation, ResultTable

if TYPE_CHECKING:
    from finitum.result import Result


def page_html(
    presentation: Presentation,
    *,
    subject: str,
    status: str = "",
    unfinished: bool = False,
    notes: Sequence[str] = (),
    details: Mapping[str, object] | None = None,
) -> str:
    """Any presentation as one page that needs no network. `details` fold away at its foot."""
    return _template("page.html").render(
        presentation=presentation,
        subject=subject,
        status=status,
        unfinished=unfinished,
        notes=notes,
        details=details or {},
    )


def report_html(result: Result) -> str:
    """A result's full report."""
    return page_html(
        result.presentation,
        subject=result.kind,
        status=status_line(result),
        unfinished=result.stopped != "finished",
        notes=result.notes,
        details={
            "Options": result.provenance.get("config"),
            "Input files": result.provenance.get("inputs"),
            "Timings, in seconds": {"solving": result.seconds, **result.timings},
            "Versions": result.provenance.get("versions"),
        },
    )


def summary_html(result: Result) -> str:
    """A result's summary, for a notebook."""
    return _template("summary.html").render(result=result, status=status_line(result))


def _svg(plot: Plot) -> Markup:
    from finitum.output.plots import plot_svg

    return Markup(plot_svg(plot))


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("finitum.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell_text, json=json_text, numeric=numeric_columns, svg=_svg)
    environment.tests["table"] = lambda part: isinstance(part, ResultTable)
    return environment.get_template(name)
