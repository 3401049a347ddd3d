"""The shipped benchmarks."""

import csv

import pytest


@pytest.mark.parametrize(
    ("example", "runs", "plots"),
    [
        ("k-max-figures", 3, ["Regret by round", "Plays of each arm"]),
        ("bench-bandits", 20, ["Regret by round"]),
    ],
)
def test_benchmarks_run_and_draw_their_curves(command, tmp_path, example, runs, plots):
    command("example", example)
    assert command("bench", f"{example}/bench.toml", "--out", "out", "--jobs", 1).returncode == 0
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert [row["stopped"] for row in rows] == ["finished"] * runs
    assert all(0 < float(row["score"]) < 200 for row in rows)
    assert all(plot in (tmp_path / "out/report.html").read_text() for plot in plots)
