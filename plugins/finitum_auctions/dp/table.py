"""The bottom-up table of Schwartz's equation 4.34."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from finitum import Context
from finitum.arrays import Ints
from finitum.kernels import kernel
from finitum_auctions.dp.sizes import table_cells
from finitum_auctions.instance import Instance
from finitum_auctions.strategy import Outcome, StoppedError, Strategy

NO_FIT = np.iinfo(np.int64).min
"""The first level of a residual supply that the bidders so far cannot fit in."""
UPDATES_A_LOOK = 50_000_000
"""Between two looks at the clock."""


@kernel
def _offer_bids(before: Ints, after: Ints, usage: Ints, values: Ints, shape: Ints) -> None:
    """Raise each cell of `after` to a bid's values plus the cell of `before` that it leaves."""
    last, digits = len(shape) - 1, np.empty(len(shape), np.int64)
    for bid in range(len(usage)):
        shift, fits = 0, True
        for row in range(len(shape)):
            digits[row] = usage[bid, row]
            shift = shift * shape[row] + digits[row]
            fits &= digits[row] < shape[row]
        while fits:
            first = 0
            for row in range(len(shape)):
                first = first * shape[row] + digits[row]
            for cell in range(first, first + shape[last] - digits[last]):
                rest = cell - shift
                if before[rest, 0] == NO_FIT:
                    continue
                level = 0
                while (
                    level + 1 < values.shape[1]
                    and before[rest, level] + values[bid, level] == after[cell, level]
                ):
                    level += 1
                if before[rest, level] + values[bid, level] > after[cell, level]:
                    for lower in range(level, values.shape[1]):
                        after[cell, lower] = before[rest, lower] + values[bid, lower]
            # The next run of cells that the bid fits, as on an odometer.
            row = last - 1
            while row >= 0 and digits[row] + 1 == shape[row]:
                digits[row] = usage[bid, row]
                row -= 1
            fits = row >= 0
            digits[row] += 1


class Tabulation(Strategy):
    """A table has the best totals of some bidders for every residual supply, cells by levels."""

    def __init__(self, instance: Instance, context: Context) -> None:
        super().__init__(instance, context)
        # A first axis of one cell keeps an auction with no binding row from being special.
        self._shape = np.append(1, np.maximum(instance.capacity, 0) + 1)
        self._usage = np.ascontiguousarray(np.pad(instance.usage, ((0, 0), (1, 0))))
        self._strides = np.append(np.cumprod(self._shape[:0:-1])[::-1], 1)
        self._cells = table_cells(instance)
        self._prefixes: list[Ints] = []

    def maximise(self, values: Ints, known: Ints | None) -> Outcome:
        if (self.instance.capacity < 0).any():
            return Outcome(None)
        bidders, by_bid = range(self.instance.bidder_count), np.ascontiguousarray(values.T)
        try:
            tables = list(self._tables(bidders, by_bid))
        except StoppedError:
            fallback = self.instance.lightest
            bound = int(self.instance.most(values[0]).sum())
            return Outcome(fallback if self.instance.fits(fallback) else known, False, bound)
        if tables[-1][-1, 0] == NO_FIT:
            return Outcome(None)
        best, whole = np.zeros(len(bidders), np.int64), self._shape - 1
        self._trace(tables, bidders, by_bid, whole, best)
        if known is not None:
            return Outcome(best)
        self._prefixes = [np.ascontiguousarray(table[:, :1]) for table in tables]
        return Outcome.among(values, [best, *self._runner_up(tables, by_bid, best)])

    def without_each(self, bidders: Sequence[int], known: Ints) -> list[Ints]:
        """Join the table of the bidders before each one to that of the bidders after it."""
        instance, count = self.instance, self.instance.bidder_count
        net = instance.values[:1].T.copy()
        suffixes = list(self._tables(range(count)[::-1], net))
        rivals = []
        for bidder in bidders:
            values = np.where(instance.owners[:, None] == bidder, 0, net)
            tables = self._prefixes[: bidder + 1]
            tables.append(self._next_table(tables[-1], bidder, values))
            # Reversed, a table is indexed by the supply that it leaves to the others.
            before, after = tables[-1][:, 0], suffixes[count - 1 - bidder][::-1, 0]
            cells = np.flatnonzero((before != NO_FIT) & (after != NO_FIT))
            cell = cells[(before[cells] + after[cells]).argmax()]
            share, rival = cell // self._strides % self._shape, known.copy()
            self._trace(tables, range(bidder + 1), values, share, rival)
            self._trace(suffixes, range(count - 1, bidder, -1), net, self._shape - 1 - share, rival)
            rivals.append(rival)
        return rivals

    def _tables(self, bidders: Sequence[int], values: Ints) -> Iterator[Ints]:
        """The table of no bidder, and then the table after each one."""
        table = np.zeros((self._cells, values.shape[1]), np.int64)
        yield table
        for bidder in bidders:
            self.context.progress(f"Table for bidder {bidder + 1} of {self.instance.bidder_count}")
            table = self._next_table(table, bidder, values)
            yield table

    def _next_table(self, table: Ints, bidder: int, values: Ints) -> Ints:
        after, (first, last) = np.full_like(table, NO_FIT), self.instance.starts[bidder:][:2]
        bids = np.arange(first, last)
        lightest = self.instance.lightest[bidder]
        if values.shape[1] == 1 and not self._usage[lightest].any():
            bids = bids[(values[bids, 0] > values[lightest, 0]) | (bids == lightest)]
        size = 1 + UPDATES_A_LOOK // self._cells
        for start in range(0, len(bids), size):
            if self.context.should_stop():
                raise StoppedError
            some = bids[start : start + size]
            _offer_bids(table, after, self._usage[some], values[some], self._shape)
        self.counts["cells"] += self._cells
        return after

    def _ranked(self, table: Ints, bidder: int, values: Ints, room: Ints) -> tuple[Ints, Ints]:
        """The bidder's bids that leave the table's bidders a fit, best first, and their totals."""
        bids = np.arange(*self.instance.starts[bidder:][:2])
        bids = bids[(self._usage[bids] <= room).all(axis=1)]
        rest = table[(room - self._usage[bids]) @ self._strides]
        fits = rest[:, 0] != NO_FIT
        totals = rest[fits] + values[bids[fits]]
        order = np.lexsort(-totals.T[::-1])
        return bids[fits][order], totals[order]

    def _trace(
        self, tables: list[Ints], bidders: Sequence[int], values: Ints, room: Ints, chosen: Ints
    ) -> None:
        """Write into `chosen` the bids by which these bidders make their table's best of `room`."""
        for table, bidder in list(zip(tables, bidders, strict=False))[::-1]:
            chosen[bidder] = self._ranked(table, bidder, values, room)[0][0]
            room = room - self._usage[chosen[bidder]]

    def _runner_up(self, tables: list[Ints], values: Ints, best: Ints) -> list[Ints]:
        """The next best allocation follows the best down to some bidder's second choice."""
        turns, room = [], self._shape - 1
        for bidder in range(len(best))[::-1]:
            bids, totals = self._ranked(tables[bidder], bidder, values, room)
            if len(bids) > 1:
                loss = [a - b for a, b in zip(*totals[:2].tolist(), strict=True)]
                turns.append((loss, bidder, bids[1], room - self._usage[bids[1]]))
            room = room - self._usage[best[bidder]]
        if not turns:
            return []
        _, bidder, bid, room = min(turns, key=lambda turn: turn[0])
        other = best.copy()
        other[bidder] = bid
        self._trace(tables, range(bidder), values, room, other)
        return [other]
