"""How several workers share the weights: the merge plans and interleaving."""

import numpy as np
import pytest

from w2v import Word2Vec
from w2v.training import merging
from w2v.training.config import Schedule

SCHEDULE = Schedule(0.025, 0.0001, 5)
TEXTS = (np.random.default_rng(0).zipf(1.3, (3000, 20)) % 500).astype(str).tolist()


@pytest.fixture(scope="module")
def network():
    model = Word2Vec(sg=1, hs=1, min_count=1)
    model.build_vocab_from_freq({rank: 10**8 // rank for rank in range(1, 60_000)})
    return model._network()


@pytest.mark.parametrize("workers", [2, 8, 128])
def test_private_memory_is_bounded(network, workers):
    hot = merging.plan_hot_rows(network, SCHEDULE, workers, 10**9)
    assert 0 < sum(len(rows.periods) for rows in hot.values()) * 2 * 448 <= merging.PRIVATE_BYTES
    root = len(network.vocab.keep) - 2
    assert hot["nodes"].first <= root < hot["nodes"].first + len(hot["nodes"].periods)


def test_one_worker_keeps_no_copies(network):
    assert merging.plan_hot_rows(network, SCHEDULE, 1, 10**9) == {}


def test_interleaving_exposes_a_merge_policy_that_diverges(monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    arguments = {"sg": 1, "sample": 0, "workers": 32, "batch_words": 100, "vector_size": 16}
    assert np.abs(Word2Vec(TEXTS * 3, **arguments).wv.vectors).max() < 10
    monkeypatch.setattr(merging, "_BUDGETS", dict.fromkeys(merging._BUDGETS, 1e9))
    with pytest.raises(FloatingPointError):
        Word2Vec(TEXTS * 3, **arguments)


def test_a_corpus_of_one_job_gives_one_result_with_any_worker_count():
    results = {Word2Vec(TEXTS[:400], workers=count).wv.vectors.tobytes() for count in (1, 2, 8)}
    assert len(results) == 1
