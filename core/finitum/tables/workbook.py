"""Spreadsheet workbooks as rows of cells."""

import io
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from finitum.errors import InputError
from finitum.tables.grid import MOST_CELLS, read_bytes
from finitum.tables.names import known_name

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_worksheets(path: Path, sheet: str | int | None) -> dict[str, list[list[Any]]]:
    """The rows of the chosen worksheet, or else of each that is not empty."""
    worksheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        for name in _chosen(path, workbook.sheet_names, sheet):
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if worksheet.end is None:
                continue
            if (worksheet.end[0] + 1) * (worksheet.end[1] + 1) > MOST_CELLS:
                raise InputError(f"{path} has more than the limit of {MOST_CELLS:,} cells")
            rows = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            worksheets[name] = [[_as_shown(cell) for cell in row] for row in rows]
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    return worksheets


def _chosen(path: Path, names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return [names[sheet - 1]]
    return [known_name(str(sheet), names, path.name, "sheet")]


def _as_shown(cell: object) -> object:
    """Spreadsheets work to 15 digits; any beyond are noise that the user never saw."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else float(f"{cell:.15g}")
    return "#ERROR" if isinstance(cell, CellError) else cell
