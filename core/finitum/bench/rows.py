"""The rows of a benchmark, and what can be read from several of them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import attrs

from finitum.bench.grids import value_text
from finitum.bench.plan import Slot
from finitum.bench.records import Record
from finitum.interfaces.problem import SHORTEST_SECONDS

K = TypeVar("K")


@attrs.frozen(eq=False)
class Row:
    slot: Slot
    record: Record

    @property
    def finished(self) -> bool:
        return self.record.stopped == "finished"

    @property
    def seconds(self) -> float:
        """Never zero, so that it can be a divisor or stand on a log axis."""
        return max(self.record.seconds or 0, SHORTEST_SECONDS)


def grouped(rows: Iterable[Row], key: Callable[[Slot], K]) -> dict[K, list[Row]]:
    groups = defaultdict[K, list[Row]](list)
    for row in rows:
        groups[key(row.slot)].append(row)
    return dict(groups)


def contests(rows: Iterable[Row]) -> list[list[Row]]:
    """For each problem and seed, the rows of all solvers."""
    return list(grouped(rows, lambda slot: (slot.scenario, slot.seed)).values())


def shortfalls(rows: Sequence[Row]) -> dict[Row, float]:
    """How far each score is from the best in its contest, as a share of the larger of the two."""
    gaps = {}
    for contest in contests(rows):
        scores = {row: row.record.score for row in contest if row.record.score is not None}
        pick = max if contest[0].slot.kind.higher_is_better else min
        best = pick(scores.values(), default=0)
        for row, score in scores.items():
            if _same(score, best):
                gaps[row] = 0.0
            else:
                gap = abs(float(score - best)) / max(abs(float(score)), abs(float(best)))
                gaps[row] = gap if math.isfinite(gap) else 1.0
    return gaps


def disagreements(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Each claim on which solvers differ for one problem and seed, and the rows that make it."""
    for contest in contests(rows):
        for claim in dict.fromkeys(claim for row in contest for claim in row.record.proven):
            makers = [row for row in contest if claim in row.record.proven]
            values = [row.record.proven[claim] for row in makers]
            if not all(itertools.starmap(_same, itertools.pairwise(values))):
                yield claim, makers


def claim_text(row: Row, claim: str) -> str:
    text = value_text(row.record.proven[claim])
    return f"{row.slot.solver} says {text if len(text) <= 200 else text[:200] + '...'}"


def _same(one: object, other: object) -> bool:
    """Exact amounts must be equal. Floats may differ by rounding."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9)
    return one == other
