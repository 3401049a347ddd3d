"""The fiber in which each class of cells holds a fixed number of occupied ones."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import attrs
import numpy as np
from numpy.typing import ArrayLike

from finitum import Fiber, InputError
from finitum.arrays import Ints
from finitum.interfaces.sampler import TrialFibers


def _whole_numbers(values: ArrayLike) -> Ints:
    numbers = np.array(values, np.int64)
    if numbers.ndim != 1 or not np.array_equal(numbers, values):
        raise InputError("a fiber's sizes and counts are lists of whole numbers")
    return numbers


@attrs.frozen(eq=False)
class CountFiber(Fiber):
    """The uniform law on all ways to occupy `counts[c]` of the `sizes[c]` cells of each class.

    Cells are numbered class by class, from `cell_starts[c]`. A state lists the cells of class `c`
    at its positions `state_starts[c]` to `state_starts[c + 1]`, in any order.
    """

    sizes: Ints = attrs.field(converter=_whole_numbers)
    counts: Ints = attrs.field(converter=_whole_numbers)

    def __attrs_post_init__(self) -> None:
        sizes, counts = self.sizes, self.counts
        if sizes.shape != counts.shape or (counts < 0).any() or (counts > sizes).any():
            raise InputError("each class of a fiber needs a count from 0 to its size")
        if sizes.sum(dtype=np.float64) >= 2**62:
            raise InputError("a fiber has at most 2^62 cells")

    @classmethod
    def around(cls, sizes: ArrayLike, state: Ints) -> CountFiber:
        """The fiber of the occupied cells `state`. Sorted, they are one of its states."""
        ends = np.cumsum(sizes)
        return cls(sizes, np.bincount(ends.searchsorted(state, "right"), minlength=len(ends)))

    @cached_property
    def cell_starts(self) -> Ints:
        """The first cell of each class, and then the number of cells."""
        return np.concatenate([[0], self.sizes.cumsum()])

    @cached_property
    def state_starts(self) -> Ints:
        """Where each class begins in a state, and then the length of a state."""
        return np.concatenate([[0], self.counts.cumsum()])

    @cached_property
    def movable(self) -> int:
        """The number of occupied cells in classes that are not full."""
        return int(self.counts[self.counts < self.sizes].sum())

    @cached_property
    def log_size(self) -> float:
        """The natural log of the number of states."""
        # Term by term, since a difference of log-factorials loses its digits in a vast class.
        chosen = np.minimum(self.counts, self.sizes - self.counts)
        steps = np.arange(chosen.sum()) - (chosen.cumsum() - chosen).repeat(chosen)
        return float(np.log((self.sizes.repeat(chosen) - steps) / (steps + 1)).sum())

    @cached_property
    def size(self) -> int:
        """The number of states. See `log_size` first: it can have millions of digits."""
        return math.prod(map(math.comb, self.sizes.tolist(), self.counts.tolist()))

    def first_state(self) -> Ints:
        """The state that occupies the first cells of each class."""
        offsets: Ints = (self.cell_starts - self.state_starts)[:-1]
        return np.arange(int(self.state_starts[-1])) + offsets.repeat(self.counts)

    def holds(self, states: Ints) -> bool:
        """Whether every cell of these states lies in the class that its position calls for."""
        if states.shape[-1] != self.state_starts[-1]:
            return False
        lowest, beyond = (
            starts.repeat(self.counts) for starts in (self.cell_starts[:-1], self.cell_starts[1:])
        )
        return bool(((states >= lowest) & (states < beyond)).all())

    def log_weight(self, state: Ints) -> float:
        inside = self.holds(state) and bool(np.diff(np.sort(state)).all())
        return 0.0 if inside else -math.inf

    def states(self, batch: int) -> Iterator[Ints]:
        """Every state once, as arrays of at most `batch` rows. For small fibers only."""
        free = np.flatnonzero((self.counts > 0) & (self.counts < self.sizes))
        choices = [_choices(int(self.sizes[c]), int(self.counts[c])) for c in free]
        first = self.first_state()
        for start in range(0, self.size, batch):
            ranks = np.arange(start, min(start + batch, self.size))
            states = np.tile(first, (len(ranks), 1))
            for c, listed in zip(free, choices, strict=True):
                ranks, picks = np.divmod(ranks, len(listed))
                cells = listed[picks]
                if cells.shape[1] < self.counts[c]:
                    occupied = np.ones((len(picks), self.sizes[c]), np.bool_)
                    np.put_along_axis(occupied, cells, False, axis=1)
                    cells = occupied.nonzero()[1].reshape(len(picks), -1)
                span = slice(self.state_starts[c], self.state_starts[c + 1])
                states[:, span] = self.cell_starts[c] + cells
            yield states


def _choices(size: int, count: int) -> Ints:
    """Every set of occupied cells, or of vacant ones where those are fewer."""
    chosen = min(count, size - count)
    row = np.dtype((np.int32, (chosen,)))
    return np.fromiter(combinations(range(size), chosen), row, math.comb(size, chosen))


@attrs.frozen(kw_only=True)
class SmallCountFibers(TrialFibers):
    """Fibers of fixed counts with sparse, dense, empty and full classes, for checking samplers."""

    name = "counts"

    def fibers(self) -> list[tuple[Fiber, Ints]]:
        fibers = [CountFiber([5], [2]), CountFiber([3, 2, 0, 2, 4], [1, 0, 0, 2, 3])]
        return [(fiber, next(fiber.states(fiber.size))) for fiber in fibers]
