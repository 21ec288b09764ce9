"""Synchronous rounds: as good as one worker on any order of the corpus, and repeatable."""

import hashlib
import threading
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bench import orders
from tests.training.runs import run_parts
from w2v import Doc2Vec, Word2Vec
from w2v._system import memory
from w2v._training import rounds
from w2v._training.checkpoint import Position
from w2v._training.run import Event, Run
from w2v.models.doc2vec import TaggedDocument

TEXTS = (np.random.default_rng(0).zipf(1.3, (2000, 20)) % 500).astype(str).tolist()
DOCUMENTS = [TaggedDocument(text, [i, f"class{i % 3}"]) for i, text in enumerate(TEXTS)]


@cache
def score(order, mode, workers):
    return orders.score(Word2Vec, order, mode, 6, 1, workers=workers, deterministic=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("order", "mode", "workers"),
    [
        *((order, "sg", 16) for order in orders.ORDERS),
        ("shuffled", "sg", 2),
        ("chapters", "sg", 4),
        ("chapters", "cbow", 8),
        ("chapters", "sg-hs", 8),
        ("boilerplate", "cbow", 4),
        ("bursts", "sg-hs", 3),
    ],
)
def test_any_order_gives_the_quality_of_one_worker(order, mode, workers):
    assert score(order, mode, workers) > score(order, mode, 1) - 0.03 > 0.3


@pytest.mark.parametrize("dm", [0, 1])
def test_documents_sorted_by_a_tag_that_they_share(dm):
    texts, topics = orders.topical(np.random.default_rng(0), 400, 4, 1000, signal=0.6)
    order = np.argsort(topics // 2, kind="stable")
    documents = [TaggedDocument(texts[i], [int(i), f"half{topics[i] // 2}"]) for i in order]

    def purity(workers):
        settings = {"dm": dm, "vector_size": 16, "window": 1, "epochs": 12, "sample": 0}
        model = Doc2Vec(documents, workers=workers, deterministic=True, **settings)
        return orders.purity(model.dv.vectors[: len(texts)], topics)

    alone = purity(1)
    assert purity(8) > alone - 0.03 > 0.4


def digest(model):
    arrays = model._parameters().weights.values()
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "corpus", "mode"),
    [(Word2Vec, TEXTS, {"sg": 1, "hs": 1}), (Word2Vec, TEXTS, {}), (Doc2Vec, DOCUMENTS, {})],
)
def test_the_same_bytes_on_any_number_of_cores(model, corpus, mode, competing_load, monkeypatch):
    def train(cores, seed=1):
        monkeypatch.setattr(rounds, "cpu_ceiling", lambda: cores)
        monkeypatch.setattr(rounds, "_THREADED_OPERATIONS", 0)  # Even short rounds are shared out.
        small = {"vector_size": 20, "epochs": 1, "seed": seed}
        return digest(model(corpus, workers=4, deterministic=True, **small, **mode))

    digests = {train(cores) for cores in (1, 2, 3, 4)}
    assert len(digests) == 1
    assert train(1, seed=2) not in digests


def test_a_checkpoint_among_jobs_of_one_round_each_resumes():
    """The first release cut its epochs into such short jobs, and a checkpoint counts jobs."""
    texts = orders.shuffled(np.random.default_rng(0), 6)
    settings = {"sg": 1, "workers": 4, "deterministic": True, "compute_loss": True, **orders.SMALL}
    parameters, corpus, config = run_parts(Word2Vec(**settings), texts)
    position = Position(seed=1, job_words=75)
    saving = replace(config, checkpoint="unused", checkpoint_interval=0)
    with closing(Run(parameters, corpus, saving, position).events()) as events:
        assert Event.CHECKPOINT in events
    assert position.epoch == 0 and position.jobs > 0 and position.job_words == 75

    resumed = Run(parameters, corpus, config, position)
    list(resumed.events())
    assert resumed.totals().raw_words == corpus.words * config.epochs
    assert position.losses == pytest.approx(Word2Vec(texts, **settings).loss_history, rel=0.01)


def test_copies_that_cannot_fit_are_refused_before_training(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e6)  # the weights are 0.4 MB
    Word2Vec(TEXTS, workers=2, deterministic=True, epochs=1)
    with pytest.raises(MemoryError, match=r"copy for each worker.*Lower workers"):
        Word2Vec(TEXTS, workers=8, deterministic=True)
