"""Regret and plays in words, tables and plots."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from finitum import Answer, Plot, Presentation, ResultTable, Run
from finitum.distributions import Distributions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS, MOST_PANELS = 30, 12
BANDS = "Bands are two standard errors of the mean."
Panels = Mapping[str, Mapping[str, Sequence[Answer]]]
"""Answers by problem and then by solver, one a seed."""


def present(laws: Distributions, answer: Answer) -> Presentation:
    """The report on one simulation."""
    label = "Best set" if answer["best_proven"] else "Best set found, not proven"
    facts = {label: answer["best_set"], "Its expected maximum": answer["best_value"]}
    if not answer["rounds"]:
        return Presentation("The run stopped before any round was played.", facts)
    rounds, curve, (mean, error) = answer["rounds"], answer["curve"], answer["regret"].values()
    spread = "" if error is None else f" (standard error {_figure(error)})"
    headline = (
        f"{answer['bandit']} has a regret of {_figure(mean)}{spread} after {rounds:,} rounds."
    )
    facts["Repeats"] = answer["repeats"]
    if answer["best_value"]:
        facts["Share of the best set's reward"] = f"{1 - mean / rounds / answer['best_value']:.2%}"
    best, plays = set(answer["best_set"]), answer["plays"]
    arms = [
        (name, name in best, outcome, plays[name], plays[name] / rounds)
        for name, outcome in zip(laws.names, laws.means.tolist(), strict=True)
    ]
    arms.sort(key=lambda row: -row[-1])
    points = list(zip(curve["round"], curve["mean"], curve["se"], strict=True))
    panel = {"": {answer["bandit"]: [answer]}}
    columns = ["arm", "in best set", "mean outcome", "plays", "share of rounds"]
    parts: list[ResultTable | Plot] = [
        Plot("regret", "Regret", partial(_draw_regrets, panel), BANDS),
        Plot("plays", "Plays of each arm", partial(_draw_plays, {"": [answer]}), _PLAYS),
        ResultTable("plays", "Arms", columns, arms, "Plays are means over the repeats."),
        ResultTable(
            "curve", "Regret by round", ["round", "regret", "se"], points, in_summary=False
        ),
    ]
    return Presentation(headline, facts, parts)


_PLAYS = "Arms outside the best set have dashed lines or grey bars."


def compare(runs: Sequence[Run]) -> list[Plot]:
    """A panel of regret curves for each problem, and of plays if one bandit was run."""
    panels: dict[str, dict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run.answer["complete"]:
            changes = [f"{key} = {value}" for key, value in run.variation.items()]
            panels[", ".join([run.problem, *changes])][run.solver].append(run.answer)
    if not panels:
        return []
    shown = dict(list(panels.items())[:MOST_PANELS])
    cut = f" The first {MOST_PANELS} problems are shown." if len(panels) > MOST_PANELS else ""
    plots = [Plot("regret", "Regret by round", partial(_draw_regrets, shown), BANDS + cut)]
    if len({run.solver for run in runs}) == 1:
        answers = {title: next(iter(solvers.values())) for title, solvers in shown.items()}
        plots.append(
            Plot("plays", "Plays of each arm", partial(_draw_plays, answers), _PLAYS + cut)
        )
    return plots


def _figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= number < 1e15 else f"{number:.3g}"


def _grid(figure: Figure, titles: Sequence[str], measure: str) -> list[Axes]:
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    figure.set_figheight(1 + 2.6 * rows)
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for axes, title in zip(grid, titles, strict=True):
        axes.set(title=title, xlabel="Round")
        axes.locator_params(axis="x", nbins=8 // columns + 1)
    for axes in grid[::columns]:
        axes.set_ylabel(measure)
    return grid


def _draw_regrets(panels: Panels, figure: Figure) -> None:
    solvers = list(dict.fromkeys(solver for panel in panels.values() for solver in panel))
    lines = {}
    for axes, panel in zip(_grid(figure, list(panels), "Regret"), panels.values(), strict=True):
        for solver, answers in panel.items():
            curves, colour = [answer["curve"] for answer in answers], f"C{solvers.index(solver)}"
            rounds, means = curves[0]["round"], np.array([curve["mean"] for curve in curves])
            error = np.array([curve["se"] for curve in curves], np.float64)
            if np.isnan(error).any() and len(curves) > 1:
                error = np.broadcast_to(means.std(axis=0, ddof=1), means.shape)
            mean, band = means.mean(axis=0), 2 * np.sqrt((error**2).sum(axis=0)) / len(curves)
            (lines[solver],) = axes.plot(rounds, mean, color=colour)
            axes.fill_between(rounds, mean - band, mean + band, color=colour, alpha=0.2, lw=0)
        axes.set_ylim(bottom=0)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 3))


def _draw_plays(panels: Mapping[str, Sequence[Answer]], figure: Figure) -> None:
    for axes, answers in zip(_grid(figure, list(panels), "Plays"), panels.values(), strict=True):
        best, curve = answers[0]["best_set"], answers[0]["curve"]
        if "plays" in curve:
            lines = []
            for arm in curve["plays"]:
                plays = np.mean([answer["curve"]["plays"][arm] for answer in answers], axis=0)
                lines += axes.plot(curve["round"], plays, ls="-" if arm in best else "--")
            axes.legend(lines, list(curve["plays"]), title="Arm", ncols=2, fontsize="small")
        else:
            totals = {
                a: np.mean([each["plays"][a] for each in answers]) for a in answers[0]["plays"]
            }
            arms = sorted(totals, key=lambda arm: -totals[arm])[:MOST_BARS]
            colours = ["C0" if arm in best else "C7" for arm in arms]
            axes.bar(range(len(arms)), [totals[arm] for arm in arms], color=colours)
            axes.set_xticks(range(len(arms)), arms, rotation=90, fontsize="small")
            axes.set_xlabel("The arms played most")
