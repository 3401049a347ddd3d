import networkx as nx
import numpy as np
import pytest

import finitum
from finitum.testing import check_problem, check_solver
from finitum_networks.blocks import BlockTest, finitum_examples


def run(**problem):
    return finitum.run({"problem": {"kind": "block-test", **problem}, "solver": {"samples": 99}})


@pytest.mark.parametrize(
    ("file", "options", "nodes", "edges", "statistic"),
    [
        ("karate.graphml", {"blocks": "Faction"}, 34, 78, 180.4472),
        ("polblogs.gml", {"blocks": "value", "directed": False}, 1490, 16715, 106689.9620),
        ("polblogs.gml", {"blocks": "value"}, 1490, 19022, None),
        ("polbooks.gml", {"blocks": "value"}, 105, 441, 846.1570),
        ("UKfaculty.graphml", {"blocks": "Group"}, 81, 817, None),
        (
            "email-Eu-core.txt",
            {"nodes": "email-Eu-core-department-labels.txt", "blocks": "unit", "directed": True},
            *(1005, 24929, None),
        ),
        (
            {"file": "sampson_waves.csv", "where": {"wave": 3}},
            {"nodes": "sampson_nodes.csv", "blocks": "group", "directed": True},
            *(18, 56, None),
        ),
        (
            {
                "file": "hospital_tij.tsv",
                "columns": {"source": 2, "target": 3, "source_role": 4, "target_role": 5},
            },
            {"blocks": "role", "directed": False},
            *(75, 1139, None),
        ),
    ],
)
def test_public_networks(shared, monkeypatch, file, options, nodes, edges, statistic):
    monkeypatch.chdir(shared / "data" / "networks")
    answer = run(network=file, **options).answer
    assert (answer["nodes"], answer["edges"]) == (nodes, edges)
    if statistic:
        assert answer["statistic"] == pytest.approx(statistic, abs=1e-4)


def test_the_karate_club_from_networkx():
    answer = run(network=nx.karate_club_graph(), blocks="club").answer
    assert answer["statistic"] == pytest.approx(179.13746, abs=1e-5)
    assert {row["node"] for row in answer["worst_nodes"][:2]} == {"0", "33"}
    assert sum(row["contribution"] for row in answer["worst_pairs"]) == pytest.approx(179.13746)


def test_the_example_finds_its_go_between(tmp_path):
    result = finitum.run(finitum_examples()["block-test"] / "run.toml")
    assert result.answer["p_value"] < 0.05
    assert result.answer["worst_nodes"][0]["node"] == "R21"
    result.save(tmp_path)
    assert (tmp_path / "report.html").read_text().count("<svg") == 3


@pytest.mark.parametrize("hypothesis", ["fitted", "berger-boos", "supremum"])
@pytest.mark.parametrize(
    "solver", [{"name": "enumerate"}, {"sampler": "direct"}, {"sampler": "mcmc"}]
)
@pytest.mark.parametrize("network", [np.zeros((4, 4)), np.ones((4, 4))], ids=["empty", "full"])
def test_one_node_empty_and_full_blocks(network, solver, hypothesis):
    problem = BlockTest(network=network, blocks=["a", "b", "b", "b"], hypothesis=hypothesis)
    answer = finitum.solve(problem, solver).answer
    assert (answer["statistic"], answer["p_value"], answer["log_fiber_size"]) == (0, 1, 0)


PATH = {"network": [(0, 1), (1, 2)]}
SIMPLE = {**PATH, "blocks": [0, 0, 1], "hypothesis": "simple"}


@pytest.mark.parametrize(
    ("problem", "fault"),
    [
        (PATH, "either `blocks` or `memberships`"),
        ({**PATH, "blocks": {0: "a", 1: "a"}}, "no block is given for node '2'"),
        ({**PATH, "blocks": "team"}, "no node attributes"),
        ({"network": np.eye(3), "blocks": [0, 1]}, "2 labels for 3 nodes"),
        ({**PATH, "blocks": range(501)}, "the limit is 500"),
        ({**PATH, "blocks": [0, 0, 1], "missing": [(0, 7)]}, "'7' is not a node"),
        ({**PATH, "memberships": [(0, 1, 0, 0), (1, 2, 0, 1)]}, "1 pair, such as '0' and '2'"),
        ({**PATH, "memberships": [(0, 1, 0, 1), (1, 0, 0, 1)]}, "row 2.*other blocks"),
        (SIMPLE, "go together"),
        ({**SIMPLE, "psi": [(0, 0, 0.5)]}, "no probability for blocks '0' and '1'"),
        ({**SIMPLE, "psi": [(0, 0, 0.5), (0, 1, 0.2), (1, 0, 0.3)]}, "row 3.*differs"),
        ({**SIMPLE, "psi": [(0, 0, 1.5)]}, "not from 0 to 1"),
    ],
)
def test_faults_are_named(problem, fault):
    with pytest.raises(finitum.InputError, match=fault):
        run(**problem)


def test_a_large_fiber_is_not_enumerated():
    with pytest.raises(finitum.InputError, match="use monte-carlo"):
        finitum.solve(BlockTest(network=nx.karate_club_graph(), blocks="club"), "enumerate")


@pytest.mark.parametrize("solver", ["monte-carlo", "enumerate"])
def test_the_conformance_checks_pass(solver):
    problem = BlockTest(network=[(0, 1), (0, 2), (0, 3), (3, 4)], blocks=list("aaabbb"))
    assert check_problem(problem, solver, false_answers=[{"edges": 9}, {"p_value": 2}]) is None
    assert check_solver(solver, [problem]) is None
