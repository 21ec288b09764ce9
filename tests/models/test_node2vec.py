"""Training on walks."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from w2v import Doc2Vec, Node2Vec, Walks, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GRAPH = nx.relabel_nodes(nx.planted_partition_graph(4, 50, 0.2, 0.01, seed=1), lambda n: n + 1000)
SMALL = {"vector_size": 16, "walk_length": 20, "window": 5}


def share_at_home(model):
    return np.mean([model.wv.most_similar(n, topn=1)[0][0] // 50 == n // 50 for n in GRAPH])


@pytest.mark.parametrize(
    "settings", [{}, {"q": 0.5, "hs": 1, "negative": 0}, {"sg": 0, "epochs": 5}]
)
def test_communities_are_found(settings):
    assert share_at_home(Node2Vec(GRAPH, **SMALL, **settings)) > 0.95


def test_it_is_word2vec_on_walks():
    same = {"vector_size": 8, "deterministic": True, "workers": 2, "seed": 4}
    walks = Walks(GRAPH, p=2, num_walks=4)
    expected = Word2Vec(walks, sg=1, window=10, min_count=1, epochs=1, **same)
    stepwise = Node2Vec(p=2, num_walks=4, **same)
    stepwise.build_vocab(GRAPH)
    assert stepwise.train(GRAPH)[1] == expected.corpus_total_words == 200 * 4 * 80
    for model in (Node2Vec(GRAPH, p=2, num_walks=4, **same), Node2Vec(walks, **same), stepwise):
        assert (model.p, model.corpus_count) == (2, 800)
        assert np.array_equal(model.wv.vectors, expected.wv.vectors)
    with pytest.raises(ValueError, match="q is a setting of the walks"):
        Node2Vec(walks, q=2)
    with pytest.raises(TypeError, match="no tags"):
        Doc2Vec(walks)


def test_counts_follow_the_walks():
    walks = Walks(nx.gnm_random_graph(300, 900, seed=1, directed=True), num_walks=100)
    model, met = Node2Vec(), np.bincount([node for walk in walks for node in walk])
    model.build_vocab(walks)
    counts = [model.wv.get_vecattr(node, "count") for node in range(300)]
    assert model.corpus_total_words == pytest.approx(met.sum(), rel=0.03)
    assert np.corrcoef(counts, met)[0, 1] > 0.99


def test_an_isolated_node_has_a_vector_and_an_unknown_integer_has_none(tmp_path):
    graph = GRAPH.copy()
    graph.add_node("alone")
    with pytest.warns(UserWarning, match=r"Isolated.*1 of 201 nodes \('alone'\)"):
        Node2Vec(graph, **SMALL).save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    assert type(model) is Node2Vec
    assert np.isfinite(model.wv["alone"]).all()
    assert 3 not in model.wv
    with pytest.raises(KeyError):
        model.wv[3]
    with pytest.raises(KeyError):
        model.edge_vectors([(1000, 3)])


def test_gensim_gets_a_word2vec():
    pytest.importorskip("gensim")
    model = Node2Vec(GRAPH, **SMALL, num_walks=1)
    assert np.array_equal(model.to_gensim().wv[1007], model.wv[1007])


def test_nodes_are_added_later():
    model, graph = Node2Vec(GRAPH, **SMALL), GRAPH.copy()
    graph.add_edges_from((999, node) for node in range(1000, 1010))
    model.build_vocab(graph, update=True)
    model.train(graph)
    assert model.wv.most_similar(999, topn=1)[0][0] in range(1000, 1050)


def test_edge_vectors():
    model = Node2Vec(GRAPH, **SMALL, num_walks=1)
    pairs = [(1000, 1001), (1100, 1000)]
    a, b = model.wv[[1000, 1100]], model.wv[[1001, 1000]]
    expected = {"hadamard": a * b, "average": (a + b) / 2, "l1": abs(a - b), "l2": (a - b) ** 2}
    for operator, vectors in expected.items():
        assert np.array_equal(model.edge_vectors(pairs, operator), vectors)
    assert np.array_equal(model.edge_vectors(pd.DataFrame(pairs)), a * b)
    frame = pd.DataFrame([(7, *pair) for pair in pairs], columns=["id", "source", "target"])
    assert np.array_equal(model.edge_vectors(frame), a * b)
    weighted = [(*pair, 0.5) for pair in pairs]
    for edges in (weighted, pd.DataFrame(weighted)):
        assert np.array_equal(model.edge_vectors(edges), a * b)
    assert model.edge_vectors([]).shape == (0, 16)
    with pytest.raises(ValueError, match="hadamard"):
        model.edge_vectors(pairs, "sum")


class StopAfterOne(CallbackAny2Vec):
    def on_epoch_end(self, model):
        model.stop_training()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_resumed_run_is_the_uninterrupted_one(tmp_path, workers):
    graph = nx.gnm_random_graph(100, 300, seed=2, directed=True)  # It has dead ends.
    same = SMALL | {"epochs": 3, "deterministic": True, "workers": workers, "q": 2}
    whole = Node2Vec(graph, **same, checkpoint=tmp_path / "whole")
    same["checkpoint"] = tmp_path / "run"
    assert Node2Vec(graph, **same, callbacks=[StopAfterOne()]).stopped_early
    with pytest.raises(ValueError, match="Cannot resume"):
        Node2Vec(graph, **same | {"q": 3}, resume=True)
    assert np.array_equal(Node2Vec(graph, **same, resume=True).wv.vectors, whole.wv.vectors)


def test_a_checkpoint_may_not_replace_the_graph(tmp_path):
    (path := tmp_path / "edges.txt").write_text("a b\n")
    with pytest.raises(FileExistsError, match="overwritten"):
        Node2Vec(path, checkpoint=path)
