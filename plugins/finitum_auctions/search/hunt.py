"""One proven maximisation: passes over the tree, each aiming a little lower than the last."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from finitum.arrays import Bools
from finitum_auctions.search.crew import Crew
from finitum_auctions.search.haul import Haul
from finitum_auctions.search.heuristics import search_nearby
from finitum_auctions.search.walker import Experience

FIRST_GAP = 1e-4
"""The first pass aims this share below the root's bound."""
PASS_GROWTH = 4.0
"""Each pass should take about this many times the nodes of the one before."""
FEW_ALLOCATIONS_BITS = 30
"""A root that leaves fewer than 2**30 allocations is quicker to search in one pass."""
LONG_PASS = 300_000_000
"""After a pass of this much work, a run may well be stopped, so it looks for an incumbent."""


class Hunt:
    """A high target prunes far more than a poor incumbent would, so passes start near the bound."""

    def __init__(
        self, crew: Crew, haul: Haul, allowed: Bools, experience: Experience | None
    ) -> None:
        self.crew, self.haul = crew, haul
        self.proven = False
        crew.set_values(haul.values, experience)
        crew.leader.begin(allowed, haul.target)
        self.root = crew.leader.bound_root(haul.add, crew.context.should_stop)
        self.duals = crew.leader.bases.duals[0].copy()
        self.bound = (
            math.floor(min(self.root.node[-1], crew.reach)) if self.root else haul.target - 1
        )
        self.top = self.bound

    def run(self, report: Callable[[Hunt], None] | None = None) -> Hunt:
        """Search until the haul's best is proven, or the run must stop.

        With `report`, a user is waiting for this answer, and wants a good one even if stopped.
        """
        crew, haul = self.crew, self.haul
        bits = np.log2(np.diff(self.root.ends)).sum() if self.root else 0.0
        widening = Widening(self.top, crew.reach, at_once=bits < FEW_ALLOCATIONS_BITS)
        while self.root and self.bound >= haul.target:
            if report:
                report(self)
            aim = widening.aim(haul.target)
            nodes, work = crew.total("nodes"), crew.total("work")
            finished = crew.explore(self.root, haul, aim)
            nodes, work = crew.total("nodes") - nodes, crew.total("work") - work
            if finished:
                self.bound = max(aim, haul.target) - 1
            if report and self.bound >= haul.target and (work > LONG_PASS or not finished):
                self._seek_incumbent(work // 3)
            if not finished:
                return self
            widening.learn(nodes)
        self.proven = True
        return self

    def _seek_incumbent(self, work: int) -> None:
        walker, values = self.crew.leader, self.haul.values
        at_root_prices = values - walker.columns.usage @ self.duals
        if (greedy := walker.instance.fill_greedily(at_root_prices, values)) is not None:
            self.haul.add(greedy)
        search_nearby(self.crew, self.haul, work)


class Widening:
    """The targets of successive passes, from just below a bound downwards."""

    def __init__(self, top: int, scale: int, at_once: bool) -> None:
        self._top, self._gap = top, math.inf if at_once else FIRST_GAP * scale
        self._last_gap, self._last_nodes = 0.0, 0

    def aim(self, floor: int) -> int:
        """A pass that would nearly reach the floor is better spent on reaching it."""
        return floor if self._top - floor < 1.15 * self._gap else self._top - int(self._gap)

    def learn(self, nodes: int) -> None:
        """Trees grow about exponentially with the gap; extend the line through the last two."""
        gap, last_nodes, rise = self._gap, self._last_nodes, self._gap + 1
        if nodes >= 20 and nodes > last_nodes > 0:
            rise = (gap - self._last_gap) * math.log(PASS_GROWTH) / math.log(nodes / last_nodes)
            rise = max(1.0, 0.1 * gap, min(rise, gap * (0.5 if nodes < 4 * last_nodes else 1)))
        self._gap, self._last_gap, self._last_nodes = gap + rise, gap, nodes
