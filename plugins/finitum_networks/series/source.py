"""The option that names a series, and the rows that it lists."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from finitum import InputError
from finitum.options import build
from finitum.tables import Table, TableSource, Times
from finitum.tables.column import factorize
from finitum.tables.options import TableOptions
from finitum_networks.graphs import SOURCE, TARGET, Listing, NetworkSource
from finitum_networks.graphs.objects import is_graph
from finitum_networks.series.snapshots import Series

_TIME = ("time", "timestamp", "datetime", "date", "wave", "snapshot")
_NO_NODES = np.empty(0, np.int64)


@attrs.frozen(eq=False, kw_only=True)
class SeriesSource(NetworkSource):
    """Time-stamped edges or a list of snapshots, and how to read them."""

    expects = "a table of source, target and time, or a list of snapshots"

    @classmethod
    def from_option(cls, value: object, base: Path) -> Self:
        if isinstance(value, TableSource):
            value = attrs.asdict(value, recurse=False)
        is_options = isinstance(value, Mapping) and "file" in value
        source = build(cls, value if is_options else {"file": value})  # type: ignore[arg-type]
        data = source.file
        if _is_snapshots(data):
            data = tuple(NetworkSource.from_option(item, base) for item in data)
        elif is_graph(data):
            raise InputError("one graph is no series; give a list of them")
        elif not isinstance(data, Series):
            data = TableSource.from_option(data, base).file
        return attrs.evolve(source, file=data)

    def paths(self) -> tuple[Path, ...]:
        if parts := self._parts:
            return tuple(path for part in parts for path in part.paths())
        return TableSource(file=self.file).paths()

    def snapshots(self) -> list[Listing]:
        """Each snapshot of a list. Options beside `file` hold for those with none of their own."""
        listings = []
        for part in self._parts:
            paths = part.paths()
            if paths and all(map(_is_blank, paths)):
                empty = Listing(
                    origin=paths[0].name, labels=(), sources=_NO_NODES, targets=_NO_NODES
                )
                listings.append(empty)
            else:
                shared = {k: v for k, v in attrs.asdict(self, recurse=False).items() if _is_set(v)}
                own = {k: v for k, v in attrs.asdict(part, recurse=False).items() if _is_set(v)}
                listings.append(NetworkSource(**shared | own).listing())
        return listings

    def has_times(self, time: str) -> bool:
        """Whether this is a table with a time column, and not a list of snapshots."""
        if not self._parts:
            return True
        if len(self.paths()) < len(self._parts):
            return False
        if {time, "time"} & self.columns.keys() or time != "time" or len(self._parts) == 1:
            return True
        try:
            return self._options(self.paths()[:1]).read(SOURCE, TARGET, time).has_header
        except InputError:
            return False

    def contacts(self, time: str) -> tuple[Listing, Times]:
        """A table's rows. One with no target has -1 there: it names only a node or a time."""
        time = "time" if "time" in self.columns else time
        data = self.paths() or self.file
        if isinstance(data, np.ndarray) and data.shape[1:] == (3,) and data.dtype.kind in "iuf":
            data = (
                data
                if self.columns
                else {"source": data[:, 0], "target": data[:, 1], time: data[:, 2]}
            )
        source = self._options(data)
        table = source.read(SOURCE, TARGET, _TIME if time == "time" else time, positional=True)
        origin = ", ".join(table.files)
        if not len(table):
            raise InputError(f"{origin} has no rows")
        if not table.has_header and not {"source", "target", time} <= self.columns.keys():
            _check_order(table, time, stated=time in self.columns)
        first, second = table.text("source", blank=""), table.text("target", blank="")
        codes, labels = factorize(["", *first.labels, *second.labels])
        sources = codes[1:][first.codes] - 1
        targets = codes[1 + len(first.labels) :][second.codes] - 1
        table.refuse((sources < 0) & (targets >= 0), "source", "is not allowed beside a target")
        notes = []
        if others := [repr(name) for name in table.names if name not in ("source", "target", time)]:
            notes.append(
                f"{origin}: the time is {table.heading(time)!r}; weights and other columns are "
                f"ignored: {', '.join(others[:8])}"
            )
        listing = Listing(
            origin=origin, labels=labels[1:], sources=sources, targets=targets, notes=notes
        )
        return listing, table.times(time)

    @property
    def _parts(self) -> Sequence[NetworkSource]:
        is_list = isinstance(self.file, tuple) and isinstance(self.file[0], NetworkSource)
        return self.file if is_list else ()

    def _options(self, data: object) -> TableSource:
        keys = attrs.fields_dict(TableOptions)
        return TableSource(file=data, **{key: getattr(self, key) for key in keys})


def _is_snapshots(data: Any) -> bool:
    """Whether this lists files, graphs, matrices or edge lists, and not the rows of one table."""
    if not isinstance(data, list | tuple) or not data:
        return getattr(data, "ndim", 0) == 3
    item = data[0]
    if isinstance(item, list | tuple):
        return not item or np.ndim(item[0]) > 0
    if isinstance(item, Mapping):
        return "file" in item or any(np.ndim(column) for column in item.values())
    return isinstance(item, str | os.PathLike) or is_graph(item) or len(np.shape(item)) == 2


def _is_set(option: object) -> bool:
    return option is not None and not (isinstance(option, dict | tuple) and not option)


def _is_blank(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < 100 and not path.read_bytes().strip()


def _check_order(table: Table, time: str, *, stated: bool) -> None:
    """With no header, order names three columns, unless the time seems to come first."""
    doubt = f"has {len(table.names)} columns" if len(table.names) > 3 else ""
    if not doubt and not stated:
        columns = [table.text(name, blank="") for name in ("source", "target", time)]
        first, second, third = (set(column.labels) for column in columns)
        in_runs = [bool((np.diff(column.codes) >= 0).all()) for column in columns]
        if (in_runs[0] and not in_runs[2]) or 2 * _overlap(first, second) < _overlap(second, third):
            doubt = "may have the time first"
    if doubt:
        raise InputError(
            f"{table.files[0]} has no header and {doubt}; say which is which beside `file`, "
            f"as in `columns = {{{time} = 1, source = 2, target = 3}}`"
        )


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other)
