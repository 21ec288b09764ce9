"""Predict scaling beyond this machine, from measured rates and the real merge plans.

Measured: one worker's speed, the cost of a row that another core wrote last, the serial part of a
call, the cost of merging a row between ranks, and how fast each input yields jobs.
Calculated from the plans: the rows that move between cores, and the bytes between machines.
--scale multiplies every word count, to stand for a larger corpus with the same vocabulary.
"""

import argparse
import time
from unittest import mock

import numpy as np
from corpus import default_corpus
from train import MODES, OwnCorpus

from w2v import Word2Vec, _inner
from w2v._system.cluster import Cluster
from w2v._training import merging
from w2v._training.exchange import merge_ranks
from w2v._training.parameters import TARGETS, WORDS
from w2v._training.workers import make_views, make_worker
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus

JOB_WORDS = 200_000


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def input_rates(path, keys, words):
    """Return the tokens a second that each kind of input can supply."""

    def bound(iterable, file=None):
        corpus = open_corpus(iterable, file, ReadOptions())
        corpus.bind(keys, None, Length(words=words))
        return corpus

    texts = list(OwnCorpus(path))
    reading_seconds, corpus = timed(lambda: bound(None, path))
    # Jobs of one token leave only the part that holds the GIL.
    tiny_seconds, _ = timed(lambda: [corpus.job(i, i + 1, 0) for i in range(1000)])
    jobs = bound(OwnCorpus(path)).jobs(0, JOB_WORDS, 80)
    return {
        "reading a file, once, for each worker": words / reading_seconds,
        "jobs of an encoded corpus (the GIL's limit)": JOB_WORDS * 1000 / tiny_seconds,
        "encoding a list, once, serial": words / timed(lambda: bound(texts))[0],
        "an iterable, every epoch, serial": words / timed(lambda: sum(1 for _ in jobs))[0],
    }


def serial_seconds(model, path, workers):
    """Return the time to choose the vocabulary, build its tables and plan the merges."""
    corpus = open_corpus(None, path, ReadOptions(memory_budget=0))
    counted = corpus.count(keep=True)
    fresh = Word2Vec(sg=model.sg, hs=model.hs, negative=model.negative)
    seconds = timed(lambda: fresh._choose_words(counted, False, None))[0]
    seconds += timed(lambda: corpus.bind(fresh.wv.key_to_index, None, Length()))[0]
    fresh.init_weights()
    parts = fresh._parameters(), model._config().schedule, workers, model.corpus_total_words
    return seconds + timed(lambda: merging.MergePlan(*parts).matrices(workers))[0]


def merges_a_word(plan, rows, rates, workers):
    """Return how often one worker merges each row, for each word that it trains."""
    intervals = np.ceil(rows.min_uses / (workers * rates * plan.longest_interval / 2 + 1e-30))
    return 2 / (intervals.clip(1) * plan.longest_interval)


def core_traffic(parameters, schedule, workers, words, local=True):
    """Return the rows that move between cores for each raw token, and the most of any one row."""
    plan, kept = (
        merging.MergePlan(parameters, schedule, workers, words),
        parameters.vocab.word_rates,
    )
    plans, total, most_moved = plan.matrices(workers) if local else {}, 0, 0
    for name, rates in plan.rates.items():
        moves = rates.copy()
        if name == TARGETS:  # A negative moves once for its five uses.
            moves -= 0.8 * (rates - kept / kept.sum())
        if name in plans:
            own = plans[name].local
            moves[own] = merges_a_word(plan, plans[name], rates[own], workers)
        total, most_moved = total + moves.sum(), max(most_moved, moves.max())
    return total * kept.sum() * (1 - 1 / workers), most_moved * kept.sum()


def measure_workers(model, path):
    """Return one worker's seconds a word, and the seconds that two lose for each moved row."""

    def seconds_a_word(workers):
        model.workers, before = workers, model.total_train_time
        model.train(corpus_file=path, total_words=model.corpus_total_words, epochs=1)
        return workers * (model.total_train_time - before) / model.corpus_total_words

    with mock.patch.object(merging, "LOCAL_BYTES", 0):
        one, two = np.median([(seconds_a_word(1), seconds_a_word(2)) for _ in range(3)], axis=0)
    rows = core_traffic(model._parameters(), model._config().schedule, 2, 1, local=False)[0]
    return one, max(0, two - one) / rows


def network_traffic(parameters, schedule, nodes, cores, words):
    """Return a node's merged rows, reduced bytes and rounds, for each token."""
    plan = merging.MergePlan(parameters, schedule, nodes * cores, words, nodes)
    full = (merging.FULL_MERGES + schedule.epochs) * plan.progress_per_word
    rounds, merged, size = 2 / plan.longest_interval + full, 0, 0
    for name, rows in plan.matrices(cores, parameters.trained).items():
        merges = merges_a_word(plan, rows, plan.rates[name], nodes * cores) + full
        merged += merges.sum()
        # A row is sent as 16-bit integers and three floats. Each round also sends all rows' uses.
        size += merges.sum() * (2 * parameters.size + 12) + 4 * len(merges) * rounds
    return np.array([merged, size, rounds]) * parameters.vocab.word_rates.sum() / cores


