"""Bid stacks: one row a bid, one quantity column a product."""

from collections.abc import Collection

import numpy as np

from finitum.errors import InputError, unknown
from finitum.tables import TableSource, find_name
from finitum_auctions.reading.bids import Bids

_MECHLIB_NOTE = "No supply is given, so each product has one unit, as in mechlib's CSV files."


def read_stack(source: TableSource, products: Collection[str], others: Collection[str]) -> Bids:
    """Every column must be the bidder, the price, one of `products` or one of `others`."""
    table = source.read("bidder", ("price", "bid"))
    extra = {table.name_of(name) for name in others}
    columns = [
        name
        for name in table.names
        if name not in ("bidder", "price") and (name not in extra or name in products)
    ]
    if not products and table.heading("price").casefold() != "bid":
        raise InputError(
            "the auction has no supply: give a `products` table, or `supply = {name = units}`"
        )
    packages = np.empty((len(table), len(columns)), np.int64)
    for number, column in enumerate(columns):
        if products and find_name(column, products) is None:
            raise InputError(
                f"{table.files[0]}, header: {unknown('product', column, products)} "
                "(list a column that is no product in `tie_breakers`, or in `ignore` beside `file`)"
            )
        packages[:, number] = table.integers(column, blank=0)
    return Bids(
        table=table,
        products=tuple(columns),
        packages=packages,
        supply={} if products else dict.fromkeys(columns, 1),
        notes=[] if products else [_MECHLIB_NOTE],
    )
