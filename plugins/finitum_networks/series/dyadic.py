"""Models of dyadic terms. Given the last snapshot, each dyad is a logistic trial."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np

from finitum import Context
from finitum.arrays import Floats
from finitum.provenance import name_of
from finitum_networks.series.estimation import Counts, Estimates, Model
from finitum_networks.series.snapshots import Series, distinct
from finitum_networks.series.terms import DyadicTerm, covariates, has_two_rates, outcomes, two_rows


@attrs.frozen(eq=False, slots=False)
class DyadicModel(Model):
    series: Series
    terms: Sequence[DyadicTerm]

    @property
    def names(self) -> list[str]:
        return list(map(name_of, self.terms))

    def estimate(self, context: Context) -> Estimates:
        counts = self._counts(context)
        if has_two_rates(self.terms) and (estimates := _closed_form(counts)):
            return estimates
        with context.preparing():
            from finitum_networks.binomial import fit_binomial
        fit = fit_binomial(*counts, context=context)
        return Estimates(fit.estimates, fit.standard_errors, fit.log_likelihood, fit.exists)

    def log_likelihood(self, values: Floats) -> float:
        counts = self._counts(Context())
        return counts.log_likelihood(counts.design @ values)

    @cached_property
    def _transitions(self) -> list[Counts]:
        """The counts of the transitions that have been worked out so far."""
        return []

    def _counts(self, context: Context) -> Counts:
        series, dyads = self.series, self.series.dyads
        if has_two_rates(self.terms):
            formed, dissolved, absent, present = series.totals
            trials = np.array([present, absent], np.float64)
            successes = np.array([present - dissolved, formed], np.float64)
            return Counts(two_rows(self.terms), successes, trials)
        with context.preparing():
            from finitum_networks.binomial.design import poll
        done = self._transitions
        for previous, graph in pairwise(series.snapshots[len(done) :]):
            poll(context)
            context.progress(f"Transition {len(done) + 1:,} of {len(series) - 1:,}")
            listed, matrix = covariates(self.terms, previous, dyads, series.names)
            done.append(_merged(Counts(matrix.T, *outcomes(listed, graph, dyads))))
        return _merged(Counts(*map(np.concatenate, zip(*done, strict=True))))


def _merged(counts: Counts) -> Counts:
    """One row for each distinct row."""
    codes, size = np.zeros(len(counts.trials), np.int64), 1
    for column in counts.design.T:
        levels = np.unique_counts(column).values
        codes, size = codes * len(levels) + np.searchsorted(levels, column), size * len(levels)
        if size > len(codes):
            used = distinct(codes)
            codes, size = np.searchsorted(used, codes), len(used)
    examples = np.zeros(size, np.int64)
    examples[codes] = np.arange(len(codes))
    successes, trials = (np.bincount(codes, part, size).astype(np.float64) for part in counts[1:])
    seen = trials > 0
    return Counts(counts.design[examples[seen]], successes[seen], trials[seen])


def _closed_form(counts: Counts) -> Estimates | None:
    """With as many rates as coefficients, each fitted rate is the observed one."""
    design, successes, trials = counts
    if design.shape[1] == 1:
        agreeing = np.where(design[:, 0] > 0, successes, trials - successes)
        design, successes, trials = (
            np.eye(1),
            agreeing.sum(keepdims=True),
            trials.sum(keepdims=True),
        )
    failures = trials - successes
    if not (successes * failures).all():
        return None
    inverse = np.linalg.inv(design)
    return Estimates(
        inverse @ np.log(successes / failures),
        np.sqrt(inverse**2 @ (1 / successes + 1 / failures)),
        -float(
            successes @ np.log1p(failures / successes) + failures @ np.log1p(successes / failures)
        ),
    )
