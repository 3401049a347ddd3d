"""The base of auction solvers: it turns any strategy into winners and prices."""

from __future__ import annotations

from abc import abstractmethod

import attrs
import numpy as np

from finitum import Answer, Context, Solver
from finitum.output.formats import exact_text
from finitum.provenance import name_of
from finitum_auctions import answer as answers
from finitum_auctions.book import BidBook
from finitum_auctions.instance import Instance, build_instance
from finitum_auctions.pricing.sale import Sale
from finitum_auctions.problem import Auction
from finitum_auctions.strategy import Outcome, StoppedError, Strategy


@attrs.frozen(kw_only=True)
class AuctionSolver(Solver[Auction]):
    """Clears an auction with the strategy that `open` returns."""

    kind = "auction"

    presolve: bool = True
    """First drop each bid that its own bidder outbids with a package that is no larger."""
    proof: bool = False
    """Also save a proof of the result, for `finitum verify`."""

    @abstractmethod
    def open(self, instance: Instance, context: Context) -> Strategy:
        """Prepare to solve one instance many times."""

    def solve(self, problem: Auction, context: Context) -> Answer:
        book = problem.book(context.seed)
        instance = build_instance(book)
        reduced = instance
        if self.presolve:
            with context.preparing():
                from finitum_auctions.presolve.dominance import without_dominated
            reduced = without_dominated(instance)
        strategy = (self.open_provable if self.proof else self.open)(reduced, context)
        outcome = strategy.maximise(strategy.instance.values, None)
        if not outcome.proven:
            outcome = _at_least_greedy(strategy.instance, outcome)
        sale = None
        if outcome.allocation is not None:
            sale = Sale(book, strategy, strategy.instance.checked(outcome.allocation))
        elif outcome.proven:
            context.note(f"No allocation meets {self._conflict(book, instance, context)}.")
        answer = _settle(problem, strategy, outcome, sale)
        if self.proof:
            with context.preparing():
                from finitum_auctions.proof.writer import attach_proof
            attach_proof(instance, strategy, outcome, sale, answer)
        return answer | {
            "guarantee": strategy.guarantee,
            "strategy": strategy.label or name_of(self),
            "counts": {**strategy.counts, "dominated": len(instance.owners) - len(reduced.owners)},
            "seed": context.seed,
        }

    def open_provable(self, instance: Instance, context: Context) -> Strategy:
        """The strategy to use when a proof is wanted."""
        from finitum_auctions.search.components import BranchAndBound

        context.note("A proof needs the exact search, so branch-and-bound cleared this auction.")
        return delegate(BranchAndBound(), instance, context)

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


def delegate(solver: AuctionSolver, instance: Instance, context: Context) -> Strategy:
    """Another solver's strategy, under that solver's name."""
    strategy = solver.open(instance, context)
    strategy.label = solver.name
    return strategy


def _at_least_greedy(instance: Instance, outcome: Outcome) -> Outcome:
    """A strategy that is stopped early may hold nothing, or next to nothing."""
    net, sizes = instance.values[0], instance.usage @ (1 / (np.abs(instance.capacity) + 1.0))
    greedy = instance.fill_greedily(net / np.sqrt(sizes + 1e-9), net)
    held = [instance.checked(a) for a in (outcome.allocation, greedy) if a is not None]
    return Outcome(Outcome.among(instance.values, held).allocation, False, outcome.bound)


def _settle(problem: Auction, strategy: Strategy, outcome: Outcome, sale: Sale | None) -> Answer:
    """Apply the aggregate reserve, and price the winners if they are proven."""
    instance, note = strategy.instance, strategy.context.note
    bound = None if outcome.bound is None else instance.gross(outcome.bound)
    if sale is None:
        return answers.nothing_sold("infeasible" if outcome.proven else "unknown", bound)
    value = instance.gross(sale.net_value)
    bound = value if outcome.proven else bound
    if problem.aggregate_reserve is not None and value < problem.aggregate_reserve:
        if bound is None or bound >= problem.aggregate_reserve:
            return answers.nothing_sold("unknown", bound)
        note(
            f"No allocation is worth more than {exact_text(bound)}, which is below the "
            f"aggregate reserve of {exact_text(problem.aggregate_reserve)}."
        )
        return answers.nothing_sold("infeasible", bound)
    answer = answers.sold(sale, outcome, bound)
    if not outcome.proven:
        note("These winners are the best found, and unproven, so there are no prices.")
        return answer
    try:
        if prices := problem.price_rule.price(sale):
            answers.add_prices(answer, sale, prices, problem.payment_step)
    except StoppedError:
        note("The winners are proven, but the run stopped before their prices were.")
    return answer
