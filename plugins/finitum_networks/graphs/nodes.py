"""Tables of nodes and their attributes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import attrs
import numpy as np

from finitum import InputError
from finitum.tables import Table, TableSource, find_name

_ID_HEADINGS = ("id", "node", "name", "label", "vertex", "node id")


@attrs.frozen(eq=False, kw_only=True)
class NodeTable:
    """The ids of the first column, and the text of every column by its heading."""

    origin: str
    labels: Sequence[str]
    attributes: Mapping[str, Sequence[str]]


def read_nodes(
    source: TableSource, attribute: str | None = None, known: Collection[str] = ()
) -> NodeTable:
    """Read a node table. A wanted `attribute` and the `known` ids help to find its header.

    With no header and two columns, the second is the attribute.
    """
    table = _read(source, attribute, known)
    if not table.names:
        raise InputError(f"{table.files[0]} has no column of node ids")
    id_column = "id" if "id" in source.columns else table.names[0]
    if attribute and len(table.names) == 2 and find_name(attribute, [id_column]):
        id_column = table.names[1]
    codes, labels = table.text(id_column)
    firsts = np.unique(codes, return_index=True)[1]
    attributes = {}
    for name in table.names:
        values, texts = table.text(name, blank="")
        table.refuse(values != values[firsts][codes], id_column, f"is listed with another {name}")
        attributes[name] = [texts[value] for value in values[firsts].tolist()]
    if attribute and not table.has_header and table.names[1:] == ("column 2",):
        attributes.setdefault(attribute, attributes["column 2"])
    return NodeTable(origin=", ".join(table.files), labels=labels, attributes=attributes)


def _read(source: TableSource, attribute: str | None, known: Collection[str]) -> Table:
    if attribute:
        with suppress(InputError):
            return source.read(attribute)
    try:
        return source.read()
    except InputError:
        if source.header is not None:
            raise
        bare = source.read(header=False)
        first = bare.text(bare.names[0], blank="").labels[0]
        if first in known:
            return bare
        if find_name(first, _ID_HEADINGS):
            return source.read(header=True)
        raise
