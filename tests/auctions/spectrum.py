"""Auctions that are too large to enumerate and hard enough to need a real search."""

import numpy as np

from finitum_auctions import Auction


def spectrum_options(seed, bidders=8, products=6, bids=60, supply=9, price_step=1):
    rng = np.random.default_rng(seed)
    packages = rng.integers(0, 5, (bidders * bids, products))
    packages[packages.sum(axis=1) == 0, 0] = 1
    owners = np.repeat(np.arange(bidders), bids)
    worth = rng.uniform(800, 1200, (bidders, products))[owners]
    prices = (worth * packages).sum(axis=1) ** 1.05 * rng.uniform(0.97, 1.03, len(owners))
    table = {
        "bidder": [f"b{owner}" for owner in owners],
        "price": (prices // price_step).astype(int) * price_step,
        "points": rng.integers(0, 3, len(owners)),
        "draw": rng.integers(0, 10**6, len(owners)),
        **{f"p{t}": packages[:, t] for t in range(products)},
    }
    return {
        "bids": table,
        "supply": {f"p{t}": supply for t in range(products)},
        "tie_breakers": ["points", "draw"],
    }


def spectrum(seed, pricing="core", **sizes):
    return Auction(**spectrum_options(seed, **sizes), pricing=pricing)
