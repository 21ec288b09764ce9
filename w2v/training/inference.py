"""Training with the model frozen: vectors for new documents, and the likelihood of texts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from w2v.corpus.job import Job
from w2v.corpus.threads import run_threads
from w2v.training.feeds import QueuedFeed
from w2v.training.network import DOCUMENTS, NODES, WORDS, Lexicon, Network
from w2v.training.settings import Schedule
from w2v.training.weights import Weights


def infer(
    network: Network,
    schedule: Schedule,
    seed: int,
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> tuple[Weights, int]:
    """Return a vector for each text, and how many of the texts had no known word."""
    vectors = np.empty((len(offsets) - 1, network.size), np.float32)
    worker = network.worker(schedule.alpha, instead={DOCUMENTS: vectors}, inferring=True)
    empty = worker.infer(ids, offsets, seed, schedule.epochs, schedule.alpha, schedule.min_alpha)
    if not np.isfinite(vectors).all():
        raise FloatingPointError(
            f"Inference diverged: alpha={schedule.alpha:g} is too high, or the model's weights "
            f"are not finite."
        )
    return vectors, empty


def infer_all(
    network: Network, schedule: Schedule, seed: int, batches: Iterator[Job], threads: int
) -> tuple[Weights, int]:
    """Do as `infer` for each batch, on several threads."""
    results: dict[int, tuple[Weights, int]] = {}
    feed = QueuedFeed(enumerate(batches), 0, 2 * threads)

    def work(thread: int) -> None:
        while feed.open:
            if item := feed.take(thread):
                number, batch = item
                results[number] = infer(network, schedule, seed, batch.ids, batch.offsets)

    run_threads(threads, work, feed.pause)
    blocks = [results[number][0] for number in range(len(results))]
    vectors = np.concatenate(blocks) if blocks else np.empty((0, network.size), np.float32)
    return vectors, sum(empty for _, empty in results.values())


def log_likelihoods(network: Network, batches: Iterator[Job]) -> Iterator[float]:
    """Yield each text's log-likelihood under hierarchical softmax, with whole windows."""
    lexicon = network.lexicon
    every_token = np.full(len(lexicon.keep), 2**32 - 1, np.uint32)
    scorer = Network(
        replace(network.architecture, shrink_windows=False, negative=0),
        Lexicon(lexicon.counts, every_token, None, lexicon.paths),
        {name: network.weights[name] for name in (WORDS, NODES)},
    )
    worker = scorer.worker(0, exact_loss=True, inferring=True)
    for batch in batches:
        for start, stop in pairwise(batch.offsets.tolist()):
            before = worker.totals[0]
            text = Job(
                batch.ids[start:stop], np.array([0, stop - start], np.int64), 0, stop - start, 0
            )
            worker.load(text, 0, 0, 0, stop - start)
            yield before - worker.totals[0]
