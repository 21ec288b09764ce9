"""Every way to give a graph gives the same graph, or a message that names the cause."""

import gzip
import io
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.optional import Optional
from w2v import Walks

pl = Optional("polars")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EDGES = [("007", "C#", 1.0), ("C#", "é", 2.5), ("é", "#tag", 4.0), ("#tag", "007", 1.0)]
FRAME = pd.DataFrame(EDGES, columns=["source", "target", "weight"])


def links(graph, **settings):
    """{(source, target): its chance as a first step}."""
    made, found = Walks(graph, **settings).graph, {}
    weights = made.weight_tables[0] if made.weight_tables else np.ones(len(made.targets))
    for node, name in enumerate(made.names):
        row = slice(*made.starts[node : node + 2])
        for target, weight in zip(made.targets[row], weights[row], strict=True):
            found[name, made.names[target]] = round(float(weight / weights[row].sum()), 5)
    return found


@pytest.fixture
def file(tmp_path):
    def write(text, name="edges.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def lines(pattern):
    return "".join(pattern.format(*edge) for edge in EDGES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.txt", lines("{} {} {}\n")),
        ("e.txt", lines("  {}   {} {:e} \r\n\r\n").strip()),
        ("e.txt", "# A graph\n#no edge at all\n% sym\n" + lines("{}\t{}\t{}\t\n")),
        ("e.txt", "#source target weight\n" + lines("{} {} {} # why\n")),
        ("e.txt", lines("{}, {}, {}\n")),
        ("e.txt", lines("{} {} {{'kind': 'x y', 'weight': np.float64({})}}\n")),
        ("e.txt", lines("{} {} {}\n").encode("utf-16")),
        ("e.gz", gzip.compress(lines("{} {} {}\n").encode())),
        ("e.csv", lines('"{}","{}",{}\n') + ",,\n"),
        ("e.csv", "Weight,Target,Source,Type\n" + lines("{2}, {1}, {0},x\n")),
        ("e.csv", lines("{};{};{}\n").replace(".", ",")),
        ("e.txt", lines("{},{},{{'weight': {}, 'kind': 'x'}}\n")),
        ("e.txt", "source\ttarget\tweight\n" + lines("{}\t{}\t{}\n")),
        ("e.txt", "protein1 protein2 combined_score\n" + lines("{} {} {}\n")),
        ("e.txt", "% sym positive\n% 4 4 4\n" + lines("{} {} {} 1300000000\n")),
        ("e.tsv", lines("{}\t{}\t{}\n")),
        ("e.jsonl", FRAME.to_json(orient="records", lines=True)),
        ("e.parquet", FRAME.to_parquet()),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "bytes",
)
def test_files(file, name, text):
    assert links(file(text, name)) == links(EDGES)
    assert links(file(text, name), directed=True) == links(EDGES, directed=True)
    assert links(file(text, name), weighted=False) == links([edge[:2] for edge in EDGES])


def test_the_plain_graph_is_as_defined():
    assert links([("a", "b", 1), ("b", "a", 2), ("a", "a", 1), ("c", "b", 9)]) == {
        ("a", "a"): 0.25, ("a", "b"): 0.75, ("b", "a"): 0.25, ("b", "c"): 0.75, ("c", "b"): 1,
    }  # fmt: skip
    assert links([(1, 2), (2, 1), (1, 3)], directed=True) == {(1, 2): 0.5, (1, 3): 0.5, (2, 1): 1}
    assert links([(1, 2), (2, 1), (1, 3)])[1, 2] == 0.5
    assert links([(1, 2, 1e308), (1, 2, 1e308), (1, 3, 1e308)])[1, 3] == 0.33333


def test_objects(file):
    expected, graph = links(EDGES), nx.Graph()
    graph.add_weighted_edges_from(EDGES)
    nx.write_edgelist(graph, written := file(""))
    assert links(graph) == links(graph.edges(data=True)) == links(written) == expected
    assert links(iter([FRAME[:1], FRAME[1:]])) == links(iter(EDGES)) == expected
    assert links(FRAME) == links(pl.from_pandas(FRAME)) == expected
    assert links(io.StringIO(lines("{} {} {}\n"))) == expected
    renamed = FRAME.set_axis(["a", "b", "w"], axis=1)
    assert links(renamed, source="a", target="b", weight="w") == expected
    assert list(Walks(FRAME)) == list(Walks(EDGES))
    one_way = nx.DiGraph([(a, b, {"w": w}) for a, b, w in EDGES])
    assert links(one_way, weight="w") == links(EDGES, directed=True)
    assert links(one_way, weight="w", directed=False) == expected


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, sparse.lil_matrix])
def test_matrices(kind):
    edges, matrix = [(0, 1, 2), (1, 2, 3), (2, 2, 1)], np.array([[0, 2, 0], [0, 0, 3], [0, 0, 1]])
    assert links(kind(matrix)) == links(edges, directed=True)
    assert links(kind(matrix), directed=False) == links(edges)
    both_ways = kind(np.maximum(matrix, matrix.T))
    assert links(both_ways) == links(both_ways, directed=False) == links(edges)


