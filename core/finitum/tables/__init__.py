"""The one table reader: files as people save them, and data in memory."""

from finitum.tables.column import Labels
from finitum.tables.dates import Times
from finitum.tables.files import read_text
from finitum.tables.names import find_name, known_name, lookalikes
from finitum.tables.numbers import Decimals
from finitum.tables.source import TableSource
from finitum.tables.table import Table

__all__ = [
    "Decimals",
    "Labels",
    "Table",
    "TableSource",
    "Times",
    "find_name",
    "known_name",
    "lookalikes",
    "read_text",
]
