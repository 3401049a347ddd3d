"""Series drawn from a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from finitum import InputError
from finitum.arrays import Floats, Ints
from finitum.options import build_component
from finitum_networks.series.reduction import to_chain
from finitum_networks.series.snapshots import MOST_EDGES, Series
from finitum_networks.series.terms import DyadicTerm, Term, covariates, outcomes

Seed = int | np.random.Generator


class RunawayError(InputError):
    """A simulation would hold too many edges."""


def simulate(
    start: Series,
    coefficients: Mapping[Any, float],
    steps: int,
    *,
    seed: Seed = 0,
    most_edges: int = MOST_EDGES,
) -> Series:
    """The first snapshot of `start`, then `steps` more. Keys are terms or their names."""
    terms = [build_component(Term, term) for term in coefficients]
    if not terms or not all(isinstance(term, DyadicTerm) for term in terms):
        raise InputError("give a coefficient for each dyadic term, or use `simulate_loyalty`")
    weights = np.array(list(coefficients.values()), np.float64)
    if not np.isfinite(weights).all():
        raise InputError("coefficients must be finite")
    return run_chain(start, terms, weights, steps, np.random.default_rng(seed), most_edges)[0]


def run_chain(
    start: Series,
    terms: Sequence[DyadicTerm],
    weights: Floats,
    steps: int,
    random: np.random.Generator,
    most_edges: int,
    should_stop: Callable[[], bool] = bool,
) -> tuple[Series, Floats]:
    """A series, shorter if told to stop; and the gradient of its log-likelihood at `weights`."""
    from finitum_networks.series.drawing import draw_graph

    dyads, snapshots, score = start.dyads, [start.snapshots[0]], np.zeros(len(weights))
    for _ in range(steps):
        listed, matrix = covariates(terms, snapshots[-1], dyads, start.names)
        chances = chance(weights @ matrix)
        elsewhere = chances[-1]
        if elsewhere * dyads.count > most_edges:
            raise RunawayError(f"the simulation has too many edges at step {len(snapshots)}")
        snapshots.append(draw_graph(dyads.count, listed, chances, elsewhere, random))
        successes, trials = outcomes(listed, snapshots[-1], dyads)
        score += matrix @ (successes - trials * chances)
        most_edges -= len(snapshots[-1])
        if should_stop():
            break
    return attrs.evolve(start, snapshots=snapshots), score


def simulate_loyalty(start: Series, values: ArrayLike, steps: int, *, seed: Seed = 0) -> Series:
    """The first snapshot of `start`, then `steps` more, given each node's loyalty value."""
    from finitum_networks.series.drawing import draw_changes

    dyads, random = start.dyads, np.random.default_rng(seed)
    given = np.asarray(values, np.float64)
    if given.shape != (dyads.nodes,) or not (given < np.inf).all():
        raise InputError(f"give {dyads.nodes} values, one a node, each a number or -inf")
    # Rounding to coarse levels counts the expected changes without visiting every pair.
    levels, sizes = np.unique(given.clip(-50, 50).round(1), return_counts=True)
    if steps * (sizes @ chance(levels[:, None] + levels) @ sizes) / 2 > MOST_EDGES:
        raise RunawayError(f"these values would change more than {MOST_EDGES:,} edges")
    order = np.argsort(-given)

    def one_way() -> list[Ints]:
        return [order[end] for end in np.divmod(draw_changes(given[order], random), dyads.nodes)]

    def changes() -> Ints:
        if dyads.directed:
            return dyads.graph(*np.hstack([one_way(), one_way()[::-1]]))
        return dyads.graph(*one_way())

    sequence = attrs.evolve(start, snapshots=[changes() for _ in range(steps)])
    return to_chain(start.snapshots[0], sequence, "symmetric-difference")


def chance(log_odds: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return chances
