"""An auction's data once read and checked, in the user's terms and in exact integers."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from finitum.arrays import Ints

LARGEST_TOTAL = 2**62
"""Every level's and every limit's largest magnitudes, summed over bidders, stay below this."""


@attrs.frozen(eq=False, kw_only=True)
class TieBreaker:
    """One level after the price. `scores * unit` is the user's column; higher `scores` win.

    The unit is negative where the lowest total is preferred.
    """

    name: str
    scores: Ints
    unit: Fraction


@attrs.frozen(eq=False, kw_only=True)
class LimitRow:
    """One linear side constraint: `at_least <= sum of the winners' usage <= at_most`."""

    name: str
    usage: Ints
    at_least: int | None
    at_most: int | None


@attrs.frozen(eq=False, kw_only=True)
class BidBook:
    """The bids that can win, sorted by bidder. Each bidder wins exactly one of its bids.

    Implicit empty bids are here, with row 0. Bids below reserve and excluded bidders are not.
    Prices and reserves count `money_unit`s.
    """

    bidders: tuple[str, ...]
    products: tuple[str, ...]
    supply: Ints
    reserves: Ints
    money_unit: Fraction
    owners: Ints
    packages: Ints
    """Bids by products."""
    prices: Ints
    tie_breakers: tuple[TieBreaker, ...]
    limits: tuple[LimitRow, ...]
    files: tuple[str, ...]
    file_numbers: Ints
    rows: Ints
    """Each bid's line in `files[file_numbers[bid]]`."""


def package_text(units: Mapping[str, int]) -> str:
    """A package in words, such as "2 Coast, 1 Lakes"; a lone licence goes by its name."""
    counted = any(count > 1 for count in units.values())
    parts = [f"{count} {name}" if counted else name for name, count in units.items() if count]
    return ", ".join(parts) or "nothing"
