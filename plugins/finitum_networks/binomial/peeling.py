"""Exact elimination of most columns of a sparse design, by rows with one unknown left."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from finitum.arrays import Bools, Floats, Ints
from finitum.kernels import kernel
from finitum_networks.binomial.design import Matrix, row_arrays
from finitum_networks.binomial.passes import Rows

MOST_GROWTH = 256
"""No column is a sum of more seeds than this, which keeps the proofs' bounds small."""
_WAITING_LISTS = 4
SEED = -1


@attrs.frozen(eq=False)
class Peeling:
    """If the pivot rows vanish on a vector d, then `d = expansion @ d[seeds]`."""

    order: Ints
    """The columns, as they became known."""
    pivots: Ints
    """The row that gave each column of `order`, or `SEED`."""
    expansion: Matrix

    @property
    def seeds(self) -> Ints:
        return self.order[self.pivots == SEED]

    def drift(self, matrix: Matrix, slack: Floats) -> Floats:
        """Bounds `|d - expansion @ d[seeds]|`, given that `|matrix @ d| <= slack`."""
        if (self.pivots == SEED).all():
            return np.zeros(len(self.order))
        return _drift(row_arrays(matrix), self.order, self.pivots, slack)


def no_peeling(size: int) -> Peeling:
    ramp = np.arange(size + 1)
    identity = sparse.csr_array((np.ones(size), ramp[:-1], ramp), shape=(size, size))
    return Peeling(ramp[:-1], np.full(size, SEED), identity)


def peel(matrix: Matrix, usable: Bools) -> Peeling:
    """Express every column by a few seed columns, through usable rows."""
    rows, size = row_arrays(matrix), matrix.shape[1]
    order, pivots, growth = _order(rows, usable, *_rows_by_column(rows, usable, size))
    seeds = int((pivots == SEED).sum())
    room = int(np.minimum(growth, seeds).sum())
    values, columns, starts = _expand(rows, order, pivots, seeds, room)
    by_order = sparse.csr_array((values, columns, starts), shape=(size, seeds))
    return Peeling(order, pivots, by_order[np.argsort(order)])


@kernel
def _rows_by_column(rows: Rows, usable: Bools, size: int) -> tuple[Ints, Any]:
    starts, columns, _ = rows
    ends = np.zeros(size + 2, np.int64)
    for column in columns:
        ends[column + 2] += 1
    for column in range(size):
        ends[column + 2] += ends[column + 1]
    members = np.empty(len(columns), np.uint32)
    for row in range(len(usable)):
        for entry in range(starts[row], starts[row + 1]):
            members[ends[columns[entry] + 1]] = row
            ends[columns[entry] + 1] += 1
    return ends, members


@kernel
def _order(rows: Rows, usable: Bools, firsts: Ints, members: Any) -> tuple[Ints, Ints, Floats]:
    """Breadth first. When no row has one unknown, a row with the fewest gives up a seed."""
    starts, columns, values = rows
    size, count = len(firsts) - 2, len(usable)
    order, pivots, growth = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(size)
    unknowns = np.empty(count, np.int32)
    waiting = np.empty((_WAITING_LISTS, count), np.int32)
    heads, tails = np.zeros(_WAITING_LISTS, np.int64), np.zeros(_WAITING_LISTS, np.int64)
    for row in range(count):
        unknowns[row] = starts[row + 1] - starts[row] if usable[row] else 0
        if 0 < unknowns[row] < _WAITING_LISTS:
            waiting[unknowns[row], tails[unknowns[row]]] = row
            tails[unknowns[row]] += 1
    known = announced = next_column = 0
    while known < size:
        level = 1
        while level < _WAITING_LISTS and heads[level] == tails[level]:
            level += 1
        if level > 1 and announced < known:
            for place in range(firsts[order[announced]], firsts[order[announced] + 1]):
                row = members[place]
                unknowns[row] -= 1
                if 0 < unknowns[row] < _WAITING_LISTS:
                    waiting[unknowns[row], tails[unknowns[row]]] = row
                    tails[unknowns[row]] += 1
            announced += 1
            continue
        column, pivot, total = -1, SEED, 1.0
        if level == _WAITING_LISTS:
            while growth[next_column]:
                next_column += 1
            column = next_column
        else:
            row = waiting[level, heads[level]]
            heads[level] += 1
            if unknowns[row] != level:
                continue
            reach, divides = 0.0, False
            for entry in range(starts[row], starts[row + 1]):
                reach += abs(values[entry]) * growth[columns[entry]]
                if not growth[columns[entry]]:
                    column, divides = np.int64(columns[entry]), abs(values[entry]) == 1
            if column < 0 or (level == 1 and (reach > MOST_GROWTH or (reach and not divides))):
                continue
            if level == 1:
                pivot, total = row, max(reach, 1.0)
        order[known], pivots[known], growth[column] = column, pivot, total
        known += 1
    return order, pivots, growth


@kernel
def _expand(rows: Rows, order: Ints, pivots: Ints, seeds: int, room: int) -> tuple[Any, Any, Any]:
    """Each column of `order` as a sparse row over the seeds."""
    starts, columns, values = rows
    place_of = np.empty(len(order), np.int64)
    ends = np.zeros(len(order) + 1, np.int32)
    terms, amounts = np.empty(room + 1, np.int32), np.empty(room + 1)
    sums, touched = np.zeros(seeds), np.empty(MOST_GROWTH + 1, np.int32)
    for place in range(len(order)):
        place_of[order[place]] = place
    used = seed = 0
    for place in range(len(order)):
        row = pivots[place]
        if row == SEED:
            terms[used], amounts[used] = seed, 1.0
            used, seed = used + 1, seed + 1
        else:
            count, lead = 0, 1.0
            for entry in range(starts[row], starts[row + 1]):
                source = place_of[columns[entry]]
                if source == place:
                    lead = values[entry]
                    continue
                for term in range(ends[source], ends[source + 1]):
                    touched[count] = terms[term]
                    count += 1
                    sums[terms[term]] += values[entry] * amounts[term]
            for term in touched[:count]:
                terms[used], amounts[used] = term, -sums[term] * lead
                used += sums[term] != 0
                sums[term] = 0.0
        ends[place + 1] = used
    return amounts[:used], terms[:used], ends


@kernel
def _drift(rows: Rows, order: Ints, pivots: Ints, slack: Floats) -> Floats:
    starts, columns, values = rows
    drift = np.zeros(len(order))
    for place in range(len(order)):
        row = pivots[place]
        if row != SEED:
            total = slack[row]
            for entry in range(starts[row], starts[row + 1]):
                total += abs(values[entry]) * drift[columns[entry]]
            drift[order[place]] = total
    return drift
