"""The update rules, bounds and oracles of the built-in bandits."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special

import finitum
from finitum.interfaces.bandit import Game
from finitum.testing import check_bandit
from finitum_bandits import Cucb, CucbGeneral, CucbOrdered, KMax, Thompson
from finitum_bandits.learning import estimates

from .plain import BANDITS, Scripted, Wrapped, best_worth, two_point, worth


def counts(bandit, rounds, **rules):
    """Each arm's (value, wins, failures), or its failures while it is unseen."""
    learner = bandit.open(Game(arms=4, size=3, **rules), np.random.default_rng(0))
    for feedback in rounds:
        learner.update(*feedback)
    return [arm["seen"] or arm["unseen_failures"] for arm in learner.state()["arms"]]


def knowing(bandit, arms, size, two_point):
    """A learner whose estimates are these sub-arms, each (value, wins, failures)."""
    saved = [{"seen": seen, "unseen_failures": 1, "history": []} for seen in arms]
    game = Game(arms=len(arms), size=size, two_point=two_point)
    return bandit.open(game, np.random.default_rng(0), {"rounds": 9, "arms": saved})


def test_only_played_arms_learn_and_an_empty_round_fails_them_all():
    for bandit in (Cucb(), CucbGeneral(), Thompson()):
        assert counts(bandit, [([0, 1, 2], None, 0)]) == [1, 1, 1, 0]


def test_the_three_algorithms_treat_an_unseen_arm_differently():
    rounds = [([0, 1, 2], 1, 0.5), ([0, 1, 2], 1, 0.5), ([0, 1, 2], 0, 0.8)]
    second = [[0.5, 2, 0]]
    assert counts(CucbOrdered(), rounds, ranks=(0, 1, 2, 3)) == [[[0.8, 1, 2]], second, 0, 0]
    assert counts(CucbGeneral(), rounds) == [[[0.8, 1, 0]], second, 0, 0]
    assert counts(Cucb(), rounds) == [[[0.8, 1, 0]], second, 3, 0]


def test_thompson_keeps_the_failures_below_the_value_first_seen():
    rounds = [([0, 1], 1, 0.3), ([0, 2], 2, 0.9), ([0, 1], None, 0), ([0, 1], 0, 0.6)]
    assert counts(Thompson(), rounds)[0] == [[0.6, 1, 2]]


@pytest.mark.parametrize(("ordered", "failures"), [(True, 1), (False, 0)])
def test_a_tie_fails_only_the_arms_known_to_come_first(ordered, failures):
    rounds = [([0], 0, 0.5), ([2], 2, 0.5), ([0, 1, 2], 1, 0.5)]
    learnt = counts(Cucb(), rounds, ordered_ties=ordered)
    assert learnt[:3] == [[[0.5, 1, failures]], [[0.5, 1, 0]], [[0.5, 1, 0]]]


def test_censored_counts_recover_a_law_of_finite_support():
    random, laws = np.random.default_rng(0), [[0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4]]
    outcomes = np.array([random.choice([0, 0.25, 0.5, 1], 20_000, p=law) for law in laws]).T
    rounds = [([0, 1], int(x.argmax()) if x.any() else None, x.max()) for x in outcomes]
    for law, seen in zip(laws, counts(Thompson(), rounds, two_point=False), strict=False):
        hazards = [wins / (wins + failures) for _, wins, failures in seen]
        assert hazards == pytest.approx((law / np.cumsum(law))[1:], abs=0.025)


def test_the_kl_bound_matches_a_root_finder():
    for mean, limit in itertools.product([0, 1e-6, 0.01, 0.3, 0.9, 0.9999], [1e-7, 1e-3, 0.2, 9]):

        def excess(bound, mean=mean, limit=limit):
            return special.rel_entr([mean, 1 - mean], [bound, 1 - bound]).sum() - limit

        top = 1 - 1e-15
        root = optimize.brentq(excess, mean, top, xtol=1e-15) if excess(top) > 0 else 1
        bound = estimates.kl_upper_bound(float(mean), float(limit))
        assert bound - mean == pytest.approx(root - mean, rel=1e-5)


def test_an_unseen_value_follows_its_posterior():
    history = np.array([[0, 1, 0], [0.5, 2, 0], [1.5, 4, 0]], float)
    uniforms = (np.arange(1000) + 0.5) / 1000
    drawn = np.array([estimates.draw_unseen_value(history, 0, 3, 2.0, u) for u in uniforms])
    masses = np.array([0.5 / 2, 1 / 4, 0.5 / 8])
    shares = np.histogram(drawn[:, 0], [0, 0.5, 1.5, 2])[0] / 1000
    assert shares == pytest.approx(masses / masses.sum(), abs=2e-3)
    assert (drawn[:, 1] == np.select([drawn[:, 0] > 1.5, drawn[:, 0] > 0.5], [7, 3], 1)).all()


@pytest.mark.parametrize("is_two_point", [True, False])
def test_oracles_match_enumeration(is_two_point):
    random = np.random.default_rng(3)
    for _ in range(40):
        size, sub_arms, laws = int(random.integers(1, 5)), [], []
        for _ in range(random.integers(size, 7)):
            values = np.sort(random.choice(8, 1 if is_two_point else 2, replace=False) + 1) / 8
            sub_arms.append([[v, random.integers(1, 9), random.integers(9)] for v in values])
            laws.append([(0, 1)])
            for value, wins, failures in sub_arms[-1]:
                chance = wins / (wins + failures)
                laws[-1] = [(v, p * (1 - chance)) for v, p in laws[-1]] + [(value, chance)]
        exact = knowing(Cucb(c=0, oracle="exact"), sub_arms, size, is_two_point).select()
        assert worth(laws, exact) == pytest.approx(best_worth(laws, size))
        greedy = knowing(Cucb(c=0, oracle="greedy"), sub_arms, size, is_two_point).select()
        assert len(set(exact)) == len(set(greedy)) == size
        for place in range(size):
            rivals = [worth(laws, {*greedy[:place], arm}) for arm in range(len(laws))]
            assert worth(laws, greedy[: place + 1]) == pytest.approx(max(rivals))


def test_the_best_of_many_arms_matches_enumeration():
    values, chances = np.random.default_rng(5).random((2, 70))
    best, value = KMax(values=values, probabilities=chances, size=2).best(lambda: False)
    assert value == pytest.approx(best_worth(two_point(values, chances), 2))
    assert value == pytest.approx(worth(two_point(values, chances), best))


@pytest.mark.parametrize("bandit", [*BANDITS, {"name": "thompson", "oracle": "greedy"}], ids=str)
def test_built_in_bandits_pass_the_kit(bandit):
    assert check_bandit(bandit) is None


@pytest.mark.parametrize(
    ("bandit", "fault"),
    [
        (Wrapped(inner=Thompson(), tamper=lambda state: None), "does not continue"),
        (Wrapped(inner=Cucb(), tamper=lambda state: state | {"rounds": 0}), "does not continue"),
        (Scripted(sets=[[0, 0]]), "2 different arms"),
    ],
)
def test_the_kit_catches_a_faulty_bandit(bandit, fault):
    with pytest.raises(finitum.CheckError, match=fault):
        check_bandit(bandit)
