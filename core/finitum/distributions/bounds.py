"""Upper bounds on the best sets, each from a linear function that lies above the objective."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finitum.arrays import Bools, Floats, Ints
from finitum.context import importing
from finitum.distributions.objective import Envelope, Objective, as_members, weighted_rows

Sets = Sequence[Sequence[int]]
ROOT_STEPS = 12
_STEP_LENGTHS = 0.5 ** np.arange(8.0)


class Plane(NamedTuple):
    """No completion is worth more than `constant` plus its items' `slopes[group, item]`.

    A slope of minus infinity bars the item from the group.
    """

    constant: float
    slopes: Floats

    def highest(self, rooms: Sequence[int]) -> tuple[float, Bools]:
        """The plane's maximum with `rooms` more items a group, and the items that reach it."""
        picked = np.zeros(self.slopes.shape, np.bool_)
        for group, room in enumerate(rooms):
            if room:
                picked[group, np.argpartition(self.slopes[group], -room)[-room:]] = True
        if len(rooms) > 1 and picked.sum(axis=0).max() > 1:
            with importing():
                from scipy.optimize import linear_sum_assignment

            places = np.repeat(np.arange(len(rooms)), rooms)
            contenders = np.argpartition(self.slopes, -len(places), axis=1)[:, -len(places) :]
            items = np.unique(contenders)
            try:
                rows, columns = linear_sum_assignment(-self.slopes[:, items][places])
            except ValueError:  # Too few items are left to fill the groups.
                return -np.inf, picked
            picked[:] = False
            picked[places[rows], items[columns]] = True
        return self.constant + float(self.slopes[picked].sum()), picked


def gain_plane(objectives: Sequence[Objective], sets: Sets, allowed: Bools) -> Plane:
    """By submodularity, items add no more together than apart."""
    constant, slopes = 0.0, np.full(allowed.shape, -np.inf)
    for group, objective in enumerate(objectives):
        members, items = as_members(sets[group]), np.flatnonzero(allowed[group])
        constant += objective.value(members)
        if len(items):
            slopes[group, items] = objective.gains(members)(items)
    return Plane(constant, slopes)


def tangent_plane(
    objectives: Sequence[Objective],
    sets: Sets,
    allowed: Bools,
    rooms: Sequence[int],
    shares: Floats,
    steps: int,
    enough: float,
) -> tuple[float, Plane]:
    """The lowest tangent to the envelopes in some Frank-Wolfe steps, which move `shares`."""
    curves, linear = {}, allowed.copy()
    for group, objective in enumerate(objectives):
        if rooms[group] and (envelope := objective.envelope) is not None:
            curves[group] = _Curve(envelope, sets[group], np.flatnonzero(allowed[group]))
            linear[group] = False
    flat = [group for group in range(len(objectives)) if group not in curves]
    rest = gain_plane([objectives[g] for g in flat], [sets[g] for g in flat], linear[flat])
    best: list[tuple[float, Plane]] = []
    for step in range(steps if curves else 1):
        constant, slopes = rest.constant, np.full(allowed.shape, -np.inf)
        slopes[flat] = rest.slopes
        for group, curve in curves.items():
            offset, slopes[group, curve.items] = curve.tangent(shares[group])
            constant += offset
        plane = Plane(constant, slopes)
        bound, picked = plane.highest(rooms)
        best.append((bound, plane))
        if bound <= enough or step == steps - 1 or np.array_equal(picked, shares):
            break
        direction = picked - shares
        heights = _STEP_LENGTHS * (direction[flat] * np.where(linear[flat], rest.slopes, 0)).sum()
        for group, curve in curves.items():
            heights += curve.along(direction[group])
        shares += _STEP_LENGTHS[heights.argmax()] * direction
    return min(best, key=lambda found: found[0])


def shares_of(sets: Sets, item_count: int) -> Floats:
    shares = np.zeros((len(sets), item_count))
    for group, members in enumerate(sets):
        shares[group, as_members(members)] = 1
    return shares


def upper_bound(objectives: Sequence[Objective], sets: Sets) -> float:
    """A value that no disjoint sets of the same sizes exceed. Good `sets` make it tight."""
    sizes, shares = [len(members) for members in sets], shares_of(sets, objectives[0].item_count)
    empty: Sets = [[] for _ in sets]
    anything = np.ones(shares.shape, np.bool_)
    bound = gain_plane(objectives, empty, anything).highest(sizes)[0]
    if any(objective.envelope is None for objective in objectives):
        constant, slopes = gain_plane(objectives, sets, shares == 0)
        bound = min(bound, Plane(constant, np.maximum(slopes, 0)).highest(sizes)[0])
    tangent = tangent_plane(objectives, empty, anything, sizes, shares, ROOT_STEPS, -np.inf)
    return float(min(bound, tangent[0]))


class _Curve:
    """One group's envelope, as a function of the shares of the items that may still join."""

    def __init__(self, envelope: Envelope, members: Sequence[int], items: Ints) -> None:
        self.items, self.weights, self.cap = items, envelope.weights, envelope.cap
        everything = len(items) == len(envelope.hazards)
        self.hazards = envelope.hazards if everything else envelope.hazards[items]
        self.settled = envelope.hazards[as_members(members)].sum(axis=0)
        self.peaks = self.hazards.max(axis=0, initial=0.0)
        self.load = np.zeros_like(self.weights)

    def tangent(self, shares: Floats) -> tuple[float, Floats]:
        self.load = self._total(shares)
        heights, rises = _capped_poisson(self.settled + self.load, self.cap)
        gradient = self.weights * rises
        constant = float(self.weights @ heights - gradient @ self.load)
        # This much hazard lifts the tangent to the cap; counting more would only loosen it.
        ample = self.cap + self.load
        cut = np.flatnonzero((self.peaks > ample) & (rises > 1e-12))
        slopes = weighted_rows(np.minimum(self.hazards[:, cut], ample[cut]), gradient[cut])
        gradient[cut] = 0
        return constant, slopes + weighted_rows(self.hazards, gradient)

    def along(self, direction: Floats) -> Floats:
        """The envelope at each step length from the last tangent's point."""
        totals = self.settled + self.load + np.outer(_STEP_LENGTHS, self._total(direction))
        return _capped_poisson(totals, self.cap)[0] @ self.weights

    def _total(self, shares: Floats) -> Floats:
        held = shares[self.items]
        used = np.flatnonzero(held)
        total: Floats = held[used] @ self.hazards[used]
        return total


def _capped_poisson(means: Floats, cap: int) -> tuple[Floats, Floats]:
    """`E min(N, cap)`, and its derivative `P(N < cap)`."""
    heights, chance = -cap * np.expm1(-means), np.exp(-means)
    rises = chance
    for number in range(1, cap):
        chance = chance * means / number
        heights, rises = heights - (cap - number) * chance, rises + chance
    return heights, rises
