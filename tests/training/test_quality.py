"""Vectors as good as gensim's on small corpora of many shapes, however workers are arranged."""

from functools import cache

import numpy as np
import pytest

import w2v.models
from bench import shapes
from bench.communities import mean_accuracy, planted_walks
from w2v import Doc2Vec, Word2Vec
from w2v.models.doc2vec import TaggedDocument

gensim_models = pytest.importorskip("gensim.models")
pytestmark = pytest.mark.slow

TASK = planted_walks(600, 10, 10, 30), 10
MODES = {
    "sg": {"sg": 1},
    "cbow": {},
    "sg-hs": {"sg": 1, "hs": 1, "negative": 0},
    "cbow-hs": {"hs": 1, "negative": 0},
    "sg-unsampled": {"sg": 1, "sample": 0},
    "cbow-unsampled": {"sample": 0},
}
SMALL = {"vector_size": 32, "epochs": 2, "batch_words": 500}


@cache
def gensim_accuracy(mode):
    accuracy = mean_accuracy(gensim_models.Word2Vec, *TASK, workers=1, **SMALL, **MODES[mode])
    assert 0.5 < accuracy < 0.97, "the task must be able to tell a good model from a poor one"
    return accuracy


def assert_as_good(mode, **arguments):
    accuracy = mean_accuracy(Word2Vec, *TASK, **SMALL, **MODES[mode], **arguments)
    assert accuracy > gensim_accuracy(mode) - 0.02


@pytest.mark.parametrize("mode", MODES)
def test_two_workers(mode):
    assert_as_good(mode, workers=2)


def test_negatives_for_each_pair():
    assert_as_good("sg", workers=1, shared_negatives=False)


@pytest.mark.parametrize("workers", [8, 64])
@pytest.mark.parametrize("mode", list(MODES)[:4])
def test_many_workers(mode, workers, monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    assert_as_good(mode, workers=workers)


@pytest.mark.parametrize("workers", [2, 8])
@pytest.mark.parametrize("mode", list(MODES)[:4])
def test_synchronous_rounds(mode, workers):
    assert_as_good(mode, workers=workers, deterministic=True)


@pytest.mark.parametrize("name", shapes.SHAPES)
def test_other_shapes_of_data(name, monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    shape = shapes.SHAPES[name]
    theirs = shapes.score(gensim_models, shape, 2, workers=1)
    assert 0.3 < theirs < 0.97, "the task must be able to tell a good model from a poor one"
    assert shapes.score(w2v.models, shape, 2, workers=shape.workers) > theirs - 0.04


def test_the_order_of_the_negatives_teaches_nothing():
    """On texts of random words, the output weights have one strong direction: their mean."""
    texts = np.random.default_rng(0).integers(600, size=(4000, 30)).astype(str).tolist()
    documents = [TaggedDocument(text, [i]) for i, text in enumerate(texts)]
    model = Doc2Vec(documents, dm=0, vector_size=32, epochs=5, workers=1)
    strengths = np.linalg.svd(model.syn1neg, compute_uv=False)
    assert strengths[1] < 2 * strengths[16] < strengths[0] / 10
