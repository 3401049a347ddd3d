"""The levels that follow the price."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from finitum.errors import InputError
from finitum.tables import Table
from finitum_auctions.book import BidBook, TieBreaker
from finitum_auctions.reading.selection import Selection, check_total

_Words = NDArray[np.uint64]


@attrs.frozen(kw_only=True)
class TieBreakRule:
    """One tie-breaker: a column of the bids, or a random draw."""

    column: str | None = None
    """The column whose total over the winning bids is compared."""
    prefer: Literal["high", "low"] = "high"
    """Which total wins."""
    random: bool = False
    """Draw a score for each bid from the seed."""

    def check(self) -> None:
        if self.random == (self.column is not None) or (self.random and self.prefer == "low"):
            raise InputError(
                'a tie-breaker is a column, {column = "...", prefer = "low"} or {random = true}'
            )


def column_level(column: str, prefer: str, table: Table, selection: Selection) -> TieBreaker:
    """The level that a column of the bids defines."""
    values, unit = table.decimals(column)
    scores = selection.take(values)
    check_total(selection.magnitude(scores), f"tie-breaker {column!r}", has_decimals=unit < 1)
    if prefer == "high":
        return TieBreaker(name=column, scores=scores, unit=unit)
    if len(lacking := selection.owners[selection.sources < 0]):
        raise InputError(
            f"tie-breaker {column!r} prefers the lowest total, so every bidder needs a row for "
            f"its empty package, with its score; {selection.bidders[lacking[0]]!r} has none"
        )
    return TieBreaker(name=column, scores=-scores, unit=-unit)


def random_level(book: BidBook, seed: int, draw: int) -> TieBreaker:
    """32 bits a bid, hashed from the seed, the bidder's name and the package, and nothing else."""
    keys = _hashes(f"{seed}/{draw}/{bidder}" for bidder in book.bidders)[book.owners]
    for product, quantities in zip(_hashes(book.products), book.packages.T, strict=True):
        keys += _mixed(quantities.astype(np.uint64) + product) * (quantities > 0)
    scores = (_mixed(keys) >> 32).astype(np.int64) * (book.rows > 0)
    name = f"random {draw}" if draw > 1 else "random"
    return TieBreaker(name=name, scores=scores, unit=Fraction(1))


def _hashes(texts: Iterable[str]) -> _Words:
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u8")


def _mixed(words: _Words) -> _Words:
    """SplitMix64's output function. Changing it would change the winners of stored runs."""
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return (words ^ (words >> 31)).astype(np.uint64)
