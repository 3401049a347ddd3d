"""What a search has found so far, and so what it must beat."""

from __future__ import annotations

import heapq

import attrs

from finitum.arrays import Ints


@attrs.define(eq=False)
class Haul:
    """Keeps the best allocations. It asks for equals until it holds more than `ties_wanted`."""

    values: Ints
    target: int
    ties_wanted: int = 0
    best_value: int | None = None
    best: dict[bytes, Ints] = attrs.field(factory=dict)
    found: list[Ints] = attrs.field(factory=list)

    def add(self, allocation: Ints) -> int:
        """Take a feasible allocation, and return the value that is now worth looking for."""
        value = int(self.values[allocation].sum())
        self.found.append(allocation)
        if self.best_value is None or value > self.best_value:
            self.best_value, self.best = value, {}
        if value == self.best_value:
            self.best[allocation.tobytes()] = allocation
            self.target = max(self.target, value + (len(self.best) > self.ties_wanted))
        return self.target

    def fork(self) -> Haul:
        """A copy for one walker's use, with nothing found yet."""
        return attrs.evolve(self, best=dict(self.best), found=[])


@attrs.define(eq=False)
class Trawl(Haul):
    """Also asks for runners-up, until it has made `size` finds.

    They are the likeliest to block the next prices, and far cheaper than another search.
    """

    size: int = 1
    enough: int = 0
    """A find of this value will do. The best is then sought only to nine digits."""
    top_values: list[int] = attrs.field(factory=list)

    def add(self, allocation: Ints) -> int:
        target, value = self.target, int(self.values[allocation].sum())
        super().add(allocation)
        heapq.heappush(self.top_values, value)
        if len(self.top_values) > self.size:
            heapq.heappop(self.top_values)
        full = len(self.top_values) == self.size
        least = self.top_values[0]
        step = 1 + (least // 10**9 if least >= self.enough else 0)
        self.target = max(target, least + step) if full else target
        return self.target

    def fork(self) -> Haul:
        return attrs.evolve(self, best=dict(self.best), found=[], top_values=self.top_values[:])
