"""Sketches: ways to sum up each item's distribution on its own."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise

import attrs
import numpy as np

from finitum import Component, InputError, OptionError
from finitum.arrays import Bools, Floats, Ints
from finitum.distributions import Distributions
from finitum_selection.sketched import Guarantee, SketchedAtoms, SketchedItems, SketchedScores
from finitum_selection.stopping import checkpoint
from finitum_selection.valuations import Valuation

MOST_SCORES = 50_000_000
SMALLEST_EPSILON = 1e-12


@attrs.frozen(kw_only=True)
class Sketch(Component, ABC):
    """A way to replace items by small summaries."""

    family = "sketch"

    @abstractmethod
    def build(self, items: Distributions, valuation: Valuation, size: int) -> SketchedItems:
        """Sum up the items, for sets of about `size`."""


@attrs.frozen(kw_only=True)
class NoSketch(Sketch):
    """The full distributions."""

    name = "none"

    def build(self, items: Distributions, valuation: Valuation, size: int) -> SketchedItems:
        return SketchedAtoms(valuation=valuation, items=items)


@attrs.frozen(kw_only=True)
class Quantile(Sketch):
    """Bins between quantiles fitted to each item; a bin's one atom keeps its mean worth."""

    name = "quantile"

    atoms: int = 32
    """The most atoms that an item keeps."""

    def check(self) -> None:
        if self.atoms < 1:
            raise OptionError("must be at least 1", "atoms")

    def build(self, items: Distributions, valuation: Valuation, size: int) -> SketchedItems:
        is_first = [_bin_starts(*items.atoms(item), self.atoms) for item in range(len(items))]
        firsts = np.flatnonzero(np.concatenate(is_first))
        counts = np.diff(firsts, append=len(items.values))
        worths = np.add.reduceat(items.probabilities * valuation.alone(items.values), firsts)
        worths /= np.add.reduceat(items.probabilities, firsts)
        low, high = items.values[firsts], items.values[firsts + counts - 1]
        values = valuation.equivalent(worths, low, high).repeat(counts)
        return SketchedAtoms(valuation=valuation, items=items.moved(values))


def _bin_starts(values: Floats, chances: Floats, bins: int) -> Bools:
    """Which atoms open a bin, so that every bin adds about the same error.

    A bin errs by its chance, times its squared width, times the density of the rival values
    there. Equal errors mean equal steps in the cube root. Rivals are taken to thin out as
    `1 / (value + 2 mean)^2`.
    """
    checkpoint()
    if len(values) <= bins or bins == 1:
        return np.arange(len(values)) < (bins if bins == 1 else len(values))
    gaps = (values[1:] - values[:-1]) / (values[1:] + 2 * (values @ chances))
    lengths = np.cbrt((chances[1:] + chances[:-1]) * gaps**2)
    # A long gap needs one edge only, so the step is shared out among the shorter ones.
    shorter = np.sort(lengths).cumsum()[1 - bins :]
    step = (shorter / np.arange(1, bins)).min()
    places = (0.5 + np.minimum(lengths / step, 1 + 1e-9).cumsum()).astype(np.int64)
    return np.concatenate(([True, places[0] > 0], places[1:] > places[:-1]))


@attrs.frozen(kw_only=True)
class Exponential(Sketch):
    """Wang's sketch: one atom for the top tail, zero for the bottom, geometric bins between."""

    name = "exponential"

    c: float = 0.1
    """Sets epsilon to c over the size of the set."""
    epsilon: float | None = None
    """The share of each distribution that forms its tail, and the relative width of a bin."""
    a: float | None = None
    """Values up to this fraction of the tail's threshold become 0. Default: corollary 5.3.2's."""

    def check(self) -> None:
        if not self.c > 0:
            raise OptionError("must be above 0", "c")
        for key, fraction in (("epsilon", self.epsilon), ("a", self.a)):
            if fraction is not None and not 0 < fraction < 1:
                raise OptionError("must be between 0 and 1", key)

    def tail_share(self, size: int) -> float:
        return self.epsilon or self.c / size

    def build(self, items: Distributions, valuation: Valuation, size: int) -> SketchedItems:
        epsilon = self.tail_share(size)
        if not SMALLEST_EPSILON <= epsilon < 1:
            raise InputError(
                f"the sketch's epsilon is {epsilon:g} for sets of {size}; "
                f"it must be at least {SMALLEST_EPSILON:g} and below 1"
            )
        tails = [_tail_size(items.probabilities[a:b], epsilon) for a, b in pairwise(items.starts)]
        thresholds = items.starts[1:] - 1 - np.array(tails)
        delta, degree = float(items.probabilities[thresholds].max()), valuation.degree
        margin = epsilon - delta if delta < epsilon else epsilon
        log_floor = math.log(self.a) if self.a else math.log(epsilon * margin) / (degree or 1)
        values = _binned(items, valuation, thresholds, log_floor, -math.log1p(-epsilon))
        guarantee = None
        if degree and delta < epsilon:
            floor_worth = math.exp(degree * log_floor)
            guarantee = Guarantee(epsilon=epsilon, delta=delta, floor_worth=floor_worth)
        return SketchedAtoms(valuation=valuation, items=items.moved(values), guarantee=guarantee)


def _tail_size(chances: Floats, epsilon: float) -> int:
    """How many of the highest atoms fit in a chance of epsilon, rounding error apart."""
    checkpoint()
    return int(chances[:0:-1].cumsum().searchsorted(epsilon * (1 + 1e-12), "right"))


def _binned(
    items: Distributions, valuation: Valuation, thresholds: Ints, log_floor: float, width: float
) -> Floats:
    """Where each atom goes: to 0, to the lower edge of its bin, or to its tail's one atom."""
    counts = np.diff(items.starts)
    tau = items.values[thresholds].repeat(counts)
    in_tail = items.values > tau
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        height = np.log(items.values / tau) - log_floor
        edges = tau * np.exp(log_floor + (np.ceil(height / width) - 1) * width)
        values: Floats = np.where(height > 0, np.minimum(edges, tau), 0.0)
    checkpoint()
    tail_sizes = items.starts[1:] - 1 - thresholds
    if (tailed := np.flatnonzero(tail_sizes)).size:
        worths = np.zeros(len(values))
        worths[in_tail] = valuation.alone(items.values[in_tail])
        means = items.expect(worths)[tailed] / items.expect(in_tail.astype(np.float64))[tailed]
        low, high = items.values[thresholds[tailed] + 1], items.values[items.starts[tailed + 1] - 1]
        values[in_tail] = valuation.equivalent(means, low, high).repeat(tail_sizes[tailed])
    return values


@attrs.frozen(kw_only=True)
class ScoreSketch(Sketch):
    """The baseline of Sekar, Vojnovic and Yun: what 1, 2, ... copies of each item are worth."""

    name = "test-score"

    def build(self, items: Distributions, valuation: Valuation, size: int) -> SketchedItems:
        if size * len(items) > MOST_SCORES:
            raise InputError(f"test scores need the size times the items within {MOST_SCORES:,}")
        scores = valuation.replicated(items, size)
        return SketchedScores(valuation=valuation, labels=items.names, scores=scores)
