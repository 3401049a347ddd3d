from datetime import date, timedelta

import networkx
import numpy as np
import pandas
import pytest

import finitum
from finitum_networks.series import NetworkSeries

WAVES = [[("a", "b"), ("b", "c")], [], [("a", "b"), ("c", "d")], [("a", "d")]]
ROWS = [(*edge, wave) for wave, edges in enumerate(WAVES, 1) for edge in edges]


def waves(problem):
    series = problem.series
    return [
        sorted(tuple(sorted(series.names[node] for node in edge)) for edge in series.edges(index))
        for index in range(len(series))
    ]


def binned(times, **options):
    edges = {
        "source": ["a"] * len(times),
        "target": list(map(str, range(len(times)))),
        "time": times,
    }
    return NetworkSeries(edges=edges, **options)


def test_every_form_of_a_series_reads_alike(tmp_path):
    frame = pandas.DataFrame(ROWS, columns=["From", "To", "Wave"])
    frame.to_csv(tmp_path / "all.csv", index=False, sep=";")
    frame.to_csv(tmp_path / "bare.txt", index=False, header=False, sep=" ")
    frame.columns = ["source", "target", "time"]
    frame[:2].to_csv(tmp_path / "early.csv", index=False)
    frame[2:].to_csv(tmp_path / "late.csv", index=False)
    graphs = [networkx.Graph(edges) for edges in WAVES]
    for number, edges in enumerate(WAVES):
        lines = "".join(f"{one},{other}\n" for one, other in edges)
        (tmp_path / f"{number}.csv").write_text(lines and "source,target\n" + lines)
        networkx.write_graphml(graphs[number], tmp_path / f"{number}.graphml")
    for edges in (
        frame,
        ROWS,
        WAVES,
        graphs,
        tmp_path / "all.csv",
        tmp_path / "bare.txt",
        [tmp_path / "early.csv", tmp_path / "late.csv"],
        [tmp_path / f"{number}.csv" for number in range(4)],
        [tmp_path / f"{number}.graphml" for number in range(4)],
    ):
        assert waves(NetworkSeries(edges=edges)) == WAVES


def test_a_symmetric_matrix_in_a_directed_series_keeps_both_ways():
    array = np.zeros((3, 3, 3), bool)
    array[0, [0, 1], [1, 0]] = array[2, [0, 2], [1, 0]] = True
    assert (NetworkSeries(edges=array).series.adjacency() == array).all()


def test_nodes_loops_repeats_and_rows_that_only_name_a_time():
    rows = [*ROWS, ("a", "a", 1), ("a", "b", 1), ("", "", 5)]
    problem = NetworkSeries(edges=rows, nodes={"id": list("edcba")})
    assert waves(problem) == [*WAVES, []]
    assert list(problem.series.names) == list("edcba")


@pytest.mark.parametrize(
    ("times", "options", "sizes"),
    [
        ([2000, 2005, 2015], {}, [1, 1, 0, 1]),
        ([2000, 2005, 2015], {"gaps": "skip"}, [1, 1, 1]),
        (["2024-01-31", "2024-02-29", "2024-04-30"], {}, [1, 1, 0, 1]),
        ([1, 1, 3, 3, 6, 6], {}, [2, 2, 2]),
        (range(1, 15), {"window": 7}, [7, 7]),
        (range(1, 17), {"window": 7}, [7, 7]),
        (range(1, 17), {"window": 7, "end": 29}, [7, 7, 2, 0]),
        (range(1, 17), {"window": 5, "start": 4}, [5, 5]),
        ([0.1, 0.2, 0.3, 0.4], {"window": 0.1}, [1, 1, 1, 1]),
        ([0, 100, 230], {"window": 100}, [1, 1]),
        ([0, 10, 20], {"window": 5}, [1, 0, 1, 0, 1]),
        ([f"{day} Mar 2024" for day in range(1, 16)], {"window": "1 week"}, [7, 7]),
        (["2024-01-09", "2024-03-30", "2024-03-31"], {"window": "month"}, [1, 0, 2]),
        (["2024-01-09", "2024-03-01", "2024-03-02"], {"window": "1 month"}, [1, 0]),
        (
            ["2024-01-01 23:00", "2024-01-02 01:00", "2024-01-02 23:00"],
            {"window": "1d", "start": date(2024, 1, 1)},
            [1, 2],
        ),
    ],
)
def test_binning(times, options, sizes):
    assert binned(list(times), **options).series.sizes.tolist() == sizes


def test_a_partial_window_is_noted():
    assert any("partial" in note for note in binned(list(range(16)), window=7).load())


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([1, 1], {}, "two snapshots"),
        ([0.3, 1.1, 4.7], {}, "unevenly spaced"),
        ([1, 2, 500], {}, "only 3 of 500"),
        ([1, 2, 1e12], {"window": 1}, "limit is 100,000"),
        ([1, 2, 3], {"window": 9}, "whole windows"),
        ([1, 2, 3], {"window": 0}, "above 0"),
        ([1, 2, 3], {"window": "5m"}, "cannot read"),
        ([1, 2, 3], {"start": 1}, "needs `window`"),
        (["2024-01-01", "2024-03-01"], {"window": 7}, "7 days"),
        (["2024-01-01", "2024-03-01"], {"window": "1w", "start": 3}, "must be a date"),
        ([1, 2], {"terms": ["reciprocity"]}, "directed = true"),
        ([1, 2], {"terms": ["loyalty", "density"]}, "whole model"),
        ([1, 2], {"terms": ["stabilty"]}, "did you mean 'stability'"),
        ([1, 2], {"terms": [{"name": "loyalty", "by": "team"}]}, "in `nodes`"),
    ],
)
def test_bad_options(times, options, message):
    with pytest.raises(finitum.InputError, match=message):
        binned(times, **options).load()


@pytest.mark.parametrize(
    "text", ["20 1 2\n20 3 1\n40 2 3\n", "1 1 2\n1 3 1\n2 3 2\n", "1 2 5 1\n2 3 5 2\n"]
)
def test_doubtful_columns_with_no_header_are_not_guessed(tmp_path, text):
    (tmp_path / "contacts.txt").write_text(text)
    with pytest.raises(finitum.InputError, match="columns = "):
        NetworkSeries(edges=tmp_path / "contacts.txt").load()


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 2, 1), (2, 1, 1), (2, 3, 2)],
        [(1, 2, 1), (2, 1, 1), (2, 3, 1), (3, 2, 2)],
    ],
)
def test_direction_is_not_guessed(rows):
    with pytest.raises(finitum.InputError, match="both ways"):
        NetworkSeries(edges=np.array(rows)).load()


def test_the_example_writes_a_report(command, tmp_path):
    assert command("example", "network-series", "here").returncode == 0
    done = command("run", "here/run.toml", "--out", "out", "--set", "solver.samples=19")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/report.html").read_text().count("<svg") >= 3
    estimates = pandas.read_csv(tmp_path / "out/coefficients.csv")
    assert (estimates["estimate"] - [-1.4, 1.6, 1.2]).abs().lt(3 * estimates["se"]).all()


def test_a_timedelta_is_a_window():
    times = ["2024-01-01 00:10", "2024-01-01 00:20", "2024-01-01 02:30", "2024-01-01 03:09"]
    edges = {"source": list("aabc"), "target": list("bcca"), "time": times}
    series = NetworkSeries(edges=edges, window=timedelta(hours=1), directed=False).series
    assert series.sizes.tolist() == [2, 0, 2]
