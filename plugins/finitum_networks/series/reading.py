"""From a problem's options to a series of snapshots."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import attrs
import numpy as np

from finitum import InputError, OptionError
from finitum.arrays import Ints
from finitum.errors import under
from finitum.tables import TableSource, Times
from finitum.tables.column import factorize
from finitum_networks.graphs import Listing, NetworkSource, is_directed, read_network
from finitum_networks.series.binning import Bins, as_waves, in_windows
from finitum_networks.series.snapshots import Dyads, Series, distinct

if TYPE_CHECKING:
    from finitum_networks.series.problem import NetworkSeries


@attrs.frozen(eq=False)
class Observed:
    """A series as it was read."""

    series: Series
    times: Sequence[float | str]
    types: Sequence[str] | None
    """Each node's type, if loyalty goes by type."""
    notes: list[str]


@attrs.frozen(eq=False, kw_only=True)
class _Listed(NetworkSource):
    """A listing that is already read, for the graph reader to join to a node table."""

    def listing(self) -> Listing:
        listing: Listing = self.file
        return listing


def read_series(problem: NetworkSeries, by: str | None) -> Observed:
    source, notes = problem.edges, list[str]()
    given = source.file if isinstance(source.file, Series) else None
    if given is None and source.has_times(problem.time):
        listing, stamps = source.contacts(problem.time)
        notes += listing.notes
        bins = _bins(problem, stamps, notes)
    elif problem.window is not None:
        raise OptionError(f"needs a table with a column {problem.time!r}, not snapshots", "window")
    elif given and not (problem.nodes or by) and problem.directed in (None, given.dyads.directed):
        return _checked(Observed(given, range(1, len(given) + 1), None, notes))
    else:
        listing, bins = _stack(_listings(given) if given else source.snapshots(), problem.directed)
        notes += listing.notes
    bare = attrs.evolve(listing, sources=listing.sources[:0], targets=listing.targets[:0], notes=())
    network = read_network(_Listed(file=bare), nodes=problem.nodes, directed=False, attribute=by)
    notes += network.notes
    numbers = np.array([network.numbers[label] for label in listing.labels], np.int64)
    kept = (listing.targets >= 0) & (bins.snapshots >= 0)
    if loops := np.count_nonzero(kept & (listing.sources == listing.targets)):
        notes.append(f"{listing.origin}: loops were dropped: {loops:,}")
    rows = np.flatnonzero(kept & (listing.sources != listing.targets))
    rows = rows[np.argsort(bins.snapshots[rows], kind="stable")]
    bounds = np.searchsorted(bins.snapshots[rows], np.arange(len(bins.labels) + 1)).tolist()
    spans = [slice(*pair) for pair in pairwise(bounds)]
    sources, targets = numbers[listing.sources[rows]], numbers[listing.targets[rows]]
    directed = listing.directed if problem.directed is None else problem.directed
    if directed is None:
        directed = _is_directed(listing.origin, sources, targets, spans, network.labels)
        notes.append(f"{listing.origin} is read as undirected; set `directed` to choose")
    dyads = Dyads(len(network.labels), directed)
    edges = dyads.number(sources, targets)
    series = Series(dyads, [distinct(edges[span]) for span in spans], network.labels)
    if merged := len(rows) - int(series.sizes.sum()):
        notes.append(f"{listing.origin}: edges repeated within a snapshot were merged: {merged:,}")
    return _checked(Observed(series, bins.labels, network.attribute(by) if by else None, notes))


def _checked(observed: Observed) -> Observed:
    if len(observed.series) < 2:
        raise InputError(f"a series needs two snapshots or more, not {len(observed.series)}")
    return observed


def _bins(problem: NetworkSeries, stamps: Times, notes: list[str]) -> Bins:
    if problem.window is None:
        return as_waves(stamps, problem.gaps, notes)
    start, end = (_moment(problem, key, stamps.dated) for key in ("start", "end"))
    return in_windows(stamps, problem.window, start, end, notes)


def _moment(problem: NetworkSeries, key: str, dated: bool) -> float | None:
    if (value := getattr(problem, key)) is None:
        return None
    try:
        moment = TableSource(file={key: [value]}, dates=problem.edges.dates).read().times(key)
    except InputError as error:
        raise under(key, InputError(str(error).partition(": ")[2])) from None
    if moment.dated != dated:
        raise OptionError(f"must be a {'date' if dated else 'number'}, as the times are", key)
    return float(moment.values[0])


def _listings(series: Series) -> list[Listing]:
    return [
        Listing(
            origin="the series",
            labels=series.names,
            sources=sources,
            targets=targets,
            directed=series.dyads.directed,
        )
        for sources, targets in map(series.dyads.ends, series.snapshots)
    ]


def _stack(parts: Sequence[Listing], directed: bool | None) -> tuple[Listing, Bins]:
    """Snapshots as one listing, on the nodes that any of them has."""
    stated = [part.directed for part in parts if part.directed is not None]
    if directed is None and stated:
        directed = any(stated)
    numbers: dict[str, int] = {}
    attributes: dict[str, dict[str, str]] = {}
    ends = []
    for part in parts:
        codes = np.array([numbers.setdefault(x, len(numbers)) for x in part.labels], np.int64)
        pairs = codes[np.stack([part.sources, part.targets])]
        ends.append(
            np.hstack([pairs, pairs[::-1]]) if directed and part.directed is False else pairs
        )
        for name, texts in part.attributes.items():
            known = attributes.setdefault(name, {})
            for label, text in zip(part.labels, texts, strict=True):
                known[label] = known.get(label) or text
    origins = [part.origin for part in parts]
    sources, targets = np.hstack(ends)
    listing = Listing(
        origin="the series",
        labels=list(numbers),
        sources=sources,
        targets=targets,
        directed=directed,
        attributes={key: [texts.get(x, "") for x in numbers] for key, texts in attributes.items()},
        notes=factorize([note for part in parts for note in part.notes])[1][:5],
    )
    snapshots = np.arange(len(parts)).repeat([pairs.shape[1] for pairs in ends])
    is_named = len(set(origins)) == len(parts)
    return listing, Bins(snapshots, [*origins] if is_named else [*range(1, len(parts) + 1)])


def _is_directed(
    origin: str, sources: Ints, targets: Ints, spans: Sequence[slice], labels: Sequence[str]
) -> bool:
    directed = is_directed(origin, sources, targets, labels)
    # Over a long time every pair may come both ways, although no snapshot is symmetric.
    if len(sources) and ((sources == targets[0]) & (targets == sources[0])).any():
        for number, span in enumerate(spans, 1):
            is_directed(f"snapshot {number} of {origin}", sources[span], targets[span], labels)
    return directed
