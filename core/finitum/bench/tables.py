"""The tables of a benchmark."""

from collections import Counter
from collections.abc import Sequence
from statistics import geometric_mean, median

from finitum.bench.grids import value_text
from finitum.bench.rows import Row, claim_text, contests, grouped, shortfalls
from finitum.output.formats import is_number
from finitum.presentation import ResultTable

_ENDINGS = ("finished", "time-limit", "failed", "skipped")


def results_table(rows: Sequence[Row], disputed: set[Row]) -> ResultTable:
    cells = [_cells(row) for row in rows]
    last = ["disagrees", "message"]
    columns = [*dict.fromkeys(name for row in cells for name in row if name not in last), *last]
    for row, named in zip(rows, cells, strict=True):
        named |= {"disagrees": "yes" if row in disputed else None, "message": row.record.message}
    return ResultTable("results", "Runs", columns, [[c.get(n) for n in columns] for c in cells])


def _cells(row: Row) -> dict[str, object]:
    slot, record = row.slot, row.record
    changed = {f"problem.{key}": value for key, value in slot.variation.items()}
    changed |= {f"solver.{key}": value for key, value in slot.options.items()}
    cells = {
        "problem": slot.problem,
        "solver": slot.solver,
        "seed": slot.seed,
        "stopped": record.stopped,
        "seconds": record.seconds,
        "score": record.score,
        "kind": slot.kind.name,
        "size": record.size,
        "cpu_seconds": record.cpu_seconds,
        "peak_mb": record.peak_mb and round(record.peak_mb, 1),
        "reading_seconds": record.reading_seconds,
        "preparation_seconds": record.preparation_seconds,
        **{key: v if is_number(v) else value_text(v) for key, v in changed.items()},
    }
    return cells | {name: cell for name, cell in record.columns.items() if name not in cells}


def solvers_table(rows: Sequence[Row]) -> ResultTable:
    """One line a solver, for the rows of one kind of problem."""
    solvers, gaps = grouped(rows, lambda slot: slot.solver), shortfalls(rows)
    finishers = {row.slot.solver for row in rows if row.finished}
    shared = [
        contest
        for contest in contests(rows)
        if all(row.finished for row in contest if row.slot.solver in finishers)
    ]
    common = grouped((r for contest in shared for r in contest if r.finished), lambda s: s.solver)
    means = {solver: geometric_mean(row.seconds for row in own) for solver, own in common.items()}
    endings = [e for e in _ENDINGS if e == "finished" or any(r.record.stopped == e for r in rows)]
    kind, fastest, lines = rows[0].slot.kind, min(means.values(), default=1), []
    for solver, own in solvers.items():
        counts, mean = Counter[str](row.record.stopped for row in own), means.get(solver)
        peak = max((row.record.peak_mb or 0 for row in own), default=0)
        lines.append(
            [
                solver,
                *(counts[ending] for ending in endings),
                mean and _rounded(mean),
                mean and _rounded(mean / fastest),
                _mean_score(common.get(solver, [])),
                sum(gaps.get(row) == 0 for row in own),
                round(peak) or None,
            ]
        )
    measures = ["seconds", "x fastest", f"mean {kind.score_name}", "best score", "peak MB"]
    caption = (
        f"Seconds (a geometric mean) and {kind.score_name} are over the problems and seeds that "
        f"all solvers with a time here finished: {len(shared):,} of {len(contests(rows)):,}. "
        f"{'Higher' if kind.higher_is_better else 'Lower'} {kind.score_name} is better; "
        "“best score” counts the runs that no other solver beat."
    )
    return ResultTable("solvers", "Solvers", ["solver", *endings, *measures], lines, caption)


def problems_table(rows: Sequence[Row]) -> ResultTable:
    """One line for each problem and solver, over the seeds."""
    lines = []
    for (scenario, solver), own in grouped(rows, lambda s: (s.scenario, s.solver)).items():
        times = [row.seconds for row in own if row.record.seconds is not None]
        counts = Counter(row.record.stopped for row in own)
        endings = ", ".join(e if n == len(own) else f"{n} {e}" for e, n in counts.items())
        seconds = _rounded(median(times)) if times else None
        lines.append([scenario, solver, endings, seconds, _mean_score(own)])
    columns = ["problem", "solver", "stopped", "seconds", rows[0].slot.kind.score_name]
    caption = "The median time and the mean score over the seeds. Each run is in results.csv."
    return ResultTable("problems", "Problems", columns, lines, caption)


def disagreements_table(found: Sequence[tuple[str, list[Row]]]) -> ResultTable:
    lines = [
        [rows[0].slot.scenario, rows[0].slot.seed, claim, [claim_text(r, claim) for r in rows]]
        for claim, rows in found
    ]
    columns = ["problem", "seed", "on", "claims"]
    return ResultTable("disagreements", "Exact solvers disagree", columns, lines)


def troubles_table(rows: Sequence[Row]) -> ResultTable:
    troubled = Counter(
        (row.slot.scenario, row.slot.solver, row.record.stopped, row.record.message)
        for row in rows
        if row.record.message and row.slot.task
    )
    lines = [[*trouble[:2], count, *trouble[2:]] for trouble, count in troubled.items()]
    columns = ["problem", "solver", "runs", "stopped", "why"]
    caption = "Tracebacks are in runs.jsonl. The same command tries failed runs again."
    return ResultTable("troubles", "Runs without an answer", columns, lines, caption)


def _mean_score(rows: Sequence[Row]) -> object:
    scores = [row.record.score for row in rows if row.record.score is not None]
    if len(set(scores)) <= 1:
        return next(iter(scores), None)
    return sum(map(float, scores)) / len(scores)


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
