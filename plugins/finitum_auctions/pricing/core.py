"""Core prices by constraint generation (Day and Raghavan), in exact arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import gcd

import attrs
import numpy as np

from finitum import CheckError
from finitum.arrays import Bools, Ints
from finitum.output.formats import exact_text
from finitum_auctions.book import LARGEST_TOTAL
from finitum_auctions.instance import Instance
from finitum_auctions.pricing.projection import Integers, Projection
from finitum_auctions.pricing.sale import Sale
from finitum_auctions.strategy import StoppedError

FINEST_TOTAL = 2**46
"""Fractions are scaled to whole numbers only so far; beyond it, solvers' bounds grow blunt."""


@attrs.frozen(eq=False)
class Offer:
    """A blocking allocation. The winners that it leaves out must together match it."""

    allocation: Ints
    left_out: Bools
    """By winner."""
    most_surplus: int
    """The net amount that those winners may keep, in total."""


@attrs.frozen(eq=False)
class Separation:
    """The search for a blocking allocation, as whole numbers.

    Each bid loses its bidder's surplus, down to no less than 0, and is multiplied by a scale.
    Every blocking allocation reaches `target`. Whatever reaches `target + excess` blocks.
    """

    values: Ints
    target: int
    scale: int
    excess: int
    """The most that rounding can add to an allocation."""


@attrs.frozen(eq=False)
class CorePoint:
    prices: list[Fraction]
    coalitions: list[dict[str, object]]
    offers: list[Offer]
    projection: Projection
    surplus: list[int]
    """What each bidder keeps, times the projection's determinant."""


def separation_for(instance: Instance, value: int, surplus: list[int], scale: int) -> Separation:
    """`surplus / scale` is what each bidder keeps of the net `value`."""
    net = instance.values[0]
    total = max(1, int(instance.most(net).sum()))
    finest = max(FINEST_TOTAL // total, min(LARGEST_TOTAL // total, 2**10), 1)
    used = min(scale // gcd(scale, *surplus), finest)
    kept = np.array([amount * used // scale for amount in surplus], np.int64)
    excess = sum(amount * used % scale > 0 for amount in surplus)
    revenue = value * scale - sum(surplus)
    return Separation(
        np.maximum(net * used - kept[instance.owners], 0), revenue * used // scale + 1, used, excess
    )


class _Rounds:
    """Raises prices against each blocking allocation until none is left."""

    def __init__(self, sale: Sale, weights: Sequence[int]) -> None:
        self.sale = sale
        self.discounts = np.array(sale.discounts, object)
        self.projection = Projection(sale.discounts, weights)
        self.offers: list[Offer] = []

    def surplus_by_bidder(self) -> list[int]:
        surplus = np.zeros(self.sale.instance.bidder_count, object)
        surplus[self.sale.winner_numbers] = self._surplus()
        return list(surplus)

    def offer_of(self, allocation: Ints) -> Offer | None:
        """The allocation's constraint, if the present prices break it."""
        sale, surplus, scale = self.sale, self._surplus(), self.projection.determinant
        net = sale.instance.values[0, allocation]
        winners_net = net[sale.winner_numbers]
        left_out = winners_net.astype(object) * scale <= surplus
        most_surplus = sale.net_value - int(net.sum() - winners_net[left_out].sum())
        if surplus[left_out].sum() <= most_surplus * scale:
            return None
        return Offer(allocation, left_out, most_surplus)

    def find_offer(self) -> Offer | None:
        """Try the allocations already seen, then search."""
        sale, scale = self.sale, self.projection.determinant
        separation = separation_for(sale.instance, sale.net_value, self.surplus_by_bidder(), scale)
        strategy, values, target = sale.strategy, separation.values, separation.target
        seen = np.array([self.sale.allocation, *self.sale.rivals, *strategy.seen])
        totals = values[seen].sum(axis=1)
        for place in np.argsort(-totals, kind="stable")[: (totals >= target).sum()]:
            if offer := self.offer_of(seen[place]):
                return offer
        found = strategy.reaching(values, target + separation.excess, seen[totals.argmax()])
        if found is not None:
            strategy.seen.append(strategy.instance.checked(found))
            if offer := self.offer_of(strategy.seen[-1]):
                return offer
            raise CheckError("the solver offered a blocking allocation that does not block")
        return self._sift(separation) if separation.excess else None

    def require(self, offer: Offer) -> None:
        self.offers.append(offer)
        floor = self.discounts[offer.left_out].sum() - offer.most_surplus
        self.projection.require(offer.left_out.astype(int).tolist(), floor)

    def _sift(self, separation: Separation) -> Offer | None:
        """Rounding may hide a narrow block, so judge each allocation that reaches the target."""
        strategy = self.sale.strategy
        with strategy.context.preparing():
            from finitum_auctions.search.strategy import first_accepted
        found = first_accepted(
            strategy, separation.values, separation.target, lambda a: bool(self.offer_of(a))
        )
        return None if found is None else self.offer_of(found)

    def _surplus(self) -> Integers:
        """What each winner keeps, times the projection's determinant."""
        return np.asarray(self.discounts * self.projection.determinant - self.projection.rises)


def find_core_point(sale: Sale, weights: Sequence[int]) -> CorePoint:
    """The core prices of least total, and of those the nearest to Vickrey."""
    rounds = _Rounds(sale, weights)
    # One winner's only core constraint is its Vickrey price.
    while np.count_nonzero(sale.discounts) > 1:
        if sale.strategy.context.should_stop():
            raise StoppedError
        sale.strategy.context.progress(f"Core prices, round {len(rounds.offers) + 1}")
        offer = rounds.find_offer()
        if offer is None:
            break
        rounds.require(offer)
    projection = rounds.projection
    prices = [
        price + Fraction(rise, projection.determinant) * sale.net_unit if rise else price
        for price, rise in zip(sale.vickrey, projection.rises, strict=True)
    ]
    binding = [rounds.offers[number] for number in projection.binding()]
    coalitions = [_describe(sale, offer) for offer in binding]
    return CorePoint(prices, coalitions, rounds.offers, projection, rounds.surplus_by_bidder())


def _describe(sale: Sale, offer: Offer) -> dict[str, object]:
    places = np.flatnonzero(offer.left_out).tolist()
    least = sum(sale.bids[place] for place in places) - offer.most_surplus * sale.net_unit
    return {
        "blocks": [sale.winners[place] for place in places],
        "must_pay": exact_text(least),
        **sale.describe_offer(offer.allocation, sale.winner_numbers[places].tolist()),
    }
