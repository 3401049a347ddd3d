"""The results of a benchmark, on screen and on disk."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import attrs

from finitum.bench import tables
from finitum.bench.plots import score_plots, time_plots
from finitum.bench.records import FORMAT
from finitum.bench.rows import Row, disagreements, grouped, shortfalls
from finitum.interfaces.problem import Run
from finitum.output.files import save_together
from finitum.output.formats import json_text, table_csv
from finitum.plugin import explain
from finitum.presentation import Plot, Presentation, ResultTable
from finitum.presented import Presented
from finitum.provenance import versions

INDEX = "bench.json"
_MOST_NOTES = 10


class Comparison(Presented):
    """Every run of a benchmark. `performed` runs were done now, and `reused` ones were stored."""

    def __init__(self, rows: Sequence[Row], notes: list[str], performed: int, reused: int) -> None:
        self._rows, self._disputes = rows, list(disagreements(rows))
        self.notes, self.performed, self.reused = notes, performed, reused

    @property
    def status(self) -> int:
        """The exit status: 1 for a false answer, a disagreement or no answer; 2 for bad data."""
        faults = {row.record.fault for row in self._rows}
        endings = {row.record.stopped for row in self._rows}
        if self._disputes or "check" in faults:
            return 1
        return 2 if "input" in faults else int(endings - {"skipped"} == {"failed"})

    @property
    def ending(self) -> str:
        return f"Ran {self.performed:,} and reused {self.reused:,}."

    @property
    def runs(self) -> list[Run]:
        """The finished runs, with their answers."""
        return _runs(self._rows)

    @cached_property
    def presentation(self) -> Presentation:
        rows = self._rows
        parts: list[ResultTable | Plot] = [tables.disagreements_table(self._disputes)]
        kinds = grouped((row for row in rows if row.slot.task), lambda slot: slot.kind.name)
        for kind, own in kinds.items():
            for part in self._parts(own):
                name, title = f"{kind}-{part.name}", f"{part.title} ({kind})"
                parts.append(attrs.evolve(part, name=name, title=title) if len(kinds) > 1 else part)
        parts.append(tables.troubles_table(rows))
        facts = {
            "Problems": len({row.slot.scenario for row in rows}),
            "Solvers": len({row.slot.solver for row in rows}),
            "Seeds": len({row.slot.seed for row in rows}),
        }
        return Presentation(self._headline(), facts, parts)

    @cached_property
    def tables(self) -> dict[str, ResultTable]:
        """The tables, by name. `results` has one row a run."""
        disputed = {row for _, rows in self._disputes for row in rows}
        return {"results": tables.results_table(self._rows, disputed), **super().tables}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, the figures and `report.html`. Different ones move to `earlier/`."""
        from finitum.output.report import page_html

        figures = dict(self._figures())
        parts = [p for p in self.presentation.parts if not isinstance(p, Plot) or p.name in figures]
        page = page_html(
            "benchmark",
            attrs.evolve(self.presentation, parts=parts),
            subtitle="Times leave out reading, imports and compiling.",
            notes=[*self.notes, *self._run_notes()],
            provenance={"versions": versions()},
            svg=lambda plot: figures[plot.name],
        )
        files = {f"{name}.csv": table_csv(t) for name, t in self.tables.items() if t.rows}
        files |= {f"{name}.svg": svg.encode() for name, svg in figures.items()}
        files["report.html"] = page.encode()
        files[INDEX] = json_text({"format": FORMAT, "files": list(files)}).encode()
        out = Path(folder)
        if not all((out / n).is_file() and (out / n).read_bytes() == files[n] for n in files):
            inputs = {i.path for row in self._rows if row.slot.task for i in row.slot.task.inputs}
            save_together(out, files, protected=inputs)

    def _headline(self) -> str:
        counts, total = Counter(row.record.stopped for row in self._rows), len(self._rows)
        words = {"time-limit": "reached the time limit", "failed": "failed", "skipped": "skipped"}
        rest = "".join(f", {n:,} {words[e]}" for e, n in counts.items() if e != "finished")
        ending = f"{counts['finished']:,} of {total:,} runs finished{rest}."
        return f"Exact solvers disagree. {ending}" if self._disputes else ending

    def _parts(self, rows: Sequence[Row]) -> Iterator[ResultTable | Plot]:
        kind, runs = rows[0].slot.kind, _runs(rows)
        try:
            own = list(kind.compare(runs)) if runs else []
        except Exception as error:  # A plugin's fault must not cost the other results.
            self.notes.append(f"The {kind.name} comparison failed: {explain(error)}")
            own = []
        rivals = len({row.slot.solver for row in rows}) > 1
        is_what_if = bool(own and rows[0].slot.variation)
        solvers = attrs.evolve(tables.solvers_table(rows), in_summary=rivals)
        # Times come first only where rivals gave equally good answers.
        if is_what_if:
            yield from [*own, solvers, *score_plots(rows), *time_plots(rows)]
        elif rivals and not any(shortfalls(rows).values()):
            yield from [solvers, *time_plots(rows), *own]
        else:
            yield from [solvers, *own, *score_plots(rows), *time_plots(rows)]
        yield attrs.evolve(tables.problems_table(rows), in_summary=not (rivals or is_what_if))

    def _figures(self) -> Iterator[tuple[str, str]]:
        from finitum.output.figures import plot_svg

        for part in self.presentation.parts:
            if isinstance(part, Plot):
                try:
                    yield part.name, plot_svg(part)
                except Exception as error:
                    self.notes.append(f"The plot {part.name} failed: {explain(error)}")

    def _run_notes(self) -> list[str]:
        counts = Counter(note for row in self._rows for note in set(row.record.notes))
        ranked = sorted(counts, key=lambda note: (-counts[note], note))
        shown = [f"In {counts[note]:,} of the runs: {note}" for note in ranked[:_MOST_NOTES]]
        return shown + ["Further notes are in runs.jsonl."] * (len(ranked) > _MOST_NOTES)


def _runs(rows: Sequence[Row]) -> list[Run]:
    return [
        Run(
            problem=row.slot.problem,
            variation=row.slot.variation,
            solver=row.slot.solver,
            seed=row.slot.seed,
            seconds=row.seconds,
            answer=row.record.answer or {},
        )
        for row in rows
        if row.finished
    ]
