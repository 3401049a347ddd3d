import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from finitum import InputError
from finitum.tables import TableSource
from finitum_networks.graphs import NetworkSource, read_network

MATRIX = np.array([[0, 1, 1, 0, 0], [1, 0, 0, 0, 0], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0], [0] * 5])
EDGES = [(0, 1), (0, 2), (2, 3)]
NAMES = list("abcde")


@pytest.fixture
def read(tmp_path):
    def run(data, name="net.csv", nodes=None, **options):
        if isinstance(data, str):
            (tmp_path / name).write_text(data)
            data = name
        if nodes:
            (tmp_path / "nodes.csv").write_text(nodes)
            options["nodes"] = TableSource.from_option("nodes.csv", tmp_path)
        return read_network(NetworkSource.from_option(data, tmp_path), **options)

    return run


def check(network, names):
    assert sorted(network.labels) == names
    assert not network.directed
    ends = zip(network.sources, network.targets, strict=True)
    found = sorted(sorted(network.labels[node] for node in edge) for edge in ends)
    assert found == [[names[i], names[j]] for i, j in EDGES]


FRAME = pd.DataFrame(MATRIX, NAMES, NAMES)
GRAPH = nx.from_pandas_adjacency(FRAME)


@pytest.mark.parametrize(
    "data",
    [
        "source,target\na,b\na,c\nc,d\ne,\n",
        "My survey\n\nTo;From;Weight\nb;a;2\n\nc;a;1\nd;c;1,5\n;e;\n",
        "a b\na c\nc d\ne e\nb a\nc a\nd c\n",
        FRAME.to_csv(),
        FRAME.rename(columns=str.upper).to_csv(),
        "Who knows whom\n" + FRAME.to_csv(sep=";", index_label="name"),
        FRAME.iloc[::-1].to_csv().replace("0", ""),
        (FRAME * 0.5).to_csv(sep="\t", decimal=","),
        FRAME.to_csv(index=False),
        FRAME.to_csv(header=False),
        FRAME.to_csv(sep=" ", index_label=False),
        FRAME,
        FRAME.reset_index(),
        GRAPH,
        igraph.Graph(5, EDGES, vertex_attrs={"name": NAMES}),
        [("a", "b"), ("a", "c"), ("c", "d"), ("e", None)],
    ],
    ids=lambda data: type(data).__name__,
)
def test_named_nodes(read, data):
    check(read(data), NAMES)


@pytest.mark.parametrize(
    "data",
    [
        MATRIX,
        MATRIX.tolist(),
        np.triu(MATRIX) > 0,
        sparse.csr_array(MATRIX),
        pd.DataFrame(MATRIX),
        pd.DataFrame(MATRIX).to_csv(),
        np.array([*EDGES, (4, 4)]),
        "# A comment\n0 1 7\n0 2 1\n2 3 2\n4 4 1\n",
    ],
    ids=lambda data: type(data).__name__,
)
def test_numbered_nodes(read, data):
    check(read(data), list("01234"))


def test_graph_files(read, tmp_path):
    graph = nx.relabel_nodes(GRAPH, {"e": "é"})
    check(read("\n".join(nx.generate_gml(GRAPH)), "net.gml"), NAMES)
    check(read("\n".join(nx.generate_gml(graph)), "net.gml"), [*"abcd", "é"])
    nx.write_graphml(graph, tmp_path / "net.graphml", encoding="utf-16")
    check(read(tmp_path / "net.graphml"), [*"abcd", "é"])
    io.mmwrite(tmp_path / "net.mtx", sparse.coo_array(MATRIX))
    check(read(tmp_path / "net.mtx"), list("12345"))
    check(read(FRAME.to_csv(header=False, index=False)), list("12345"))
    FRAME.to_excel(tmp_path / "net.xlsx")
    check(read(tmp_path / "net.xlsx"), NAMES)


def test_attributes_in_an_edge_list(read):
    text = "Source,Target,Source team,Target team\na,b,x,y\nb,c,y,x\nd,,z,\n"
    network = read(text)
    found = dict(zip(network.labels, network.attribute("team"), strict=True))
    assert found == {"a": "x", "b": "y", "c": "x", "d": "z"}
    assert not read(text + "a,c,y,x\n").attributes


