"""The best disjoint sets, by depth-first branch and bound."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from finitum.arrays import Bools, Floats, Ints
from finitum.distributions.bounds import (
    ROOT_STEPS,
    Plane,
    Sets,
    gain_plane,
    shares_of,
    tangent_plane,
)
from finitum.distributions.greedy import greedy
from finitum.distributions.objective import Objective, as_members

TOLERANCE = 1e-10
"""Sets whose values differ by less than this fraction count as tied."""
NODE_STEPS = 4


@attrs.frozen
class Choice:
    """The best sets found. They are optimal if `bound` equals `value`."""

    sets: list[list[int]]
    value: float
    bound: float
    nodes: int


class _Node(NamedTuple):
    sets: Sets
    allowed: Bools
    shares: Floats
    bound: float
    gains: Plane | None
    """Known already if the parent has the same sets."""


def best_sets(
    objectives: Sequence[Objective],
    sizes: Sequence[int],
    should_stop: Callable[[], bool] = lambda: False,
    progress: Callable[[str], None] = lambda line: None,
    twins: Ints | None = None,
) -> Choice:
    """Maximise the total of submodular objectives, each on its own set of a given size.

    Items with the same number in `twins` are interchangeable, so only one of them is tried.
    """
    twins = np.arange(objectives[0].item_count) if twins is None else twins
    search = _Search(objectives, sizes, twins, greedy(objectives, sizes, should_stop, progress))
    shares = shares_of(search.sets, objectives[0].item_count)
    stack = [_Node([[] for _ in sizes], np.ones(shares.shape, np.bool_), shares, np.inf, None)]
    nodes = 0
    while stack and not (nodes and should_stop()):
        node = stack.pop()
        if node.bound > search.enough:
            stack += search.children(node, NODE_STEPS if nodes else ROOT_STEPS)
            nodes += 1
            if nodes % 256 == 0:
                progress(f"{nodes:,} nodes; the best value so far is {search.value:,.6g}")
    bound = max((node.bound for node in stack if node.bound > search.enough), default=search.value)
    return Choice(search.sets, search.value, bound, nodes)


class _Search:
    def __init__(
        self, objectives: Sequence[Objective], sizes: Sequence[int], twins: Ints, start: Sets
    ) -> None:
        self.objectives, self.sizes, self.twins = objectives, sizes, twins
        self.curved = any(objective.envelope is not None for objective in objectives)
        self.sets: list[list[int]] = []
        self.value = self.enough = -np.inf
        self.offer(start)

    def offer(self, sets: Sets) -> None:
        pairs = zip(self.objectives, sets, strict=True)
        value = sum(objective.value(as_members(members)) for objective, members in pairs)
        if value > self.enough:
            self.sets, self.value = [list(members) for members in sets], value
            self.enough = value * (1 + TOLERANCE)

    def children(self, node: _Node, steps: int) -> list[_Node]:
        """Bound a node; unless that settles it, split it on the item that gains most."""
        sets, allowed, shares, bound, gains = node
        rooms = [size - len(members) for size, members in zip(self.sizes, sets, strict=True)]
        if self.curved and sum(rooms) > 1:
            shares = shares * allowed
            shares *= (rooms / np.maximum(shares.sum(axis=1), 1e-9))[:, None]
            height, plane = tangent_plane(
                self.objectives, sets, allowed, rooms, shares, steps, self.enough
            )
            if (bound := min(bound, height)) <= self.enough:
                return []
            allowed = self._hopeful(plane, rooms)
        gains = gains or gain_plane(self.objectives, sets, allowed)
        gains = Plane(gains.constant, np.where(allowed, gains.slopes, -np.inf))
        height, picked = gains.highest(rooms)
        if (bound := min(bound, height)) <= self.enough:
            return []
        if max(rooms) == 1:  # With one place a group, the gains are exact.
            self.offer([[*sets[g], *np.flatnonzero(row).tolist()] for g, row in enumerate(picked)])
            return []
        without = self._hopeful(gains, rooms)
        choices = np.where(picked & (np.array(rooms) > 1)[:, None], gains.slopes, -np.inf)
        group, item = divmod(int(choices.argmax()), choices.shape[1])
        beside = without.copy()
        beside[:, item] = False
        alike = (self.twins == self.twins[item]) & (without == without[:, [item]]).all(axis=0)
        without[group, alike] = False
        grown = [[*members, item] if g == group else members for g, members in enumerate(sets)]
        return [
            _Node(sets, without, shares, bound, gains),
            _Node(grown, beside, shares, bound, None),
        ]

    def _hopeful(self, plane: Plane, rooms: Sequence[int]) -> Bools:
        """Bar each item that would pull the plane below the best sets known."""
        weakest, slack = np.full(len(rooms), np.inf), plane.constant - self.enough
        for group, room in enumerate(rooms):
            if room:
                top = np.partition(plane.slopes[group], -room)[-room:]
                weakest[group], slack = top[0], slack + top.sum()
        return np.asarray(plane.slopes >= (weakest - slack)[:, None])
