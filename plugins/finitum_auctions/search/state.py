"""The arrays that hold a search, so that it can pause anywhere and go on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from finitum.arrays import Floats, Ints
from finitum_auctions.search.rows import Indices

Records = NDArray[np.void]
Record = Any
"""One element of `Records`, whose fields numba offers as attributes."""

ENTER, ASK, BOUND, SPLIT = range(4)
"""What comes next for the top node: narrow it, ask for multipliers, apply them, or branch."""

WHOLE = -1
"""The `bidder` of a node that no branch narrows."""

NODE = np.dtype(
    [
        ("start", np.int64),  # of its list in `Tree.bids`
        ("bidder", np.int64),
        ("product", np.int64),  # one past the last product: the branch is on a single bid
        ("threshold", np.float64),  # a quantity, or that bid
        ("above", np.int64),  # 1 to keep what exceeds the threshold, or that bid alone
        ("distance", np.float64),  # how far the branch moves the parent's point
        ("parent_bound", np.float64),
        ("bound", np.float64),
    ]
)
CURSOR = np.dtype(
    [
        ("depth", np.int64),
        ("phase", np.int64),
        ("reply", np.int64),
        ("node_pivots", np.int64),
        ("inherits", np.int64),  # 1 while the top node has no basis of its own
        ("target", np.int64),
        ("cutoff", np.float64),  # the target, less what checking a bound may add to it
        ("skims", np.int64),  # 1 if a node is done once its best allocation is found
        ("nodes", np.int64),
        ("solves", np.int64),
        ("pivots", np.int64),
        ("work", np.int64),  # a clock that repeats from run to run
        ("until", np.int64),  # the reading of that clock at which to pause
        ("logged", np.int64),
    ]
)


class Exact(NamedTuple):
    """What it takes to check an allocation in integers, and to check a bound."""

    usage: Ints
    capacity: Ints
    values: Ints
    objective: Floats
    reach: Floats
    """By product, then for the objective: no total has a larger magnitude."""
    grain: Floats
    """Multipliers are rounded to these, where not zero, so that a proof is short."""
    branchable: Ints
    lightest: Ints
    """Each bidder's bid of least usage, usually the empty one."""


class Tree(NamedTuple):
    """A stack of open nodes, each with its list of allowed bids."""

    cursor: Records
    nodes: Records
    bids: Indices
    ends: Indices
    """By node: bidder j's bids are from `ends[j]` to `ends[j + 1]` of the node's list."""
    allocation: Ints
    log: Floats
    """The steps of a proof. It has no rows when none is kept."""


class Workspace(NamedTuple):
    scores: Floats
    best_scores: Floats
    least: Floats
    most: Floats
    room: Floats
    support: Indices
    costs: Floats
    """By bidder, product and side: the bound lost by past branches, and their distance."""
