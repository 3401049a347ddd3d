"""A sketch study's tables and plots."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from finitum import Answer, Plot, Presentation, ResultTable
from finitum.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Rows = list[dict[str, Any]]
_RATIO = "Sketch value / true value"


def present_study(answer: Answer) -> Presentation:
    rows = answer["rows"]
    if not rows:
        return Presentation(
            "Nothing was measured: every set is worth 0, or every epsilon is too large."
        )
    errors = {name: _worst_error(part) for name, part in _split(rows, "sketch").items()}
    closest = min(errors, key=errors.__getitem__)
    subject = f"The closest sketch, {closest}," if len(errors) > 1 else f"The sketch {closest}"
    parts: list[ResultTable | Plot] = [
        Plot(
            "ratios",
            "The spread of the ratio",
            partial(_draw_boxes, rows),
            "Over all sizes. Boxes span the quartiles, and whiskers reach the extremes.",
        ),
    ]
    if len(errors) > 1:
        parts.append(Plot("means", "The mean ratio", partial(_draw_means, rows)))
    parts.append(_table(rows, "errors", "Errors", ["items", "valuation", "sketch"]))
    parts.append(_table(rows, "sizes", "Errors by size", ["items", "valuation", "sketch", "size"]))
    return Presentation(f"{subject} erred by at most {100 * errors[closest]:.2g}%.", {}, parts)


def _split(rows: Rows, *keys: str) -> dict[Any, Rows]:
    parts: dict[Any, Rows] = {}
    for row in rows:
        cells = tuple(row[key] for key in keys)
        parts.setdefault(cells if len(keys) > 1 else cells[0], []).append(row)
    return parts


def _ratios(rows: Rows) -> Floats:
    return np.concatenate([row["ratios"] for row in rows])


def _worst_error(rows: Rows) -> float:
    return float(np.abs(_ratios(rows) - 1).max())


def _table(rows: Rows, name: str, title: str, keys: list[str]) -> ResultTable:
    cells = [
        [*case, max(row["length"] for row in part), float(_ratios(part).mean()), _worst_error(part)]
        for case, part in _split(rows, *keys).items()
    ]
    columns = [*keys, "length", "mean ratio", "worst error"]
    caption = "The length is the most atoms or scores that an item keeps."
    return ResultTable(name, title, columns, cells, caption, in_summary="size" not in keys)


def _places(rows: Rows, figure: Figure) -> Iterator[tuple[Axes, float, float, str, Floats]]:
    """A panel for each kind of item; in it, a cluster a valuation and a colour a sketch."""
    from matplotlib.patches import Patch

    populations = _split(rows, "items")
    valuations, sketches = list(_split(rows, "valuation")), list(_split(rows, "sketch"))
    is_wide = len(sketches) * len(valuations) > 10
    shape = (len(populations), 1) if is_wide else (1, len(populations))
    figure.set_size_inches(8, 0.8 + 2.8 * shape[0])
    panels, width = figure.subplots(*shape, squeeze=False).flat, 0.8 / len(sketches)
    for axes, (population, part) in zip(panels, populations.items(), strict=True):
        for (valuation, sketch), case in _split(part, "valuation", "sketch").items():
            number = sketches.index(sketch)
            place = valuations.index(valuation) - 0.4 + (number + 0.5) * width
            yield axes, place, 0.85 * width, f"C{number}", _ratios(case)
        axes.axhline(1, color="grey", linestyle="--", linewidth=0.8)
        axes.set_xticks(range(len(valuations)), [name.replace(" (", "\n(") for name in valuations])
        axes.set(title=f"{population.capitalize()} items", ylabel=_RATIO)
    patches = [Patch(color=f"C{number}", label=name) for number, name in enumerate(sketches)]
    figure.legend(handles=patches, loc="outside lower center", ncols=min(len(patches), 4))


def _draw_boxes(rows: Rows, figure: Figure) -> None:
    for axes, place, width, colour, ratios in _places(rows, figure):
        axes.boxplot(
            ratios,
            positions=[place],
            widths=width,
            whis=(0, 100),
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": colour, "edgecolor": colour},
            medianprops={"color": "black"},
        )


def _draw_means(rows: Rows, figure: Figure) -> None:
    for axes, place, width, colour, ratios in _places(rows, figure):
        axes.bar(place, ratios.mean(), width, color=colour)
