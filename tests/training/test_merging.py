"""The rule that merges copies of rows, against NumPy, and the plans that use it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from tests.training.runs import run_parts
from w2v import Doc2Vec, Word2Vec, _inner
from w2v._training import hogwild, merging
from w2v._training.config import Schedule
from w2v._training.exchange import merge_ranks, share_sample
from w2v._training.jobs import Epoch
from w2v._training.merging import MatrixPlan
from w2v._training.parameters import DOCUMENTS, NODES, TARGETS, WORDS
from w2v._training.workers import make_views, make_worker
from w2v.corpus._job import Job
from w2v.models.doc2vec import TaggedDocument

SCHEDULE = Schedule(0.025, 0.0001, 5)
TEXTS = (np.random.default_rng(0).zipf(1.3, (3000, 20)) % 500).astype(str).tolist()


def worker_that_has_sampled(partner, rate):
    """Every output row is `partner` and every score is 0, so the curvature is known."""
    size, local = len(partner), range(0)
    plan = MatrixPlan(local, range(2), np.zeros((3, 2), np.uint32))
    words = _inner.MatrixView(np.zeros((2, size), np.float32), np.zeros(1, np.float32), plan)
    targets = _inner.MatrixView(np.tile(partner, (2, 1)), frozen=True)
    tables = _inner.Tables(np.full(2, 2**32 - 1, np.uint32), np.ones(2))
    shape = {"combine": _inner.Combine.EACH, "window": 1, "shrink_windows": False, "negative": 1}
    shape |= dict.fromkeys(["tile_inputs", "cursors", "reuse", "spacing"], 1)
    shape |= dict.fromkeys(["overlap_damping", "exact_loss", "tag_slots", "padding"], 0)
    worker = _inner.Worker(tables, words, None, None, targets, **shape)
    worker.count_uses(2)
    worker.begin_round(200)
    job = Job(np.arange(200, dtype=np.int32) % 2, np.array([0, 200], np.int64), 0, 200, 0)
    worker.load(job, 1, rate, rate, 200)
    worker.merge()
    return worker


def merge_as_ranks(bases, views, worker):
    """Each rank is a thread here, and a barrier stands for the network."""
    barrier, sent = threading.Barrier(len(views), timeout=10), [None] * len(views)

    def merge(rank):
        def allreduce(array):
            sent[rank] = array.copy()
            barrier.wait()
            array[:] = sum(sent)
            barrier.wait()
            return array

        replicas = _inner.Replicas(bases[rank], [views[rank]])
        replicas.count_uses(0, 1)
        cluster = SimpleNamespace(allreduce=allreduce)
        merge_ranks(replicas, worker, True, cluster, 2, lambda step: [step(0), step(1)])

    with ThreadPoolExecutor(len(views)) as pool:
        list(pool.map(merge, range(len(views))))


@pytest.mark.parametrize("size", [5, 16, 100])
@pytest.mark.parametrize("ranks", [1, 3])
def test_replicas_are_averaged_along_a_steep_direction_and_summed_across_it(kernel, size, ranks):
    random, rate, pairs = np.random.default_rng(size), 0.05, 3
    partner = random.normal(0, 1, size).astype(np.float32)
    uses = np.array([[0, 0, 0], [10, 12, 0], [900, 900, 900], [3000, 0, 0], [900, 900, 900]])
    changes = random.normal(0, 1, (3, 5, size))
    changes[:, 4] = changes[
        0, 4
    ]  # All went the same overlap_damping, as towards a frequent partner.
    base, views = random.normal(0, 1, (5, size)).astype(np.float32), []
    copies, expected = (base + changes).astype(np.float32), base.astype(np.float64)
    for copy, own in zip(copies, uses.T, strict=True):
        counts = np.c_[np.append(own, 0), np.zeros(6)].astype(np.uint32)
        plan = MatrixPlan(range(0), range(5), counts, pairs_per_use=pairs)
        views.append(_inner.MatrixView(copy, None, plan))
    worker = worker_that_has_sampled(partner, rate)
    if ranks == 1:
        replicas = _inner.Replicas(base, views)
        replicas.count_uses(0, 1)
        replicas.merge(replicas.due_rows(0, 1, True), worker)
    else:
        merge_as_ranks([base, base.copy(), base.copy()], views, worker)

    hessian = pairs * rate / 4 * np.outer(partner, partner)
    flat, one = np.trace(hessian) / size / 2, np.eye(size)
    for row, own in enumerate(uses):
        h, u = hessian + flat * one, own.sum()
        total = sum(
            np.linalg.solve(one + h * u, (one + h * n) @ d)
            for n, d in zip(own, changes[:, row], strict=True)
        )
        steps = np.trace(hessian) / 10 * (own + 1)
        weights = (1 + flat * own) / (1 + flat * u)
        squares = weights * (changes[:, row] ** 2).sum(axis=1)
        excess = max(0, total @ total - weights @ squares)
        expected[row] += total / (1 + excess / (squares @ (1 + 1 / steps)))
    # Directions whose weights are within 5% of each other are not told apart.
    np.testing.assert_allclose(base, expected, atol=0.04)
    assert (copies == base).all()


def test_ranks_estimate_the_curvature_from_each_others_pairs():
    ours, theirs = (worker_that_has_sampled(row, 0.05) for row in np.eye(2, 8, dtype=np.float32))

    def allreduce(combined):
        combined[1::3] = theirs.get_sample()[0]  # The third rank has trained nothing.
        return combined

    share_sample(ours, SimpleNamespace(rank=0, size=3, allreduce=allreduce))
    np.testing.assert_allclose(ours.get_sample().mean(axis=0)[:4], [0.25, 0.5, 0.5, 0])
    base, counts = np.zeros((1, 8), np.float32), np.array([[5000, 0], [0, 0]], np.uint32)
    plan = MatrixPlan(range(0), range(1), counts)
    views = [_inner.MatrixView(base + 1, None, plan), _inner.MatrixView(base.copy(), None, plan)]
    replicas = _inner.Replicas(base, views)
    replicas.count_uses(0, 1)
    replicas.uses[0] *= 2
    replicas.merge(np.zeros(1, np.int64), ours)
    assert base[0, 0] == pytest.approx(base[0, 1], abs=0.002) and base[0, 1] < base[0, 2] - 0.01


def test_every_use_is_counted():
    model = Doc2Vec(min_count=1, sample=0, vector_size=4, hs=1)
    model.build_vocab([TaggedDocument(list(range(10)), [tag]) for tag in range(3)])
    parameters = model._parameters()
    plan = merging.MergePlan(parameters, SCHEDULE, 2, 100)
    rows = plan.matrices(1, parameters.trained)
    ids = np.random.default_rng(0).integers(10, size=100, dtype=np.int32)
    offsets = np.cumsum([0, 15, 0, 20, 10, 30, 25], dtype=np.int64)
    tags = np.array([2, 1, 0, -1, 2, 1], np.int64)
    job = Job(ids, offsets, 10, 90, 0, 0, tags, np.arange(7, dtype=np.int64))
    make_worker(parameters, make_views(parameters, rows), 0.025).load(job, 1, 0.025, 0.025, 50)
    counted = {name: each.uses[:, 0].tolist() for name, each in rows.items()}
    assert counted[WORDS] == counted[TARGETS] == [*np.bincount(ids[10:60], minlength=10), 50]
    assert counted[DOCUMENTS] == [20, 0, 20, 50]
    passed = np.concatenate(
        [model.wv.get_vecattr(model.wv.index_to_key[i], "point") for i in ids[10:60]]
    )
    assert counted[NODES] == [*np.bincount(passed, minlength=10), 50]


@pytest.fixture(scope="module")
def parameters():
    model = Word2Vec(sg=1, hs=1, min_count=1)
    model.build_vocab_from_freq({rank: 10**8 // rank for rank in range(1, 60_000)})
    return model._parameters()


@pytest.mark.parametrize("workers", [2, 8, 128])
def test_the_most_used_rows_are_local_within_the_memory(parameters, workers):
    rows = merging.MergePlan(parameters, SCHEDULE, workers, 10**9).matrices(workers)
    assert 10_000 < sum(len(each.local) for each in rows.values()) < merging.LOCAL_BYTES / 896
    assert 0 in rows[WORDS].local and len(parameters.vocab.keep) - 2 in rows[NODES].local


def test_one_worker_keeps_no_copies(parameters):
    assert merging.MergePlan(parameters, SCHEDULE, 1, 10**9).matrices(1) == {}


def test_two_workers_can_follow_the_plan_of_many(parameters, monkeypatch):
    def planned(workers):
        plan = merging.MergePlan(parameters, SCHEDULE, workers, 10**8)
        return plan.longest_interval, {n: rows.local for n, rows in plan.matrices(2).items()}

    few, many = planned(2), planned(64)
    monkeypatch.setenv("W2V_PLAN_WORKERS", "64")
    assert planned(2) == many != few


@pytest.fixture
def all_local(monkeypatch):
    """Have interleaved workers copy every row, and return settings to train with."""
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    monkeypatch.setattr(hogwild, "cpu_ceiling", lambda: 1)
    monkeypatch.setattr(merging, "_USES_PER_MERGE", 0.01)
    monkeypatch.setattr(merging, "_MERGES_SCALE", 0)
    return {"sg": 1, "sample": 0, "batch_words": 100, "vector_size": 16, "compute_loss": True}


@pytest.mark.slow
def test_many_copies_of_every_row_learn_as_one_worker_does(all_local):
    many, one = (Word2Vec(TEXTS * 3, workers=count, **all_local) for count in (32, 1))
    assert many.loss_history[-1] == pytest.approx(one.loss_history[-1], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("damping", "oscillates"), [(1, False), (0.3, True)])
def test_rows_that_oscillate_are_merged_more_often(all_local, monkeypatch, damping, oscillates):
    matrices = merging.MergePlan.matrices

    def with_scaled_damping(plan, workers):
        return {
            name: matrix._replace(pairs_per_use=matrix.pairs_per_use * damping)
            for name, matrix in matrices(plan, workers).items()
        }

    monkeypatch.setattr(merging.MergePlan, "matrices", with_scaled_damping)
    parameters, corpus, config = run_parts(Word2Vec(**all_local), TEXTS * 3)
    strategy, divisors = hogwild.Hogwild(parameters, corpus, config, 32), set()

    def note_divisors():
        divisors.update(worker.interval_divisor for worker in strategy.workers)
        return False

    sizes = {"job_words": strategy.job_words, "workers": 32}
    for number in range(config.epochs):
        epoch = Epoch(corpus, config, parameters.architecture, seed=1, number=number, **sizes)
        strategy.train(epoch, number / config.epochs, note_divisors)
    assert np.abs(parameters.weights[WORDS]).max() < 10
    assert (max(divisors) > 2) == oscillates


def test_a_corpus_of_one_job_gives_one_result_with_any_worker_count():
    results = {Word2Vec(TEXTS[:400], workers=count).wv.vectors.tobytes() for count in (1, 2, 8)}
    assert len(results) == 1
