"""The kernel of the `switch` sampler."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from finitum.arrays import Ints
from finitum.kernels import kernel

Links = NDArray[np.int32]
Layout = tuple[Ints, bool, int]
"""`Dyads.starts`, whether the graph is directed, and the number of layers."""
Peers = tuple[Ints, Ints, Ints]
"""The nodes in order of type; and for each node, where its type starts there, and its size."""


@kernel
def walk(
    cells: Ints,
    ends: Links,
    layout: Layout,
    peers: Peers,
    mixes: bool,
    swaps: int,
    states: Ints,
    random: Generator,
) -> None:
    """Fill `states`. A proposal is as likely as its reverse, so any that fits is accepted."""
    edges = len(cells)
    heads = np.full(2 * edges + 1, -1, np.int32)
    nexts = np.empty(edges, np.int32)
    for edge in range(edges):
        _link(heads, nexts, cells, edge)
    for state in range(len(states)):
        for _ in range(swaps):
            one, two = int(random.random() * edges), int(random.random() * edges)
            coins = int(random.random() * 8)
            side = coins & 1
            tail, head = ends[one, 0], ends[two, side]
            other_tail, other_head = ends[two, 1 - side], ends[one, 1]
            if mixes:
                tail, head = _peer(peers, tail, random), _peer(peers, head, random)
                other_tail = _peer(peers, other_tail, random)
                other_head = _peer(peers, other_head, random)
            if one == two or tail == head or other_tail == other_head:
                continue
            if coins & 2:
                tail, head = head, tail
            if coins & 4:
                other_tail, other_head = other_head, other_tail
            cell = _cell(layout, tail, head, random.random())
            other_cell = _cell(layout, other_tail, other_head, random.random())
            if (
                cell == other_cell
                or _is_taken(heads, nexts, cells, cell, one, two)
                or _is_taken(heads, nexts, cells, other_cell, one, two)
            ):
                continue
            _unlink(heads, nexts, cells, one)
            _unlink(heads, nexts, cells, two)
            cells[one], ends[one, 0], ends[one, 1] = cell, tail, head
            cells[two], ends[two, 0], ends[two, 1] = other_cell, other_tail, other_head
            _link(heads, nexts, cells, one)
            _link(heads, nexts, cells, two)
        for edge in range(edges):
            states[state, edge] = cells[edge]


@kernel
def _peer(peers: Peers, node: int, random: Generator) -> np.int32:
    members, firsts, sizes = peers
    return np.int32(members[firsts[node] + int(random.random() * sizes[node])])


@kernel
def _cell(layout: Layout, tail: int, head: int, uniform: float) -> int:
    starts, directed, layers = layout
    if head > tail and not directed:
        tail, head = head, tail
    return int((starts[tail] + head - (head > tail)) * layers + int(uniform * layers))


@kernel
def _bucket(cell: int, buckets: int) -> int:
    mixed = (np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return int(np.int64((mixed * np.uint64(buckets)) >> np.uint64(32)))


@kernel
def _is_taken(heads: Links, nexts: Links, cells: Ints, cell: int, one: int, two: int) -> bool:
    """Whether an edge other than the two that move is in the cell."""
    edge = heads[_bucket(cell, len(heads))]
    while edge >= 0 and cells[edge] != cell:
        edge = nexts[edge]
    return bool(edge >= 0 and edge != one and edge != two)


@kernel
def _link(heads: Links, nexts: Links, cells: Ints, edge: int) -> None:
    bucket = _bucket(cells[edge], len(heads))
    nexts[edge] = heads[bucket]
    heads[bucket] = edge


@kernel
def _unlink(heads: Links, nexts: Links, cells: Ints, edge: int) -> None:
    bucket = _bucket(cells[edge], len(heads))
    before = heads[bucket]
    if before == edge:
        heads[bucket] = nexts[edge]
        return
    while nexts[before] != edge:
        before = nexts[before]
    nexts[before] = nexts[edge]
