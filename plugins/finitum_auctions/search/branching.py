"""How a node is split: by what one bidder gets of one product, or on a single bid."""

import numpy as np

from finitum.arrays import Floats, Ints
from finitum_auctions.search.columns import Columns
from finitum_auctions.search.rows import Indices, as_int, step
from finitum_auctions.search.state import Exact, Record, Workspace

WHOLE_SHARE = 1 - 1e-6
NO_SHARE = 1e-7
MEMORY = 0.97
"""The weight that past branches keep when a new one is learned from."""


@step
def narrow(columns: Columns, node: Record, bids: Indices, ends: Indices) -> None:
    """Keep the bids on the node's side of its branch."""
    kept, last = ends[node.bidder], ends[node.bidder + 1]
    for place in range(kept, last):
        bid = bids[place]
        if node.product == len(columns.unit):
            above = bid == node.threshold
        else:
            above = columns.usage[bid, node.product] > node.threshold
        bids[kept] = bid
        kept = np.uint32(kept + (above == node.above))
    dropped = last - kept
    for place in range(last, ends[len(ends) - 1]):
        bids[place - dropped] = bids[place]
    for bidder in range(node.bidder + 1, len(ends)):
        ends[bidder] -= dropped


@step
def learn(node: Record, target: int, reach: float, costs: Floats) -> None:
    """Remember what a branch cost, for its own kind and for the average in the last row.

    A closed node's true loss is unknown, so it counts as twice the gap. Dividing by the root of
    the gap gives the many small nodes a say beside the few large ones.
    """
    gap = node.parent_bound - target
    if node.distance > 0 and 0 < gap < np.inf:
        loss = 2 * gap if node.bound < target else node.parent_bound - node.bound
        for bidder in (node.bidder, len(costs) - 1):
            past = costs[bidder, node.product, node.above]
            past[0] = MEMORY * past[0] + loss / np.sqrt(gap * (reach + 1))
            past[1] = MEMORY * past[1] + node.distance
    node.distance = 0.0


@step
def expected_loss(costs: Floats, bidder: int, product: int, above: int, distance: float) -> float:
    average = costs[len(costs) - 1, product, above, 0] / costs[len(costs) - 1, product, above, 1]
    own_loss, own_distance = costs[bidder, product, above, 0], costs[bidder, product, above, 1]
    return float(distance * (own_loss + 0.2 * average) / (own_distance + 0.2))


@step
def consider(
    costs: Floats,
    bidder: int,
    product: int,
    threshold: float,
    down: float,
    up: float,
    best_merit: float,
    first: Record,
    second: Record,
) -> float:
    """Write a branch into the two children if it promises more than the best so far."""
    loss_below = expected_loss(costs, bidder, product, as_int(0), down)
    loss_above = expected_loss(costs, bidder, product, as_int(1), up)
    merit = loss_below * loss_above
    if not merit > best_merit:
        return best_merit
    first.bidder, first.product, first.threshold = bidder, product, threshold
    first.above = loss_above < loss_below
    first.distance, second.distance = (up, down) if first.above else (down, up)
    return merit


@step
def branch_on_point(
    columns: Columns,
    exact: Exact,
    shares: Floats,
    bids: Indices,
    ends: Indices,
    work: Workspace,
    first: Record,
    second: Record,
) -> None:
    """Choose the branch whose sides are both expected to lower the bound the most."""
    usage, support, products = columns.usage, work.support, len(columns.unit)
    best_merit = -1.0
    for bidder in range(len(ends) - 1):
        size = 0
        for place in range(ends[bidder], ends[bidder + 1]):
            support[size] = bids[place]
            size += shares[bids[place]] > NO_SHARE
        if size < 2:
            continue
        for product in exact.branchable:
            if work.least[bidder, product] == work.most[bidder, product]:
                continue
            mean, per_unit = 0.0, 1.0 / columns.unit[product]
            for bid in support[:size]:
                mean += shares[bid] * usage[bid, product]
            level = np.floor(mean * per_unit + 1e-9)
            down = up = 0.0
            for bid in support[:size]:
                excess = usage[bid, product] * per_unit - level
                down += shares[bid] * max(excess, 0.0)
                up += shares[bid] * max(1.0 - excess, 0.0)
            if down > 0 and up > 0:
                threshold = level * columns.unit[product]
                best_merit = consider(
                    work.costs, bidder, product, threshold, down, up, best_merit, first, second
                )
        for bid in support[:size]:
            if bid == exact.lightest[bidder]:
                share = min(shares[bid], WHOLE_SHARE)
                best_merit = consider(
                    work.costs,
                    bidder,
                    products,
                    float(bid),
                    share,
                    1 - share,
                    best_merit,
                    first,
                    second,
                )


@step
def branch_blindly(
    columns: Columns, allocation: Ints, ends: Indices, first: Record, second: Record
) -> None:
    """With no point to go by, try the likeliest bid of the bidder that has the fewest."""
    fewest = np.inf
    for bidder in range(len(ends) - 1):
        if 1 < ends[bidder + 1] - ends[bidder] < fewest:
            fewest = ends[bidder + 1] - ends[bidder]
            first.bidder, first.threshold = bidder, allocation[bidder]
    first.product, first.above = len(columns.unit), 1
    first.distance = second.distance = 0.0
