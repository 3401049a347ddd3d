"""The answer to an auction, as plain data."""

from __future__ import annotations

from fractions import Fraction
from math import ceil

import numpy as np

from finitum import Answer
from finitum.output.formats import exact_text
from finitum_auctions.pricing.rules import Prices
from finitum_auctions.pricing.sale import Sale
from finitum_auctions.strategy import Outcome


def nothing_sold(status: str, bound: Fraction | None = None) -> Answer:
    return {
        "status": status,
        "guarantee": None,
        "value": None,
        "bound": None if bound is None else exact_text(bound),
        "tied": None,
        "revenue": None,
        "unsold": None,
        "winners": [],
    }


def sold(sale: Sale, outcome: Outcome, bound: Fraction | None) -> Answer:
    """The winners and their packages, before prices."""
    book = sale.book
    chosen = sale.instance.bid_numbers[sale.allocation]
    packages = book.packages[sale.winning_bids]
    totals = [int(level.scores[chosen].sum()) * level.unit for level in book.tie_breakers]
    winners = [
        {
            **sale.locate(bid),
            "package": {p: units for p, units in zip(book.products, package, strict=True) if units},
            "bid": exact_text(price),
            "vickrey": None,
            "core": None,
            "pays": None,
        }
        for bid, package, price in zip(
            sale.winning_bids.tolist(), packages.tolist(), sale.bids, strict=True
        )
    ]
    empty = np.delete(chosen, sale.winner_numbers)
    unsold = (book.supply - packages.sum(axis=0)).tolist()
    levels = ["price", *(level.name for level in book.tie_breakers)]
    return nothing_sold("optimal" if outcome.proven else "feasible", bound) | {
        "value": [exact_text(v) for v in (sale.instance.gross(sale.net_value), *totals)],
        "levels": levels,
        "tied": outcome.tied,
        "decided_at": outcome.decided_at,
        "unsold": {p: units for p, units in zip(book.products, unsold, strict=True) if units},
        "winners": winners,
        "empty_bids": [sale.locate(bid) for bid in empty[book.rows[empty] > 0].tolist()],
    }


def add_prices(answer: Answer, sale: Sale, prices: Prices, step: Fraction) -> None:
    """Payments are rounded up to the step, but never above the bid."""
    payments = [
        min(ceil(payment / step) * step, bid)
        for payment, bid in zip(prices.payments, sale.bids, strict=True)
    ]
    for column, amounts in {**prices.columns, "pays": payments}.items():
        for winner, amount in zip(answer["winners"], amounts, strict=True):
            winner[column] = exact_text(amount)
    answer.update(prices.details, revenue=exact_text(sum(payments, Fraction())))
