"""Checker, part two: what a result claims, and the evidence that each claim needs."""

import re
from collections.abc import Iterator
from fractions import Fraction
from math import ceil, floor, gcd
from typing import Any

import numpy as np

from finitum_auctions.problem import Auction
from finitum_auctions.proof.replay import SAFE, Array, Program, replay, require, wholes

Data = dict[str, Any]


def amount(text: str) -> Fraction:
    require(re.fullmatch(r"-?\d+([./]\d+)?", text), f"{text!r} is not an exact amount")
    return Fraction(text)


class Checker:
    """Values are in net units: a price less its package's reserve, over their common factor."""

    def __init__(self, auction: Auction, seed: int, answer: Data, proof: Data) -> None:
        self.auction, self.answer, self.proof = auction, answer, proof
        self.book = book = auction.book(seed)
        self.reserves = book.packages @ book.reserves
        levels = np.array([book.prices - self.reserves, *(t.scores for t in book.tie_breakers)])
        factors = np.maximum(np.gcd.reduce(levels, axis=1), 1)
        self.levels = levels // factors[:, None]
        self.net, self.unit = self.levels[0], int(factors[0]) * book.money_unit
        self.all_reserves = int(book.supply @ book.reserves) * book.money_unit
        self.columns, self.capacity = [book.packages], book.supply.tolist()
        for limit in book.limits:
            for sign, bound in ((1, limit.at_most), (-1, limit.at_least)):
                if bound is not None:
                    self.columns.append(sign * limit.usage)
                    self.capacity.append(sign * bound)
        self.program = self._program([])

    def findings(self) -> Iterator[str]:
        """Each fact as it is established. A claim that fails raises `CheckError`."""
        require(self.proof["format"] == 1, "the proof is not in format 1")
        if self.answer["status"] == "infeasible":
            yield self._check_no_sale()
            return
        require(self.answer["status"] == "optimal", "the result claims no optimum")
        yield from self._check_winners()
        yield from self._check_prices()

    def _program(self, totals: list[int]) -> Program:
        """Row -1 holds the first level to its total, row -2 the second, and so on."""
        columns = [*self.columns, *-self.levels[: len(totals)][::-1]]
        capacity = self.capacity + [-total for total in totals[::-1]]
        return Program(self.book.owners, np.column_stack(columns), capacity)

    def _check_no_sale(self) -> str:
        answer, values, target = self.answer, 0 * self.net, 0
        require(not answer["winners"] and answer["revenue"] is None, "an infeasible result sells")
        finding = "No allocation meets the supply and the limits."
        if answer["bound"] is not None:
            bound, reserve = amount(answer["bound"]), self.auction.aggregate_reserve
            require(reserve is not None and bound < reserve, "the bound meets the reserve")
            values, target = self.net, floor((bound - self.all_reserves) / self.unit) + 1
            finding = "No allocation reaches the aggregate reserve."
        require(replay(self.proof["no_sale"], self.program, values, target), "a sale may exist")
        return finding

    def _check_winners(self) -> Iterator[str]:
        answer, book = self.answer, self.book
        self.chosen = chosen = self.program.allocation(self.proof["winners"])
        self.won = self._winning(chosen)
        totals = self.levels[:, chosen].sum(axis=1).tolist()
        self.best, value = totals[0], totals[0] * self.unit + self.all_reserves
        breaks = [int(level.scores[chosen].sum()) * level.unit for level in book.tie_breakers]
        empty = [bid for bid in chosen if book.rows[bid] and bid not in self.won]
        self._same_bids(answer["winners"], self.won, "the winners")
        self._same_bids(answer["empty_bids"], empty, "the winning empty bids")
        for winner, bid in zip(answer["winners"], self.won, strict=True):
            right = winner["package"] == self._units(book.packages[bid])
            require(right and amount(winner["bid"]) == self._price(bid), "a bid is misquoted")
        unsold = self._units(book.supply - book.packages[chosen].sum(axis=0))
        require(answer["unsold"] == unsold, "the unsold units are wrong")
        require([*map(amount, answer["value"])] == [value, *breaks], "the value is wrong")
        require(amount(answer["bound"]) == value, "the bound is not the value")
        require(value >= (self.auction.aggregate_reserve or 0), "the aggregate reserve is not met")
        yield "The winners fit the supply and the limits, and have the stated value."

        tied = answer["decided_at"] is None
        require(answer["tied"] is tied, "the result contradicts itself about a tie")
        (equal,) = [len(totals)] if tied else wholes([answer["decided_at"]], high=len(totals))
        names = ["price", *(level.name for level in book.tie_breakers)]
        require(answer["levels"] == names, "the tie-breakers are not those of the config")
        for level, name in enumerate(names[: equal + 1]):
            # On the deciding level, not even an equal allocation may exist.
            target = totals[level] + (level < equal)
            tree, program = self.proof["levels"][level], self._program(totals[:level])
            holds = replay(
                tree, program, self.levels[level], target, self._is_chosen, up_to_ties=False
            )
            require(holds, f"the winners are not shown to be the best on {name}")
        if equal:
            other = self.program.allocation(self.proof["runner_up"])
            level_with = self.levels[:equal, other].sum(axis=1).tolist() == totals[:equal]
            require(level_with and not self._is_chosen(other), "the stated tie is not shown")
        yield "No allocation is better, on price or on any tie-breaker."
        yield "Another allocation ties on every level." if tied else "No other allocation ties."

    def _check_prices(self) -> Iterator[str]:
        rule, winners = self.auction.price_rule, self.answer["winners"]
        bids = [self._price(bid) for bid in self.won]
        shown: dict[str, list[Fraction]] = {}
        if rule.name not in ("none", "pay-as-bid", "vickrey", "core"):
            yield f"The payments under the rule {rule.name} are not checked."
            return
        owed = bids
        if rule.name in ("vickrey", "core"):
            discounts = self._check_vickrey()
            owed = [bid - cut * self.unit for bid, cut in zip(bids, discounts, strict=True)]
            shown["vickrey"] = owed
        if rule.name == "core":
            shown["core"] = owed = [amount(winner["core"]) for winner in winners]
        if rule.name != "none":
            step = self.auction.payment_step
            shown["pays"] = [min(ceil(p / step) * step, b) for p, b in zip(owed, bids, strict=True)]
        for column in ("vickrey", "core", "pays"):
            for place, winner in enumerate(winners):
                stated = None if winner[column] is None else amount(winner[column])
                right = shown[column][place] if column in shown else None
                require(stated == right, f"the {column} amount of {winner['bidder']!r} is wrong")
        revenue = None if self.answer["revenue"] is None else amount(self.answer["revenue"])
        require(revenue == (sum(shown["pays"]) if shown else None), "the revenue is wrong")
        if "vickrey" in shown:
            yield "Each Vickrey price is right."
        if "core" in shown:
            surplus = [(bid - price) / self.unit for bid, price in zip(bids, owed, strict=True)]
            yield from self._check_core(discounts, surplus, getattr(rule, "weights", "equal"))
        if shown:
            yield "The payments and the revenue follow from the prices."

    def _check_vickrey(self) -> list[int]:
        discounts = []
        for bid, part, told in zip(
            self.won, self.proof["vickrey"], self.answer["rivals"], strict=True
        ):
            bidder = self.book.owners[bid]
            name, value = self.book.bidders[bidder], self._offer(part["rival"], [bidder])
            values = np.where(self.book.owners == bidder, 0, self.net)
            holds = replay(part["tree"], self.program, values, value + 1)
            require(holds, f"the best value without {name!r} is not shown")
            require(told["without"] == name, "the rivals are out of order")
            self._same_offer(told, part["rival"], [bidder])
            discounts.append(self.best - value)
        return discounts

    def _check_core(
        self, discounts: list[int], surplus: list[Fraction], weighting: str
    ) -> Iterator[str]:
        core, owners, size = self.proof["core"], self.book.owners, len(self.won)
        kept = np.full(len(self.chosen), Fraction(0), object)
        kept[owners[self.won]] = surplus
        revenue, (scale,) = self.best - kept.sum(), wholes([core["scale"]], 1, SAFE)
        require(
            all(0 <= s <= d for s, d in zip(surplus, discounts, strict=True)),
            "a core price is not between the Vickrey price and the bid",
        )
        require(scale * int(self.net.max()) < 2 * SAFE, "the scale is damaged")
        # Rounding surpluses down can only flatter a coalition, and leaves are judged exactly.
        rounded = np.array([floor(share * scale) for share in kept], np.int64)
        values = np.maximum(self.net * scale - rounded[owners], 0)

        def harmless(bids: Array) -> bool:
            return bool(np.maximum(self.net[bids].astype(object) - kept, 0).sum() <= revenue)

        holds = replay(core["tree"], self.program, values, floor(revenue * scale) + 1, harmless)
        require(holds, "the prices are not shown to be in the core")
        yield "No coalition can offer more than the core prices."

        # Each constraint is `row @ rises >= floor`, and holds at every point of the core.
        rises = np.array(discounts, object) - np.array(surplus, object)
        identity = np.eye(size, dtype=np.int64)
        rows, floors = [*identity, *-identity], [0] * size + [-cut for cut in discounts]
        for offer in core["offers"]:
            row = np.isin(owners[self.won], wholes(offer["left_out"], high=len(kept)))
            value = self._offer(offer["allocation"], owners[self.won][row].tolist())
            rows.append(row.astype(np.int64))
            floors.append(int(np.array(discounts)[row].sum()) - (self.best - value))
        matrix = np.array(rows, np.int64).reshape(len(rows), size).astype(object)
        slack = matrix @ rises - np.array(floors, object)
        weights = self.reserves[self.won].tolist() if weighting == "reserve" else [1] * size
        slopes = rises * gcd(*weights) / np.array(weights, object)
        denominator, shift = core["denominator"], core["shift"]
        require(type(shift) is type(denominator) is int and denominator > 0, "the proof is damaged")
        for key, gradient, failure in (
            ("least_total", 0 * slopes + 1, "a cheaper point of the core may exist"),
            ("nearest", slopes + shift, "a point nearer to the Vickrey prices may exist"),
        ):
            duals = np.array(core[key], object)
            require(all(type(dual) is int and dual >= 0 for dual in duals), failure)
            require(
                not (duals * slack).any() and (duals @ matrix == gradient * denominator).all(),
                failure,
            )
        yield "No core prices have a lower total, and none with this total are nearer to Vickrey."
        binding = [
            o
            for o, *duals in zip(
                core["offers"],
                core["least_total"][2 * size :],
                core["nearest"][2 * size :],
                strict=True,
            )
            if any(duals)
        ]
        for offer, told in zip(binding, self.answer["coalitions"], strict=True):
            left_out = offer["left_out"]
            value = self._same_offer(told, offer["allocation"], left_out)
            least = sum(map(self._price, self.chosen[left_out])) - (self.best - value) * self.unit
            named = told["blocks"] == [self.book.bidders[bidder] for bidder in left_out]
            require(named and amount(told["must_pay"]) == least, "a coalition is misdescribed")

    def _offer(self, allocation: list[int], absent: list[int]) -> int:
        """The net value of a feasible allocation, without that of the absent bidders."""
        return int(self.net[np.delete(self.program.allocation(allocation), absent)].sum())

    def _same_offer(self, told: Data, allocation: list[int], absent: list[int]) -> int:
        value = self._offer(allocation, absent)
        self._same_bids(told["bids"], self._winning(np.delete(allocation, absent)), "rival bids")
        right = amount(told["value"]) == value * self.unit + self.all_reserves
        require(right, "the value of a rival allocation is wrong")
        return value

    def _same_bids(self, told: list[Data], bids: list[int], what: str) -> None:
        book, several = self.book, len(self.book.files) > 1
        files = [book.files[book.file_numbers[bid]] if several else None for bid in bids]
        places = [(book.bidders[book.owners[bid]], book.rows[bid]) for bid in bids]
        same = [(entry["bidder"], entry["row"]) for entry in told] == places
        require(
            same and [entry.get("file") for entry in told] == files,
            f"{what} differ from the proof's",
        )

    def _is_chosen(self, bids: Array) -> bool:
        return np.array_equal(bids, self.chosen)

    def _winning(self, bids: Array) -> list[int]:
        return [bid for bid in bids.tolist() if self._price(bid) or self.book.packages[bid].any()]

    def _price(self, bid: int) -> Fraction:
        return int(self.book.prices[bid]) * self.book.money_unit

    def _units(self, package: Array) -> dict[str, int]:
        return {name: n for name, n in zip(self.book.products, package.tolist(), strict=True) if n}
