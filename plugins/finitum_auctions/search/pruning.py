"""The two ways in which a node loses bids. A proof checker repeats both, in integers."""

import numpy as np

from finitum.arrays import Floats
from finitum_auctions.search.columns import Columns, weigh
from finitum_auctions.search.lanes import (
    LANES,
    any_above,
    larger,
    load,
    minus,
    plus,
    repeat,
    smaller,
    store,
)
from finitum_auctions.search.rows import Indices, as_int, dot, step
from finitum_auctions.search.state import Exact, Workspace

ROUNDING = 2.0**-52
"""Twice the relative error of one floating-point operation."""


@step
def measure(usage: Floats, bids: Indices, bidder: int, work: Workspace) -> None:
    """Find a bidder's least and greatest use of each product, and charge the least to the room."""
    width = usage.shape[1]
    for at in range(0, width, LANES):
        least, most = repeat(np.inf), repeat(-np.inf)
        for bid in bids:
            used = load(usage, bid * width + at)
            least, most = smaller(least, used), larger(most, used)
        growth = minus(least, load(work.least, bidder * width + at))
        store(work.room, at, minus(load(work.room, at), growth))
        store(work.least, bidder * width + at, least)
        store(work.most, bidder * width + at, most)


@step
def overflows(usage: Floats, row: int, bidder: int, work: Workspace) -> bool:
    """Whether a package cannot fit beside the least that the other bidders use."""
    width = usage.shape[1]
    over = False
    for at in range(0, width, LANES):
        limit = plus(load(work.room, at), load(work.least, bidder * width + at))
        over |= any_above(load(usage, row * width + at), limit)
    return over


@step
def drop_misfits(columns: Columns, bids: Indices, ends: Indices, work: Workspace) -> bool:
    """Drop bids that cannot fit until none is left to drop; false if a bidder has none."""
    bidders, width = work.least.shape
    for at in range(0, width, LANES):
        store(work.room, at, load(columns.capacity, at))
    for at in range(0, work.least.size, LANES):
        store(work.least, at, repeat(0.0))
    for bidder in range(bidders):
        measure(columns.usage, bids[ends[bidder] : ends[bidder + 1]], bidder, work)
    dropped = True
    while dropped:
        dropped, kept, first = False, np.uint32(0), np.uint32(0)
        for bidder in range(bidders):
            last = ends[bidder + 1]
            tight = overflows(work.most, bidder, bidder, work)
            if tight or kept != first:
                for place in range(first, last):
                    bid = bids[place]
                    bids[kept] = bid
                    kept = np.uint32(
                        kept + (not (tight and overflows(columns.usage, as_int(bid), bidder, work)))
                    )
            else:
                kept = last
            ends[bidder + 1], first = kept, last
            if kept == ends[bidder]:
                return False
            if tight:
                measure(columns.usage, bids[ends[bidder] : kept], bidder, work)
                dropped = True
    return True


@step
def drop_hopeless(
    columns: Columns,
    exact: Exact,
    multipliers: Floats,
    weight: float,
    target: int,
    bids: Indices,
    ends: Indices,
    work: Workspace,
) -> float:
    """Return a proven bound on `weight` times the value, and drop bids that miss the target.

    Any multipliers y >= 0 give the bound `y.capacity + sum_j max_i (value_i - y.usage_i)`. Each
    term is raised by more than rounding can have lowered it, which needs usage to be non-negative.
    With weight 0, a negative bound proves infeasibility.
    """
    bidders, width = work.least.shape
    for product in range(width):
        if not 1e-100 < multipliers[product] < 1e100:
            multipliers[product] = 0.0
    # A ray has no scale of its own, so give it one at which the grain is fine.
    size = dot(exact.reach, as_int(0), multipliers)
    scale = 1.0 if weight or not size else (exact.reach[width] + 1e6) / size
    magnitude = weight * abs(target)
    for product in range(width):
        price, grain = scale * multipliers[product], exact.grain[product]
        multipliers[product] = np.rint(price / grain) * grain if grain else price
        magnitude += multipliers[product] * abs(columns.capacity[product])
    # A term is rounded once for each set of lanes, and fewer than 16 times besides.
    error = ROUNDING * (width // LANES + 16)

    scores = work.scores
    weigh(columns, bids[: ends[bidders]], multipliers, scores)
    bound, carry = dot(columns.capacity, as_int(0), multipliers), 0.0
    for bidder in range(bidders):
        best = -np.inf
        for place in range(ends[bidder], ends[bidder + 1]):
            value, cost = weight * exact.objective[bids[place]], scores[place]
            scores[place] = value - cost + error * (abs(value) + cost)
            best = max(best, scores[place])
        work.best_scores[bidder] = best
        magnitude += abs(best)
        # Kahan's sum, whose error does not grow with the number of bidders.
        term = best - carry
        carry, bound = (bound + term - bound) - term, bound + term
    bound += error * magnitude
    gap = bound - weight * target
    if gap >= 0:
        kept, first = np.uint32(0), np.uint32(0)
        for bidder in range(bidders):
            last, floor = ends[bidder + 1], work.best_scores[bidder] - gap
            for place in range(first, last):
                bids[kept] = bids[place]
                kept = np.uint32(kept + (scores[place] >= floor))
            ends[bidder + 1], first = kept, last
    return float(bound)
