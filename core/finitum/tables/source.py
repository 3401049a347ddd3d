"""The option that names a table."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from finitum.errors import InputError
from finitum.options import build, coerce
from finitum.tables.column import Sheet
from finitum.tables.names import find_name, suggestion
from finitum.tables.options import TableOptions
from finitum.tables.sheets import SheetReader
from finitum.tables.table import Table


@attrs.frozen(eq=False)
class TableSource:
    """Files to stack, or data in memory, and how to read them."""

    expects = "a table: a path, a list of paths or {file = ...}"

    files: tuple[Path, ...] = ()
    data: Any = attrs.field(default=None, repr=False)
    options: TableOptions = TableOptions()

    @classmethod
    def from_option(cls, value: object, base: Path) -> Self:
        """Accept a path, a list of paths, `{file = ..., ...}`, a frame, columns or rows."""
        if isinstance(value, cls):
            return value
        if isinstance(value, Mapping) and "file" in value:
            options = build(TableOptions, {key: value[key] for key in value if key != "file"})
            return attrs.evolve(cls.from_option(value["file"], base), options=options)
        paths = value if isinstance(value, list | tuple) else [value]
        if paths and all(isinstance(path, str | os.PathLike) for path in paths):
            files = tuple(coerce(path, Path, base) for path in paths)
            if len(set(files)) < len(files):
                raise InputError("the list names one file twice")
            return cls(files)
        if _is_data(value):
            return cls(data=value)
        raise InputError(
            'expected a path, a list of paths or {file = "..."}; or, from Python, '
            "a data frame, a dict of columns or a list of rows"
        )

    def paths(self) -> tuple[Path, ...]:
        """The files that this reads."""
        return self.files

    def origins(self) -> list[str]:
        """A short name for each file, for messages and results."""
        names = [path.name for path in self.files]
        return names if len(set(names)) == len(names) else [str(path) for path in self.files]

    def read(
        self, *wanted: str | tuple[str, ...], positional: bool = False, header: bool | None = None
    ) -> Table:
        """Read a table that has the `wanted` columns, whose headings also mark its header.

        A tuple gives our name, then other headings that mean the same. With `positional`, as for
        an edge list, the columns may instead come in this order. `header` is a default for the
        option of that name.
        """
        options = self.options
        if header is not None and options.header is None:
            options = attrs.evolve(options, header=header)
        spellings = [(names,) if isinstance(names, str) else names for names in wanted]
        reader = SheetReader(options, spellings, positional)
        if not self.files:
            return Table((reader.read_memory(self.data),))
        sheets = tuple(map(reader.read_file, self.files, self.origins()))
        for sheet in sheets[1:]:
            _check_columns(sheet, among=sheets[0])
            _check_columns(sheets[0], among=sheet)
        return Table(sheets)


def _is_data(value: object) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and all(map(_is_series, value.values()))
    if isinstance(value, np.ndarray):
        return value.ndim == (1 if value.dtype.names else 2)
    if isinstance(value, list | tuple):
        return bool(value) and (
            all(isinstance(row, dict) for row in value) or all(map(_is_series, value))
        )
    return hasattr(value, "columns")


def _is_series(value: object) -> bool:
    if isinstance(value, str | bytes):
        return False
    return isinstance(value, Sequence) or len(getattr(value, "shape", ())) == 1


def _check_columns(sheet: Sheet, among: Sheet) -> None:
    for name in sheet.cells:
        if find_name(name, among.cells) is None:
            hint = suggestion(name, among.cells)
            raise InputError(f"{among.origin} lacks {sheet.origin}'s column {name!r}. {hint}")
