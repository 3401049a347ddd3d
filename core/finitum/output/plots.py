"""Plots as SVG, all in one style."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from finitum.presentation import Plot

_COLOURS = ["#2b6cb0", "#dd7a1f", "#2f8f6b", "#b83d5b", "#7a5cb8", "#8a6d3b", "#3aa6b9", "#6b7686"]
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A name such as "$5 lot $x" stays text.
    "axes.formatter.useoffset": False,
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.color": "#1c2430",
    "axes.labelcolor": "#5a6575",
    "axes.edgecolor": "#c5ccd6",
    "xtick.color": "#5a6575",
    "ytick.color": "#5a6575",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f4",
    "legend.frameon": False,
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
}


def plot_svg(plot: Plot) -> str:
    """Draw a plot as an `<svg>` element, which also stands alone as a file."""
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": plot.name}), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8.5, 3.8), layout="constrained")
        plot.draw(figure)
        _label_log_axes(figure)
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=no_metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]


def _label_log_axes(figure: Figure) -> None:
    """The default labels of a log axis are written in the math text that is turned off."""
    from matplotlib import ticker

    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(ticker.LogFormatter())
