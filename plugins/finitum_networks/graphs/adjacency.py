"""Adjacency tables, with names above them, beside them, both or neither."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

import attrs
import numpy as np
from numpy.typing import NDArray

from finitum import InputError
from finitum.tables import Labels, Table, TableSource, grid, read_text
from finitum.tables.layout import separators
from finitum.tables.names import find_name, folded
from finitum.tables.workbook import WORKBOOK_SUFFIXES, read_worksheets
from finitum_networks.graphs.listing import IN_MEMORY, Listing, numbered
from finitum_networks.graphs.objects import dense_listing

_MOST_LEADING_COLUMNS = 5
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
    """Names in a row that also run down a column. Blank cells hide it from the table reader."""
    for head in _heads(source):
        rows = [cells for _, cells in head]
        for number, cells in enumerate(rows[:-2]):
            for side in _likely_sides(len(cells)):
                if names := _repeated_names(cells, rows[number + 1 :], side):
                    return names
    return None


def _likely_sides(width: int) -> list[int]:
    """The columns that may name the rows."""
    return [*range(min(width - 1, _MOST_LEADING_COLUMNS)), width - 1]


def _repeated_names(cells: list[str], below: list[list[str]], side: int) -> list[str]:
    """Those of `cells` that the column `side` repeats, if they stand above a matrix."""
    if _NUMBER.fullmatch(cells[side]):
        return []
    names = list(filter(None, cells[:side] + cells[side + 1 :]))
    if len(names) < 3 or not _are_names(names):
        return []
    sides = {folded(row[side]) for row in below if side < len(row)}
    repeated = [name for name in names if folded(name) in sides]
    fits = (
        len(repeated) > max(len(below) / 2, 1)
        and all(len(names) < len(row) <= len(cells) for row in below[:2])
        and sum(_entry(cell) != -1 for cell in below[1]) > len(repeated) / 2
    )
    return repeated if fits else []


def named_listing(origin: str, table: Table) -> Listing:
    """A table whose header names the columns, and one of whose columns names the rows."""
    headings = table.names
    keys = set(map(folded, headings))
    side = max(
        (headings[number] for number in _likely_sides(len(headings))),
        key=lambda name: len(keys.intersection(map(folded, table.text(name, blank="").labels))),
    )
    codes, labels = table.text(side)
    top = {name: number for number, name in enumerate(headings) if name != side}
    columns = np.array([top.get(find_name(label, top) or "", -1) for label in labels])[codes]
    table.refuse(columns < 0, side, "is not among the names above the adjacency table")
    is_first = np.isin(np.arange(len(table)), np.unique(columns, return_index=True)[1])
    table.refuse(~is_first, side, "has a row already")
    named = [headings[column] for column in columns]
    leading = headings[: headings.index(side)] if headings.index(side) < columns.min() else ()
    others = [headings[column] for column in np.setdiff1d(list(top.values()), columns)]
    attributes = {name: _attribute(origin, table, name, leading) for name in others}
    matrix = _entries([table.text(name, blank="") for name in named], 0)
    for column in np.flatnonzero((matrix < 0).any(axis=0)):
        table.refuse(matrix[:, column] < 0, named[column], "is not a number")
    return attrs.evolve(dense_listing(origin, matrix, 1, labels), attributes=attributes)


def _attribute(origin: str, table: Table, name: str, leading: Collection[str]) -> list[str]:
    """A column that names no row, unless it could be a node whose row is missing."""
    codes, texts = table.text(name, blank="")
    if name not in leading and all(_entry(text) != -1 for text in texts):
        raise InputError(
            f"{origin}: the adjacency table has a column {name!r} but no such row; "
            "if it is no node, list it in `ignore` beside `file`"
        )
    return [texts[code] for code in codes]


def _heads(source: TableSource) -> list[grid.Head]:
    """The first rows of a file, under each way to read it."""
    if not source.paths():
        return []
    path = source.paths()[0]
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return list(map(grid.rows_head, read_worksheets(path, source.sheet).values()))
    text = read_text(path, source.encoding)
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