def test_direction(read):
    text = "1 2\n2 1\n2 3\n2 3\n3 3\n"
    with pytest.raises(InputError, match="1 of its 2 pairs both ways"):
        read(text)
    network = read(text, directed=True)
    assert network.notes == ["net.csv: dropped 1 loop", "net.csv: merged 1 repeated edge"]
    assert len(network.sources) == 3
    assert len(read(text, directed=False, loops=True).sources) == 3
    assert len(read(GRAPH, directed=True).sources) == 6
    assert read(np.roll(np.eye(3), 1, axis=1)).directed


@pytest.mark.parametrize(
    "nodes", ["name,team\nc,x\nb,y\na,x\n", "c x\nb y\na x\n", "Staff\nID;Team\nc;x\nb;y\na;x\n"]
)
def test_a_node_table_adds_nodes_and_attributes(read, nodes):
    network = read("from,to\na,b\n", nodes=nodes, attribute="team")
    assert dict(zip(network.labels, network.attribute("team"), strict=True)) == dict(
        zip("abc", "xyx", strict=True)
    )


@pytest.mark.parametrize(
    ("text", "name", "nodes", "fault"),
    [
        ("graph [ node [ id 1 ", "net.gml", None, "net.gml is not valid gml"),
        ("<graphml><graph>", "net.graphml", None, "not valid graphml"),
        (FRAME.to_csv() + "Total,2,1,2,1,0\n", "net.csv", None, "row 7.*'Total' is a total"),
        (FRAME.to_csv().replace("d,0,0", "d,0,#REF!"), "net.csv", None, "row 5, column 'b'"),
        (FRAME[:4].to_csv(), "net.csv", None, "column 'e' but no such row"),
        ("1 2 3", "net.mtx", None, "not a valid Matrix Market"),
        (",a,b,c\na,0,NA,1\nb,1,0,0\nc,1,0,0\n", "net.csv", None, "'a' and 'b' is not a number"),
        ("0,1,0,1,0,1\n1,0,0,1,0,0\n", "net.csv", None, "looks like an adjacency table"),
        ("1 2\n2 3\n", "net.csv", "id,team\n1,x\n2,\n", "no team is given for node '2', '3'"),
        ("1 2\n", "net.csv", "id,team\n1,x\n2,x\n1,y\n", "row 4.*listed with another team"),
        ("1 2\n", "net.csv", "id,team\na,x\n", "names no node of net.csv"),
    ],
)
def test_faults_are_named(read, text, name, nodes, fault):
    with pytest.raises(InputError, match=fault):
        read(text, name, nodes, attribute="team").attribute("team")


@pytest.mark.parametrize(
    "order", [["team", "name", *NAMES], ["name", "team", *NAMES], [*NAMES, "team", "name"]]
)
def test_an_adjacency_table_with_further_columns(read, order):
    network = read(FRAME.assign(name=NAMES, team=list("ppqqr"))[order].to_csv(index=False))
    check(network, NAMES)
    assert network.attribute("team") == list("ppqqr")


def test_an_adjacency_table_after_a_column_of_row_numbers(read):
    check(read(FRAME.reset_index(names="name").to_csv()), NAMES)


def test_an_edge_list_that_pandas_saved_with_a_gap(read):
    frame = pd.DataFrame([*EDGES, (4, None)], columns=["source", "target"])
    check(read(frame.to_csv(index=False)), list("01234"))


def test_names_that_look_alike_are_noted(read):
    notes = read("source,target\nAna,Ben\nBEN,Cy\nCy,Ana.\n", directed=True).notes
    assert [note.split("'")[1::2] for note in notes] == [["BEN", "Ben"], ["Ana", "Ana."]]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("array real general\n0 2\n1\n", "square, not 0 by 2"),
        ("array real general\n1000000000 1000000000\n1\n", "more entries than it holds"),
        ("coordinate pattern general\n5 5 1000000000\n1 2\n", "more entries than it holds"),
        ("coordinate pattern general\n1000000000 1000000000 1\n1 2\n", "the limit is"),
    ],
)
def test_matrix_market_headers_are_not_trusted(read, text, fault):
    with pytest.raises(InputError, match=fault):
        read(f"%%MatrixMarket matrix {text}", "net.mtx")
