"""A spreadsheet's row of sums, which would otherwise be a bid that beats all others."""

from contextlib import suppress

import numpy as np

from finitum.errors import InputError
from finitum.tables.column import Column, Sheet, cell_text
from finitum.tables.numbers import float_numbers

_WORDS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale")


def refuse_total_row(sheet: Sheet) -> None:
    """Refuse a last row that is called a total, if half its numbers are their columns' sums."""
    if len(sheet.rows) < 3:
        return
    columns = [Column(sheet, name) for name in sheet.cells]
    named = [c for c in columns if cell_text(c.cells[-1]).casefold().rstrip(":") in _WORDS]
    are_sums = []
    for column in columns if named else ():
        with suppress(InputError):
            numbers = float_numbers(column, 0)
            if numbers[-1]:
                are_sums.append(np.isclose(numbers[-1], numbers[:-1].sum()))
    if 2 * sum(are_sums) >= len(are_sums) > 0:
        raise named[0].error_at_first(
            sheet.rows == sheet.rows[-1], "is a total, not data; remove the row"
        )
