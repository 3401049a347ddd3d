"""The expected maximum of a set, and more generally the expected sum of its few largest values."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from finitum.arrays import Floats, Ints
from finitum.context import importing
from finitum.distributions.exact import best_sets
from finitum.distributions.finite import Distributions
from finitum.distributions.objective import CERTAIN, Envelope, Gains, Objective, as_members

ENVELOPE_CELLS = 256


class ExpectedLargest(Objective):
    """The expected sum of the `count` largest values in a set."""

    def __init__(self, items: Distributions, count: int = 1) -> None:
        with importing():
            from finitum.distributions import sweeps

        self.items, self.count, self.item_count = items, count, len(items)
        self._sweeps = sweeps
        self._atoms = items.starts, items.values, items.probabilities

    def value(self, members: Ints) -> float:
        if len(members) <= self.count:
            return float(self.items.means[members].sum())
        return self._sweeps.sweep(*self._atoms, members, self.count)[0]

    def gains(self, members: Ints) -> Gains:
        if len(members) < self.count:
            return lambda candidates: self.items.means[candidates]
        _, levels, vacancy = self._sweeps.sweep(*self._atoms, members, self.count)
        levels, vacancy = levels[::-1].copy(), vacancy[::-1].copy()
        areas = np.concatenate(([0.0], np.cumsum(np.diff(levels) * vacancy[:-1])))
        return lambda candidates: self._sweeps.excesses(
            *self._atoms, candidates, levels, vacancy, areas
        )

    @cached_property
    def envelope(self) -> Envelope | None:
        """The maximum is `integral 1 - exp(-total hazard)`; Jensen lets each cell use its mean."""
        if self.count > 1 or not self.items.largest:
            return None
        edges = self._edges()
        return Envelope(np.diff(edges), self._sweeps.mean_hazards(*self._atoms, edges, CERTAIN))

    def _edges(self) -> Floats:
        values = self.items.values
        if len(np.unique(values[: 4 * ENVELOPE_CELLS])) <= ENVELOPE_CELLS:
            distinct = np.union1d(values, [0.0])
            if len(distinct) <= ENVELOPE_CELLS:
                return distinct
        lowest = self.items.means.max() / 8
        return np.concatenate(([0.0], np.geomspace(lowest, self.items.largest, ENVELOPE_CELLS)))


def expected_maximum(items: Distributions, members: Sequence[int] | Ints) -> float:
    """The expected maximum of the items at these places."""
    return ExpectedLargest(items).value(np.arange(len(items))[as_members(members)])


def best_set(
    items: Distributions, size: int, should_stop: Callable[[], bool] = lambda: False
) -> tuple[list[int], float]:
    """The places of the set with the highest expected maximum, and that value.

    It is proven best unless `should_stop` said to stop.
    """
    choice = best_sets([ExpectedLargest(items)], [size], should_stop)
    return sorted(choice.sets[0]), choice.value
