"""Dates and times as people write them."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from finitum.arrays import Floats
from finitum.tables.column import Column, cell_text, column_labels
from finitum.tables.numbers import float_numbers

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_SERIAL_OF_1970 = 25_569
_SERIAL_OF_10000 = 2_958_466
_CLOCK = re.compile(
    r"[\sT,](\d{1,2}):(\d\d(?::\d\d(?:[.,]\d+)?)?)\s?(?:([ap])\.?m\.?)?\s?"
    r"(?:Z|UTC|GMT)?([-+]\d\d:?\d\d)?$",
    re.IGNORECASE,
)
_WEEKDAY_OR_ORDINAL = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", re.IGNORECASE
)
_PLAIN_FORMATS = (
    *("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
    *("%Y %m", "%m %Y", "%b %Y", "%B %Y"),
)
_FORMATS = {
    "day-first": ("%d %m %Y", "%d %m %y", *_PLAIN_FORMATS),
    "month-first": ("%m %d %Y", "%m %d %y", *_PLAIN_FORMATS),
    "year-first": ("%y %m %d", *_PLAIN_FORMATS),
}
_USUAL_ORDERS = ("day-first", "month-first")


class Times(NamedTuple):
    """Plain numbers, or if `dated`, seconds since 1970. A time with no zone counts as UTC."""

    values: Floats
    dated: bool


def is_dated(column: Column) -> bool:
    """Whether the options or the first cell say that a column holds dates, not plain numbers."""
    return column.sheet.options.dates in ("year-first", "serial") or _starts_with_date(column)


def date_seconds(column: Column) -> Floats:
    """The column in seconds since 1970, in the one order of day and month that fits it all."""
    given = column.sheet.options.dates
    if given == "serial" and not _starts_with_date(column):
        return _serial_seconds(column)
    codes, texts = column_labels([column])
    standard = np.fromiter(map(_iso_seconds, texts), np.float64, len(texts))
    others = np.flatnonzero(np.isnan(standard))
    days, clocks = _days_and_clocks([texts[index] for index in others.tolist()])
    readings = []
    for order in [given] if given in _FORMATS else _USUAL_ORDERS:
        readings.append(seconds := standard.copy())
        seconds[others] = clocks + [_midnight(day, order) for day in days]
    complete = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not complete:
        faults = min((np.isnan(seconds) for seconds in readings), key=np.count_nonzero)
        raise column.error_at_first(faults[codes], "is not a date like the others in its column")
    if (differs := complete[0] != complete[-1]).any():
        advice = 'set `dates = "day-first"` or `dates = "month-first"` beside `file`'
        raise column.error_at_first(differs[codes], f"is ambiguous: {advice}")
    return complete[0][codes]


def _starts_with_date(column: Column) -> bool:
    text = "".join(map(cell_text, column.cells[:1]))
    if re.fullmatch(r"[-+]?\d*([.,]\d*)?", text):
        return False
    (day,), _ = _days_and_clocks([text])
    readings = [_iso_seconds(text), *(_midnight(day, order) for order in _FORMATS)]
    return not np.isnan(readings).all()


def _serial_seconds(column: Column) -> Floats:
    """A spreadsheet's days since 1899, to the second, since it writes 8:00 as .33333."""
    days = float_numbers(column, None)
    if (outside := (days < 0) | (days >= _SERIAL_OF_10000)).any():
        raise column.error_at_first(outside, "is not a spreadsheet's serial number of a date")
    return np.rint((days - _SERIAL_OF_1970) * _DAY)


def _iso_seconds(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def _days_and_clocks(texts: list[str]) -> tuple[list[str], Floats]:
    """The day that each text names, and the seconds after its midnight."""
    found = list(map(_CLOCK.search, texts))
    days = [text[: at.start()] if at else text for text, at in zip(texts, found, strict=True)]
    return days, np.array([_clock_seconds(*at.groups()) if at else 0.0 for at in found])


@lru_cache(maxsize=_DAY)
def _clock_seconds(hour: str, rest: str, half: str | None, offset: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    return _iso_seconds(f"1970-01-01T{hours:02}:{rest}{offset or ''}")


@lru_cache(maxsize=_DAY)
def _midnight(day: str, order: str) -> float:
    words = " ".join(re.findall(r"\d+|[A-Za-z]+|:", _WEEKDAY_OR_ORDINAL.sub("", day)))
    for pattern in _FORMATS[order]:
        with suppress(ValueError):
            return (datetime.strptime(words, pattern) - _EPOCH).total_seconds()
    return math.nan
