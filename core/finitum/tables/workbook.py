"""Spreadsheet workbooks as rows of cells."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from finitum.errors import InputError
from finitum.tables.files import LARGEST_FILE, read_bytes
from finitum.tables.names import known_name

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_SHEET_CELLS = 30_000_000

_CELL_PAST_Z = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW = re.compile(rb'<row r="(\d{1,9})"')


def read_worksheets(path: Path, sheet: str | int | None) -> dict[str, list[list[Any]]]:
    """The rows of the chosen worksheet, or else of each that is not empty."""
    worksheets, content = {}, read_bytes(path)
    _check_archive(path, content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in _chosen(path, workbook.sheet_names, sheet):
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if worksheet.end is None:
                continue
            _check_extent(path, worksheet.end[0] + 1, worksheet.end[1] + 1)
            rows = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            worksheets[name] = [[_as_shown(cell) for cell in row] for row in rows]
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    return worksheets


def _check_archive(path: Path, content: bytes) -> None:
    """calamine takes memory for the whole rectangle around a stray cell, and aborts without it."""
    left_to_calamine = suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
    with left_to_calamine, zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
            raise InputError(f"{path} unpacks to more than the limit of 1 GiB")
        for name in archive.namelist():
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            last_row = _ROW.match(xml, xml.rfind(b"<row ", 0, xml.rfind(b"</c>")))
            if last_row:
                widths = map(_column_number, set(_CELL_PAST_Z.findall(xml)))
                _check_extent(path, int(last_row[1]), max(widths, default=1))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_extent(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MOST_SHEET_CELLS:
        raise InputError(
            f"{path} has a sheet of {rows:,} rows by {columns:,} columns, above the limit of "
            f"{MOST_SHEET_CELLS:,} cells; delete any stray cell far from the table"
        )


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
