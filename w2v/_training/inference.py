"""Training with the model frozen: vectors for new documents, and the likelihood of texts."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from w2v._inner import Combine, Worker
from w2v._system.messages import Message
from w2v._system.tasks import map_tasks
from w2v._training.config import Schedule
from w2v._training.parameters import DOCUMENTS, NODES, SUBWORDS, WORDS, Parameters
from w2v._training.weights import Weights
from w2v._training.workers import make_views, make_worker
from w2v._vocab._encoder import check_characters
from w2v._vocab.tables import VocabTables
from w2v.corpus._job import Job, known_per_text
from w2v.corpus._source import IterableSource, Source
from w2v.corpus._streamed import document_batches

# Texts to be scored are read in batches of about this many tokens.
_SCORED_AT_ONCE = 10_000
# A worker keeps the scratch memory of its longest text, so it is dropped after more tokens.
_MAX_REUSED_TOKENS = 10_000


class Inference:
    """Fits vectors to new documents. Any number of threads may use it at once."""

    def __init__(self, parameters: Parameters, schedule: Schedule, seed: int) -> None:
        self._parameters, self._schedule, self._seed = parameters, schedule, seed
        # Making a worker costs as much as a short text does, so idle workers are kept. A thread
        # takes one with a single `pop`, which is atomic, so no two threads get the same worker.
        self._idle: list[tuple[Worker, Weights]] = []

    def one(self, ids: NDArray[np.int32]) -> tuple[Weights, int]:
        """Return a text's vector and 0, or a zero vector and 1 if the text has no known word."""
        try:
            worker, vectors = self._idle.pop()
        except IndexError:
            worker, vectors = self._new_worker(texts=1)
        empty = self._fit(worker, ids, np.array((0, len(ids)), np.int64))
        vector = np.zeros_like(vectors[0]) if empty else vectors[0].copy()
        if len(ids) <= _MAX_REUSED_TOKENS:
            self._idle.append((worker, vectors))
        self._check_finite(vector)
        return vector, empty

    def many(self, batches: Iterator[Job], threads: int) -> tuple[Weights, int]:
        """Return a vector for each text, and how many of the texts have no known word."""

        def infer(thread: int, number: int, batch: Job) -> Iterator[tuple[Weights, int]]:
            worker, vectors = self._new_worker(texts=len(batch.offsets) - 1)
            if empty := self._fit(worker, batch.ids, batch.offsets):
                vectors[known_per_text(batch) == 0] = 0
            self._check_finite(vectors)
            yield vectors, empty

        results = map_tasks(infer, batches, threads)
        if not results:
            return np.empty((0, self._parameters.size), np.float32), 0
        blocks, empty_counts = zip(*results, strict=True)
        return np.concatenate(blocks), sum(empty_counts)

    def _new_worker(self, texts: int) -> tuple[Worker, Weights]:
        """Return a worker, and the array in which it fits the vectors of so many texts."""
        parameters = self._parameters
        vectors = np.empty((texts, parameters.size), np.float32)
        views = make_views(parameters, replacements={DOCUMENTS: vectors}, inferring=True)
        return make_worker(parameters, views, self._schedule.alpha, inferring=True), vectors

    def _fit(self, worker: Worker, ids: NDArray[np.int32], offsets: NDArray[np.int64]) -> int:
        rates = self._schedule
        return worker.infer(ids, offsets, self._seed, rates.epochs, rates.alpha, rates.min_alpha)

    def _check_finite(self, vectors: Weights) -> None:
        # The loss is no guide here, since an unusual document may rightly have a high one.
        if np.count_nonzero(np.isfinite(vectors)) < vectors.size:
            cause = "Inference diverged: the rate is too high, or the weights are not finite."
            remedy = f"Try less than {{alpha={self._schedule.alpha:g}}}."
            raise FloatingPointError(Message(cause, remedy))


def likeliest_words(
    context: Weights, outputs: Weights, mean: bool, count: int
) -> list[tuple[int, float]]:
    """Return the rows that the mean or sum of `context` predicts best, with their probabilities."""
    scores = outputs @ (context.mean(axis=0) if mean else context.sum(axis=0))
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    return [(row, chances[row]) for row in np.argsort(-chances, kind="stable")[: max(0, count)]]


def score_texts(
    parameters: Parameters, source: Source, key_to_index: Mapping[Hashable, int], most: int | None
) -> NDArray[np.float32]:
    """Return the log-likelihood of each text, or of the first `most`."""
    if not source.numbered:
        source = IterableSource(partial(map, _as_tokens, source.texts()), tagged=False)
    scores = _log_likelihoods(parameters, document_batches(source, key_to_index, _SCORED_AT_ONCE))
    return np.fromiter(islice(scores, most), np.float32)


def _as_tokens(text: object) -> object:
    """Split a string into characters, after the check that training makes of it."""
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
        subword_lists=parameters.subword_lists,
    )
    views = make_views(scorer, inferring=True)
    worker = make_worker(scorer, views, rate=0, exact_loss=True, inferring=True)
    for batch in batches:
        for start, stop in pairwise(batch.offsets.tolist()):
            length, loss_before = stop - start, worker.loss
            offsets = np.array([0, length], np.int64)
            text = Job(batch.ids[start:stop], offsets, start=0, stop=length, position=0)
            worker.load(text, key=0, rate=0, final_rate=0, words=length)
            score = loss_before - worker.loss
            known = text.ids[text.ids >= 0]
            if len(known) == 1 and parameters.architecture.combine != Combine.EACH:
                # Training skips a word without context. At each node it has an even chance.
                score -= math.log(2) * (path_offsets[known[0] + 1] - path_offsets[known[0]])
            yield score
