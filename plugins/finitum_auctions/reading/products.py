"""What is for sale: the products table, inline overrides and what the bid format implies."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

import attrs
import numpy as np

from finitum.errors import InputError
from finitum.tables import TableSource, find_name, known_name
from finitum_auctions.reading.bids import Bids


@attrs.define
class Product:
    name: str
    supply: int
    reserve: Fraction = Fraction(0)
    withdrawn: int = 0
    """Units that an inline `supply` took away. Bids that need them lose, but are no error."""


def read_products(source: TableSource) -> dict[str, Product]:
    """A table `product, supply[, reserve]`."""
    table = source.read("product", "supply")
    codes, names = table.text("product")
    table.refuse(codes != np.arange(len(table)), "product", "is listed twice")
    supply = table.integers("supply")
    table.refuse(supply < 0, "supply", "is negative")
    reserves = [Fraction(0)] * len(table)
    if "reserve" in table:
        amounts, unit = table.decimals("reserve", blank=0)
        table.refuse(amounts < 0, "reserve", "is negative")
        reserves = [amount * unit for amount in amounts.tolist()]
    elif others := [name for name in table.names if name not in ("product", "supply")]:
        raise InputError(
            f"{table.files[0]}, column {others[0]!r}: is this the reserve? If so, set "
            f'`columns = {{reserve = "{others[0]}"}}` beside `file`; if not, list it in `ignore`.'
        )
    return {row[0]: Product(*row) for row in zip(names, supply.tolist(), reserves, strict=True)}


def settle_products(
    bids: Bids,
    listed: Mapping[str, Product],
    supply: Mapping[str, int],
    reserve: Mapping[str, Fraction],
    notes: list[str],
) -> list[Product]:
    """The products of the bids, in their order, then any that nobody bids on."""
    is_stack = not (bids.supply or bids.infer_supply)
    products = {name: Product(name, units) for name, units in bids.supply.items()}
    for product in listed.values():
        name = product.name
        if not is_stack:
            name = known_name(name, bids.products, "products", "product")
        products[name] = attrs.evolve(product, name=name)
    for name, units in supply.items():
        if listed or not is_stack:
            names = dict.fromkeys([*products, *bids.products])
            name = find_name(name, products) or known_name(name, names, "supply", "product")
        before = products.get(name, Product(name, units))
        products[name] = attrs.evolve(before, supply=units, withdrawn=max(before.supply - units, 0))
    if bids.infer_supply:
        largest = zip(bids.products, bids.packages.max(axis=0).tolist(), strict=True)
        inferred = {name: Product(name, units) for name, units in largest if name not in products}
        products |= inferred
        if inferred:
            shown = _first_few([f"{name} = {product.supply}" for name, product in inferred.items()])
            notes.append(f"With no supply given, the largest quantity bid stands in: {shown}.")
    for name, amount in reserve.items():
        products[known_name(name, products, "reserve", "product")].reserve = amount

    # Taking each out makes two spellings of one product in the header an error.
    origin = bids.table.files[0]
    in_bids = [
        products.pop(known_name(n, products, origin, "further product")) for n in bids.products
    ]
    if products:
        notes.append(f"The bids have no column for {_first_few(list(products))}.")
    return [*in_bids, *products.values()]


def _first_few(names: list[str]) -> str:
    """The first few of a list, for a note."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
