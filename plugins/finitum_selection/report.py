"""A selection's answer in words, tables and plots, and a benchmark's comparison of sketches."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from finitum import Answer, Plot, Presentation, ResultTable, Run
from finitum.provenance import describe, name_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from finitum import Component
    from finitum_selection.problem import Selection

LABELLED_ITEMS = 12
CHARTED_ITEMS = 2000


def label(component: Component) -> str:
    """A name with its numeric options, such as `top (h = 2)`."""
    options = describe(component, [])
    if options.get("epsilon"):
        options.pop("c", None)
    shown = [f"{key} = {value:g}" for key, value in options.items() if type(value) in (int, float)]
    return name_of(component) + (f" ({', '.join(shown)})" if shown else "")


def present_answer(problem: Selection, answer: Answer) -> Presentation:
    running = [_running(problem, names, group) for group, names in enumerate(answer["sets"])]
    parts: list[ResultTable | Plot] = [_members(problem, answer, running)]
    if problem.groups:
        columns = problem.group_names, map(label, problem.valuations), problem.sizes
        rows = list(zip(*columns, (values[-1] for values in running), strict=True))
        parts.append(ResultTable("groups", "Groups", ["group", "valuation", "size", "value"], rows))
    parts += [
        Plot("growth", "Value as members join", partial(_draw_growth, problem, answer, running)),
        Plot(
            "items",
            "The chosen items among the rest",
            partial(_draw_items, problem, answer),
            "Where only the best outcomes count, spread can make up for a lower mean.",
        ),
    ]
    facts = {name: fact for name, fact in _facts(problem, answer) if fact is not None}
    return Presentation(_headline(problem, answer), facts, parts)


def _running(problem: Selection, names: Sequence[str], group: int) -> list[float]:
    """The value of the first member, of the first two, and so on."""
    objective = problem.objective_within(names, group)
    return [objective.value(np.arange(count + 1)) for count in range(len(names))]


def _headline(problem: Selection, answer: Answer) -> str:
    sizes, value, bound = problem.sizes, answer["value"], answer.get("bound")
    subject = f"The set of {sizes[0]} is" if len(sizes) == 1 else f"The {len(sizes)} sets are"
    worth = f"{subject} worth {value:,.6g}"
    if answer.get("status") == "optimal":
        return f"{worth}, which is proven the best possible."
    if bound:
        return f"{worth}, at least {math.floor(1e4 * value / bound) / 100:g}% of the best possible."
    if answer.get("se") is not None:
        return f"{worth} by Monte Carlo, with a standard error of {answer['se']:,.2g}."
    return f"{worth}."


def _facts(problem: Selection, answer: Answer) -> Iterator[tuple[str, object]]:
    yield "Items", len(problem.items)
    if answer.get("status") != "optimal":
        yield "No value exceeds", answer.get("bound")
    if not problem.groups:
        by_mean = problem.by_mean[: problem.size]
        yield "Valuation", label(problem.valuation)
        objective = problem.objective_within(problem.items.names[item] for item in by_mean)
        yield "Choosing by the mean gives", objective.value(np.arange(len(by_mean)))
    yield "Value on the sketch", answer.get("sketch_value")
    if sketch := answer.get("sketch"):
        yield "Sketch length", f"up to {sketch['length']:,} an item"
        guarantee = "none for this sketch, valuation and data"
        if factors := sketch["factors"]:
            low, high = map(float, factors)
            guarantee = f"each set is worth {low:.3g} to {high:.3g} times its value on the sketch"
        yield "Sketch guarantee", guarantee


def _members(problem: Selection, answer: Answer, running: list[list[float]]) -> ResultTable:
    rows = []
    for group, names, values in zip(problem.group_names, answer["sets"], running, strict=True):
        means = problem.items.means[problem.items.find(names)].tolist()
        gains = np.diff(values, prepend=0).tolist()
        rows += [(group, *cells) for cells in zip(names, means, gains, values, strict=True)]
    first = 0 if problem.groups else 1
    return ResultTable(
        "sets",
        "Chosen items",
        ["group", "item", "mean", "adds", "value so far"][first:],
        [row[first:] for row in rows],
        "Each item adds this much to the items above it.",
    )


def _draw_growth(
    problem: Selection, answer: Answer, running: list[list[float]], figure: Figure
) -> None:
    figure.set_size_inches(8, 3)
    axes = figure.subplots()
    for name, values in zip(problem.group_names, running, strict=True):
        shown = f"Group {name}" if problem.groups else "The chosen set"
        axes.plot([0, *values], marker="o" if len(values) <= 50 else "", label=shown)
    if not problem.groups and answer.get("bound"):
        axes.axhline(answer["bound"], color="grey", linestyle="--", label="No set exceeds")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Members", ylabel="Expected worth")
    if len(running) <= LABELLED_ITEMS:
        axes.legend(loc="lower right")


def _draw_items(problem: Selection, answer: Answer, figure: Figure) -> None:
    items, axes = problem.items, figure.subplots()
    means, unit = items.means, items.largest or 1.0
    deviations = (items.values - means.repeat(np.diff(items.starts))) / unit
    spreads = unit * np.sqrt(items.expect(deviations**2))
    rest = slice(None, None, math.ceil(len(items) / CHARTED_ITEMS))
    axes.scatter(means[rest], spreads[rest], s=12, color="#b8c0c9")
    for group, names in zip(problem.group_names, answer["sets"], strict=True):
        chosen = items.find(names)
        axes.scatter(means[chosen], spreads[chosen], s=30, label=f"Group {group}")
        if sum(problem.sizes) <= LABELLED_ITEMS:
            for name, item in zip(names, chosen, strict=True):
                point = means[item], spreads[item]
                axes.annotate(name, point, xytext=(4, 4), textcoords="offset points")
    axes.margins(0.08)
    axes.set(xlabel="Mean", ylabel="Standard deviation")
    if 1 < len(problem.sizes) <= LABELLED_ITEMS:
        axes.legend()


def compare_runs(runs: Sequence[Run]) -> list[ResultTable | Plot]:
    """How far each solver's sketch errs, and how much value its choice gives up."""
    best: dict[str, float] = defaultdict(float)
    cases = [f"{run.problem} {run.variation}" for run in runs]
    for case, run in zip(cases, runs, strict=True):
        best[case] = max(best[case], run.answer["value"])
    errors: dict[str, list[float]] = defaultdict(list)
    losses: dict[str, list[float]] = defaultdict(list)
    for case, run in zip(cases, runs, strict=True):
        if (value := run.answer["value"]) > 0:
            estimate = run.answer.get("sketch_value")
            errors[run.solver].append(0.0 if estimate is None else 100 * abs(estimate / value - 1))
            losses[run.solver].append(100 * (1 - value / best[case]))
    if not losses:
        return []
    return [
        ResultTable(
            "sketches",
            "Sketch error and value lost",
            ["solver", "worst sketch error, %", "worst value lost, %"],
            [[solver, max(errors[solver]), max(losses[solver])] for solver in losses],
            "The error is that of the sketch on the chosen sets. Value is lost against the best "
            "run on the same problem, on the full distributions.",
        ),
        Plot("sketch_errors", "Each run's error and loss", partial(_draw_runs, errors, losses)),
    ]


def _draw_runs(
    errors: dict[str, list[float]], losses: dict[str, list[float]], figure: Figure
) -> None:
    figure.set_size_inches(8, 1.2 + 0.35 * len(losses))
    panels = figure.subplots(1, 2, sharey=True)
    titles = ["Sketch error, %", "Value lost, %"]
    for axes, title, percents in zip(panels, titles, (errors, losses), strict=True):
        for place, points in enumerate(percents.values()):
            axes.scatter(points, [place] * len(points), alpha=0.6)
        axes.set_xscale("symlog", linthresh=0.01)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlabel=title, xlim=(-0.002, 100), ylim=(len(losses) - 0.5, -0.5))
    panels[0].set_yticks(range(len(losses)), list(losses))
