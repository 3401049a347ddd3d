"""Files as rows of cells, before anything is known of headings or types."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from finitum.arrays import Ints
from finitum.errors import InputError
from finitum.tables.column import Cells, as_cells, cell_text

LARGEST_FILE = 2**30
MOST_CELLS = 100_000_000
HEAD_ROWS = 100
"""The header is among this many rows, not counting blank ones."""

Head = list[tuple[int, list[str]]]
"""The first rows that are not blank, each with its number."""

_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "big5"),
]
_WIDEST_PACKED_CELL = 64
_CELL_END, _ROW_END = "\x1f", "\x1e"
NO_SEPARATOR = _CELL_END


def read_bytes(path: Path) -> bytes:
    """A file's content, if it is within the size limit."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of 1 GiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with every line ended by a line feed."""
    from charset_normalizer import from_bytes

    allowed = [encoding] if encoding else _ENCODINGS
    matches = from_bytes(read_bytes(path), cp_isolation=allowed, threshold=math.inf)
    # The ranking expects prose, and on a table can put a legacy encoding above valid UTF-8.
    match = min(matches, key=lambda m: m.encoding != "utf_8" or "\0" in str(m), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not text in a known encoding; set `encoding` or save as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a") + "\n"


def text_head(text: str, separator: str) -> Head:
    """The first rows of a text, were it split at `separator`; none if it cannot be."""
    lines = (line.group() for line in re.finditer(".*\n", text))
    reader = _csv_reader(lines, separator, strict=False)
    rows = ((reader.line_num, [cell_text(cell) for cell in row]) for row in reader)
    try:
        return list(islice((row for row in rows if any(row[1])), HEAD_ROWS))
    except csv.Error:
        return []


def text_body(
    origin: str, text: str, separator: str, first_row: int, width: int
) -> tuple[Ints, list[Cells]]:
    """The row numbers and columns of a text from `first_row` on, less blank rows."""
    text = text.split("\n", first_row - 1)[-1]
    row_end, rows = "\n", None
    if '"' in text:
        text, rows = _unquote(origin, text, separator, first_row)
        cell_end, row_end = _CELL_END, _ROW_END
    elif separator == " ":
        text, cell_end = _single_spaced(text), " "
    else:
        cell_end = separator
    if text.count(cell_end) + text.count(row_end) > MOST_CELLS:
        raise InputError(f"{origin} has more than the limit of {MOST_CELLS:,} cells")
    if not text:
        return np.empty(0, np.int64), [np.empty(0, "S1")] * width

    content = np.frombuffer(text.encode() + bytes(_WIDEST_PACKED_CELL), np.uint8)
    ends = np.flatnonzero((content == ord(cell_end)) | (content == ord(row_end))).astype(np.int32)
    starts = np.concatenate([np.zeros(1, np.int32), ends[:-1] + 1])
    counts = np.diff(np.flatnonzero(content[ends] == ord(row_end)), prepend=-1)
    firsts = np.cumsum(counts) - counts
    if " " in text or "\t" in text:
        _trim(content, starts, ends)
    filled = ends > starts
    used = np.logical_or.reduceat(filled, firsts)
    rows = (first_row + np.arange(len(counts)) if rows is None else rows)[used]
    firsts, counts = firsts[used], counts[used]
    for row in np.flatnonzero(counts != width):
        if counts[row] < width or filled[firsts[row] + width : firsts[row] + counts[row]].any():
            raise _ragged(origin, rows[row], counts[row], width)
    return rows, [_gather(content, starts[firsts + i], ends[firsts + i]) for i in range(width)]


def rows_head(rows: Sequence[Sequence[Any]]) -> Head:
    """The first rows of a worksheet or of a list of lists."""
    texts = ([cell_text(cell) for cell in row] for row in rows)
    return list(islice((row for row in enumerate(texts, 1) if any(row[1])), HEAD_ROWS))


def rows_body(
    origin: str, rows: Sequence[Sequence[Any]], first_row: int, width: int
) -> tuple[Ints, list[Cells]]:
    """The row numbers and columns of a list of lists from `first_row` on, less blank rows."""
    numbers = [n for n in range(first_row, len(rows) + 1) if any(map(cell_text, rows[n - 1]))]
    kept = [rows[number - 1] for number in numbers]
    for number, row in zip(numbers, kept, strict=True):
        if len(row) < width or any(map(cell_text, row[width:])):
            raise _ragged(origin, number, len(row), width)
    return np.array(numbers, np.int64), [as_cells([row[i] for row in kept]) for i in range(width)]


def _ragged(origin: str, row: int, count: int, width: int) -> InputError:
    advice = "; quote any cell that holds the separator" if count > width else ""
    return InputError(f"{origin}, row {row}: expected {width} cells but found {count}{advice}")


def _csv_reader(lines: Any, separator: str, *, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _unquote(origin: str, text: str, separator: str, first_row: int) -> tuple[str, Ints]:
    """The text with control characters for separators, and the line on which each row starts."""
    text = re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', text) if separator != " " else text
    reader = _csv_reader(io.StringIO(text), separator, strict=True)
    records, lines_before = [], [0]
    try:
        for cells in reader:
            records.append(_CELL_END.join(cells))
            lines_before.append(reader.line_num)
    except csv.Error as error:
        row = first_row + lines_before[-1]
        raise InputError(f"{origin}, row {row}: a quotation mark is unmatched ({error})") from error
    unquoted = _ROW_END.join([*records, ""])
    if _CELL_END in text or _ROW_END in text:
        raise InputError(f"{origin} holds control characters, so it is not a table")
    return unquoted, first_row + np.array(lines_before[:-1], np.int64)


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")


def _trim(content: NDArray[np.uint8], starts: NDArray[np.int32], ends: NDArray[np.int32]) -> None:
    """Move the edges of each cell past its outer blanks."""
    blank = (content == ord(" ")) | (content == ord("\t"))
    for edges, inside, step in ((starts, 0, 1), (ends, -1, -1)):
        padded = np.flatnonzero(blank[edges + inside] & (starts < ends))
        while len(padded):
            edges[padded] += step
            padded = padded[blank[edges[padded] + inside] & (starts[padded] < ends[padded])]


def _gather(
    content: NDArray[np.uint8], starts: NDArray[np.int32], ends: NDArray[np.int32]
) -> Cells:
    """Copy cells into an array of byte strings, or of objects if padding would waste memory."""
    lengths = ends - starts
    width = int(lengths.max(initial=1))
    if width > _WIDEST_PACKED_CELL:
        view = content.data
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return as_cells([str(view[start:end], "utf-8") for start, end in spans])
    letters = sliding_window_view(content, width)[starts]
    letters *= np.arange(width) < lengths[:, None]
    return letters.view(f"S{width}").ravel()
