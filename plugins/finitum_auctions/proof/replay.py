"""Checker, part one: replaying a tree in integers. It trusts nothing that a solver computed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from finitum import CheckError

Array = NDArray[Any]
"""Of 64-bit integers where no sum can overflow them, and otherwise of Python integers."""
SAFE = 2**62
LARGEST_NUMBER = 2**512


def require(condition: object, failure: str) -> None:
    if not condition:
        raise CheckError(failure)


def wholes(numbers: Sequence[Any], low: int = 0, high: int = LARGEST_NUMBER) -> list[int]:
    """Numbers from the proof, which must be integers from `low` up to but not `high`."""
    ok = all(type(number) is int and low <= number < high for number in numbers)
    require(ok, "the proof is damaged: a number is out of range")
    return list(numbers)


class Program:
    """Each bidder takes one of its bids, such that `usage` sums to at most `capacity`."""

    def __init__(self, owners: Array, usage: Array, capacity: list[int]) -> None:
        self.owners, self.bidders = owners, np.arange(owners[-1] + 1)
        self.starts = np.searchsorted(owners, self.bidders)
        # One bid always wins, so each bidder's least use may move to the other side.
        least = np.minimum.reduceat(usage, self.starts)
        self.usage = usage - least[owners]
        self.capacity = np.array(capacity, object) - least.astype(object).sum(axis=0)
        self.most = np.maximum.reduceat(self.usage, self.starts).astype(object).sum(axis=0)

    def allocation(self, bids: Sequence[Any]) -> Array:
        """An allocation from the proof, which must be feasible."""
        chosen = np.array(wholes(bids, high=len(self.owners)), np.int64)
        require(np.array_equal(self.owners[chosen], self.bidders), "not one bid for each bidder")
        used = self.usage[chosen].astype(object).sum(axis=0)
        require((used <= self.capacity).all(), "an allocation exceeds the supply or a limit")
        return chosen


def replay(
    tree: dict[str, Any],
    program: Program,
    values: Array,
    target: int,
    harmless: Callable[[Array], bool] | None = None,
    *,
    up_to_ties: bool = True,
) -> bool:
    """Whether the tree shows that each allocation worth `target` or more is harmless.

    A node is a list of bids. Every step drops only bids that are in no such allocation, or
    splits the list in two. Rows that the tree does not list are ignored, which is safe.
    """
    rows = wholes(tree["rows"], -program.usage.shape[1], program.usage.shape[1])
    (denominator,) = wholes([tree["denominator"]], 1)
    owners, bidders, most = program.owners, program.bidders, program.most[rows]
    capacity = np.clip(program.capacity[rows], -1, most)
    require(len(set(rows)) == len(rows) and max([0, *most]) < 2 * SAFE, "the rows are damaged")
    usage, capacity = np.ascontiguousarray(program.usage[:, rows]), capacity.astype(np.int64)
    value_reach = np.maximum.reduceat(np.abs(values), program.starts).astype(object).sum()
    value_reach += abs(target) + 1

    def starts_of(bids: Array) -> Array | None:
        """Where each bidder's bids begin, or None if a bidder has none left."""
        counts = np.bincount(owners[bids], minlength=len(bidders))
        return counts.cumsum() - counts if counts.all() else None

    def fitting(bids: Array) -> tuple[Array, Array | None]:
        """Drop bids that cannot fit beside the least that every other bidder uses."""
        while (starts := starts_of(bids)) is not None:
            used = usage[bids]
            least = np.minimum.reduceat(used, starts)
            fits = (used <= (least + (capacity - least.sum(axis=0)))[owners[bids]]).all(axis=1)
            if fits.all():
                break
            bids = bids[fits]
        return bids, starts

    def promising(bids: Array, weight: int, prices: Array) -> Array:
        """Drop bids that miss the target even if capacity is bought and sold at these prices."""
        bids, starts = fitting(bids)
        if starts is None:
            return bids
        kind = np.int64 if 2 * prices @ (most + 1) + weight * value_reach < SAFE else object
        prices = prices.astype(kind)
        scores = weight * values[bids].astype(kind, copy=False) - usage[bids] @ prices
        best = np.maximum.reduceat(scores, starts)
        gap = int(prices @ capacity) + int(best.sum()) - weight * target
        return np.asarray(bids[best[owners[bids]] - scores <= gap])

    bids = np.arange(len(owners))
    if up_to_ties:  # A bid that uses nothing can replace any bid that is worth no more.
        free = np.flatnonzero(~usage.any(axis=1))
        stand_in = bids.copy()
        for bid in free[np.unique(owners[free], return_index=True)[1]]:
            stand_in[owners == owners[bid]] = bid
        bids = bids[(values > values[stand_in]) | (stand_in == bids)]

    stack = [bids]
    for kind, *numbers in tree["steps"]:
        bids = stack.pop()
        if kind in ("bound", "ray"):
            prices = np.array(wholes(numbers[0]), object)
            stack.append(promising(bids, denominator if kind == "bound" else 0, prices))
        elif kind in ("split", "pick"):
            bidder, *test, first = wholes(numbers, high=2 * SAFE)
            chosen = usage[bids, test[0]] > test[1] if kind == "split" else bids == test[0]
            others, in_first = owners[bids] != bidder, chosen == bool(first)
            stack += [bids[others | ~in_first], bids[others | in_first]]
        else:
            require(kind == "close", "the proof is damaged: a step is of no known kind")
            bids, starts = fitting(bids)
            if starts is not None and len(bids) > len(bidders):
                return False
            reaches = starts is not None and values[bids].astype(object).sum() >= target
            if reaches and not (harmless and harmless(bids)):
                return False
    return not stack
