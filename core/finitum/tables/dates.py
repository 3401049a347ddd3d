"""Dates and times as people write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from finitum.arrays import Floats
from finitum.tables.column import Column, cell_text

_CLOCK = re.compile(
    r"[\sT,]+(\d{1,2}):(\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?:([ap])\.?m\.?)?\s*"
    r"(Z|UTC|GMT|[-+]\d\d:?\d\d)?$",
    re.IGNORECASE,
)
_WEEKDAY_OR_ORDINAL = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", re.IGNORECASE
)
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %m")
_FORMATS = {
    "day-first": ("%d %m %Y", "%d %m %y", *_PLAIN_FORMATS),
    "month-first": ("%m %d %Y", "%m %d %y", *_PLAIN_FORMATS),
}


class Times(NamedTuple):
    """Plain numbers, or if `dated`, seconds since 1970. A time with no zone counts as UTC."""

    values: Floats
    dated: bool


def is_date(cell: object) -> bool:
    """Whether a cell is a date in either order, and not a plain number."""
    text = cell_text(cell)
    if re.fullmatch(r"\d*[.,]?\d*", text):
        return False
    return any(_seconds(text, order) is not None for order in _FORMATS)


def date_seconds(column: Column) -> Floats:
    """The column in seconds since 1970, in the one order of day and month that fits it all."""
    codes, cells = column.distinct()
    texts = [str(cell) if isinstance(cell, date) else cell_text(cell) for cell in cells]
    given = column.sheet.options.dates
    readings = [
        np.array([_seconds(text, order) for text in texts], np.float64)
        for order in ([given] if given else _FORMATS)
    ]
    complete = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not complete:
        faults = min((np.isnan(seconds) for seconds in readings), key=np.count_nonzero)
        raise column.error_at_first(faults[codes], "is not a date like the others in its column")
    if (differs := complete[0] != complete[-1]).any():
        advice = 'set `dates = "day-first"` or `dates = "month-first"` beside `file`'
        raise column.error_at_first(differs[codes], f"is ambiguous: {advice}")
    return complete[0][codes]


def _seconds(text: str, order: str) -> float | None:
    for spelling in (str, lambda written: _as_iso(written, order)):
        with suppress(ValueError):
            moment = datetime.fromisoformat(spelling(text))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


def _as_iso(text: str, order: str) -> str:
    clock = _CLOCK.search(text)
    if clock is None:
        return _iso_day(text, order)
    hour, rest, half, zone = clock.groups()
    hour = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    offset = zone if zone and zone[0] in "+-" else ""
    return f"{_iso_day(text[: clock.start()], order)}T{hour:02}:{rest}{offset}"


@lru_cache(maxsize=4096)
def _iso_day(text: str, order: str) -> str:
    words = " ".join(re.findall(r"\d+|[A-Za-z]+", _WEEKDAY_OR_ORDINAL.sub("", text)))
    for pattern in _FORMATS[order]:
        with suppress(ValueError):
            return datetime.strptime(words, pattern).date().isoformat()
    return ""
