"""Files of format version 1 must open whole in every release.

Once released, the files in version1/ never change. `python -m tests.formats.test_version1`
writes those that are missing, with a record of every attribute in each.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

from tests.formats import saved
from tests.formats.saved import assert_same, every_kind_of_value
from w2v.models.doc2vec import Doc2Vec, TaggedDocument
from w2v.models.fasttext import FastText
from w2v.models.keyedvectors import KeyedVectors
from w2v.models.node2vec import Node2Vec
from w2v.models.phrases import Phrases
from w2v.models.word2vec import Word2Vec
from w2v.utils import SaveLoad

FOLDER = Path(__file__).with_name("version1")
SENTENCES = [["new", "york", "by", "the", "sea"], ["the", "café", "in", "new", "york"]] * 5
DOCUMENTS = [TaggedDocument(words, [n % 2, f"tag{n % 3}"]) for n, words in enumerate(SENTENCES)]
EDGES = [(0, 1), (1, 2), (2, 3), (3, 0)]
SETTINGS = {"vector_size": 4, "min_count": 1, "sample": 0, "workers": 1}


def keyed_vectors():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["a", 7, b"b", ("c", 1)], np.arange(8).reshape(4, 2))
    vectors.set_vecattr("a", "count", 3)
    return vectors


def phrases():
    return Phrases(SENTENCES, min_count=6, threshold=0.1, connector_words=frozenset(["the"]))


MAKERS = {
    "KeyedVectors": keyed_vectors,
    "Word2Vec": lambda: Word2Vec(SENTENCES, hs=1, **SETTINGS),
    "Doc2Vec": lambda: Doc2Vec(DOCUMENTS, **SETTINGS),
    "Node2Vec": lambda: Node2Vec(
        EDGES, q=2, node_types=list("abab"), metapath=list("aba"), **SETTINGS
    ),
    "FastText": lambda: FastText(SENTENCES, bucket=500, max_n=3, **SETTINGS),
    "Phrases": phrases,
    "FrozenPhrases": lambda: phrases().freeze(),
}


def describe(value, path=""):
    """Return {path: text} for every attribute that a file holds, without using the format."""
    if isinstance(value, SaveLoad):
        state = value.__getstate__()
        if hasattr(value, "get_sentence_vector"):  # Rows that are not stored must come back too.
            state["unseen"] = value["yorkshire"]
        names = set(state) - {"lifecycle_events"}
        held = {n: state[n] if n in ("_ngrams", "unseen") else getattr(value, n) for n in names}
        parts = [describe(held[name], f"{path}.{name}") for name in sorted(names)]
        return {f"{path}.__class__": type(value).__name__} | dict(
            item for part in parts for item in part.items()
        )
    return {path: repr(plain(value))}


def plain(value):
    if isinstance(value, np.random.RandomState):
        _, key, position, *_ = value.get_state()
        return [int(key.sum(dtype=np.uint64)), position]
    if isinstance(value, np.ndarray | np.generic):
        return [str(value.dtype), plain(value.tolist())]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return getattr(value, "__name__", value)


def load(name, **options):
    return SaveLoad.load(FOLDER / f"{name}.w2v", **options)


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize("name", MAKERS)
def test_every_attribute_comes_back(name, mmap):
    recorded = json.loads((FOLDER / f"{name}.json").read_text())
    found = describe(load(name, mmap=mmap))
    assert {path: found.get(path) for path in recorded} == recorded


def test_every_kind_of_node_comes_back(monkeypatch):
    # The stored file names its class as "saved:Bag".
    monkeypatch.setitem(sys.modules, "saved", saved)
    monkeypatch.setattr(saved.Bag, "__module__", "saved")
    assert_same(load("values"), every_kind_of_value())


@pytest.mark.parametrize(
    ("name", "corpus"), [("Word2Vec", SENTENCES), ("FastText", SENTENCES), ("Doc2Vec", DOCUMENTS)]
)
def test_models_train_on(name, corpus):
    model = load(name)
    before = model.wv.vectors.copy()
    model.train(corpus, total_examples=model.corpus_count, epochs=1)
    assert (model.wv.vectors != before).any(axis=1).all()


def test_a_model_of_a_graph_keeps_its_walks_and_its_integers():
    model = load("Node2Vec")
    model.node_types = list("abab")
    assert model.train(EDGES)[1] == 2 * 10 * 80
    with pytest.raises(KeyError):
        model.wv[-1]


def test_the_others_answer():
    assert load("KeyedVectors").most_similar(7, topn=1)[0][0] == b"b"
    for name in ("Phrases", "FrozenPhrases"):
        assert load(name)[["in", "new", "york"]] == ["in", "new_york"]


if __name__ == "__main__":
    for name, make in {**MAKERS, "values": every_kind_of_value}.items():
        if not (FOLDER / f"{name}.w2v").exists():
            made = make()
            made.lifecycle_events = None  # They describe the machine.
            made.save(FOLDER / f"{name}.w2v")
            if name in MAKERS:
                (FOLDER / f"{name}.json").write_text(json.dumps(describe(made), indent=0) + "\n")
