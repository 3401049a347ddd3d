"""Cutting text with no quotation marks into columns, with no Python object for a cell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from finitum.arrays import Ints
from finitum.tables.column import Cells, as_cells

_WIDEST_PACKED_CELL = 64
_PIECE_LETTERS = 2**19
"""A piece's working arrays stay in the processor's cache."""
_LETTERS_A_COLUMN = 2**12
"""A wide table has longer pieces, since each column of each piece costs a few calls."""


class RaggedRowError(Exception):
    """A row, counted from 0, has the wrong number of cells."""

    def __init__(self, row: int, count: int) -> None:
        self.row, self.count = row, count


def cut(text: str, cell_end: str, row_end: str, width: int) -> tuple[Ints, list[Cells]]:
    """The rows that are not blank, counted from 0, and their cells by column."""
    rows, parts, first_row = [], [], 0
    for piece in _pieces(text, row_end, max(_PIECE_LETTERS, width * _LETTERS_A_COLUMN)):
        content = np.frombuffer(piece.encode() + bytes(_WIDEST_PACKED_CELL), np.uint8)
        ends = np.flatnonzero((content == ord(cell_end)) | (content == ord(row_end)))
        starts = np.concatenate([[0], ends[:-1] + 1])
        counts = np.diff(np.flatnonzero(content[ends] == ord(row_end)), prepend=-1)
        firsts = np.cumsum(counts) - counts
        if " " in piece or "\t" in piece:
            _trim(content, starts, ends)
        filled = ends > starts
        used = np.flatnonzero(np.logical_or.reduceat(filled, firsts))
        rows.append(first_row + used)
        first_row += len(counts)
        firsts, counts = firsts[used], counts[used]
        for row in np.flatnonzero(counts != width):
            if counts[row] < width or filled[firsts[row] + width : firsts[row] + counts[row]].any():
                raise RaggedRowError(rows[-1][row], counts[row])
        parts.append([_gather(content, starts[firsts + i], ends[firsts + i]) for i in range(width)])
    return np.concatenate(rows), list(map(_joined, zip(*parts, strict=True)))


def _pieces(text: str, row_end: str, length: int) -> Iterator[str]:
    """Whole rows at a time. An empty text is one blank row."""
    start, text = 0, text or row_end
    while start < len(text):
        end = text.find(row_end, start + length) + 1 or len(text)
        yield text[start:end]
        start = end


def _joined(parts: Sequence[Cells]) -> Cells:
    if any(cells.dtype.kind == "O" for cells in parts):
        parts = [
            cells if cells.dtype.kind == "O" else as_cells(list(map(bytes.decode, cells)))
            for cells in parts
        ]
    return np.concatenate(parts)


def _trim(content: NDArray[np.uint8], starts: Ints, ends: Ints) -> None:
    """Move the edges of each cell past its outer blanks."""
    blank = (content == ord(" ")) | (content == ord("\t"))
    for edges, inside, step in ((starts, 0, 1), (ends, -1, -1)):
        padded = np.flatnonzero(blank[edges + inside] & (starts < ends))
        while len(padded):
            edges[padded] += step
            padded = padded[blank[edges[padded] + inside] & (starts[padded] < ends[padded])]


def _gather(content: NDArray[np.uint8], starts: Ints, ends: Ints) -> Cells:
    """Copy cells into an array of byte strings, or of objects if padding would waste memory."""
    lengths = ends - starts
    width = int(lengths.max(initial=1))
    if width > _WIDEST_PACKED_CELL:
        view = content.data
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return as_cells([str(view[start:end], "utf-8") for start, end in spans])
    letters = sliding_window_view(content, width)[starts]
    letters *= np.tri(width + 1, width, -1, np.uint8).take(lengths, axis=0)
    return letters.view(f"S{width}").ravel()
