"""Which rows of the bid file enter the book, and where."""

from __future__ import annotations

import attrs
import numpy as np

from finitum.arrays import Bools, Ints
from finitum.errors import InputError
from finitum_auctions.book import LARGEST_TOTAL


@attrs.frozen(eq=False)
class Selection:
    """The book's bids, by bidder: each one's row of the table, or -1 for an implicit empty bid."""

    bidders: tuple[str, ...]
    owners: Ints
    sources: Ints
    starts: Ints
    """Each bidder's first bid."""

    @classmethod
    def of(
        cls, bidders: tuple[str, ...], owners: Ints, kept: Bools, need_empty: Bools
    ) -> Selection:
        """Keep the `kept` rows, after an empty bid for each bidder that needs one."""
        implicit = need_empty.nonzero()[0]
        sources = np.concatenate([np.full(len(implicit), -1), kept.nonzero()[0]])
        owners = np.concatenate([implicit, owners[kept]])
        order = owners.argsort(kind="stable")
        owners = owners[order]
        return cls(bidders, owners, sources[order], owners.searchsorted(np.arange(len(bidders))))

    def take(self, values: Ints) -> Ints:
        """A column of the table in the book's order, with 0 for the implicit bids."""
        taken = values[self.sources]
        taken[self.sources < 0] = 0
        return taken

    def span(self, values: Ints) -> tuple[int, int]:
        """The least and greatest total of one value a bidder, free of overflow."""
        lowest = np.minimum.reduceat(values, self.starts).tolist()
        return sum(lowest), sum(np.maximum.reduceat(values, self.starts).tolist())

    def magnitude(self, values: Ints) -> int:
        """The largest magnitudes, summed over bidders."""
        # Unsigned, because the most negative integer is its own absolute value.
        return sum(np.maximum.reduceat(np.abs(values).view(np.uint64), self.starts).tolist())


def check_total(total: int, what: str, *, has_decimals: bool = False) -> None:
    """Refuse a sum that the exact search could not hold."""
    if total >= LARGEST_TOTAL:
        advice = "Use larger units."
        if has_decimals:
            advice = "Decimal places count too: set `places` beside `file` to round them."
        raise InputError(
            f"{what} can add up to a number of {len(str(total))} digits, above the limit of 2^62 "
            f"(4.6e18). {advice}"
        )
