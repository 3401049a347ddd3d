"""Checking bids against the products, and putting those that can win in a book."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from finitum.arrays import Bools, Ints
from finitum.errors import InputError
from finitum.tables import Labels, Table, known_name, lookalikes
from finitum_auctions.book import BidBook
from finitum_auctions.reading.bids import Bids
from finitum_auctions.reading.products import Product
from finitum_auctions.reading.selection import Selection, check_total


def assemble(
    bids: Bids,
    products: Sequence[Product],
    excluded: Sequence[str],
    notes: list[str],
    *,
    must_win: bool,
) -> tuple[BidBook, Selection]:
    """The book, as yet without tie-breakers or limits, and where its bids came from."""
    table = bids.table
    owners, bidders = _bidders(bids, excluded, notes)
    offered = sum(product.supply + product.withdrawn for product in products)
    check_total(offered * len(bidders), "the supply, taken once for each bidder,")
    supply = np.array([product.supply for product in products], np.int64)
    packages = _packages(bids, products)
    money_unit, prices, reserves, reserve_total = _money(table, products)

    kept = owners >= 0
    too_large = np.any(packages > supply, axis=1)
    kept = _drop(kept, too_large, table, "above the reduced supply", notes)
    kept = _drop(kept, prices < packages @ reserves, table, "below reserve", notes)
    need_empty = np.ones(len(bidders), np.bool_)
    need_empty[owners[kept if must_win else kept & ~packages.any(axis=1)]] = False
    if must_win and need_empty.any():
        raise InputError(f"must_win: no bid of {bidders[need_empty.argmax()]!r} can win")

    selection = Selection.of(bidders, owners, kept, need_empty)
    prices = selection.take(prices)
    _check_money(selection.magnitude(prices) + reserve_total, money_unit)
    book = BidBook(
        bidders=bidders,
        products=tuple(product.name for product in products),
        supply=supply,
        reserves=reserves,
        money_unit=money_unit,
        owners=selection.owners,
        packages=selection.take(packages),
        prices=prices,
        tie_breakers=(),
        limits=(),
        files=table.files,
        file_numbers=selection.take(table.file_numbers),
        rows=selection.take(table.rows),
    )
    return book, selection


def _bidders(bids: Bids, excluded: Sequence[str], notes: list[str]) -> Labels:
    """The bidders who take part. The rows of the others have code -1."""
    owners, names = bids.bidders
    for one, other in lookalikes(names):
        notes.append(f"{one!r} and {other!r} are taken to be different bidders.")
    if not excluded:
        return bids.bidders
    absent = {known_name(name, names, "exclude_bidders", "bidder") for name in excluded}
    if len(absent) == len(names):
        raise InputError("exclude_bidders: no bidder is left")
    present = np.array([name not in absent for name in names])
    numbers = np.where(present, present.cumsum() - 1, -1)
    return Labels(numbers[owners], tuple(name for name in names if name not in absent))


def _packages(bids: Bids, products: Sequence[Product]) -> Ints:
    """Quantities that are known to be within the supply as first offered."""
    packages = bids.packages
    offered = [product.supply + product.withdrawn for product in products[: len(bids.products)]]
    faulty = (packages < 0) | (packages > offered)
    if faulty.any():
        bid, product = np.argwhere(faulty)[0]
        units = packages[bid, product]
        cause = "is negative" if units < 0 else f"is above the supply of {offered[product]}"
        place = f"{bids.table.place(bid)}, column {bids.products[product]!r}"
        raise InputError(f"{place}: the quantity {units} {cause}")
    if unwanted := len(products) - len(bids.products):
        return np.pad(packages, ((0, 0), (0, unwanted)))
    return packages


def _money(table: Table, products: Sequence[Product]) -> tuple[Fraction, Ints, Ints, int]:
    """A unit of money; then in that unit the prices, reserves and reserve of the whole supply."""
    prices, price_unit = table.decimals("price")
    table.refuse(prices < 0, "price", "is negative")
    ratios = [product.reserve.as_integer_ratio() for product in products]
    scale = math.lcm(price_unit.denominator, *(denominator for _, denominator in ratios))
    reserves = [numerator * scale // denominator for numerator, denominator in ratios]
    total = sum(each * product.supply for each, product in zip(reserves, products, strict=True))
    unit, factor = Fraction(1, scale), scale // price_unit.denominator
    _check_money(max(total, factor * int(prices.max(initial=1)), *reserves), unit)
    return unit, prices * factor, np.array(reserves, np.int64), total


def _check_money(total: int, unit: Fraction) -> None:
    what = "the prices and the reserve of the whole supply"
    check_total(total, what, has_decimals=unit.denominator > 1)


def _drop(kept: Bools, losing: Bools, table: Table, reason: str, notes: list[str]) -> Bools:
    dropped = (kept & losing).nonzero()[0]
    if len(dropped):
        places = "; ".join(table.place(bid) for bid in dropped[:5])
        count = "1 bid is" if len(dropped) == 1 else f"{len(dropped):,} bids are"
        notes.append(f"{count} {reason} and cannot win: {places}{'; ...' * (len(dropped) > 5)}.")
    return kept & ~losing
