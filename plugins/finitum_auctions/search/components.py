"""The search and its simplex as components. This module loads no kernel."""

from __future__ import annotations

import attrs

from finitum import ChoiceProgram, Context, OpenRelaxation, Relaxation
from finitum_auctions.instance import Instance
from finitum_auctions.solver import AuctionSolver
from finitum_auctions.strategy import Strategy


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

    def open(self, instance: Instance, context: Context) -> Strategy:
        with context.preparing():
            from finitum_auctions.search.strategy import TreeSearch
        built_in = type(self.relaxation) is Simplex
        return TreeSearch(instance, context, None if built_in else self.relaxation)

    def open_provable(self, instance: Instance, context: Context) -> Strategy:
        return self.open(instance, context)


@attrs.frozen(kw_only=True)
class Auto(AuctionSolver):
    """Picks a strategy for the auction."""

    name = "auto"

    def open(self, instance: Instance, context: Context) -> Strategy:
        return BranchAndBound().open(instance, context)
