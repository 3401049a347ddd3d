"""The expected maximum of a set, and more generally the expected sum of its few largest values."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from finitum.arrays import Floats, Ints
from finitum.context import importing
from finitum.distributions.exact import best_sets
from finitum.distributions.finite import Distributions
from finitum.distributions.objective import (
    CERTAIN,
    Envelope,
    Gains,
    Objective,
    as_members,
    weighted_rows,
)

FEWEST_CELLS, MOST_CELLS = 64, 256
CELLS_IN_ALL = 500_000
SCREENED_FROM = 100_000
"""With fewer atoms than this, pricing every item is cheaper than screening them first."""


class _Vacancy(NamedTuple):
    """The chance that a newcomer of each value would count, and the area under that curve."""

    levels: Floats
    chances: Floats
    areas: Floats


class ExpectedLargest(Objective):
    """The expected sum of the `count` largest values in a set."""

    def __init__(self, items: Distributions, count: int = 1) -> None:
        with importing():
            from finitum.distributions import sweeps

        self.items, self.count, self.item_count = items, count, len(items)
        self._sweeps = sweeps
        self._atoms = items.starts, items.values, items.probabilities
        self._latest: tuple[bytes, _Vacancy] | None = None

    def value(self, members: Ints) -> float:
        if len(members) <= self.count:
            return float(self.items.means[members].sum())
        return self._sweeps.sweep(*self._atoms, members, self.count)[0]

    def gains(self, members: Ints) -> Gains:
        if len(members) < self.count:
            return lambda candidates: self.items.means[candidates]
        vacancy = self._vacancy(members)
        return lambda candidates: self._sweeps.excesses(*self._atoms, candidates, *vacancy)

    def ceilings(self, members: Ints) -> Floats | None:
        """Tails fall as vacancy rises, so the product of their means errs upward in each cell."""
        if len(members) < self.count or len(self.items.values) < SCREENED_FROM:
            return None
        levels, chances, areas = self._vacancy(members)
        edges, tails, _ = self._cells
        steps = levels.searchsorted(edges, "right") - 1
        return weighted_rows(
            tails, np.diff(areas[steps] + (edges - levels[steps]) * chances[steps])
        )

    @cached_property
    def envelope(self) -> Envelope:
        """The members above a level are at most Poisson in number; Jensen allows cell means."""
        edges, _, hazards = self._cells
        return Envelope(np.diff(edges), hazards, self.count)

    def _vacancy(self, members: Ints) -> _Vacancy:
        latest = self._latest
        if latest is None or latest[0] != members.tobytes():
            _, levels, chances = self._sweeps.sweep(*self._atoms, members, self.count)
            levels, chances = levels[::-1].copy(), chances[::-1].copy()
            areas = np.concatenate(([0.0], np.cumsum(np.diff(levels) * chances[:-1])))
            latest = self._latest = members.tobytes(), _Vacancy(levels, chances, areas)
        return latest[1]

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Floats]:
        edges = self._edges(min(max(CELLS_IN_ALL // self.item_count, FEWEST_CELLS), MOST_CELLS))
        tails, hazards = np.empty((2, self.item_count, len(edges) - 1))
        self._sweeps.cell_means(*self._atoms, edges, CERTAIN * self.count, tails, hazards)
        return edges, tails, hazards

    def _edges(self, cells: int) -> Floats:
        """Every distinct value if they are few, or else a geometric ladder."""
        values = self.items.values
        if len(np.unique(values[: 4 * cells])) <= cells:
            distinct = np.union1d(values, [0.0])
            if len(distinct) <= cells:
                return distinct
        best = int(self.items.means.argmax())
        own = self.items.atoms(best)[0]
        lowest = min(self.items.means[best], own[len(own) // 2]) / 4
        return np.concatenate(([0.0], np.geomspace(lowest, self.items.largest, cells)))


def expected_maximum(items: Distributions, members: Sequence[int] | Ints) -> float:
    """The expected maximum of the items at these places."""
    return ExpectedLargest(items).value(np.arange(len(items))[as_members(members)])


def best_set(
    items: Distributions, size: int, should_stop: Callable[[], bool] = lambda: False
) -> tuple[list[int], float]:
    """The places of the set with the highest expected maximum, and that value.

    It is proven best unless `should_stop` said to stop.
    """
    choice = best_sets([ExpectedLargest(items)], [size], should_stop, twins=items.twins())
    return sorted(choice.sets[0]), choice.value
