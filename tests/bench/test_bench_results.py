"""Exit statuses, tables and reports."""

import csv
import subprocess
import sys
from fractions import Fraction

import pytest

import finitum
from finitum.bench import benchmark
from finitum.registry import current_registry
from finitum_auctions import Auction


def test_exact_solvers_that_disagree_are_flagged(study, command):
    config = study.config('label = "<b>{error}"\ngrid = {error = [0, 1]}')
    done = command("bench", config, "--out", study.out)
    assert done.returncode == 1
    assert "<b>0 says 6; <b>1 says 7" in done.stdout
    with (study.out / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:6] == ["problem", "solver", "seed", "stopped", "seconds", "score"]
    assert [(row["score"], row["disagrees"]) for row in rows] == [("6", "yes"), ("7", "yes")]
    assert {row["threads"] for row in rows} == {"1 1"}
    assert all(float(row["peak_mb"]) > 10 and float(row["cpu_seconds"]) >= 0 for row in rows)
    page = (study.out / "report.html").read_text()
    assert "<b>" not in page
    assert page.index('id="score-profile"') < page.index('id="time-profile"')
    again = benchmark(config, study.out)
    assert "&lt;b&gt;0 says 6" in again._repr_html_()
    assert repr(again).endswith("Ran 0 and reused 2.")
    assert page.count("<svg") == len(list(study.out.glob("*.svg"))) == 3


def test_a_false_answer_and_bad_data_set_the_status(study):
    assert benchmark(study.config("grid = {error = [0, -9]}"), jobs=1).status == 1
    (study.folder / "b.txt").write_text("x")
    comparison = benchmark(study.config(problem='grid = {numbers = "*.txt"}'), jobs=1)
    assert comparison.status == 2
    assert [row["message"] for row in comparison.rows()] == ["", "b.txt: x is no number"]


def test_a_folder_from_a_later_release_is_refused(study):
    study.out.mkdir()
    (study.out / "runs.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(finitum.InputError, match="later finitum"):
        benchmark(study.config(), study.out)


def test_a_script_needs_no_main_guard(study):
    script = study.folder / "script.py"
    script.write_text(
        f"from finitum.bench import benchmark\nprint(benchmark({str(study.config())!r}).rows())"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.count("'finished'") == len(study.solves()) == 1


def test_what_if_shows_who_gains_and_who_pays():
    # By hand: A and B win at core prices of 5 each. Without A, C pays B's bid of 8.
    bids = {"bidder": ["A", "B", "C"], "price": [8, 8, 10], "X": [1, 0, 1], "Y": [0, 1, 1]}
    bench = {
        "problems": [Auction(bids=bids, supply={"X": 1, "Y": 1})],
        "solvers": ["highs", "scip"],
        "vary": {"exclude_bidders": [[], ["A"]]},
    }
    comparison = benchmark({"bench": bench}, jobs=1)
    assert comparison.status == 0
    base, without = comparison.rows("what-if")
    assert (base["revenue"], without["revenue"], without["revenue change"]) == (10, 8, -2)
    assert (without["new winners"], without["no longer win"]) == ("C", "A, B")
    changes = [(row["bidder"], row["pays change"]) for row in comparison.rows("what-if-winners")]
    assert changes == [("A", 0), ("B", 0), ("A", -5), ("B", -5), ("C", 8)]


def test_the_shipped_what_if_matches_single_runs(tmp_path):
    folder = current_registry().examples()["bench-what-if"]
    comparison = benchmark(folder, tmp_path, jobs=1, overrides=["bench.solvers=highs"])
    assert (comparison.status, comparison.notes, len(comparison.runs)) == (0, [], 12)
    problem = Auction(
        bids=folder / "bids.csv",
        supply={"City": 5, "Coast": 5, "Inland": 4},
        reserve={"City": 1200, "Coast": 200, "Inland": 100},
        exclude_bidders=["Alder", "Birch"],
        price_step=1,
    )
    alone = finitum.solve(problem, "highs").answer
    assert comparison.rows("what-if")[-1]["revenue"] == Fraction(alone["revenue"])
    assert (tmp_path / "payments.svg").is_file()


def test_the_shipped_relaxations_agree(tmp_path):
    folder = current_registry().examples()["bench-relaxations"]
    smallest = ['bench.problems.0.grid.bids=["bids-60.csv"]']
    comparison = benchmark(folder, tmp_path, jobs=1, overrides=smallest)
    assert (comparison.status, comparison.notes) == (0, [])
    outcomes = [(row["stopped"], row["score"]) for row in comparison.rows()]
    assert set(outcomes[1:]) == {("finished", outcomes[0][1])}
    assert (tmp_path / "nodes.svg").is_file()
