import copy
from itertools import combinations, product
from math import comb

import numpy as np
import pytest

import finitum
from finitum import CheckError, Context, InputError
from finitum_networks.beta import BetaModel, Groups, diagnostics

from . import oracles


def answer_to(**options):
    return finitum.solve(BetaModel(**options)).answer


def estimates(answer):
    return {item: entry["estimate"] for item, entry in answer["beta"].items()}


def test_karate(shared):
    beta = list(estimates(answer_to(network=shared / "data/networks/karate.mtx")).values())
    assert [beta[0], beta[11], beta[33]] == pytest.approx([1.26856, -2.85166, 1.41010], abs=1e-5)


def test_dota(shared):
    answer = answer_to(groups=shared / "data/groups/dota.csv")
    assert (answer["unique"], answer["rank"]) == (True, 111)
    assert answer["lambda_1"] == pytest.approx(50.1436, abs=1e-4)
    assert answer["log_likelihood"] == pytest.approx(-6901.0916, abs=1e-4)


def test_nba(shared):
    answer = answer_to(groups={"file": shared / "data/groups/nba.csv", "ignore": [1, 2, 3, 4]})
    assert (answer["rank"], answer["items"], answer["unique"]) == (17, 19, False)
    assert len(answer["null_space"]) == 2


def test_a_path_has_no_estimate():
    answer = answer_to(network=[("a", "b"), ("b", "c"), ("c", "d")])
    assert estimates(answer) == {"a": "-inf", "b": "inf", "c": "inf", "d": "-inf"}
    assert answer["direction"] == {"a": -1, "b": 1, "c": 1, "d": -1}
    assert answer["log_likelihood"] == pytest.approx(4 * np.log(0.5))
    assert answer["diagnostics"]["polytope_slack"] == 0
    assert "does not exist" in answer["reason"]


def test_intervals_cover_the_true_strengths():
    generator, covered = np.random.default_rng(0), []
    for _ in range(40):
        members = generator.random((3000, 25)).argsort(axis=1)[:, :3]
        truth = generator.normal(0, 0.6, 25)
        won = generator.random(3000) < 1 / (1 + np.exp(-truth[members].sum(axis=1)))
        beta = answer_to(groups=Groups.from_members(members, won))["beta"].values()
        covered += [
            abs(b["estimate"] - t) < 1.96 * b["se"] for b, t in zip(beta, truth, strict=True)
        ]
    assert 0.93 < np.mean(covered) < 0.97


@pytest.mark.parametrize("seed", range(6))
def test_predictions(seed):
    generator = np.random.default_rng(seed)
    design = oracles.random_design(generator, 5, 6 + 4 * seed, [2, 3])
    outcomes = oracles.draw_outcomes(generator, design, 0.7)
    new = list(combinations(range(5), 2))
    answer = answer_to(groups=Groups.from_matrix(design, outcomes), predict={"members": new})
    rows = oracles.signed_rows(design, outcomes, 1)
    rest = np.array([oracles.limit(rows, row) == "finite" for row in design])
    beta, covariance, _ = oracles.plain_fit(design[rest], outcomes[rest], 1)
    for pair, found in zip(new, answer["predictions"], strict=True):
        form = np.isin(range(5), pair) * 1.0
        limit = oracles.limit(rows, form)
        if limit == "finite":
            assert found["log_odds"] == pytest.approx(form @ beta, abs=1e-5)
            assert found["se"] ** 2 == pytest.approx(form @ covariance @ form, 1e-4)
        else:
            assert found["probability"] == {"inf": 1, "-inf": 0, "nan": None}[limit]


def test_a_ridge_still_says_that_the_plain_estimate_is_missing():
    answer = answer_to(groups={"members": ["a|b", "b|c"], "outcome": [1, 1]}, ridge=1)
    assert (answer["exists"], answer["rank"]) == (False, 2)
    beta, _, _ = oracles.plain_fit(np.array([[1.0, 1, 0], [0, 1, 1]]), 1, 1, ridge=1)
    assert list(estimates(answer).values()) == pytest.approx(beta, abs=1e-6)


def test_lambda_1_of_a_complete_design(monkeypatch):
    groups = Groups.from_members(list(combinations(range(70), 2)), [1] * comb(70, 2), 2)
    assert answer_to(groups=groups)["lambda_1"] == pytest.approx(2 * 68)
    monkeypatch.setattr(diagnostics, "DENSE_ITEMS", 0)
    assert diagnostics.smallest_eigenvalue(groups, Context()) == pytest.approx(2 * 68)
    monkeypatch.undo()
    triples = Groups.from_members(list(combinations(range(7), 3)), [1] * 35, 2)
    assert answer_to(groups=triples)["lambda_1"] == pytest.approx(2 * comb(5, 2))


