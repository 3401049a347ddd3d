"""One depth-first walk: its arrays, and the loop that feeds it bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import attrs
import numpy as np
from numpy.typing import NDArray

from finitum import ChoiceProgram, Relaxation
from finitum.arrays import Bools, Floats, Ints
from finitum_auctions.instance import Instance
from finitum_auctions.search import simplex
from finitum_auctions.search.columns import BOUNDED, INFEASIBLE, SOLVED, make_columns, make_reply
from finitum_auctions.search.lanes import LANES
from finitum_auctions.search.rows import Indices, aligned_zeros
from finitum_auctions.search.state import CURSOR, ENTER, NODE, SPLIT, WHOLE, Exact, Tree, Workspace
from finitum_auctions.search.tree import (
    FOUND,
    NEEDS_BOUND,
    NEEDS_ROOM,
    PAUSED,
    advance,
    advance_with_simplex,
)

A = TypeVar("A", bound=NDArray[Any])
EXACT_FLOATS = 2**52
"""Whole numbers add without rounding up to here."""
PLUGIN_SOLVE_WORK = 2_000_000
"""What a call to a relaxation in Python is charged, on the search's clock."""


class Subtree(NamedTuple):
    """An open node, taken off a stack so that any walker can explore it."""

    node: tuple[Any, ...]
    bids: Indices
    ends: Indices
    basis: list[NDArray[Any]]


@attrs.frozen(eq=False)
class Experience:
    """What one search passes to the next: branching costs and the root's multipliers."""

    costs: Floats
    duals: Floats
    scale: float
    """The size of the values that the multipliers refer to."""


