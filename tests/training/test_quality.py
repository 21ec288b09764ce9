"""Vectors as good as gensim's on a small vocabulary, however the workers are arranged."""

from functools import cache

import pytest
from graphs import mean_accuracy, planted_walks

from w2v import Word2Vec

gensim_models = pytest.importorskip("gensim.models")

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