def test_names_keep_their_type_and_spelling(file):
    assert Walks(file("1 01\n1.0 1\n")).graph.names == ["1", "01", "1.0"]
    assert Walks(file("New York\tSan José\nRome\tNew York")).graph.names[:2] == [
        "New York",
        "San José",
    ]
    assert Walks(pd.DataFrame({"user": [7, 8], "item": ["7", "7"]})).graph.names == [7, "7", 8]
    assert Walks(nx.grid_2d_graph(1, 2)).graph.names == [(0, 0), (0, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 1\nb c -2\n", r"The edge from 'b' to 'c' has the weight -2\.0"),
        ("a b 1\nb c nan\n", "The edge from 'b' to 'c' has the weight 'nan'"),
        ("a b 1\nb c 1e999\n", "has the weight inf"),
        ("a b 1\n\nb c\nc d 1\n", "line 3: 'b c' is a row of 2 cells"),
        ("a b\nb c\nc\n", "line 3: 'c' is a row of 1 cell"),
        ("a\nb\n", "delimiter"),
        ("a b\t1\nb c\t2\n", "unclear.*delimiter"),
        ("a,b\nb,\nb,c\n", "edge 2 has no target"),
        ("1 2\nNA 3\n", "edge 2 has no source, but 'NA'"),
        ("1 2 1300000000\n1 2 1300000977\n", "looks like times.*weighted=False"),
        ("1 2 3 4 6\n2 1 3\n3 4\n", "adjacency list.*read_adjlist"),
        ("1 2 3 4\n2 1 3 4\n", "adjacency list.*source=0"),
        ("\n".join(nx.generate_gml(nx.path_graph(3))), "is GML.*read_gml"),
        ("\n".join(nx.generate_graphml(nx.path_graph(3))), "is GraphML"),
        ("\n".join(nx.generate_pajek(nx.path_graph(3))), "is Pajek"),
        ("% bip unweighted\n% 4 3 2\n1 1\n1 2\n2 1\n3 2\n", "bipartite"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", "bipartite"),
        ("who,whom\na,b\nb,c\nc,d\nd,a\n", "header=True"),
        ("# nothing\n", "has no edges"),
        ("", "has no edges"),
    ],
)
def test_a_bad_line_is_named(file, text, message):
    with pytest.raises(ValueError, match=message):
        Walks(file(text))


PAIRS = [("1", "2"), ("1", "3"), ("2", "3"), ("3", "4")]


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("source target", "{} {}"),
        ("col1 col2", "{} {}"),
        ("follower,followee", "{},{}"),
        ("A small graph\nwho\twhom", "{}\t{}"),
        ("#Nodes: 30\n#2 4", "{} {}"),
        ('"from" "to"', '"{0}{1}" {0} {1}'),
        (",0,1", "{0}{1},{0},{1}"),
        ("user,friend,time", "{},{},1300000000"),
        ("", "{} {} {{}}"),
        ("", "{} -> {}"),
        ("%MatrixMarket matrix coordinate pattern symmetric\n4 4 4", "{} {}"),
        ("%%MatrixMarket matrix coordinate real general\n% Notes\n4 4 4", "{} {} 2.5"),
    ],
)
@pytest.mark.parametrize("name", ["e.txt", "e.csv"])
def test_what_is_above_the_edges_is_no_edge(file, top, line, name):
    text = "\n".join([top, *(line.format(*pair) for pair in PAIRS)])
    assert links(file(text, name)) == links(PAIRS)


def test_a_first_edge_is_not_taken_for_a_header_or_a_comment(file):
    for text in "EGFR MYC\nBRCA1 TP53\nCDK2 IL6\n", "root home\n1 2\n2 root\n", "#a b\n#c b\n":
        assert Walks(file(text)).graph.names[:2] == text.split()[:2]
    assert Walks(file("#my edges\na b\n#and more edges\nb c\n")).graph.names == ["a", "b", "c"]


