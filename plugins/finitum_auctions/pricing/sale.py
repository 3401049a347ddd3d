"""An optimal allocation, with what a pricing rule may ask of it."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from finitum import CheckError
from finitum.arrays import Bools, Ints
from finitum.output.formats import exact_text
from finitum_auctions.book import BidBook
from finitum_auctions.strategy import Strategy

if TYPE_CHECKING:
    from finitum_auctions.pricing.core import CorePoint


class Sale:
    """Lists here follow the order of `winners`. Amounts of money are `Fraction`s.

    A net amount is a whole number of `net_unit`s above the package's reserve.
    """

    def __init__(self, book: BidBook, strategy: Strategy, allocation: Ints) -> None:
        self.book = book
        self.strategy = strategy
        self.instance = strategy.instance
        self.allocation = allocation
        self.net_unit = self.instance.net_unit
        self.net_value = int(self.instance.values[0, allocation].sum())
        chosen = self.instance.bid_numbers[allocation]
        self.winner_numbers = np.flatnonzero(self._wins_something(chosen))
        self.winning_bids = chosen[self.winner_numbers]
        self.winners = [book.bidders[bidder] for bidder in self.winner_numbers]
        self.bids = [price * book.money_unit for price in book.prices[self.winning_bids].tolist()]
        self.core_point: CorePoint | None = None
        """Left here by the core rule, for a proof."""

    @cached_property
    def package_reserves(self) -> list[int]:
        """In the book's money units."""
        return list((self.book.packages[self.winning_bids] @ self.book.reserves).tolist())

    @cached_property
    def rivals(self) -> list[Ints]:
        """For each winner, the best allocation when its own bids count only their reserve."""
        found = self.strategy.without_each(self.winner_numbers.tolist(), self.allocation)
        return [self.instance.checked(rival) for rival in found]

    @cached_property
    def discounts(self) -> list[int]:
        """What each winner adds to the net value."""
        net = self.instance.values[0]
        discounts = []
        for bidder, rival in zip(self.winner_numbers, self.rivals, strict=True):
            discount = self.net_value - int(net[rival].sum() - net[rival[bidder]])
            if not 0 <= discount <= net[self.allocation[bidder]]:
                raise CheckError("the solver's optima with and without a winner contradict")
            discounts.append(discount)
        return discounts

    @cached_property
    def vickrey(self) -> list[Fraction]:
        return [
            bid - cut * self.net_unit for bid, cut in zip(self.bids, self.discounts, strict=True)
        ]

    def describe_rivals(self) -> list[dict[str, object]]:
        """The allocation that sets each Vickrey price."""
        return [
            {"without": name, **self.describe_offer(rival, [bidder])}
            for name, bidder, rival in zip(
                self.winners, self.winner_numbers.tolist(), self.rivals, strict=True
            )
        ]

    def describe_offer(self, allocation: Ints, absent: list[int]) -> dict[str, object]:
        """An allocation's bids and value, with the absent bidders' packages at their reserve."""
        present = np.ones(len(allocation), bool)
        present[absent] = False
        net = int(self.instance.values[0, allocation[present]].sum())
        chosen = self.instance.bid_numbers[allocation[present]]
        return {
            "value": exact_text(self.instance.gross(net)),
            "bids": [self.locate(bid) for bid in chosen[self._wins_something(chosen)].tolist()],
        }

    def locate(self, bid: int) -> dict[str, object]:
        """Who made a bid of the book, and where."""
        book = self.book
        place = {"bidder": book.bidders[book.owners[bid]], "row": int(book.rows[bid])}
        if len(book.files) > 1:
            place["file"] = book.files[book.file_numbers[bid]]
        return place

    def _wins_something(self, bids: Ints) -> Bools:
        return np.logical_or(self.book.prices[bids], self.book.packages[bids].any(axis=1))
