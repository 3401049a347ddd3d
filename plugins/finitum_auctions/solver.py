"""The base of auction solvers: it turns any strategy into winners and prices."""

from __future__ import annotations

from abc import abstractmethod

import attrs
import numpy as np

from finitum import Answer, Context, Solver
from finitum.output.formats import exact_text
from finitum_auctions import answer as answers
from finitum_auctions.book import BidBook
from finitum_auctions.instance import Instance, build_instance
from finitum_auctions.pricing.sale import Sale
from finitum_auctions.problem import Auction
from finitum_auctions.strategy import StoppedError, Strategy


@attrs.frozen(kw_only=True)
class AuctionSolver(Solver[Auction]):
    """Clears an auction with the strategy that `open` returns."""

    kind = "auction"

    @abstractmethod
    def open(self, instance: Instance, context: Context) -> Strategy:
        """Prepare to solve one instance many times."""

    def solve(self, problem: Auction, context: Context) -> Answer:
        book = problem.book(context.seed)
        strategy = self.open(build_instance(book), context)
        answer = self._clear(problem, book, strategy)
        return answer | {"guarantee": strategy.guarantee, "counts": dict(strategy.counts)}

    def _clear(self, problem: Auction, book: BidBook, strategy: Strategy) -> Answer:
        instance, context = strategy.instance, strategy.context
        outcome = strategy.maximise(instance.values, None)
        if outcome.allocation is None and outcome.proven:
            context.note(f"No allocation meets {self._conflict(book, instance, context)}.")
            return answers.nothing_sold("infeasible")
        bound = None if outcome.bound is None else instance.gross(outcome.bound, book)
        if outcome.allocation is None:
            return answers.nothing_sold("unknown", bound)

        sale = Sale(book, strategy, instance.checked(outcome.allocation))
        value = instance.gross(sale.net_value, book)
        bound = value if outcome.proven else bound
        if problem.aggregate_reserve is not None and value < problem.aggregate_reserve:
            if bound is None or bound >= problem.aggregate_reserve:
                return answers.nothing_sold("unknown", bound)
            context.note(
                f"No allocation is worth more than {exact_text(bound)}, which is below the "
                f"aggregate reserve of {exact_text(problem.aggregate_reserve)}."
            )
            return answers.nothing_sold("infeasible", bound)
        if not outcome.proven:
            context.note("These winners are the best found, and unproven, so there are no prices.")
            return answers.sold(sale, outcome, bound)

        answer = answers.sold(sale, outcome, bound)
        try:
            prices = problem.price_rule.price(sale)
        except StoppedError:
            context.note("The winners are proven, but the run stopped before their prices were.")
            return answer
        if prices:
            answers.add_prices(answer, sale, prices, problem.payment_step)
        return answer

    def _conflict(self, book: BidBook, instance: Instance, context: Context) -> str:
        """Name limits that cannot hold together, dropping each that is not needed for that."""
        names = [""] * len(book.products) + [
            limit.name
            for limit in book.limits
            for bound in (limit.at_most, limit.at_least)
            if bound is not None
        ]
        by_row = np.array(names, object)[instance.row_numbers]
        kept = np.ones(len(by_row), bool)
        for name in filter(None, dict.fromkeys(by_row)):
            rest = kept & (by_row != name)
            relaxed = attrs.evolve(
                instance,
                usage=np.ascontiguousarray(instance.usage[:, rest]),
                capacity=instance.capacity[rest],
                row_numbers=instance.row_numbers[rest],
                values=np.zeros_like(instance.values[:1]),
            )
            outcome = self.open(relaxed, context).maximise(relaxed.values, None)
            if outcome.allocation is None and outcome.proven:
                kept = rest
        culprits = list(filter(None, dict.fromkeys(by_row[kept])))
        if not culprits:
            return "the supply with every bidder winning one of its rows"
        return "these limits within the supply: " + "; ".join(culprits)
