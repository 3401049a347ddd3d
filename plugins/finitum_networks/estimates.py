"""How answers and reports show estimates, which may be infinite or undetermined."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from finitum.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z_95 = 1.959964
NAMED = 8


def plain(values: Floats) -> list[Any]:
    """Each as a number, "inf", "-inf" or None."""
    return [x if math.isfinite(x) else None if x != x else str(x) for x in values.tolist()]


def listed(shown: Sequence[str], count: int) -> str:
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def named(names: Sequence[str], chosen: Bools) -> str:
    """The first few chosen names, and how many more there are."""
    return listed([names[i] for i in np.flatnonzero(chosen)[:NAMED]], int(chosen.sum()))


def draw_intervals(rows: Sequence[Sequence[Any]], label: str, figure: Figure) -> None:
    """95% intervals, for rows that begin with a name, an estimate and its error or None."""
    figure.set_size_inches(8, 1 + 0.19 * len(rows))
    axes, places = figure.subplots(), range(len(rows))
    margins = [Z_95 * (row[2] or 0.0) for row in rows]
    axes.axvline(0, color="#9aa3ad", linewidth=1)
    axes.errorbar([row[1] for row in rows], places, xerr=margins, fmt="o", markersize=4)
    axes.set_yticks(places, [row[0][:40] for row in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