class Layout:
    """An instance in the form that kernels read. Walkers share it."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.columns = make_columns(instance.usage, instance.capacity, instance.owners)
        unit, capacity = self.columns.unit, self.columns.capacity
        largest = np.maximum.reduceat(self.columns.usage, instance.starts[:-1])
        self.reach = np.abs(capacity) + largest.sum(axis=0)
        rounded = self.reach[: len(unit)] >= EXACT_FLOATS * unit
        # Where floats cannot hold a row, loosen it by more than all rounding can tighten it.
        capacity[: len(unit)] += rounded * self.reach[: len(unit)] * 2.0**-49 * len(instance.owners)
        self.branchable = np.flatnonzero(~rounded & (instance.row_numbers >= 0))


class Walker:
    """Explores subtrees for allocations that reach a target. No relaxation means the simplex."""

    def __init__(self, layout: Layout, relaxation: Relaxation | None) -> None:
        self.instance = instance = layout.instance
        self.columns = columns = layout.columns
        (bids, width), bidders, depth = columns.usage.shape, instance.bidder_count, 16
        self.exact = Exact(
            instance.usage,
            instance.capacity,
            np.zeros(bids, np.int64),
            np.zeros(bids),
            np.append(layout.reach, 0.0),
            np.zeros(width),
            layout.branchable,
            instance.lightest,
        )
        self.tree = Tree(
            np.zeros(1, CURSOR),
            np.zeros(depth, NODE),
            np.zeros(8 * bids, np.uint32),
            np.zeros((depth, bidders + 1), np.uint32),
            np.zeros(bidders, np.int64),
            np.zeros((0, width + 1)),
        )
        self.cursor = self.tree.cursor[0]
        self.cursor["depth"] = -1
        self.work = Workspace(
            np.zeros(bids + LANES),
            np.zeros(bidders),
            aligned_zeros(bidders, width),
            aligned_zeros(bidders, width),
            np.zeros(width),
            np.zeros(bids + 1, np.uint32),
            np.zeros((bidders + 1, len(columns.unit) + 1, 2, 2)),
        )
        self.reply = make_reply(columns)
        self.bases = simplex.make_bases(columns, bidders, depth)
        self.scratch = simplex.make_scratch(columns, bidders)
        self._leeway = 0.0
        self._relaxation = None
        if relaxation:
            matrix = np.ascontiguousarray(columns.usage[:, : len(columns.unit)].T)
            self._relaxation = relaxation.open(ChoiceProgram(matrix, instance.owners))

    @property
    def idle(self) -> bool:
        return bool(self.cursor["depth"] < 0)

    def set_values(self, values: Ints, experience: Experience | None) -> None:
        self.exact.values[:] = self.exact.objective[:] = values
        self.exact.reach[-1] = reach = float(self.instance.most(np.abs(values)).sum())
        self._leeway = 1e-3 + 1e-13 * reach
        simplex.set_objective(self.scratch, self.exact.objective)
        costs = self.work.costs
        if experience is None:
            costs[:-1], costs[-1], self.bases.duals[0] = 0.0, 1e-6, 0.0
        else:
            ratio = (reach + 1) / (experience.scale + 1)
            costs[:], self.bases.duals[0] = experience.costs, experience.duals * ratio

    def keep_log(self, bits: int) -> None:
        """From now on record each step, with multipliers that are whole numbers over 2**bits."""
        unit = self.columns.unit
        self.exact.grain[: len(unit)] = 2.0**-bits / unit
        self._leeway += float(self.exact.grain @ self.exact.reach[:-1]) / 2
        self.tree = self.tree._replace(log=np.zeros((256, self.tree.log.shape[1])))

    def aim(self, target: int) -> None:
        self.cursor["target"], self.cursor["cutoff"] = target, target - self._leeway

    def begin(self, allowed: Bools, target: int) -> None:
        """Begin a walk among the allowed bids."""
        bids = np.flatnonzero(allowed)
        simplex.restart(self.bases, 0)
        self.tree.nodes[0], self.tree.bids[: len(bids)] = _unbranched(np.inf), bids
        self.tree.ends[0] = np.searchsorted(bids, self.instance.starts)
        self._start_at(0)
        self.aim(target)

    def bound_root(
        self, on_found: Callable[[Ints], int], should_stop: Callable[[], bool]
    ) -> Subtree | None:
        """Walk up to the first branch. Return the root as it then is, or None if it closed."""
        self.walk(1, on_found)
        while not (self.idle or self.cursor["phase"] == SPLIT or should_stop()):
            self.walk(1, on_found)
        if self.idle:
            return None
        return self._copy(0)._replace(node=_unbranched(self.tree.nodes[0]["bound"]))

    def give_away(self) -> list[Subtree]:
        """Hand over every other waiting node, from the largest on."""
        nodes, given = self.tree.nodes, []
        waiting = np.flatnonzero(nodes["bound"][: self.cursor["depth"]] >= self.cursor["target"])
        for depth in waiting[::2]:
            given.append(self._copy(depth))
            nodes["bound"][depth], nodes["distance"][depth] = -np.inf, 0.0
        return given

    def load(self, subtrees: list[Subtree]) -> None:
        """Begin a walk of these subtrees, the last one first."""
        while len(self.tree.nodes) <= len(subtrees) or len(self.tree.bids) < sum(
            len(subtree.bids) for subtree in subtrees
        ):
            self._grow()
        tree, start = self.tree, 0
        for depth, (node, bids, ends, basis) in enumerate(subtrees):
            tree.nodes[depth] = (start, *node[1:])
            tree.bids[start : start + len(bids)], tree.ends[depth] = bids, ends
            for array, saved in zip(self.bases, basis, strict=True):
                array[depth] = saved
            start += len(bids)
        self._start_at(len(subtrees) - 1)

    def walk(self, work: int, on_found: Callable[[Ints], int | None]) -> None:
        """Go on for about this much work. `on_found` gives the next target, or None to end."""
        self.cursor["until"] = self.cursor["work"] + work
        while True:
            state = (self.columns, self.exact, self.tree, self.work, self.reply)
            if self._relaxation is None:
                status = advance_with_simplex(*state, self.bases, self.scratch)
            else:
                status = advance(*state)
            if status == NEEDS_BOUND:
                cursor = self.cursor
                cursor["reply"] = self.ask(self._bids(cursor["depth"]), cursor["cutoff"])
                cursor["solves"] += 1
                cursor["work"] += PLUGIN_SOLVE_WORK
            elif status == NEEDS_ROOM:
                self._grow()
            elif status == FOUND:
                target = on_found(self.tree.allocation.copy())
                if target is None:
                    self.cursor["depth"] = -1
                else:
                    self.aim(max(target, self.cursor["target"]))
            else:
                assert status == PAUSED or self.idle
                return

    def ask(self, allowed: Indices, cutoff: float) -> int:
        """Put a plugin's bound in the reply, and return its kind. The search checks all of it."""
        assert self._relaxation
        rows, bids = len(self.columns.unit), allowed.astype(np.int64)
        relaxed: Any = self._relaxation.solve(
            bids, self.columns.capacity[:rows].copy(), self.exact.objective.copy(), float(cutoff)
        )
        has_point = np.shape(relaxed.point) == bids.shape
        has_multipliers = np.shape(relaxed.multipliers) == (rows,)
        self.reply.multipliers[:] = 0.0
        self.reply.multipliers[:rows] = relaxed.multipliers if has_multipliers else 0.0
        self.reply.shares[bids] = relaxed.point if has_point else 0.0
        return INFEASIBLE if relaxed.status == "infeasible" else SOLVED if has_point else BOUNDED

    def _start_at(self, depth: int) -> None:
        cursor = self.cursor
        cursor["depth"], cursor["phase"] = depth, ENTER
        cursor["inherits"] = cursor["node_pivots"] = 0

    def _bids(self, depth: int) -> Indices:
        start = self.tree.nodes["start"][depth]
        return self.tree.bids[start : start + self.tree.ends[depth, -1]]

    def _copy(self, depth: int) -> Subtree:
        basis = [array[depth].copy() for array in self.bases]
        node = self.tree.nodes[depth].item()
        return Subtree(node, self._bids(depth).copy(), self.tree.ends[depth].copy(), basis)

    def _grow(self) -> None:
        tree = self.tree
        if 0 < len(tree.log) <= self.cursor["logged"] + 1:
            self.tree = tree._replace(log=_doubled(tree.log))
            return
        self.tree = tree._replace(
            nodes=_doubled(tree.nodes), bids=_doubled(tree.bids), ends=_doubled(tree.ends)
        )
        self.bases = simplex.Bases._make(map(_doubled, self.bases))


def _unbranched(bound: float) -> tuple[Any, ...]:
    return (0, WHOLE, 0, 0.0, 0, 0.0, bound, bound)


def _doubled(array: A) -> A:
    shape = (2 * len(array), *array.shape[1:])
    grown: Any = aligned_zeros(*shape) if array.dtype == float else np.zeros(shape, array.dtype)
    grown[: len(array)] = array
    return cast(A, grown)
