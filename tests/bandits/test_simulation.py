"""The simulator and the problem."""

import itertools

import numpy as np
import pytest

import finitum
from finitum.registry import current_registry
from finitum_bandits import KMax, Thompson

from .plain import CASES, VALUES, Scripted, Wrapped, best_worth, case, simulate, two_point, worth

SAMPLES = {"a": [0, 0, 5, 30], "b": [18, 19, 19, 20], "c": [0, 1, 38, 40], "d": [1, 2, 3, 3]}
TABLE = {
    "item": [a for a in SAMPLES for _ in range(4)],
    "value": [*itertools.chain(*SAMPLES.values())],
}


def test_known_best_sets():
    answer = simulate(case("D4"), "cucb", 1)
    assert (answer["best_set"], answer["best_value"]) == (["5", "6", "7"], pytest.approx(0.6475))
    problem = KMax(values=[2, 11, 100], probabilities=[1, 0.1, 0.01], size=2, max_value=100)
    answer = simulate(problem, "cucb", 1)
    assert (answer["best_set"], answer["best_value"]) == (["1", "3"], pytest.approx(2.98))


def test_regret_and_plays_of_a_fixed_schedule():
    sets, arms = [[0, 1, 2], [8, 4, 0], [4, 5, 6]], two_point(VALUES, CASES["D4"])
    answer = simulate(case("D4"), Scripted(sets=sets), 300, repeats=2)
    expected = 100 * sum(best_worth(arms, 3) - worth(arms, members) for members in sets)
    assert answer["regret"] == pytest.approx({"mean": expected, "se": 0})
    assert list(answer["plays"].values()) == [200, 100, 100, 0, 200, 100, 100, 0, 100]


def test_outcomes_have_the_right_law_and_do_not_depend_on_the_bandit():
    def log(size, *sets):
        bandit = Scripted(sets=list(sets))
        simulate(KMax(samples=TABLE, size=size), bandit, 4000, seed=7)
        return np.array([value for _, value in bandit.log])

    first, third = log(1, [0]), log(1, [2])
    assert (log(2, [0, 2], [2, 0]) == np.maximum(first, third)).all()
    assert (log(1, [3], [0])[1::2] == first[1::2]).all()
    joint = [np.mean((first == a) & (third == c)) for a in (0, 5, 30) for c in SAMPLES["c"]]
    assert joint == pytest.approx([1 / 8] * 4 + [1 / 16] * 8, abs=0.017)


@pytest.mark.parametrize("problem", [case("D3"), KMax(samples=TABLE, size=2)], ids=["two", "many"])
def test_threads_and_plain_python_change_nothing(problem):
    answer = simulate(problem, "thompson", 400, 5, threads=1)
    assert simulate(problem, "thompson", 400, 5, threads=3) == answer
    assert simulate(problem, Wrapped(inner=Thompson()), 400, 5) == answer | {"bandit": "Wrapped"}
    assert simulate(problem, "thompson", 400, 5, seed=1) != answer


@pytest.mark.parametrize(
    ("bandit", "oracle", "expected"),
    [
        ("cucb-ordered", "greedy", [32, 30, 29, 129]),
        ("cucb-general", "greedy", [40, 37, 37, 146]),
        ("cucb", "greedy", [34, 33, 32, 134]),
        ("kl-ucb", "exact", [16, 15, 22]),
        ("thompson", "exact", [13, 12, 17, 10]),
    ],
)
def test_regrets_match_a_separate_implementation(bandit, oracle, expected):
    for name, regret in zip(CASES, expected, strict=False):
        policy = {"name": bandit, "oracle": oracle}
        answers = [simulate(case(name, seed), policy, 5000, seed=seed) for seed in range(25)]
        mean = np.mean([answer["regret"]["mean"] for answer in answers])
        assert mean == pytest.approx(regret, rel=0.2, abs=3)


@pytest.mark.parametrize("name", CASES)
def test_the_default_has_under_half_the_regret_of_cucb(name):
    default = finitum.solve(case(name, 1), {"rounds": 100_000, "repeats": 4}).score.value
    assert default < simulate(case(name, 1), "cucb", 100_000, 4)["regret"]["mean"] / 2


