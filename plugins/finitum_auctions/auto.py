"""The default solver, which picks a strategy from the auction's shape."""

from typing import cast

import attrs

from finitum import Backend, Context
from finitum.registry import current_registry
from finitum_auctions.dp import DpTable
from finitum_auctions.dp.sizes import table_seconds
from finitum_auctions.instance import Instance
from finitum_auctions.mip import solver_on
from finitum_auctions.problem import Auction
from finitum_auctions.search.components import BranchAndBound
from finitum_auctions.solver import AuctionSolver, delegate
from finitum_auctions.strategy import Strategy

MOST_DENSE_ROWS = 600
"""Beyond this many binding rows, a general solver's sparse algebra is many times faster."""
MANY_BIDDERS, QUICK_TABLE_SECONDS = 20, 0.02
"""With many bidders a search can be long, while a small table never is."""


@attrs.frozen(kw_only=True)
class Auto(AuctionSolver):
    """Picks a strategy from the auction's shape, and an exact one wherever that is practical."""

    name = "auto"

    def refuses(self, problem: Auction) -> str | None:
        return BranchAndBound().refuses(problem) if self.proof else None

    def open(self, instance: Instance, context: Context) -> Strategy:
        return delegate(_pick(instance, context), instance, context)

    def open_provable(self, instance: Instance, context: Context) -> Strategy:
        return delegate(BranchAndBound(), instance, context)


def _pick(instance: Instance, context: Context) -> AuctionSolver:
    rows = len(instance.capacity)
    if rows > MOST_DENSE_ROWS and (scip := current_registry().members(Backend).get("scip")):
        context.note(
            f"With {rows:,} products and limits that can bind, auto picked scip, which is not "
            "exact. For an exact result, use branch-and-bound."
        )
        return solver_on(cast(type, scip))()
    if instance.bidder_count >= MANY_BIDDERS and table_seconds(instance) < QUICK_TABLE_SECONDS:
        return DpTable()
    return BranchAndBound()
