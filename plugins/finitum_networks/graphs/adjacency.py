"""Adjacency tables, with names above them, beside them, both or neither."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import attrs
import numpy as np
from numpy.typing import NDArray

from finitum import InputError
from finitum.tables import Labels, Table, TableSource, grid
from finitum.tables.layout import separators
from finitum.tables.names import find_name, folded
from finitum.tables.workbook import WORKBOOK_SUFFIXES, read_worksheets
from finitum_networks.graphs.listing import IN_MEMORY, Listing, numbered
from finitum_networks.graphs.objects import dense_listing

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_WORDS = {
    **dict.fromkeys(("", "-", "false", "no"), 0.0),
    **dict.fromkeys(("x", "true", "yes"), 1.0),
    **dict.fromkeys(("na", "n/a", "?"), math.nan),
}


def origin_of(source: TableSource) -> str:
    return ", ".join(source.origins()) or IN_MEMORY


def not_square(origin: str) -> InputError:
    return InputError(
        f"{origin} looks like an adjacency table, but is not a square of numbers with the same "
        'names, or none, above it and to its left; for an edge list, set `format = "edges"`'
    )


def names_above(source: TableSource) -> list[str] | None:
    """A row of names that also begin the rows below. Blank cells hide it from the table reader."""
    for head in _heads(source):
        rows = [cells for _, cells in head]
        for number, (corner, *cells) in enumerate(rows[:-2]):
            names, below = list(filter(None, cells)), rows[number + 1 :]
            keys, sides = set(map(folded, names)), [folded(row[0]) for row in below]
            if (
                len(names) > 2
                and _are_names(names)
                and not _NUMBER.fullmatch(corner)
                and len(keys.intersection(sides)) > max(len(sides) / 2, 1)
                and all(len(names) < len(row) <= len(cells) + 1 for row in below[:2])
                and sum(_entry(cell) != -1 for cell in below[1][1:]) > len(names) / 2
            ):
                return names
    return None


def named_listing(origin: str, table: Table) -> Listing:
    """A table whose header names the columns, and whose first column names the rows."""
    side, *top = table.names
    codes, labels = table.text(side)
    numbers = {name: number for number, name in enumerate(top)}
    columns = np.array([numbers.get(find_name(label, numbers) or "", -1) for label in labels])[
        codes
    ]
    table.refuse(columns < 0, side, "is not among the names above the adjacency table")
    is_first = np.isin(np.arange(len(table)), np.unique(columns, return_index=True)[1])
    table.refuse(~is_first, side, "has a row already")
    if len(table) < len(top):
        lacking = top[np.setdiff1d(range(len(top)), columns)[0]]
        raise InputError(f"{origin}: the adjacency table has a column {lacking!r} but no such row")
    matrix = _entries([table.text(top[column], blank="") for column in columns], 0)
    for column in np.flatnonzero((matrix < 0).any(axis=0)):
        table.refuse(matrix[:, column] < 0, top[columns[column]], "is not a number")
    return dense_listing(origin, matrix, 1, labels)


def _heads(source: TableSource) -> list[grid.Head]:
    """The first rows of a file, under each way to read it."""
    if not source.paths():
        return []
    path = source.paths()[0]
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return list(map(grid.rows_head, read_worksheets(path, source.sheet).values()))
    text = grid.read_text(path, source.encoding)
    return [grid.text_head(text, separator) for separator in separators(source.separator)]


def bare_listing(source: TableSource, *, stated: bool) -> Listing | None:
    try:
        table = attrs.evolve(source, header=False).read()
    except InputError:
        if stated:
            raise
        return None
    return _square_listing(origin_of(source), table, stated=stated)


def _square_listing(origin: str, table: Table, *, stated: bool) -> Listing | None:
    """The table as a matrix, with names above it, beside it, both or neither."""
    columns = [table.text(name, blank="") for name in table.names]
    height, width = len(table) + table.has_header, len(columns)
    if not len(table) or abs(height - width) > 1 or (width < 3 and not stated):
        return None
    top = list(table.names) if table.has_header else [c.labels[c.codes[0]] for c in columns]
    has_corner = height == width and not _NUMBER.fullmatch(top[0]) and _are_names(top[1:])
    has_top, has_side = has_corner or height > width, has_corner or width > height
    if table.has_header and not has_top:
        return None
    skipped = int(has_top and not table.has_header)
    side = [columns[0].labels[code] for code in columns[0].codes[skipped:]]
    top = top[has_side:]
    labels = top if has_top else side if has_side else numbered(origin, width, 1)
    matrix = _entries(columns[has_side:], skipped)
    if (matrix < 0).any() or not _are_names(labels):
        return None
    if has_corner:
        if sorted(side) != sorted(top):
            return None
        row_of = {label: row for row, label in enumerate(side)}
        matrix = matrix[[row_of[label] for label in top]]
    elif width <= 4 and not stated and (matrix > 1).any():
        return None  # A few weighted edges can have this shape too.
    return dense_listing(origin, matrix, 1, labels)


def _are_names(texts: Sequence[str]) -> bool:
    return len(set(texts) - {""}) == len(texts)


def _entries(columns: Sequence[Labels], skipped: int) -> NDArray[np.float32]:
    """The cells below the first `skipped` rows, as `_entry` reads them."""
    values = [
        np.array([_entry(label) for label in labels], np.float32)[codes[skipped:]]
        for codes, labels in columns
    ]
    return np.column_stack(values)


@lru_cache(maxsize=4096)
def _entry(text: str) -> float:
    """0, 1, or 2 for any other number, which needs no decimal mark settled; -1 for other text."""
    if number := _NUMBER.fullmatch(text):
        return (
            1.0 if re.fullmatch(r"1([.,]0*)?(e\+0+)?", text) else 2.0 * bool(number[1].strip("0.,"))
        )
    return _WORDS.get(text.casefold(), -1.0)
