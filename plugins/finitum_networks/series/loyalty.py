"""The loyalty model: a beta-model of the multigraph of changes (Schwartz, example 2.5.16).

Nodes of equal degree are interchangeable, so the fit needs two columns a degree: one node, and all
the others. That keeps the one node's standard error and limits exact. Since D distinct degrees take
at least D^2 / 4 changes, a row for each pair of columns costs no more than the edges do.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from finitum import Context, InputError
from finitum.arrays import Floats, Ints
from finitum.context import importing
from finitum.tables.column import factorize
from finitum_networks.series.estimation import Counts, Estimates, Model
from finitum_networks.series.snapshots import Series

MOST_TYPES = 2000


@attrs.frozen(eq=False, slots=False)
class LoyaltyModel(Model):
    series: Series
    types: Sequence[str] | None = None
    """Each node's type, or None for a value a node."""

    @cached_property
    def names(self) -> list[str]:
        labels = self.series.names if self.types is None else dict.fromkeys(self.types)
        return [f"loyalty[{label}]" for label in labels]

    @cached_property
    def degrees(self) -> Ints:
        """How many changes each node took part in."""
        return np.bincount(np.concatenate(self._ends), minlength=self.series.dyads.nodes)

    @cached_property
    def classes(self) -> Ints:
        """Each node's column in the fit."""
        if self.types is None:
            is_first = self._twins == np.arange(len(self._twins))
            return np.unique_inverse(2 * self.degrees + is_first).inverse_indices
        codes, labels = factorize(self.types)
        if len(labels) > MOST_TYPES:
            raise InputError(
                f"there are {len(labels):,} node types, and the limit is {MOST_TYPES:,}; "
                "leave out `by` for a value a node"
            )
        return codes

    def estimate(self, context: Context) -> Estimates:
        with context.preparing():
            from finitum_networks.binomial import fit_binomial
        fit = fit_binomial(*self._counts, context=context)
        values, errors = fit.estimates, fit.standard_errors
        if self.types is None:
            columns = self.classes[self._twins]
            values, errors = values[columns], errors[columns]
        return Estimates(values, errors, fit.log_likelihood, fit.exists)

    def log_likelihood(self, values: Floats) -> float:
        if self.types is None:
            values = np.bincount(self.classes, values) / np.bincount(self.classes)
        return self._counts.log_likelihood(self._counts.design @ values)

    @cached_property
    def _twins(self) -> Ints:
        """For each node, the first one of its degree."""
        _, firsts, ranks = np.unique(self.degrees, return_index=True, return_inverse=True)
        return firsts[ranks]

    @cached_property
    def _ends(self) -> tuple[Ints, Ints]:
        return self.series.dyads.ends(np.concatenate(self.series.changes))

    @property
    def _trials_a_pair(self) -> int:
        return (len(self.series) - 1) * (2 if self.series.dyads.directed else 1)

    @cached_property
    def _class_pairs(self) -> tuple[Ints, Ints]:
        """Those that hold a pair of nodes."""
        sizes = np.bincount(self.classes)
        rows, columns = np.triu_indices(len(sizes))
        held = (rows != columns) | (sizes[rows] > 1)
        return rows[held], columns[held]

    @cached_property
    def _counts(self) -> Counts:
        with importing():
            from scipy import sparse
        sizes, (rows, columns) = np.bincount(self.classes), self._class_pairs
        one, other = (self.classes[end] for end in self._ends)
        met = np.bincount(one * len(sizes) + other, minlength=len(sizes) ** 2).reshape(
            len(sizes), -1
        )
        within = rows == columns
        successes = (met[rows, columns] + met[columns, rows]) / (1 + within)
        pairs = sizes[rows] * (sizes[columns] - within) / (1 + within)
        places = np.tile(np.arange(len(rows)), 2), np.append(rows, columns)
        design = sparse.csr_array((np.ones(2 * len(rows)), places), (len(rows), len(sizes)))
        return Counts(design, successes, pairs * self._trials_a_pair)