@pytest.mark.parametrize("seed", range(8))
def test_diagnostics_against_enumeration(seed):
    generator = np.random.default_rng(seed)
    design = oracles.random_design(generator, 6, 4 + seed, [2] if seed < 5 else [2, 3])
    answer = answer_to(groups=Groups.from_matrix(design, [1] * len(design), 2))
    links = 2 * np.triu(design.T @ design, 1)
    psi = min(
        (links * ((s[:, None] + s) != 0)).sum() / np.count_nonzero(s)
        for s in map(np.array, product([-1, 0, 1], repeat=6))
        if s.any()
    )
    low, high = answer["diagnostics"]["non_bipartiteness"]
    assert low - 1e-9 <= psi <= high + 1e-9
    if seed < 5:
        assert answer["diagnostics"]["bipartite_components"] == 6 - np.linalg.matrix_rank(design)

    degrees = generator.uniform(2, 4, 7)
    slacks = [*degrees, *(6 - degrees)] + [
        ((s > 0).sum() * (6 - (s < 0).sum()) - s @ degrees) / np.count_nonzero(s)
        for s in map(np.array, product([-1, 0, 1], repeat=7))
        if np.count_nonzero(s) in (2, 3, 4, 7)
    ]
    assert diagnostics.polytope_slack(degrees) == pytest.approx(min(slacks) / 6)


@pytest.mark.parametrize(
    "text",
    [
        "members,successes,trials\na|b,1,3\nb|c,1,2\na|c,1,2\n",
        "Members;Wins;Failures\na | b;1;2\nc|b;1;1\na|c|;1;1\n",
        "Results\n\nmembers,outcome\na;b,1\nb;a,0\na;b,0\nb;c,yes\nb;c,no\na;c,1\na;c,0\n",
        "members,won\na|b,1.00\na|b,0.00\na|b,0\nb|c,1E+00\nb|c,0\na|c,1\na|c,0\n",
        "members,Result\na|b,Win\na|b,loss\na|b,L\nb|c,W\nb|c,Lost\na|c,won\na|c,Loss\n",
        "a,b,c,successes,trials\n1,1,,1,3\nFALSE,TRUE,TRUE,1,2\n1,0,1,1,2\n",
        "Member 1,Member 2,Member 3,successes,trials\na,b,,1,3\nb,,c,1,2\na,c,,1,2\n",
    ],
)
def test_layouts_agree(tmp_path, text):
    (tmp_path / "groups.csv").write_text(text)
    half = np.log(0.5) / 2
    found = estimates(answer_to(groups=tmp_path / "groups.csv"))
    assert found == pytest.approx({"a": half, "b": half, "c": -half})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("members,outcome\na|b,1\na|a,0\n", "row 3: 'a' is in the group twice"),
        ("members,outcome\na|b,2\n", "row 2, column 'outcome'.*`trials`"),
        ("members,successes,trials\na|b,3,2\n", "row 2, column 'successes'.*more than"),
        ('members,outcome\n"a, b",1\n', "put | or ; between"),
        ("a,b,outcome\n1,0,1\n0,0,1\n", "row 3: the group has no members"),
        ("time,a,outcome\n11.4,1,1\n", "column 'time'.*`ignore`"),
        ("members,score\na|b,1\n", "no column 'outcome'"),
        ("members,outcome\n", "no groups"),
        ("members,outcome\na|b,win\na|b,draw\n", "row 3.*not a win or a loss"),
    ],
)
def test_faults_name_their_place(tmp_path, text, message):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        answer_to(groups=tmp_path / "groups.csv")


def test_groups_from_lists_of_names():
    groups = Groups.from_members([["b", "a"], ["c"], ["c", None, "b"]], [1, 0, 1])
    assert groups.items == ("b", "a", "c")
    assert groups.matrix.toarray().tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 1]]
    with pytest.raises(InputError, match="group 2 holds 'z', which is not in"):
        Groups.from_members([["a"], ["a", "z"]], [1, 0], items="ab")


def test_an_unknown_item_cannot_be_predicted():
    with pytest.raises(InputError, match="row 2: 'z' is not an item"):
        answer_to(groups={"members": ["a|b"], "outcome": [1]}, predict={"members": ["a", "a|z"]})


def test_false_answers_are_caught():
    problem = BetaModel(network=[("a", "b"), ("b", "c"), ("c", "d")])
    answer = finitum.solve(problem).answer
    finite = {item: {"estimate": 0.0, "se": None} for item in "abcd"}
    for change in ({"direction": {"a": 1}}, {"null_space": [{"a": 1}]}, {"beta": finite}):
        with pytest.raises(CheckError):
            problem.score(copy.deepcopy(answer) | change)


def test_a_time_limit_claims_nothing(tmp_path):
    result = finitum.solve(BetaModel(network=[(1, 2), (2, 3)]), time_limit=1e-9)
    assert (result.stopped, result.answer["exists"]) == ("time-limit", None)
    assert set(estimates(result.answer).values()) == {None}
    result.save(tmp_path)


def test_the_report_has_its_plots(tmp_path):
    finitum.solve(BetaModel(network=[(1, 2), (2, 3), (3, 4), (4, 1)])).save(tmp_path)
    assert (tmp_path / "report.html").read_text().count("<svg") == 2
    assert (tmp_path / "beta.csv").read_text().startswith("item,estimate,se")
