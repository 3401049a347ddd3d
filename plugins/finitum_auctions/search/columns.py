"""The linear program that a search and its relaxation share, and the relaxation's reply."""

from typing import NamedTuple

import numpy as np

from finitum.arrays import Floats, Ints
from finitum_auctions.search.lanes import LANES
from finitum_auctions.search.rows import Indices, aligned_zeros

SOLVED, BOUNDED, INFEASIBLE = range(3)
"""A reply has multipliers and a point, multipliers alone, or a ray."""


class Columns(NamedTuple):
    """Bids as padded rows of floats. Each product is scaled by a power of two, so exactly."""

    usage: Floats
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
    columns = Columns(aligned_zeros(bids, width), np.zeros(width), unit, owners.astype(np.uint32))
    np.multiply(usage, unit, out=columns.usage[:, :products])
    columns.capacity[:products] = capacity * unit
    return columns


def make_reply(columns: Columns) -> Reply:
    return Reply(np.zeros(len(columns.capacity)), np.zeros(len(columns.owners)))
