"""Telling the bid formats apart."""

from collections.abc import Collection
from typing import Literal

from finitum.errors import InputError
from finitum.tables import TableSource, read_text
from finitum.tables.workbook import WORKBOOK_SUFFIXES
from finitum_auctions.reading import cats, mmkp, sats
from finitum_auctions.reading.bids import Bids
from finitum_auctions.reading.stack import read_stack

Format = Literal["table", "cats", "sats", "mmkp"]

_SIGNATURES = {"sats": sats.SIGNATURE, "mmkp": mmkp.SIGNATURE, "cats": cats.SIGNATURE}
_READERS = {"sats": sats.read_sats, "mmkp": mmkp.read_mmkp, "cats": cats.read_cats}


def detect_format(source: TableSource) -> str:
    """The format that a file's first lines show; otherwise, a table."""
    if not source.paths() or source.paths()[0].suffix.lower() in (
        ".csv",
        ".tsv",
        *WORKBOOK_SUFFIXES,
    ):
        return "table"
    start = read_text(source.paths()[0], source.encoding)[:100_000]
    return next((name for name, sign in _SIGNATURES.items() if sign.search(start)), "table")


def read_bids(
    source: TableSource, form: str, products: Collection[str], others: Collection[str]
) -> Bids:
    """Read bids in a known format. A stack's columns must be in `products` or `others`."""
    if form == "table":
        return read_stack(source, products, others)
    if len(source.paths()) != 1:
        raise InputError(f"bids in the {form} format must be a single file")
    text = read_text(source.paths()[0], source.encoding)
    return _READERS[form](text, source.origins()[0], source.places)
