"""Kernels that draw sparse graphs by skipping from one edge to the next."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from finitum.arrays import Floats, Ints
from finitum.kernels import kernel


@kernel
def _skip(rate: float, random: Generator) -> int:
    """Failures before a success, where `rate` is -log(1 - chance)."""
    return int(min(random.standard_exponential() / rate, 2.0**61)) if rate > 0 else 2**61


@kernel
def draw_graph(
    count: int, listed: Ints, chances: Floats, elsewhere: float, random: Generator
) -> Ints:
    """A graph on `count` dyads. The sorted `listed` ones have their own chances."""
    rate = -np.log1p(-elsewhere)
    edges = np.empty(len(listed) + int(count * elsewhere * 1.1) + 16, np.int64)
    size, candidate = 0, _skip(rate, random)
    for place in range(len(listed) + 1):
        stop = listed[place] if place < len(listed) else count
        while candidate <= stop:
            if candidate < stop:
                if size + len(listed) - place == len(edges):
                    edges = np.concatenate((edges, edges))
                edges[size] = candidate
                size += 1
            candidate += 1 + _skip(rate, random)
        if place < len(listed):
            edges[size] = stop
            size += random.random() < chances[place]
    return edges[:size]


@kernel
def draw_turnover(
    count: int, graph: Ints, dissolving: float, forming: float, steps: int, random: Generator
) -> Ints:
    """The changes of a chain with two rates that starts at `graph`, as `dyad * steps + step`."""
    cells, size = np.empty(16, np.int64), 0
    for step in range(steps):
        changes = draw_graph(count, graph, np.full(len(graph), dissolving), forming, random)
        while size + len(changes) > len(cells):
            cells = np.concatenate((cells, cells))
        after, kept, place = np.empty(len(graph) + len(changes), np.int64), 0, 0
        for dyad in changes:
            cells[size] = dyad * steps + step
            size += 1
            while place < len(graph) and graph[place] < dyad:
                after[kept] = graph[place]
                kept, place = kept + 1, place + 1
            if place < len(graph) and graph[place] == dyad:
                place += 1
            else:
                after[kept] = dyad
                kept += 1
        for dyad in graph[place:]:
            after[kept] = dyad
            kept += 1
        graph = after[:kept]
    return cells[:size]


@kernel
def draw_changes(values: Floats, random: Generator) -> Ints:
    """Pairs `i < j`, as `i * nodes + j`, with log-odds `values[i] + values[j]`, which fall.

    Each skip uses the last chance seen, which bounds those after it (Miller and Hagberg 2011).
    """
    nodes = len(values)
    pairs = np.empty(nodes, np.int64)
    size = 0
    for one in range(nodes):
        other, bound = one + 1, 1.0
        while other < nodes:
            chance = 1 / (1 + np.exp(-values[one] - values[other]))
            if random.random() * bound < chance:
                if size == len(pairs):
                    pairs = np.concatenate((pairs, pairs))
                pairs[size] = one * nodes + other
                size += 1
            bound = chance
            other += 1 + _skip(-np.log1p(-bound), random)
    return pairs[:size]