def test_the_remedies_work(file):
    weighted = links([("1", "2", 90), ("1", "3", 1)])
    assert links(file("1 2\t90\n1 3\t1\n")) == weighted
    assert links(file("1 2 90 5\n1 3 1 6\n"), weight=2) == weighted
    assert links(file("1 2 90 5\n1 3 1 6\n"), weighted=True) == weighted
    assert links(file("5 1 2\n6 1 3\n"), source=1, target=2) == links(PAIRS[:2])
    assert links(file("1 2\n1 3 x y\n"), weighted=False) == links(PAIRS[:2])
    assert links(file("a b\t1\nb c\t2\n"), delimiter=" ") == links([("a", "b", 1), ("b", "c", 2)])
    for header in True, False:
        names = Walks(file("who,whom\na,b\nb,c\nc,d\nd,a\n"), header=header).graph.names
        assert ("who" in names) != header


def test_a_weight_that_comes_late_in_json(file):
    text = '{"source": 1, "target": 2}\n' * 50_000 + '{"source": 1, "target": 3, "weight": 5e4}'
    with pytest.warns(UserWarning, match="50,000 of 50,001 edges have no weight"):
        assert links(file(text, "e.jsonl"))[1, 3] == 0.5


def test_networkx_gives_what_its_tuples_do():
    assert links(nx.Graph(PAIRS).edges) == links(nx.MultiGraph(PAIRS).edges) == links(PAIRS)
    graph = nx.Graph([(a, b, {"strength": w}) for a, b, w in EDGES])
    assert links(graph.edges(data=True), weight="strength") == links(EDGES)
    assert links(nx.DiGraph([*PAIRS, ("2", "1")]), directed=False) == links(PAIRS)


def test_lines_are_counted_through_a_long_file(file):
    with pytest.raises(ValueError, match="line 300001: "):
        Walks(file("100 200\n" * 300_000 + "300\n"))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (FRAME.assign(weight=[1, -1, 1, 1]), "from 'C#' to 'é' has the weight -1"),
        (FRAME.assign(weight=[1, None, 1, 1]), "from 'C#' to 'é' has the weight nan"),
        (FRAME.assign(weight=["1", "x", "1", "1"]), "from 'C#' to 'é' has the weight 'x'"),
        (FRAME.assign(target=["a", None, "b", "c"]), "Edge 2 of the table has no target"),
        (FRAME.set_axis(["a", "b", "c"], axis=1), "columns are: 'a', 'b', 'c'"),
        (nx.Graph([(1, 2, {"weight": "heavy"})]), "from 1 to 2 has the weight 'heavy'"),
        (sparse.csr_array([[0, np.inf], [1, 0]]), "from 0 to 1 has the weight inf"),
        (sparse.csr_array((2, 3)), "square"),
        (nx.empty_graph(3), "no edges"),
        ([(1, 2, 1), (2, 3)], "from 2 to 3 has no weight"),
        ([(1, 2), (2, float("nan"))], "has nan for an end"),
        (np.eye(3), "csr_array"),
        ({"a": ["b"]}, "A graph is"),
        (["ab", "bc"], "An edge is"),
    ],
)
def test_a_bad_graph_is_explained(graph, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Walks(graph)


def test_edges_that_weigh_nothing_are_reported(file):
    with pytest.warns(UserWarning, match="weight 0 .* from 'c' to 'a'"):
        assert ("a", "c") not in links(file("a b 1\nb c 1\nc a 0\n"))


@pytest.mark.slow
def test_an_edge_list_needs_no_extra(file):
    program = (
        "import sys; sys.modules['pyarrow'] = sys.modules['networkx'] = None\n"
        "import w2v; w2v.Node2Vec(sys.argv[1], num_walks=1)"
    )
    subprocess.run([sys.executable, "-c", program, file("1,2\n2,3\n", "edges.csv")], check=True)


def test_a_graph_whose_pairs_of_nodes_outnumber_32_bits():
    count = 70_000
    ring = pd.DataFrame({"source": range(count), "target": np.roll(range(count), -1)})
    graph = Walks(ring, directed=True).graph
    assert np.array_equal(graph.starts, range(count + 1))
    assert np.array_equal(graph.targets, ring.target)
