"""How several workers share the weights: the merge plans, interleaving and repeatability."""

import hashlib
import threading

import numpy as np
import pytest

from w2v import Doc2Vec, Word2Vec
from w2v.models.doc2vec import TaggedDocument
from w2v.training import merging, rounds
from w2v.training.config import Schedule

SCHEDULE = Schedule(0.025, 0.0001, 5)
TEXTS = (np.random.default_rng(0).zipf(1.3, (3000, 20)) % 500).astype(str).tolist()
DOCUMENTS = [TaggedDocument(text, [i, f"class{i % 3}"]) for i, text in enumerate(TEXTS)]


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


def test_every_row_is_in_a_tier_and_frequent_rows_merge_first(network):
    plans, top = merging.plan_tiers(network, SCHEDULE, 8, 10_000, 10**8)
    assert set(plans) == {"words", "nodes", "targets"}
    for tiers in plans.values():
        assert sorted(tiers.rows) == list(range(len(network.vocab.keep)))
        assert 0 < tiers.ends[0] < tiers.ends[top] == len(tiers.rows)
        assert tiers.weights.min() >= 1 / 8 and tiers.weights[-1] == 1


def test_interleaving_exposes_a_merge_policy_that_diverges(monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    arguments = {"sg": 1, "sample": 0, "workers": 32, "batch_words": 100, "vector_size": 16}
    assert np.abs(Word2Vec(TEXTS * 3, **arguments).wv.vectors).max() < 10
    monkeypatch.setattr(merging, "_BUDGETS", dict.fromkeys(merging._BUDGETS, 1e9))
    with pytest.raises(FloatingPointError):
        Word2Vec(TEXTS * 3, **arguments)


def digest(model):
    arrays = [getattr(*place) for place in model._matrices().values()]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@pytest.fixture
def competing_load():
    done = threading.Event()

    def churn():
        numbers = np.random.default_rng(0).random(200_000)
        while not done.is_set():
            np.sort(numbers)

    thread = threading.Thread(target=churn)
    thread.start()
    yield
    done.set()
    thread.join()


@pytest.mark.parametrize(
    ("model", "corpus", "mode"),
    [(Word2Vec, TEXTS, {"sg": 1, "hs": 1}), (Word2Vec, TEXTS, {}), (Doc2Vec, DOCUMENTS, {})],
)
def test_the_same_bytes_on_any_number_of_cores(model, corpus, mode, competing_load, monkeypatch):
    def train(cores, seed=1):
        monkeypatch.setattr(rounds, "cpu_ceiling", lambda: cores)
        small = {"vector_size": 20, "epochs": 2, "seed": seed}
        return digest(model(corpus, workers=4, deterministic=True, **small, **mode))

    digests = {train(cores) for cores in (1, 2, 3, 4, 4)}
    assert len(digests) == 1
    assert train(4, seed=2) not in digests


def test_a_corpus_of_one_job_gives_one_result_with_any_worker_count():
    assert len({digest(Word2Vec(TEXTS[:400], workers=count)) for count in (1, 2, 8)}) == 1
