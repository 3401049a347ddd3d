"""Brute force, which shares nothing with the code under test."""

import itertools
import math

import numpy as np

from finitum.distributions import Distributions

VALUATIONS = [
    ("max", max),
    ("top", lambda x: sum(sorted(x)[-2:])),
    ({"name": "top", "h": 3}, lambda x: sum(sorted(x)[-3:])),
    ("ces", lambda x: math.hypot(*x)),
    ({"name": "ces", "r": 40}, lambda x: sum(v**40 for v in x) ** (1 / 40)),
    ("power-sum", lambda x: sum(x) ** 0.5),
    ({"name": "power-sum", "r": 0.02}, lambda x: sum(x) ** 0.02),
    ({"name": "power-sum", "r": 0.99}, lambda x: sum(x) ** 0.99),
    ({"name": "ces", "r": 1}, sum),
    ({"name": "saturating", "rate": 0.3}, lambda x: 1 - math.exp(-0.3 * sum(x))),
    ("success", lambda x: 1 - math.prod(1 - v for v in x)),
]


def random_items(seed, count=7, top=10.0):
    """Few atoms each, with ties, zeros and certain values among them."""
    rng = np.random.default_rng(seed)
    pool = np.append(rng.random(8) ** 2, [0, 1]) * top
    sizes = rng.integers(1, 5, count)
    return Distributions.from_atoms((rng.choice(pool, n), rng.dirichlet([0.6] * n)) for n in sizes)


def expectation(function, items, members):
    outcomes = itertools.product(*(zip(*items.atoms(item), strict=True) for item in members))
    return sum(
        math.prod(p for _, p in outcome) * function([x for x, _ in outcome]) for outcome in outcomes
    )


def optimum(worths, sizes, free):
    """The best total over disjoint sets; `worths` has one function of a sorted tuple a group."""
    if not sizes:
        return 0.0
    return max(
        worths[0](chosen) + optimum(worths[1:], sizes[1:], [i for i in free if i not in chosen])
        for chosen in itertools.combinations(free, sizes[0])
    )
