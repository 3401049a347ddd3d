"""The linear program that a search and its relaxation share, and the relaxation's reply."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from finitum.arrays import Floats, Ints
from finitum_auctions.search.lanes import LANES
from finitum_auctions.search.rows import Indices, aligned_zeros, dot_rows, step

SOLVED, BOUNDED, INFEASIBLE = range(3)
"""A reply has multipliers and a point, multipliers alone, or a ray."""


class Columns(NamedTuple):
    """Bids as padded rows of floats. Each product is scaled by a power of two, so exactly."""

    usage: Floats
    packed: NDArray[np.int8]
    """The usage in 128ths where that is exact, else empty. Bytes stay in the cache."""
    capacity: Floats
    unit: Floats
    """What one unit of each product measures after scaling; its length is not padded."""
    owners: Indices


class Reply(NamedTuple):
    """Where a relaxation writes. `shares` is its point, by bid."""

    multipliers: Floats
    shares: Floats


def make_columns(usage: Ints | Floats, capacity: Ints | Floats, owners: Ints) -> Columns:
    """Scale each product so that its largest use is between a half and one."""
    bids, products = usage.shape
    width = max(1, -(-products // LANES)) * LANES
    largest = np.maximum(usage.max(axis=0), -usage.min(axis=0))
    unit = np.ldexp(1.0, -np.frexp(largest)[1])
    scaled, room = aligned_zeros(bids, width), np.zeros(width)
    np.multiply(usage, unit, out=scaled[:, :products])
    room[:products] = capacity * unit
    small = usage.dtype.kind == "i" and largest.max(initial=0) < 128
    packed = (scaled[: bids if small else 0] * 128).astype(np.int8)
    return Columns(scaled, packed, room, unit, owners.astype(np.uint32))


@step
def weigh(columns: Columns, bids: Indices, prices: Floats, costs: Floats) -> None:
    """What each of these bids' packages costs at the prices."""
    if len(columns.packed):
        dot_rows(columns.packed, bids, prices, 1 / 128, costs)
    else:
        dot_rows(columns.usage, bids, prices, 1.0, costs)


def make_reply(columns: Columns) -> Reply:
    return Reply(np.zeros(len(columns.capacity)), np.zeros(len(columns.owners)))
