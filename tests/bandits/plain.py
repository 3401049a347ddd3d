"""Enumeration, and bandits in plain Python, to test against."""

import copy
import itertools
import math

import attrs
import numpy as np

import finitum
from finitum_bandits import KMax

VALUES = np.arange(1, 10) / 10
CASES = {
    "D1": [0.2] * 6 + [0.5] * 3,
    "D2": [0.9] + [0.2] * 5 + [0.5] * 3,
    "D3": [0.2] * 6 + [0.5, 0.5, 0.1],
    "D4": [0.2] * 4 + [0.7] * 3 + [0.05] * 2,
}
BANDITS = ["cucb-ordered", "cucb-general", "cucb", "kl-ucb", "thompson"]


def case(name, shuffle=None):
    order = np.arange(9) if shuffle is None else np.random.default_rng(shuffle).permutation(9)
    return KMax(values=VALUES[order], probabilities=np.array(CASES[name])[order], size=3)


def simulate(problem, bandit, rounds, repeats=1, **settings):
    solver = {"bandit": bandit, "rounds": rounds, "repeats": repeats}
    return finitum.solve(problem, solver, **settings).answer


def two_point(values, chances):
    return [[(0, 1 - p), (v, p)] for v, p in zip(values, chances, strict=True)]


def worth(arms, members):
    """The expected maximum, over every joint outcome. An arm is a list of (value, chance)."""
    joint = itertools.product(*(arms[member] for member in members))
    return sum(max(v for v, _ in atoms) * math.prod(p for _, p in atoms) for atoms in joint)


def best_worth(arms, size):
    return max(worth(arms, members) for members in itertools.combinations(range(len(arms)), size))


@attrs.frozen(kw_only=True)
class Scripted(finitum.Bandit):
    """Plays some sets in turn, and logs the feedback."""

    sets: list
    log: object = attrs.field(factory=list)

    def open(self, game, random, state=None):
        return _Script(itertools.cycle(self.sets), self.log)


@attrs.define
class _Script(finitum.Learner):
    sets: object
    log: list

    def select(self):
        return next(self.sets)

    def update(self, played, winner, value):
        self.log.append((winner, value))

    def state(self):
        return {}


@attrs.frozen(kw_only=True)
class Wrapped(finitum.Bandit):
    """A built-in bandit without its kernels, whose saved state may be tampered with."""

    inner: finitum.Bandit
    tamper: object = copy.copy

    def open(self, game, random, state=None):
        return _Wrapper(self.inner.open(game, random, state and self.tamper(state)))


@attrs.define
class _Wrapper(finitum.Learner):
    inner: finitum.Learner

    def select(self):
        return self.inner.select()

    def update(self, played, winner, value):
        self.inner.update(played, winner, value)

    def state(self):
        return self.inner.state()