def measure_ranks(model, path):
    """Return one core's seconds to merge a row between ranks, and to add a rank's vocabulary."""
    parameters, corpus = model._parameters(), open_corpus(None, path, ReadOptions())
    counts = corpus.count(keep=True)
    corpus.bind(model.wv.key_to_index, None, Length())
    plan = merging.MergePlan(parameters, model._config().schedule, 2, corpus.words, 2)
    copies = {name: weights.copy() for name, weights in parameters.weights.items()}
    views = make_views(parameters, plan.matrices(1, parameters.trained), copies)
    worker = make_worker(parameters, views, model.alpha)
    worker.begin_round(JOB_WORDS)
    worker.load(corpus.job(0, corpus.words, 0), 0, 0.01, 0.01, corpus.words)
    worker.merge()
    replicas = _inner.Replicas(parameters.weights[WORDS].copy(), [views[WORDS]])
    replicas.count_uses(0, 1)
    seconds = timed(lambda: merge_ranks(replicas, worker, True, Cluster(), 1, lambda f: f(0)))[0]
    return seconds / len(model.wv), timed(lambda: counts.over_ranks(Cluster(), False))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=list(MODES)[:4])
    parser.add_argument("--corpus")
    parser.add_argument("--scale", type=float, nargs="+", default=[1, 100, 10_000])
    parser.add_argument("--row-ns", type=float, help="a moved row's cost, if not as measured")
    parser.add_argument("--hop-ns", type=float, default=240, help="the latency between far cores")
    parser.add_argument("--node-cores", type=int, default=16)
    options = parser.parse_args()
    path = options.corpus or default_corpus()
    arguments = {"corpus_file": path, "epochs": 1, **MODES[options.mode][1]}
    model = Word2Vec(**arguments)
    word_seconds, row_seconds = measure_workers(model, path)
    row_seconds = options.row_ns * 1e-9 if options.row_ns else row_seconds
    model.epochs = 5
    parameters, schedule, serial = (
        model._parameters(),
        model._config().schedule,
        serial_seconds(model, path, 16),
    )
    merge_seconds, joining = measure_ranks(model, path)
    one_worker = word_seconds * model.corpus_total_words * model.epochs
    print(
        f"one worker: {1e-6 / word_seconds:.2f}M words/s; a moved row: {row_seconds * 1e9:.0f} ns; "
        f"serial: {serial:.2f} s, {serial / one_worker:.2%}; "
        f"a row merged between ranks: {merge_seconds * 1e9:.0f} ns"
    )
    for name, rate in input_rates(path, model.wv.key_to_index, model.corpus_total_words).items():
        print(f"{name}: {rate / 1e6:.0f}M words/s")

    for scale in options.scale:
        words = int(model.corpus_total_words * scale)
        print(f"\nPredicted for {words / 1e6:,.0f}M words:")

        def seconds_a_word(workers, local=True, words=words):
            rows, most_moved = core_traffic(parameters, schedule, workers, words, local)
            shared = (word_seconds + rows * row_seconds) / workers
            return rows, max(shared, most_moved * options.hop_ns * 1e-9)

        for workers in (2, 4, 16, 64):
            (rows, seconds), (plain_rows, plain) = (
                seconds_a_word(workers),
                seconds_a_word(workers, False),
            )
            overhead = serial / (words * model.epochs)
            print(
                f"  {workers:2} cores: {rows:.2f} rows a word, "
                f"{word_seconds / (seconds + overhead):4.1f}x "
                f"(none local: {plain_rows:.2f} rows, {word_seconds / (plain + overhead):4.1f}x)"
            )
        compute = seconds_a_word(options.node_cores)[1]
        for nodes in (2, 8, 32):
            cores = options.node_cores
            rows, size, rounds = network_traffic(parameters, schedule, nodes, cores, words)
            once = (serial + nodes * joining) * nodes / (words * model.epochs)
            # The ring all-reduce is taken to add 5 GB a second, with a latency of 1 ms a round.
            fixed = compute + once + rows * merge_seconds / cores + size / 5e9 + rounds * 1e-3
            wire = 2 * (nodes - 1) / nodes * size * 8
            shares = ", ".join(
                f"{compute / (fixed + wire / (g * 1e9)):.0%} at {g} Gbit/s" for g in (10, 100)
            )
            print(f"  {nodes:2} nodes: {size:.1f} MB a million words; efficiency {shares}")


if __name__ == "__main__":
    main()
