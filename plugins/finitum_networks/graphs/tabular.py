"""Edge lists, and telling them from adjacency tables."""

from __future__ import annotations

import re

import numpy as np

from finitum import InputError
from finitum.arrays import Ints
from finitum.tables import Table, TableSource
from finitum_networks.graphs.adjacency import (
    bare_listing,
    named_listing,
    names_above,
    not_square,
    origin_of,
)
from finitum_networks.graphs.listing import Listing

SOURCE = ("source", "from", "sender", "src", "node1", "ego", "tail", "FromNodeId")
TARGET = ("target", "to", "receiver", "dst", "node2", "alter", "head", "ToNodeId")
"""The headings of an edge list, for `TableSource.read`."""


def table_listing(source: TableSource, table_format: str | None) -> Listing:
    """An edge list, or with no format given an adjacency table if that is what it looks like."""
    origin, stated = origin_of(source), table_format == "adjacency"
    may_be_square = table_format is None and not source.columns and len(source.paths()) <= 1
    if (stated or may_be_square) and (names := names_above(source)):
        return named_listing(origin, source.read(names[0], names[-1]))
    if stated:
        if listing := bare_listing(source, stated=True):
            return listing
        raise not_square(origin)
    try:
        table = source.read(SOURCE, TARGET, positional=True)
    except InputError:
        if may_be_square and (listing := bare_listing(source, stated=False)):
            return listing
        raise
    width = len(table.names)
    if may_be_square and width > 2 and not table.has_header:
        if abs(len(table) - width) <= 1 and (listing := bare_listing(source, stated=False)):
            return listing
        if width > 5 and len(table.text("target", blank="").labels) <= 2:
            raise not_square(origin)
    return _edges(origin, table)


def _edges(origin: str, table: Table) -> Listing:
    """A row with no target names a node, which may have no edges."""
    (sources, targets), labels = table.shared_text("source", "target")
    table.refuse(sources < 0, "source", "is not allowed here")
    attributes, used = {}, {"source", "target"}
    for name, columns in _end_columns(table).items():
        if values := _node_values(table, columns, np.append(sources, targets), len(labels)):
            attributes[name] = values
            used.update(columns)
    others = ", ".join([repr(name) for name in table.names if name not in used][:8])
    note = f"{origin}: each row is an edge; weights and other columns are ignored: {others}"
    return Listing(
        origin=origin,
        labels=labels,
        sources=sources[targets >= 0],
        targets=targets[targets >= 0],
        attributes=attributes,
        ordered=False,
        notes=[note] if others else [],
    )


def _end_columns(table: Table) -> dict[str, tuple[str, str]]:
    """Pairs of columns such as `source_team` and `target_team`, by the name that they share."""
    matches = (re.fullmatch(r"source[ _-](.+)", name, re.IGNORECASE) for name in table.names)
    return {
        match[1]: (match[0], table.name_of(f"target {match[1]}"))
        for match in matches
        if match and f"target {match[1]}" in table
    }


def _node_values(table: Table, columns: tuple[str, str], ends: Ints, nodes: int) -> list[str]:
    """Each node's text in these columns; nothing if some node has two."""
    codes, texts = table.shared_text(*columns)
    given, texts = codes.ravel() + 1, ("", *texts)
    stated = (given > 0) & (ends >= 0)
    values = np.zeros(nodes, np.int64)
    values[ends[stated]] = given[stated]
    agree = (values[ends[stated]] == given[stated]).all()
    return [texts[value] for value in values.tolist()] if agree else []
