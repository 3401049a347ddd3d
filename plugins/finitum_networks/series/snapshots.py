"""A series of graphs on one set of nodes, stored in proportion to its edges."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import ArrayLike

from finitum import InputError
from finitum.arrays import Bools, Ints

MOST_NODES = 5_000_000
MOST_EDGES = 200_000_000
"""The most edges that a simulated or complemented series may have."""


@attrs.frozen(slots=False)
class Dyads:
    """The pairs of distinct nodes, numbered from 0. A graph is a sorted array of these numbers."""

    nodes: int
    directed: bool = False

    def __attrs_post_init__(self) -> None:
        if not 2 <= self.nodes <= MOST_NODES:
            raise InputError(f"a series needs from 2 to {MOST_NODES:,} nodes, not {self.nodes:,}")

    @property
    def count(self) -> int:
        return self.nodes * (self.nodes - 1) // (1 if self.directed else 2)

    @cached_property
    def starts(self) -> Ints:
        """The first dyad of each source, then `count`. An undirected source is the higher node."""
        node = np.arange(self.nodes + 1)
        return node * (self.nodes - 1) if self.directed else node * (node - 1) // 2

    def number(self, sources: Ints, targets: Ints) -> Ints:
        """The dyad of each pair of distinct nodes."""
        if self.directed:
            return self.starts[sources] + targets - (targets > sources)
        return self.starts[np.maximum(sources, targets)] + np.minimum(sources, targets)

    def ends(self, dyads: Ints) -> tuple[Ints, Ints]:
        """The source and the target of each dyad."""
        if self.directed:
            sources = dyads // (self.nodes - 1)
        else:  # Exact, since MOST_NODES keeps the root's argument far below 2^53.
            sources = (np.sqrt(2 * dyads + 0.25) + 0.5).astype(np.int64)
        offsets = dyads - self.starts[sources]
        return sources, offsets + (offsets >= sources)

    def graph(self, sources: ArrayLike, targets: ArrayLike) -> Ints:
        """The graph with these edges, less loops and repeats."""
        tails, heads = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
        for nodes in (tails, heads):
            if len(nodes) and not 0 <= nodes.min() <= nodes.max() < self.nodes:
                raise InputError(f"nodes are numbered from 0 to {self.nodes - 1}")
        return distinct(self.number(tails, heads)[tails != heads])

    def complement(self, graph: Ints) -> Ints:
        absent = np.ones(self.count, np.bool_)
        absent[graph] = False
        return np.flatnonzero(absent)


@attrs.frozen(eq=False, slots=False, repr=False)
class Series:
    """Snapshots of a network, in order of time."""

    dyads: Dyads
    snapshots: Sequence[Ints]
    names: Sequence[str] = attrs.field()

    @names.default
    def _numbers(self) -> list[str]:
        return list(map(str, range(self.dyads.nodes)))

    @classmethod
    def from_edges(
        cls, snapshots: Iterable[ArrayLike], nodes: int, *, directed: bool = False
    ) -> Series:
        """From a list of pairs for each snapshot, with nodes numbered from 0."""
        dyads = Dyads(nodes, directed)
        pairs = (np.asarray(edges, np.int64).reshape(-1, 2) for edges in snapshots)
        return cls(dyads, [dyads.graph(edges[:, 0], edges[:, 1]) for edges in pairs])

    def __len__(self) -> int:
        return len(self.snapshots)

    def __repr__(self) -> str:
        return f"<Series of {len(self)} snapshots on {self.dyads.nodes} nodes>"

    def edges(self, index: int) -> Ints:
        """One snapshot's edges, a row each."""
        return np.column_stack(self.dyads.ends(self.snapshots[index]))

    def adjacency(self) -> Bools:
        """All snapshots as one dense array: time by source by target."""
        array = np.zeros((len(self), self.dyads.nodes, self.dyads.nodes), np.bool_)
        for matrix, graph in zip(array, self.snapshots, strict=True):
            matrix[self.dyads.ends(graph)] = True
        return array if self.dyads.directed else array | array.transpose(0, 2, 1)

    @cached_property
    def sizes(self) -> Ints:
        """The number of edges in each snapshot."""
        return np.array([len(graph) for graph in self.snapshots], np.int64)

    @cached_property
    def changes(self) -> list[Ints]:
        """For each transition, the dyads that formed or dissolved."""
        return [symmetric_difference(*pair) for pair in pairwise(self.snapshots)]

    @cached_property
    def turnover(self) -> tuple[Ints, Ints]:
        """For each transition, how many edges formed and how many dissolved."""
        changed = np.array([len(graph) for graph in self.changes], np.int64)
        formed = (changed + np.diff(self.sizes)) // 2
        return formed, changed - formed

    @property
    def totals(self) -> tuple[int, int, int, int]:
        """Over all transitions: dyads that formed and dissolved, of those absent and present."""
        (formed, dissolved), present = self.turnover, int(self.sizes[:-1].sum())
        absent = self.dyads.count * (len(self) - 1) - present
        return int(formed.sum()), int(dissolved.sum()), absent, present


def distinct(values: Ints) -> Ints:
    """The sorted distinct values; several times faster than `np.unique`, which hashes."""
    ordered = np.sort(values)
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def symmetric_difference(one: Ints, other: Ints) -> Ints:
    return np.setxor1d(one, other, assume_unique=True)
