"""The pricing rules, as a family of components."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

import attrs

from finitum import Component, InputError
from finitum_auctions.pricing.core import find_core_point

if TYPE_CHECKING:
    from finitum_auctions.pricing.sale import Sale


@attrs.frozen
class Prices:
    """What each winner owes before rounding, in the order of `Sale.winners`.

    `columns` are further amounts to show beside each winner, and `details` join the answer.
    """

    payments: Sequence[Fraction]
    columns: Mapping[str, Sequence[Fraction]] = attrs.field(factory=dict)
    details: Mapping[str, object] = attrs.field(factory=dict)


class PricingRule(Component, ABC):
    """A way to turn an optimal allocation into payments."""

    family = "pricing"

    @abstractmethod
    def price(self, sale: Sale) -> Prices | None:
        """Price the sale, or return None for no prices."""


@attrs.frozen(kw_only=True)
class NoPricing(PricingRule):
    """Find the winners only."""

    name = "none"

    def price(self, sale: Sale) -> None:
        return None


@attrs.frozen(kw_only=True)
class PayAsBid(PricingRule):
    """Each winner pays its bid."""

    name = "pay-as-bid"

    def price(self, sale: Sale) -> Prices:
        return Prices(sale.bids)


@attrs.frozen(kw_only=True)
class Vickrey(PricingRule):
    """Each winner pays what its win costs the other bidders and the seller."""

    name = "vickrey"

    def price(self, sale: Sale) -> Prices:
        return Prices(sale.vickrey, {"vickrey": sale.vickrey}, {"rivals": sale.describe_rivals()})


@attrs.frozen(kw_only=True)
class Core(PricingRule):
    """The least total that no coalition can beat, shared out nearest to the Vickrey prices."""

    name = "core"

    weights: Literal["equal", "reserve"] = "equal"
    """Share the rise above Vickrey equally, or by the reserve of each winner's package."""

    def price(self, sale: Sale) -> Prices:
        weights = [1] * len(sale.winners) if self.weights == "equal" else sale.package_reserves
        for winner, weight in zip(sale.winners, weights, strict=True):
            if weight == 0:
                raise InputError(
                    f"pricing.weights = 'reserve' needs a reserve on every winning package, "
                    f"and that of {winner!r} has none"
                )
        point = find_core_point(sale, weights)
        sale.core_point = point
        return Prices(
            point.prices,
            {"vickrey": sale.vickrey, "core": point.prices},
            {"rivals": sale.describe_rivals(), "coalitions": point.coalitions},
        )
