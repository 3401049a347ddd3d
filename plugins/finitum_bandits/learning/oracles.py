"""Choosing the set that is best for the estimated arms."""

from typing import cast

import numpy as np

from finitum.arrays import Floats, Ints
from finitum.distributions.sweeps import excesses, sweep
from finitum.kernels import kernel
from finitum_bandits.learning.estimates import estimate
from finitum_bandits.learning.handle import Handle

LARGEST_ONLY = cast(int, np.int64(1))
"""The count for `sweep`. A literal 1 would have numba compile a second copy of it."""


@kernel
def select_two_point(handle: Handle, chosen: Ints) -> None:
    """The exact oracle for two-point arms."""
    memory = handle.memory
    estimate(memory, handle.random)
    best_two_point_set(memory.values, memory.chances, memory.order, memory.worth, chosen)


@kernel(_nrt=False, forceinline=True)
def best_two_point_set(
    values: Floats, chances: Floats, order: Ints, worth: Floats, chosen: Ints
) -> None:
    """Fill `chosen` with a best set, by falling value, in O(arms x size) once `order` is sorted.

    `worth[place, room]` is the most that `room` arms from `order[place:]` give. Its last row and
    first column must be 0.
    """
    arms, size = len(order), len(chosen)
    _sort_by_falling_value(order, values)
    for place in range(arms - 1, -1, -1):
        value, chance = values[order[place]], chances[order[place]]
        for room in range(1, size + 1):
            taken = chance * value + (1 - chance) * worth[place + 1, room - 1]
            worth[place, room] = max(taken, worth[place + 1, room])
    room = size
    for place in range(arms):
        value, chance = values[order[place]], chances[order[place]]
        taken = chance * value + (1 - chance) * worth[place + 1, room - 1]
        if taken >= worth[place + 1, room] or arms - place == room:
            chosen[size - room] = order[place]
            room -= 1
            if room == 0:
                break


@kernel
def select_two_point_greedily(handle: Handle, chosen: Ints) -> None:
    """The greedy oracle for two-point arms, in O(arms) a place."""
    memory = handle.memory
    estimate(memory, handle.random)
    values, chances, order, worth = memory.values, memory.chances, memory.order, memory.worth
    _sort_by_falling_value(order, values)
    is_chosen, below = worth[:, 0], worth[:, 1]
    is_chosen[:] = 0
    for turn in range(len(chosen)):
        # What the arms already chosen give from each place on.
        for place in range(len(order) - 1, -1, -1):
            chance = chances[order[place]] * is_chosen[place]
            below[place] = chance * values[order[place]] + (1 - chance) * below[place + 1]
        best, best_gain, reached = 0, -np.inf, 1.0
        for place in range(len(order)):
            arm = order[place]
            gain = reached * chances[arm] * (values[arm] - below[place])
            if is_chosen[place]:
                reached *= 1 - chances[arm]
            elif gain > best_gain or (gain == best_gain and arm < order[best]):
                best, best_gain = place, gain
        chosen[turn], is_chosen[best] = order[best], 1


@kernel(inline="always")
def _sort_by_falling_value(order: Ints, values: Floats) -> None:
    """Shell's sort, which allocates nothing and gains from last round's order being nearly right.

    Ties go by the arm's number, so the result does not depend on that order.
    """
    gap = 1
    while 13 * gap < len(order):
        gap = 3 * gap + 1
    while gap:
        for place in range(gap, len(order)):
            arm, hole = order[place], place
            while hole >= gap:
                other = order[hole - gap]
                if values[other] > values[arm] or (values[other] == values[arm] and other < arm):
                    break
                order[hole] = other
                hole -= gap
            order[hole] = arm
        gap //= 3


@kernel
def select_greedily(handle: Handle, chosen: Ints) -> None:
    """The greedy oracle, for arms of any finite support."""
    starts, values, probabilities = estimated_arms(handle)
    arms = np.arange(len(starts) - 1)
    levels, vacancy, areas = np.zeros(1), np.ones(1), np.zeros(1)
    for place in range(len(chosen)):
        if place:
            _, falling, vacant = sweep(starts, values, probabilities, chosen[:place], LARGEST_ONLY)
            levels, vacancy, areas = _rising(falling, vacant)
        gains = excesses(starts, values, probabilities, arms, levels, vacancy, areas)
        for earlier in range(place):
            gains[chosen[earlier]] = -1.0
        best = 0
        for arm in range(len(arms)):
            if gains[arm] > gains[best]:
                best = arm
        chosen[place] = best


@kernel
def _rising(falling: Floats, vacant: Floats) -> tuple[Floats, Floats, Floats]:
    """A sweep's step function by rising level, with the area under it up to each."""
    steps = len(falling)
    levels, vacancy, areas = np.zeros(steps), np.zeros(steps), np.zeros(steps)
    for step in range(steps):
        levels[step], vacancy[step] = falling[steps - 1 - step], vacant[steps - 1 - step]
        if step:
            areas[step] = areas[step - 1] + (levels[step] - levels[step - 1]) * vacancy[step - 1]
    return levels, vacancy, areas


@kernel
def estimated_arms(handle: Handle) -> tuple[Ints, Floats, Floats]:
    """This round's estimates, as the arrays of a `Distributions`."""
    memory = handle.memory
    estimate(memory, handle.random)
    arms = len(memory.order)
    atom = end = memory.starts[-1] + arms
    starts, values, probabilities = np.empty(arms + 1, np.int64), np.zeros(end), np.zeros(end)
    starts[arms] = 0
    # From the top down, since a sub-arm gives the outcome only if all above it failed.
    for arm in range(arms - 1, -1, -1):
        first, all_failed, previous = memory.starts[arm], 1.0, np.inf
        for row in range(memory.starts[arm + 1] - 1, first - 2, -1):
            value, chance = (
                (memory.values[row], memory.chances[row]) if row >= first else (0.0, 1.0)
            )
            if all_failed * chance > 0:
                if value < previous:
                    atom -= 1
                values[atom] = previous = value
                probabilities[atom] += all_failed * chance
                all_failed *= 1 - chance
        starts[arm] = atom - end
    for arm in range(arms + 1):
        starts[arm] += end - atom
    return starts, values[atom:], probabilities[atom:]