@pytest.mark.parametrize("bandit", ["cucb", "thompson"])
def test_regret_scales_with_the_values(bandit):
    scaled = KMax(values=VALUES * 1024, probabilities=CASES["D4"], size=3, max_value=1024)
    expected = 1024 * simulate(case("D4"), bandit, 2000)["regret"]["mean"]
    assert simulate(scaled, bandit, 2000)["regret"]["mean"] == pytest.approx(expected)


@pytest.mark.parametrize("bandit", ["cucb", "kl-ucb", "thompson"])
@pytest.mark.parametrize("samples", [True, False])
def test_regret_flattens_with_samples_and_with_equal_values(bandit, samples):
    clicks = KMax(values=[1] * 5, probabilities=[0.1, 0.5, 0, 0.2, 0.6], size=2)
    answer = simulate(KMax(samples=TABLE, size=2) if samples else clicks, bandit, 30_000)
    if samples:
        laws = [[(value, 0.25) for value in row] for row in SAMPLES.values()]
        assert answer["best_value"] == pytest.approx(best_worth(laws, 2))
    assert all(answer["plays"][arm] > 24_000 for arm in answer["best_set"])


def test_real_samples_are_replayed(shared):
    problem = KMax(samples=shared / "data/items/stackexchange_academia.csv", size=3)
    curve = simulate(problem, "thompson", 3000)["curve"]["mean"]
    assert curve[-1] - curve[-21] < curve[-81]


def test_a_time_limit_gives_the_rounds_reached_and_no_score():
    result = finitum.solve(case("D1"), {"rounds": 10**11}, time_limit=0.1)
    assert (result.stopped, result.score.value) == ("time-limit", None)
    assert 0 < result.answer["rounds"] == result.answer["curve"]["round"][-1] < 10**11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": [0.5, -1]}, "values: the value of arm 2 is negative"),
        ({"values": [0.5, 7]}, "arm 2 is above 1; set `max_value`"),
        ({"probabilities": [1.5, 0]}, "arm 1 is not between 0 and 1"),
        ({"probabilities": [1]}, "2 values but 1 probabilities"),
        ({"probabilities": None}, "go together"),
        ({"samples": TABLE}, "give one of"),
        ({"size": 3}, "only 2 arms"),
        ({"size": 0}, "size: must be from 1"),
        ({"max_value": float("inf")}, "max_value: must be"),
    ],
)
def test_bad_problems_are_refused(options, message):
    with pytest.raises(finitum.InputError, match=message):
        KMax(**{"values": [0.5, 1], "probabilities": [0.5, 0.5], "size": 1} | options)


def test_bad_tables_and_unsuited_bandits_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("Arm;Value;Probability\nx;0,5;0,5\ny;0,25;1,25\n")
    with pytest.raises(finitum.InputError, match=r"a.csv, row 3.*between 0 and 1"):
        finitum.solve(KMax(arms=tmp_path / "a.csv", size=1))
    with pytest.raises(finitum.InputError, match="below the largest sample"):
        finitum.solve(KMax(samples=TABLE, size=1, max_value=5))
    for bandit in ("cucb-ordered", "cucb-general"):
        with pytest.raises(finitum.InputError, match="needs two-point arms"):
            simulate(KMax(samples=TABLE, size=1), bandit, 10)


def test_the_example_reports_and_false_answers_are_caught(tmp_path):
    config = current_registry().examples()["k-max"] / "run.toml"
    result = finitum.run(config, overrides=["solver.rounds=2000"])
    result.save(tmp_path)
    assert (tmp_path / "report.html").read_text().count("<svg") == 2
    assert {row["arm"] for row in result.rows("plays")[:3]} == set(result.answer["best_set"])
    with pytest.raises(finitum.CheckError):
        result.problem.score(result.answer | {"best_value": 1})


def test_the_default_oracle_finds_the_set_that_greedy_misses():
    # Greedy starts with a, of the highest mean, and ends at 14.25; b and c give 14.6875.
    problem = KMax(
        samples={"item": [*"aaaabbbbcccc"], "value": [8, 8, 10, 16, 0, 5, 16, 20, 1, 4, 16, 20]},
        size=2,
    )
    runs = {"rounds": 20_000, "repeats": 2}
    stuck = finitum.solve(problem, runs | {"bandit": Thompson(oracle="greedy")})
    free = finitum.solve(problem, runs)
    assert "falls 0.438 short" in stuck.notes[0]
    assert stuck.answer["plays"]["a"] > 15_000
    assert (free.notes, free.answer["plays"]["a"] < 2000) == ([], True)
