"""Bids as a file gives them, in any format, before supply and reserves are applied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from finitum.arrays import Ints
from finitum.errors import InputError
from finitum.tables import Labels, Table

MOST_PRODUCTS = 1_000_000
MOST_QUANTITIES = 100_000_000
"""The limit on bids times products."""


@attrs.frozen(eq=False, kw_only=True)
class Bids:
    """`table` has `bidder`, `price` and any further columns; `packages` is bids by products."""

    table: Table
    products: tuple[str, ...]
    packages: Ints
    supply: Mapping[str, int] = attrs.field(factory=dict)
    """What the format itself says of supply."""
    infer_supply: bool = False
    """Whether the largest quantity stands in for a supply that nobody gives."""
    notes: Sequence[str] = ()
    bidders: Labels = attrs.field(init=False)

    @bidders.default
    def _read_bidders(self) -> Labels:
        if not len(self.table):
            raise InputError(f"{self.table.files[0]} holds no bids")
        if not self.products:
            raise InputError(f"{self.table.files[0]} names no product")
        return self.table.text("bidder")


def dense_packages(origin: str, packages: Sequence[Mapping[int, int]], product_count: int) -> Ints:
    """Bids by products, from each bid's quantities by product number."""
    if product_count > MOST_PRODUCTS:
        raise InputError(
            f"{origin}: {product_count:,} products is above the limit, {MOST_PRODUCTS:,}"
        )
    if len(packages) * product_count > MOST_QUANTITIES:
        raise InputError(f"{origin}: bids times products is above the limit, {MOST_QUANTITIES:,}")
    dense = np.zeros((len(packages), product_count), np.int64)
    for row, package in zip(dense, packages, strict=True):
        row[list(package)] = list(package.values())
    return dense
