"""Finding the header and the first row of data below any titles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import attrs

from finitum.errors import InputError
from finitum.tables.grid import Head
from finitum.tables.names import folded

Wanted = Sequence[tuple[str, ...]]
"""The columns that a caller needs, each with the headings that it may have."""

_SEPARATORS = ("\t", ";", ",", "|", " ")


@attrs.frozen
class Layout:
    """Where the data starts. With no header, the headings are empty strings."""

    headings: list[str]
    first_row: int
    has_header: bool = True


def separators(given: str | None) -> tuple[str, ...]:
    """The separators to try, with those first that are least likely inside a cell."""
    return (given,) if given else _SEPARATORS


def named_header(head: Head, wanted: Wanted) -> Layout | None:
    """The first row that holds every wanted heading."""
    keys = [{folded(name) for name in names} for names in wanted]
    for number, cells in head if wanted else ():
        present = {folded(cell.lstrip("#")) for cell in cells}
        if all(key & present for key in keys):
            width = min(len(cells), max(_extent(row) for n, row in head if n >= number))
            headings = [cells[0].lstrip("# "), *cells[1:width]]
            return Layout(headings, number + 1)
    return None


def regularity(head: Head) -> float:
    """The share of rows that split into the usual number of cells, if that is more than one."""
    widths = Counter(len(cells) for _, cells in head if not _is_comment(cells))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return round(count / widths.total(), 1) if width > 1 else 0.0


def guess_layout(origin: str, head: Head, header: bool | None) -> Layout:
    """The layout of a table whose headings, if it has any, are not known beforehand."""
    if not head:
        raise InputError(f"{origin} is empty")
    usual = Counter(_extent(cells) for _, cells in reversed(head)).most_common(1)[0][0]
    # Where rows end in empty cells, the header is as wide as the fullest of them.
    fullest = max((len(cells) for _, cells in head[len(head) // 2 :]), default=usual)
    rows = (i for i, (_, cells) in enumerate(head) if not _is_title(cells, usual, fullest))
    start = next(rows, 0)
    number, first = head[start]
    below = [cells for _, cells in head[start + 1 :]]
    width = min(len(first), max(map(_extent, [first, *below])))
    if header is None:
        header = _is_header(first[:width], below)
    if header is None:
        raise InputError(
            f"{origin}, row {number}: cannot tell whether {', '.join(first)[:60]!r} is a header "
            "or data; set `header = true` or `header = false` beside `file`"
        )
    return Layout(first[:width], number + 1) if header else Layout([""] * width, number, False)


def _extent(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _is_comment(cells: list[str]) -> bool:
    return cells[0][:2].rstrip() in ("#", "%", "##", "%%")


def _is_numeric(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and sum(map(str.isalpha, cell.strip("Z"))) <= (
        1 if cell[0].isdigit() else 0
    )


def _is_title(cells: list[str], usual: int, fullest: int) -> bool:
    words = _extent(cells) != usual and not _is_numeric(cells[0])
    alone = sum(map(bool, cells)) == 1
    return _is_comment(cells) or (
        words and (alone or (len(cells) != usual and _extent(cells) != fullest))
    )


def _is_header(first: list[str], below: list[list[str]]) -> bool | None:
    """Words above numbers make a header; a row like those below it is data."""
    columns = [[row[i] for row in below if i < len(row) and row[i]] for i in range(len(first))]
    over_numbers = [
        top for top, cells in zip(first, columns, strict=True)
        if cells and all(map(_is_numeric, cells))
    ]  # fmt: skip
    if not first[0] and columns[0]:
        return True
    if any(top and not _is_numeric(top) for top in over_numbers):
        return None if any(map(_is_numeric, first)) else True
    if any(map(_is_numeric, first)) or any(set(first).intersection(cells) for cells in columns):
        return False
    return None
