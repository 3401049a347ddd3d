"""The depth-first search for an allocation whose value reaches a target."""

import numpy as np

from finitum.arrays import Floats, Ints
from finitum_auctions.search import simplex
from finitum_auctions.search.branching import (
    WHOLE_SHARE,
    branch_blindly,
    branch_on_point,
    learn,
    narrow,
)
from finitum_auctions.search.columns import INFEASIBLE, SOLVED, Columns, Reply
from finitum_auctions.search.pruning import drop_hopeless, drop_misfits
from finitum_auctions.search.rows import Indices, as_int, entry, step
from finitum_auctions.search.state import ASK, BOUND, ENTER, SPLIT, WHOLE, Exact, Tree, Workspace

EXHAUSTED, FOUND, NEEDS_BOUND, NEEDS_ROOM, PAUSED = range(5)
"""Why the search handed back control."""

SLICE_WORK = 500_000_000

LOG_BOUND, LOG_RAY, LOG_BRANCH, LOG_CLOSE = range(4)
"""The kind of a logged step, in the last column of its row."""


@step
def log(tree: Tree, kind: int, numbers: Floats) -> None:
    if len(tree.log):
        cursor = tree.cursor[0]
        row = tree.log[cursor.logged]
        for at in range(len(numbers)):
            row[at] = numbers[at]
        row[len(row) - 1] = kind
        cursor.logged += 1


@step
def round_point(
    shares: Floats, bids: Indices, ends: Indices, allocation: Ints
) -> tuple[bool, bool]:
    """Take each bidder's largest share; say if the point is still allowed, and if it is whole."""
    allowed = whole = True
    for bidder in range(len(allocation)):
        summed, largest = 0.0, -np.inf
        allocation[bidder] = bids[ends[bidder]]
        for place in range(ends[bidder], ends[bidder + 1]):
            share = shares[bids[place]]
            summed += share
            if share > largest:
                largest, allocation[bidder] = share, bids[place]
        allowed &= summed > WHOLE_SHARE
        whole &= largest > WHOLE_SHARE or ends[bidder + 1] - ends[bidder] == 1
    return allowed, whole


@step
def worth(exact: Exact, allocation: Ints) -> int:
    value = 0
    for bid in allocation:
        value += exact.values[bid]
    return value


@step
def reaches(exact: Exact, allocation: Ints, target: int) -> bool:
    """Whether an allocation is feasible and worth the target, in integers."""
    if worth(exact, allocation) < target:
        return False
    for product in range(len(exact.capacity)):
        used = 0
        for bid in allocation:
            used += exact.usage[bid, product]
        if used > exact.capacity[product]:
            return False
    return True


@step
def split(columns: Columns, exact: Exact, tree: Tree, work: Workspace, reply: Reply) -> None:
    """Push the top node's first child; the node itself becomes the second."""
    cursor = tree.cursor[0]
    second, first = tree.nodes[cursor.depth], tree.nodes[cursor.depth + 1]
    bids, ends = tree.bids[second.start :], tree.ends[cursor.depth]
    first.bidder = WHOLE
    if cursor.reply == SOLVED:
        branch_on_point(columns, exact, reply.shares, bids, ends, work, first, second)
    if first.bidder == WHOLE:
        branch_blindly(columns, tree.allocation, ends, first, second)
    second.bidder, second.product, second.threshold = first.bidder, first.product, first.threshold
    second.above = 1 - first.above
    first.bound = first.parent_bound = second.parent_bound = second.bound
    count = ends[len(ends) - 1]
    first.start = second.start + count
    for place in range(count):
        bids[count + place] = bids[place]
    for bidder in range(len(ends)):
        tree.ends[cursor.depth + 1, bidder] = ends[bidder]
    cursor.depth += 1
    cursor.inherits = 1
    if len(tree.log):
        row = tree.log[cursor.logged]
        row[0], row[1], row[2], row[3] = first.bidder, first.product, first.threshold, first.above
        log(tree, as_int(LOG_BRANCH), row)


