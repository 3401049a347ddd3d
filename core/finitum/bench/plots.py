"""The plots that every kind of problem gets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Any

from finitum.bench.rows import Row, contests, grouped, shortfalls
from finitum.presentation import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP*X<"


def score_plots(rows: Sequence[Row]) -> Iterator[Plot]:
    """For the rows of one kind of problem; none if the solvers' scores are equal."""
    if any((gaps := shortfalls(rows)).values()):
        solvers = grouped(rows, lambda slot: slot.solver)
        by_solver = {s: [gaps[row] for row in own if row in gaps] for s, own in solvers.items()}
        name = rows[0].slot.kind.score_name
        yield Plot(
            "score-profile",
            f"Performance profile: {name}",
            partial(_draw_score_profile, by_solver, len(contests(rows)), name),
            f"The share of problems and seeds on which a solver's {name} came this close to the "
            "best. A gap is a share of the larger of the two.",
        )


def time_plots(rows: Sequence[Row]) -> Iterator[Plot]:
    """For the rows of one kind of problem."""
    solvers, groups = grouped(rows, lambda slot: slot.solver), contests(rows)
    if len(solvers) > 1 and any(row.finished for row in rows):
        ratios: dict[str, list[float]] = {solver: [] for solver in solvers}
        for finished in ([row for row in contest if row.finished] for contest in groups):
            fastest = min((row.seconds for row in finished), default=1)
            for row in finished:
                ratios[row.slot.solver].append(row.seconds / fastest)
        yield Plot(
            "time-profile",
            "Performance profile: time",
            partial(_draw_time_profile, ratios, len(groups)),
            "The share of problems and seeds that a solver finished within a factor of the "
            "fastest solver's time, whatever its score. Higher and further left is better.",
        )
    if any(row.record.seconds is not None for row in rows):
        sizes = {row.slot.scenario: row.record.size for row in rows if row.record.size}
        if len(set(sizes.values())) <= 1:
            sizes = {}
        yield Plot(
            "time-size",
            "Time against size" if sizes else "Time on each problem",
            partial(_draw_times, solvers, sizes),
            "The median over the seeds. A hollow mark includes a run that reached its time limit.",
        )


def _draw_time_profile(ratios: Mapping[str, list[float]], count: int, figure: Figure) -> None:
    widest = max(2.0, 1.3 * max(ratio for own in ratios.values() for ratio in own))
    axes = _draw_profile(figure, ratios, count, (1, widest))
    axes.set_xscale("log", base=2 if widest < 100 else 10)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_xlabel("time, as a multiple of the fastest")


def _draw_score_profile(
    gaps: Mapping[str, list[float]], count: int, name: str, figure: Figure
) -> None:
    percents = {solver: [100 * gap for gap in own] for solver, own in gaps.items()}
    widest = 1.08 * max(gap for own in percents.values() for gap in own)
    _draw_profile(figure, percents, count, (0, widest)).set_xlabel(f"gap to the best {name}, %")


def _draw_profile(
    figure: Figure, values: Mapping[str, list[float]], count: int, span: tuple[float, float]
) -> Axes:
    axes, lines = figure.subplots(), []
    for number, own in enumerate(values.values()):
        shares = [100 * reached / count for reached in (*range(len(own) + 1), len(own))]
        steps = [span[0], *sorted(own), span[1]]
        dashes = _DASHES[(number + number // 8) % len(_DASHES)]
        lines += axes.step(steps, shares, dashes, where="post", linewidth=1.8, clip_on=False)
    axes.set(xlim=span, ylim=(0, 102), ylabel="% of problems and seeds")
    add_legend(figure, lines, list(values))
    return axes


def _draw_times(solvers: Mapping[str, list[Row]], sizes: Mapping[str, int], figure: Figure) -> None:
    axes, marks = figure.subplots(), []
    names = dict.fromkeys(row.slot.scenario for own in solvers.values() for row in own)
    places = sizes or {name: place for place, name in enumerate(names, 1)}
    for number, own in enumerate(solvers.values()):
        timed = (r for r in own if r.record.seconds is not None and r.slot.scenario in places)
        points = [
            (places[name], median(row.seconds for row in runs), all(row.finished for row in runs))
            for name, runs in grouped(timed, lambda slot: slot.scenario).items()
        ]
        style: dict[str, Any] = {"marker": MARKERS[number % len(MARKERS)], "linestyle": "none"}
        for finished, fill in ((False, "none"), (True, "full")):
            chosen = [point for point in points if point[2] == finished]
            x, y = ([point[axis] for point in chosen] for axis in (0, 1))
            drawn = axes.plot(x, y, color=f"C{number}", fillstyle=fill, alpha=0.85, **style)
        marks += drawn
    axes.set(yscale="log", ylabel="seconds")
    if sizes:
        axes.set(xscale="log", xlabel="size")
    elif len(names) <= 12 and max(map(len, names)) <= 30:
        axes.set_xticks(range(1, len(names) + 1), list(names), rotation=20, ha="right")
    else:
        axes.set_xlabel("problem, in the order of the table")
        axes.locator_params("x", integer=True)
    add_legend(figure, marks, list(solvers))


def add_legend(figure: Figure, handles: Sequence[Any], labels: list[str]) -> None:
    """Below the plot, where long names of solvers fit."""
    columns = max(1, min(4, 110 // (max(map(len, labels)) + 8)))
    figure.set_figheight(3.6 + 0.2 * -(-len(labels) // columns))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
