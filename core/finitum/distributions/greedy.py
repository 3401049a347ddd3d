"""Lazy greedy, for one set or for several disjoint ones."""

from collections.abc import Callable, Sequence

import numpy as np

from finitum.arrays import Ints
from finitum.distributions.objective import Objective, as_members

FIRST_BATCH = 8


def greedy(
    objectives: Sequence[Objective],
    sizes: Sequence[int],
    should_stop: Callable[[], bool] = lambda: False,
    progress: Callable[[str], None] = lambda line: None,
) -> list[list[int]]:
    """Fill each group to its size, always with the item and group that gain most.

    Once told to stop, it fills the remaining places by the gains that it last computed.
    """
    sets: list[list[int]] = [[] for _ in sizes]
    pricers = [objective.gains(as_members([])) for objective in objectives]
    ceilings = np.zeros((len(sizes), objectives[0].item_count))
    stale = np.ones(ceilings.shape, np.bool_)

    def reprice(group: int, items: Ints) -> None:
        stale[group, items], step = False, objectives[group].batch
        for start in range(0, len(items), step):
            if start and should_stop():
                return
            ceilings[group, items[start : start + step]] = pricers[group](
                items[start : start + step]
            )

    for group in range(len(sizes)):
        reprice(group, np.flatnonzero(stale[group]))
    for chosen in range(sum(sizes)):
        progress(f"Chose {chosen:,} of {sum(sizes):,} items")
        hurried, batch = should_stop(), FIRST_BATCH
        while True:
            group, item = divmod(int(ceilings.argmax()), ceilings.shape[1])
            if hurried or not stale[group, item]:
                break
            items = np.flatnonzero(stale[group])
            if len(items) > batch:
                items = items[np.argpartition(ceilings[group, items], -batch)[-batch:]]
            reprice(group, items)
            batch *= 2
        sets[group].append(item)
        ceilings[:, item], stale[:, item] = -np.inf, False
        if len(sets[group]) == sizes[group]:
            ceilings[group], stale[group] = -np.inf, False
        elif not hurried:
            members = as_members(sets[group])
            pricers[group] = objectives[group].gains(members)
            if (screened := objectives[group].ceilings(members)) is not None:
                np.minimum(ceilings[group], screened, out=ceilings[group])
            stale[group] = ceilings[group] > -np.inf
            if not objectives[group].submodular:
                reprice(group, np.flatnonzero(stale[group]))
    return sets
