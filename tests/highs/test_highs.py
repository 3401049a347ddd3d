"""The HiGHS back end, on programs whose answers are known by hand or by enumeration."""

import itertools

import highspy
import numpy as np
import pytest

from finitum import Program, SparseRows
from finitum_highs import HighsBackend


def program(cost, rows, row_lower, row_upper, upper=1.0, **more):
    size = len(cost)
    return Program(
        cost=np.array(cost, float),
        lower=np.zeros(size),
        upper=np.full(size, upper),
        matrix=SparseRows.from_dense(np.array(rows, float)),
        row_lower=np.array(row_lower, float),
        row_upper=np.array(row_upper, float),
        **more,
    )


def test_linear_program_with_duals():
    found = HighsBackend().solve(program([-3, -2], [[1, 1], [1, 0]], [-np.inf] * 2, [4, 3], np.inf))
    assert (found.status, found.bound) == ("optimal", -11)
    assert (found.point.tolist(), found.row_duals.tolist()) == ([3, 1], [-2, -1])


def test_infeasible_program():
    assert HighsBackend().solve(program([1], [[1]], [2], [3])).status == "infeasible"


def test_quadratic_program_is_unbiased():
    found = HighsBackend().solve(
        program([0, 0], [[1, 1]], [3e6], [3e6], np.inf, curvature=np.array([1.0, 2.0]))
    )
    assert found.point == pytest.approx([2e6, 1e6], abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_knapsacks_are_solved_with_no_gap(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(100, 200, 12)
    values = weights * 10_000 + rng.integers(0, 9, 12)
    knapsack = program(-values, [weights], [0], [900], integer=np.ones(12, bool))
    best = max(values @ x for x in itertools.product((0, 1), repeat=12) if weights @ x <= 900)
    assert values @ HighsBackend().solve(knapsack, lambda: False).point.round() == best


def test_a_hard_program_stops_when_asked():
    rows = np.random.default_rng(0).integers(0, 100, (6, 50))
    half = rows.sum(axis=1) // 2
    market_split = program(np.ones(50), rows, half, half, integer=np.ones(50, bool))
    assert HighsBackend().solve(market_split, lambda: True).status == "stopped"


def test_a_feasible_program_that_the_pre_solve_calls_infeasible():
    rows = [
        [0, 1, 0, 3, 2, 0, 3, 0, 2, 1, 0, 0, 2, 1, 0],
        [0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 0, 0, 2, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 3, 1, 2, 0, 2, 0, 0, 0],
        [1, 0, 1, 0, 2, 4, 0, 3, 0, 1, 0, 3, 0, 0, 1],
        [0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 0, 1],
        *(np.arange(6)[:, None] == [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 5, 5]),
    ]
    cost = [-1, -2, -1, -4, -2, 0, -4, 0, -3, -2, 0, 0, -3, -2, -1]
    sides = [-np.inf] * 6 + [1] * 6, [3, 2, 2, 3, 8, 5] + [1] * 6
    found = HighsBackend().solve(program(cost, rows, *sides, integer=np.ones(15, bool)))
    assert (found.status, found.bound) == ("optimal", pytest.approx(-6))


def test_a_user_of_highs_with_other_threads_is_no_obstacle():
    theirs = highspy.Highs()
    theirs.silent()
    theirs.setOptionValue("threads", 3)
    theirs.addVar(0, 1)
    highspy.Highs.resetGlobalScheduler(True)
    try:
        assert theirs.run() == highspy.HighsStatus.kOk
        ours = program([-1], [[2]], [0], [5], 9, integer=np.ones(1, bool))
        assert HighsBackend().solve(ours).bound == -2
        assert theirs.run() == highspy.HighsStatus.kOk
    finally:
        highspy.Highs.resetGlobalScheduler(True)
