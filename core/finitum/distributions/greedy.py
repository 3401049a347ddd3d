"""Lazy greedy, for one set or for several disjoint ones."""

from collections.abc import Callable, Sequence

import numpy as np

from finitum.arrays import Bools, Floats
from finitum.distributions.objective import Gains, Objective, as_members

FIRST_BATCH = 8


def greedy(
    objectives: Sequence[Objective],
    sizes: Sequence[int],
    should_stop: Callable[[], bool] = lambda: False,
) -> list[list[int]]:
    """Fill each group to its size, always with the item and group that gain most.

    Once told to stop, it fills the remaining places by the gains that it last computed.
    """
    sets: list[list[int]] = [[] for _ in sizes]
    pricers = [objective.gains(as_members([])) for objective in objectives]
    everything = np.arange(objectives[0].item_count)
    ceilings = np.array([pricer(everything) for pricer in pricers])
    stale = np.zeros(ceilings.shape, np.bool_)
    for _ in range(sum(sizes)):
        hurried, batch = should_stop(), FIRST_BATCH
        while True:
            group, item = divmod(int(ceilings.argmax()), len(everything))
            if hurried or not stale[group, item]:
                break
            _refresh(pricers[group], ceilings[group], stale[group], batch)
            batch *= 2
        sets[group].append(item)
        ceilings[:, item], stale[:, item] = -np.inf, False
        if len(sets[group]) == sizes[group]:
            ceilings[group], stale[group] = -np.inf, False
        elif not hurried:
            pricers[group] = objectives[group].gains(as_members(sets[group]))
            stale[group] = ceilings[group] > -np.inf
            if not objectives[group].submodular:
                _refresh(pricers[group], ceilings[group], stale[group], len(everything))
    return sets


def _refresh(pricer: Gains, ceilings: Floats, stale: Bools, batch: int) -> None:
    """Reprice the most promising of the items whose gain is out of date."""
    items = np.flatnonzero(stale)
    if len(items) > batch:
        items = items[np.argpartition(ceilings[items], -batch)[-batch:]]
    ceilings[items], stale[items] = pricer(items), False
