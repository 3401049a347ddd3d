"""Plots as SVG, in one style."""

import io
import warnings
from typing import Any

from finitum.presentation import Plot

COLOURS = ["#2f6690", "#e08e2b", "#3a9d6e", "#c8463d", "#8466b0", "#8c6d4f", "#d278b0", "#6b7280"]
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "svg.hashsalt": "finitum",
}


def plot_svg(plot: Plot) -> str:
    """A standalone SVG document."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure
    from matplotlib.text import Text
    from matplotlib.ticker import LogFormatterMathtext

    with matplotlib.rc_context(_STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}):
        figure = Figure(figsize=(8, 4), layout="constrained")
        plot.draw(figure)
        # A dollar sign in a user's name is no formula. Only log axes need formulas.
        powers = {
            label
            for axes in figure.axes
            for axis in (axes.xaxis, axes.yaxis)
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext)
            for label in axis.get_ticklabels(which="both")
        }
        for text in figure.findobj(Text):
            text.set_parse_math(text in powers)
        svg = io.StringIO()
        # Text stays text, so the browser's fonts show any script.
        with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            figure.savefig(svg, format="svg", metadata=blank)
    return svg.getvalue()[svg.getvalue().index("<svg") :]