@entry
def advance(columns: Columns, exact: Exact, tree: Tree, work: Workspace, reply: Reply) -> int:
    """Search until something is needed or found. `cursor.reply` says what `reply` holds."""
    cursor = tree.cursor[0]
    bidders = len(tree.allocation)
    while cursor.depth >= 0:
        node = tree.nodes[cursor.depth]
        bids, ends = tree.bids[node.start :], tree.ends[cursor.depth]
        if (
            cursor.depth + 1 == len(tree.nodes)
            or 2 * ends[bidders] > len(bids)
            or 0 < len(tree.log) <= cursor.logged + 1
        ):
            return NEEDS_ROOM
        closed = node.bound < cursor.target
        if closed or cursor.phase == SPLIT:
            learn(node, cursor.target, exact.reach[len(exact.reach) - 1], work.costs)
            if closed or ends[bidders] == bidders:
                log(tree, as_int(LOG_CLOSE), reply.multipliers[:0])
                cursor.depth -= 1
                cursor.inherits = 0
            elif cursor.work >= cursor.until:
                return PAUSED
            else:
                split(columns, exact, tree, work, reply)
            cursor.phase, cursor.node_pivots = ENTER, 0
            continue

        if cursor.phase == ASK:
            if cursor.work >= cursor.until:
                return PAUSED
            cursor.phase = BOUND
            return NEEDS_BOUND

        if cursor.phase == ENTER:
            cursor.nodes += 1
            if node.bidder != WHOLE:
                narrow(columns, node, bids, ends)
        else:
            weight = 0.0 if cursor.reply == INFEASIBLE else 1.0
            bound = drop_hopeless(
                columns, exact, reply.multipliers, weight, cursor.target, bids, ends, work
            )
            log(tree, as_int(LOG_BOUND if weight else LOG_RAY), reply.multipliers)
            if not weight:
                bound = -np.inf if bound < 0 else node.bound
            node.bound = min(node.bound, bound)
            if node.bound < cursor.target:
                continue
        count = ends[bidders]
        if not drop_misfits(columns, bids, ends, work):
            node.bound = -np.inf
            continue
        if cursor.phase == ENTER and ends[bidders] > bidders:
            cursor.phase = ASK
            continue
        allowed, whole = round_point(reply.shares, bids, ends, tree.allocation)
        if cursor.reply == SOLVED and not allowed and bidders < ends[bidders] < count:
            cursor.phase = ASK
            continue
        cursor.phase = SPLIT
        if (whole or cursor.reply != SOLVED) and reaches(exact, tree.allocation, cursor.target):
            if cursor.skims and node.bound < worth(exact, tree.allocation) + 1:
                node.bound, node.distance = -np.inf, 0.0
            return FOUND
    return EXHAUSTED


@entry
def advance_with_simplex(
    columns: Columns,
    exact: Exact,
    tree: Tree,
    work: Workspace,
    reply: Reply,
    bases: simplex.Bases,
    scratch: simplex.Scratch,
) -> int:
    """Answer the search's requests for bounds without leaving compiled code."""
    cursor = tree.cursor[0]
    while True:
        status = advance(columns, exact, tree, work, reply)
        if status != NEEDS_BOUND:
            return status
        depth = cursor.depth
        if cursor.inherits:
            simplex.copy_basis(bases, depth - 1, depth)
            cursor.inherits = 0
        ends, first = tree.ends[depth], tree.nodes[depth].start
        count = ends[len(ends) - 1]
        bids = tree.bids[first : first + count]
        pivot_work = (count + 4 * len(columns.unit)) * (len(columns.capacity) + 16)
        # A vast program is solved in slices, so that the search can pause in between.
        most = min(simplex.patience(bases), 8 + SLICE_WORK // pivot_work)
        cursor.reply, pivots = simplex.solve(
            columns, bases, depth, scratch, bids, ends, cursor.cutoff, most, reply
        )
        cursor.solves += 1
        cursor.pivots += pivots
        cursor.node_pivots += pivots
        cursor.work += (pivots + 5) * pivot_work
        if pivots == most and cursor.node_pivots < simplex.patience(bases):
            cursor.phase = ASK
