"""Training with the model frozen: vectors for new documents, and the likelihood of texts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._inner import Combine, Worker
from w2v._system.messages import Message
from w2v._system.threads import run_threads
from w2v._training.config import Schedule
from w2v._training.jobs import QueuedFeed
from w2v._training.parameters import DOCUMENTS, NODES, SUBWORDS, WORDS, Parameters, VocabTables
from w2v._training.weights import Weights
from w2v._vocab._encoder import check_characters
from w2v.corpus._job import Job, known_per_text
from w2v.corpus._source import IterableSource, Source
from w2v.corpus._streamed import document_batches

_SCORED_AT_ONCE = 10_000  # tokens
_LONGEST_REUSED = 10_000  # tokens; a worker keeps the scratch of its longest text


class Inference:
    """Fits vectors to new documents. Any number of threads may use it at once."""

    def __init__(self, parameters: Parameters, schedule: Schedule, seed: int) -> None:
        self._parameters, self._alpha = parameters, schedule.alpha
        self._settings = seed, schedule.epochs, schedule.alpha, schedule.min_alpha
        # Making a worker costs as much as a short text does, so they are used again.
        self._idle: list[tuple[Worker, Weights]] = []

    def one(self, ids: NDArray[np.int32]) -> tuple[Weights, int]:
        """Return the vector of a text, and 1 if it has no known word. Its vector is then zero."""
        try:
            worker, vectors = self._idle.pop()
        except IndexError:
            worker, vectors = self._worker(1)
        empty = worker.infer(ids, np.array((0, len(ids)), np.int64), *self._settings)
        vector = np.zeros_like(vectors[0]) if empty else vectors[0].copy()
        if len(ids) <= _LONGEST_REUSED:
            self._idle.append((worker, vectors))
        return self._finite(vector), empty

    def many(self, batches: Iterator[Job], threads: int) -> tuple[Weights, int]:
        """Return a vector for each text, and how many of the texts have no known word."""
        results: dict[int, tuple[Weights, int]] = {}
        feed = QueuedFeed(enumerate(batches), 0, 2 * threads)

        def work(thread: int) -> None:
            while feed.open:
                if item := feed.take(thread):
                    number, batch = item
                    worker, vectors = self._worker(len(batch.offsets) - 1)
                    empty = worker.infer(batch.ids, batch.offsets, *self._settings)
                    if empty:
                        vectors[known_per_text(batch) == 0] = 0
                    results[number] = self._finite(vectors), empty

        run_threads(threads, work, feed.pause)
        blocks = [results[number][0] for number in range(len(results))]
        vectors = np.concatenate(blocks or [np.empty((0, self._parameters.size), np.float32)])
        return vectors, sum(empty for _, empty in results.values())

    def _worker(self, texts: int) -> tuple[Worker, Weights]:
        vectors = np.empty((texts, self._parameters.size), np.float32)
        views = self._parameters.views(instead={DOCUMENTS: vectors}, inferring=True)
        return self._parameters.worker(self._alpha, views, inferring=True), vectors

    def _finite(self, vectors: Weights) -> Weights:
        if np.count_nonzero(np.isfinite(vectors)) < vectors.size:
            cause = "Inference diverged: the rate is too high, or the weights are not finite."
            raise FloatingPointError(Message(cause, f"Try less than {{alpha={self._alpha:g}}}."))
        return vectors


def likeliest_words(
    context: Weights, outputs: Weights, mean: bool, count: int
) -> list[tuple[int, float]]:
    """Return the rows that the mean or sum of `context` predicts best, with their probabilities."""
    scores = outputs @ (context.mean(axis=0) if mean else context.sum(axis=0))
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    return [(row, chances[row]) for row in np.argsort(-chances, kind="stable")[: max(0, count)]]


def score_texts(
    parameters: Parameters, source: Source, key_to_index: Mapping[Any, int], most: int | None
) -> NDArray[np.float32]:
    """Return the log-likelihood of each text, or of the first `most`."""
    if not source.numbered:
        source = IterableSource(partial(map, _as_tokens, source.texts()), tagged=False)
    scores = _log_likelihoods(parameters, document_batches(source, key_to_index, _SCORED_AT_ONCE))
    return np.fromiter(islice(scores, most), np.float32)


def _as_tokens(text: Any) -> Any:
    """Take a string as training does."""
    if not isinstance(text, str | bytes):
        return text
    check_characters(text, "A text", False)
    return list(text)


def _log_likelihoods(parameters: Parameters, batches: Iterator[Job]) -> Iterator[float]:
    """Yield each text's log-likelihood under hierarchical softmax, with whole windows."""
    vocab = parameters.vocab
    assert vocab.paths is not None
    path_offsets = vocab.paths[0]
    every_token = np.full(len(vocab.keep), 2**32 - 1, np.uint32)
    scorer = Parameters(
        replace(parameters.architecture, shrink_windows=False, negative=0),
        VocabTables(vocab.counts, every_token, None, vocab.paths),
        {
            name: parameters.weights[name]
            for name in (WORDS, SUBWORDS, NODES)
            if name in parameters.weights
        },
        bags=parameters.bags,
    )
    worker = scorer.worker(0, scorer.views(inferring=True), exact_loss=True, inferring=True)
    for batch in batches:
        for start, stop in pairwise(batch.offsets.tolist()):
            before = worker.totals[0]
            text = Job(
                batch.ids[start:stop], np.array([0, stop - start], np.int64), 0, stop - start, 0
            )
            worker.load(text, 0, 0, 0, stop - start)
            score = before - worker.totals[0]
            known = text.ids[text.ids >= 0]
            if len(known) == 1 and parameters.architecture.combine != Combine.EACH:
                # Training skips a word without context. At each node it has an even chance.
                score -= math.log(2) * (path_offsets[known[0] + 1] - path_offsets[known[0]])
            yield score
