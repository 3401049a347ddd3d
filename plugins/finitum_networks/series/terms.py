"""The terms of a temporal model: what the last snapshot adds to each dyad's log-odds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from finitum import Component, InputError
from finitum.arrays import Floats, Ints
from finitum.context import importing
from finitum.provenance import name_of
from finitum_networks.series.snapshots import Dyads, distinct

MOST_PATHS = 100_000_000


@attrs.frozen(eq=False)
class Covariate:
    """A number for each dyad: `values` on the listed `dyads`, and `elsewhere` on the rest."""

    dyads: ArrayLike = ()
    values: ArrayLike = 1.0
    elsewhere: float = 0.0


class Term(Component):
    """A part of a temporal model. To add your own, subclass `DyadicTerm`."""

    family = "term"


class DyadicTerm(Term, ABC):
    """A term with one coefficient, under which dyads are independent given the last snapshot."""

    @abstractmethod
    def covariate(self, previous: Ints, dyads: Dyads, names: Sequence[str]) -> Covariate:
        """How much the term's statistic grows if a dyad is an edge of the next snapshot."""


@attrs.frozen(kw_only=True)
class Density(DyadicTerm):
    """The number of edges: the same log-odds for every dyad."""

    name = "density"

    def covariate(self, previous: Ints, dyads: Dyads, names: Sequence[str]) -> Covariate:
        return Covariate(elsewhere=1.0)


@attrs.frozen(kw_only=True)
class Stability(DyadicTerm):
    """The number of dyads that stay as they were, edge or not."""

    name = "stability"

    def covariate(self, previous: Ints, dyads: Dyads, names: Sequence[str]) -> Covariate:
        return Covariate(previous, 1.0, elsewhere=-1.0)


@attrs.frozen(kw_only=True)
class Reciprocity(DyadicTerm):
    """The number of edges that answer an edge of the last snapshot."""

    name = "reciprocity"

    scaled: bool = False
    """Multiply by nodes / edges of the last snapshot, as the thesis does."""

    def covariate(self, previous: Ints, dyads: Dyads, names: Sequence[str]) -> Covariate:
        sources, targets = dyads.ends(previous)
        weight = dyads.nodes / max(len(previous), 1) if self.scaled else 1.0
        return Covariate(dyads.number(targets, sources), weight)


@attrs.frozen(kw_only=True)
class Transitivity(DyadicTerm):
    """The number of two-step paths of the last snapshot that an edge closes."""

    name = "transitivity"

    scaled: bool = False
    """Multiply by nodes / two-step paths of the last snapshot, as the thesis does."""

    def covariate(self, previous: Ints, dyads: Dyads, names: Sequence[str]) -> Covariate:
        with importing():
            from finitum_networks.series.paths import count_paths
        sources, targets = dyads.ends(previous)
        if not dyads.directed:
            sources, targets = np.append(sources, targets), np.append(targets, sources)
            order = np.argsort(sources, kind="stable")
            sources, targets = sources[order], targets[order]
        degrees = np.bincount(sources, minlength=dyads.nodes)
        if (total := int(degrees[targets].sum())) > MOST_PATHS:
            raise InputError(
                f"a snapshot has {total:,} two-step paths; transitivity takes {MOST_PATHS:,}"
            )
        found = np.empty((3, min(total, dyads.count) + 1), np.int64)
        size = count_paths(np.append(0, degrees.cumsum()), targets, dyads.directed, found)
        firsts, lasts, paths = found[:, :size]
        closing = dyads.number(firsts, lasts)
        return Covariate(closing, paths * (dyads.nodes / max(paths.sum(), 1) if self.scaled else 1))


@attrs.frozen(kw_only=True)
class Loyalty(Term):
    """A value a node: a dyad changes with log-odds the sum of its two. Low is loyal."""

    name = "loyalty"

    by: str | None = None
    """A column of `nodes` or a node attribute, for one value a node type."""


def has_two_rates(terms: Sequence[Term]) -> bool:
    """Whether the model is no more than one chance of forming and one of dissolving."""
    return all(type(term) in (Density, Stability) for term in terms)


def two_rows(terms: Sequence[DyadicTerm]) -> Floats:
    """For a model of two rates, the covariates of an edge and then of an absent one."""
    return covariates(terms, np.zeros(1, np.int64), Dyads(3), ())[1].T[[0, -1]]


def covariates(
    terms: Sequence[DyadicTerm], previous: Ints, dyads: Dyads, names: Sequence[str]
) -> tuple[Ints, Floats]:
    """The dyads that any term lists, and a row a term: a column for each, then one for the rest."""
    parts = [_checked(term, term.covariate(previous, dyads, names), dyads) for term in terms]
    listed = distinct(np.concatenate([numbers for numbers, _, _ in parts]))
    matrix = np.empty((len(terms), len(listed) + 1))
    for row, (numbers, values, elsewhere) in zip(matrix, parts, strict=True):
        row[:] = elsewhere
        row[np.searchsorted(listed, numbers)] = values
    return listed, matrix


def outcomes(listed: Ints, graph: Ints, dyads: Dyads) -> tuple[Floats, Floats]:
    """For each column of `covariates`, its edges in `graph` and its dyads."""
    places = np.searchsorted(listed, graph)
    places[np.append(listed, -1)[places] != graph] = len(listed)
    trials = np.append(np.ones(len(listed)), dyads.count - len(listed))
    return np.bincount(places, minlength=len(trials)).astype(np.float64), trials


def _checked(term: Term, covariate: Covariate, dyads: Dyads) -> tuple[Ints, Floats, float]:
    numbers = np.asarray(covariate.dyads, np.int64)
    values = np.asarray(covariate.values, np.float64)
    if values.shape not in ((), numbers.shape) or not (
        np.isfinite(values).all() and np.isfinite(covariate.elsewhere)
    ):
        raise InputError(f"the term {name_of(term)} must give a finite value for each dyad")
    if len(numbers) and not 0 <= numbers.min() <= numbers.max() < dyads.count:
        raise InputError(f"the term {name_of(term)} lists a dyad that does not exist")
    if (numbers[1:] <= numbers[:-1]).any():
        order = numbers.argsort()
        numbers, values = numbers[order], values[order] if values.ndim else values
        if not np.diff(numbers).all():
            raise InputError(f"the term {name_of(term)} lists a dyad twice")
    return numbers, values, covariate.elsewhere
