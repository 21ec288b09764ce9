from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import Node2Vec

EDGES = [(f"n{i}", f"n{(i + step) % 30}", step) for i in range(30) for step in (1, 3)]


@pytest.fixture(autouse=True)
def graph(workplace):
    Path("edges.txt").write_text("".join("{} {} {}\n".format(*edge) for edge in EDGES))
    Path("edges.csv").write_text("w;a;b\n" + "".join("{2};{0};{1}\n".format(*e) for e in EDGES))


@pytest.mark.parametrize(
    "given", ["edges.txt --graph", "-", "edges.csv --delimiter ; --source a --target b --weight w"]
)
def test_flags_give_the_model_that_python_gives(cli, given):
    flags = "--p 0.5 --q 2 --directed --walk-length 9 --num-walks 3 --workers 1"
    cli(f"train {given} {flags} -o nodes.w2v", stdin=Path("edges.txt").read_bytes())
    settings = {"p": 0.5, "q": 2, "directed": True, "walk_length": 9, "num_walks": 3}
    expected = w2v.train(EDGES, **settings, workers=1, compute_loss=True)
    assert np.array_equal(Node2Vec.load("nodes.w2v").wv.vectors, expected.wv.vectors)
    assert len(cli("similar nodes.w2v n1").rows) == 10
    assert cli("info nodes.w2v --json").json["q"] == 2


def test_metapaths(cli):
    Path("types.txt").write_text("".join(f"n{i} {'ab'[i % 2]}\n" for i in range(30)))
    cli("train edges.txt --node-types types.txt --metapath a,b,a -o nodes.w2v")
    assert Node2Vec.load("nodes.w2v").corpus_count == 15 * 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("edges.txt -q 0.5", "write --q"),
        ("edges.txt --p 0", "--p must be a number above 0"),
        ("edges.txt --doc2vec", "--doc2vec is not for graphs"),
        ("edges.txt --files", "--files is not for graphs"),
        ("edges.csv", "--source"),
        ("corpus.txt", "--source 0"),
    ],
)
def test_mistakes_are_explained_in_flags(cli, flags, message):
    assert message in cli(f"train {flags} --graph -o nodes.w2v", ok=False).err
