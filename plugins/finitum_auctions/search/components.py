"""The search and its simplex as components. This module loads no kernel."""

from __future__ import annotations

import attrs

from finitum import ChoiceProgram, Context, OpenRelaxation, Relaxation
from finitum_auctions.book import BidBook
from finitum_auctions.instance import Instance
from finitum_auctions.problem import Auction
from finitum_auctions.solver import AuctionSolver
from finitum_auctions.strategy import Strategy

MOST_BYTES = 4 * 10**9


def search_refusal(book: BidBook, depth: int) -> str | None:
    """Each open node keeps its bids and a dense basis, which is quadratic in the rows."""
    rows = len(book.products) + len(book.limits)
    if depth * (8 * rows**2 + 4 * (len(book.owners) + len(book.bidders))) <= MOST_BYTES:
        return None
    return (
        f"{rows:,} products and limits with {len(book.bidders):,} bidders would need over 4 GB; "
        "use the solver scip"
    )


@attrs.frozen(kw_only=True)
class Simplex(Relaxation):
    """A compiled dense dual simplex, for few products and many bids."""

    name = "simplex"

    def open(self, program: ChoiceProgram) -> OpenRelaxation:
        from finitum_auctions.search.open_simplex import OpenSimplex

        return OpenSimplex(program)


@attrs.frozen(kw_only=True)
class BranchAndBound(AuctionSolver):
    """An exact, compiled search that branches on what one bidder gets of one product."""

    name = "branch-and-bound"

    relaxation: Relaxation = Simplex()
    """Where bounds come from. Each is checked before use, so it affects only the time."""

    def refuses(self, problem: Auction) -> str | None:
        return search_refusal(problem.book(0), depth=16)

    def open(self, instance: Instance, context: Context) -> Strategy:
        with context.preparing():
            from finitum_auctions.search.strategy import TreeSearch
        built_in = type(self.relaxation) is Simplex
        return TreeSearch(instance, context, None if built_in else self.relaxation)

    def open_provable(self, instance: Instance, context: Context) -> Strategy:
        return self.open(instance, context)
