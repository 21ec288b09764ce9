"""Word2Vec: skip-gram and CBOW, with negative sampling or hierarchical softmax."""

import logging
import warnings
from collections.abc import Callable, Iterable
from dataclasses import astuple
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import resolve_workers
from w2v._system.messages import warn
from w2v._system.progress import open_display
from w2v.corpus.readers import (
    MAX_WORDS_IN_BATCH,
    BrownCorpus,
    LineSentence,
    PathLineSentences,
    Text8Corpus,
)
from w2v.corpus.sources import ObjectSource, open_source
from w2v.corpus.streaming import document_batches, stream_jobs
from w2v.models._checkpoint import check_checkpoint_settings
from w2v.models._input import open_corpus, open_passes
from w2v.models._run import Run
from w2v.models._vocabulary import VocabularyBuilder, new_vectors
from w2v.models.callbacks import as_callbacks
from w2v.models.keyedvectors import KeyedVectors, pseudorandom_weak_vector
from w2v.training.driver import Options
from w2v.training.inference import log_likelihoods
from w2v.training.passes import Desk
from w2v.training.settings import Schedule, real_number, truncated, whole_number
from w2v.utils import call_on_class_only
from w2v.vocab.selection import TrimRule

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "BrownCorpus",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

logger = logging.getLogger(__name__)

FAST_VERSION = 1
"""Programs written for gensim check this to know that the compiled code is in use."""


class Word2Vec(VocabularyBuilder):
    """Learns a vector for each word from the words around it. The vectors are in `wv`.

    Given a corpus, the constructor builds the vocabulary and trains. Otherwise call `build_vocab`
    and `train`.

    Args:
        sentences: Lists of tokens: a list, a 2-D array, a reader or any iterable.
        corpus_file: Instead, text with a sentence a line: a path, a list of paths, a folder, a URL
            or a pipe, compressed or not. This is the fastest input.
        vector_size: The length of a vector.
        alpha: The first learning rate.
        window: The farthest neighbour that predicts a word.
        min_count: Rarer words are ignored.
        max_vocab_size: Prune rare words while counting to stay near this many. Serial and slow.
        sample: Words more frequent than about this share are thinned out; 0 for none.
        seed: Decides the initial vectors and every random draw.
        workers: Threads. None or -1 takes `w2v.cpu_budget()`.
        min_alpha: The last learning rate.
        sg: 1 for skip-gram, 0 for CBOW.
        hs: 1 for hierarchical softmax.
        negative: Noise words for each prediction; 0 for no negative sampling.
        ns_exponent: Noise words are drawn in proportion to their count to this power.
        cbow_mean: 1 to average the context in CBOW, 0 to sum it.
        hashfxn: Used only by the deprecated `seeded_vector`.
        epochs: Passes over the corpus.
        null_word: Add the word that pads Doc2Vec's concatenated windows.
        trim_rule: See `build_vocab`.
        sorted_vocab: 1 to order words by falling count, 0 as first seen.
        batch_words: The smallest job that is worth giving to a thread. Only a hint.
        compute_loss: Record `loss_history` and `get_latest_training_loss()`.
        callbacks: `CallbackAny2Vec` objects for the constructor's own training.
        comment: A note to keep with the model.
        max_final_vocab: Raise `min_count` until at most this many words stay.
        shrink_windows: Draw each window's radius from 1 to `window`, which favours near words.
        shared_negatives: False draws noise words anew for each pair, which is several times slower.
        cache_corpus: Read an iterable once instead of every epoch.
        memory_budget: Bytes of encoded corpus to keep in memory; the rest goes to a temporary file.
        queue_factor: Jobs to read ahead from an iterable, for each worker.
        encoding: That of `corpus_file`.
        errors: What to do with bytes that it cannot decode, as in `bytes.decode`.
        deterministic: Give the same bytes for the same input, seed, `workers` and kernel.
        comm: An mpi4py communicator, whose ranks all make this call and train one model.
        checkpoint: A file in which to save the run after each epoch, and within long ones.
        checkpoint_interval: Seconds between checkpoints within an epoch.
        resume: Go on from `checkpoint` if it exists.
        progress: Show progress on standard error. Implies `compute_loss`.
    """

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int | None = None,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        shared_negatives: bool = True,
        cache_corpus: bool = False,
        memory_budget: int = 2**30,
        queue_factor: int = 2,
        encoding: str = "utf-8",
        errors: str = "strict",
        deterministic: bool = False,
        comm: Any = None,
        checkpoint: Any = None,
        checkpoint_interval: float = 600.0,
        resume: bool = False,
        progress: bool = False,
    ) -> None:
        # Programs written for gensim pass such things as workers=cpu_count() / 2.
        window, negative, workers = truncated(window), truncated(negative), truncated(workers)
        self.vector_size = whole_number("vector_size", vector_size, 1)
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.window, self.shrink_windows = window, bool(shrink_windows)
        self.sg, self.cbow_mean, self.hs = int(sg), int(cbow_mean), int(hs)
        self.negative, self.ns_exponent = negative, ns_exponent
        self.min_count, self.sample = min_count, sample
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.sorted_vocab, self.null_word = sorted_vocab, null_word
        self.workers, self.batch_words, self.queue_factor = workers, batch_words, queue_factor
        self.shared_negatives, self.deterministic = bool(shared_negatives), bool(deterministic)
        self.cache_corpus, self.memory_budget = bool(cache_corpus), memory_budget
        self.encoding, self.errors = encoding, errors
        self.compute_loss = bool(compute_loss or progress)
        self.seed, self.hashfxn, self.comment = seed, hashfxn, comment
        self._check_settings()
        self.random = np.random.RandomState(seed)
        self.layer1_size = self._hidden_size()
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = self.running_training_loss = 0.0
        self.min_alpha_yet_reached = float(alpha)
        self.loss_history = []
        self.cum_table = self.raw_vocab = None
        if not hasattr(self, "wv"):
            self.wv = new_vectors(self.vector_size)
        self.load = call_on_class_only  # type: ignore[method-assign]

        session = self._session
        session.cluster, session.progress = Cluster(comm), bool(progress)
        session.checkpoint, session.resume = checkpoint, resume
        session.checkpoint_interval = checkpoint_interval
        if sentences is not None or corpus_file is not None:
            self._build_and_train(sentences, corpus_file, trim_rule, as_callbacks(callbacks))
        elif trim_rule is not None or callbacks:
            logger.warning("without a corpus, pass trim_rule to build_vocab and callbacks to train")
        self.add_lifecycle_event("created", params=str(self))

    def _hidden_size(self) -> int:
        return self.vector_size

    def _build_and_train(
        self, iterable: Any, corpus_file: Any, trim_rule: TrimRule | None, callbacks: list[Any]
    ) -> None:
        session = self._session
        self._check_objective()
        self._schedule()
        with session.cluster.failing_together():
            check_checkpoint_settings(self)
        session.constructing, session.has_callbacks = True, bool(callbacks)
        try:
            self.build_vocab(corpus_iterable=iterable, corpus_file=corpus_file, trim_rule=trim_rule)
            self.train(
                corpus_iterable=iterable,
                corpus_file=corpus_file,
                total_examples=self.corpus_count,
                total_words=self.corpus_total_words,
                epochs=self.epochs,
                start_alpha=self.alpha,
                end_alpha=self.min_alpha,
                compute_loss=self.compute_loss,
                callbacks=callbacks,
            )
        finally:
            session.finish_constructing()

    def train(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on a corpus, and return how many tokens were trained and how many it offered.

        `epochs` is required, and so is the corpus's length in texts (`total_examples`) or tokens
        (`total_words`), which paces the learning rate of an iterable. `epochs`, `start_alpha` and
        `end_alpha` replace the model's `epochs`, `alpha` and `min_alpha`. The keywords
        `checkpoint`, `checkpoint_interval`, `resume`, `progress` and `comm` are the constructor's,
        for this call alone. Progress is logged every `report_delay` seconds.
        """
        callbacks = as_callbacks(callbacks)
        with (
            self._session.training(bool(callbacks), kwargs) as session,
            session.cluster.failing_together(),
        ):
            self._check_settings()
            self._check_objective()
            source = open_corpus(self, corpus_iterable, corpus_file)
            self._check_vocabulary()
            _check_length(total_examples, total_words, epochs)
            check_checkpoint_settings(self)
            queue_factor = max(self.queue_factor, whole_number("queue_factor", queue_factor, 1))
            self._set_schedule(start_alpha, end_alpha, epochs)
            wants_loss = self.compute_loss or compute_loss or session.progress
            self.compute_loss = session.cluster.any(bool(wants_loss))[0]
            self._complete_vocabulary()
            options = Options(
                resolve_workers(self._asked_workers),
                int(self.batch_words),
                queue_factor,
                self.compute_loss,
                self.deterministic,
                session.checkpoint is not None,
                session.cluster,
            )
            started = perf_counter()
            with (
                open_passes(
                    self, source, corpus_iterable, corpus_file, total_examples, total_words
                ) as passes,
                open_display(session.shows_progress) as display,
            ):
                self.add_lifecycle_event(
                    "train", msg=f"training {self} on {options.workers} workers"
                )
                totals = Run(self, passes, options, callbacks, display, report_delay).execute()
            seconds = perf_counter() - started
            self.train_count += 1
            self.total_train_time += seconds
            counts = totals.trained_words, totals.raw_words
            summary = "trained {} of {} tokens in {:.1f} s".format(*counts, seconds)
            self.add_lifecycle_event("train", msg=summary)
        if not self.stopped_early:
            session.resume = False  # the next call is another run
            if not totals.trained_words:
                logger.warning("nothing was trained: the corpus has no word of the vocabulary")
        for callback in callbacks:
            callback.on_train_end(self)
        return counts

    def _set_schedule(self, alpha: float | None, min_alpha: float | None, epochs: Any) -> None:
        min_alpha = self.min_alpha if min_alpha is None else min_alpha
        self.alpha, self.min_alpha, self.epochs = astuple(
            Schedule(alpha or self.alpha, min_alpha, epochs)
        )

    def _check_vocabulary(self) -> None:
        if not len(self.wv):
            if not hasattr(self, "effective_min_count"):
                raise RuntimeError("There is no vocabulary yet. Call build_vocab before train.")
            if not self.corpus_total_words:
                raise RuntimeError(
                    f"The vocabulary is empty: the corpus has 0 tokens in {self.corpus_count:,} "
                    f"texts. If it is an iterator, an earlier pass may have used it up."
                )
            raise RuntimeError(
                f"The vocabulary is empty: the corpus has {self.corpus_total_words:,} tokens in "
                f"{self.corpus_count:,} texts, and no word that comes at least "
                f"{self.effective_min_count} times was kept. Give more text, or lower min_count."
            )
        if len(self.wv.vectors) != len(self.wv):
            raise RuntimeError("The vocabulary has no weights yet. Call prepare_weights first.")
        if not self.wv.expandos.keys() >= {"count", "sample_int"}:
            raise ValueError(
                "wv lacks the counts that build_vocab makes. To start from other vectors, call "
                "build_vocab and then wv.intersect_word2vec_format, instead of assigning to wv."
            )

    def stop_training(self) -> None:
        """Have the running `train` return soon, with a usable model and `stopped_early` set.

        Safe in a callback, a signal handler or another thread. A checkpoint is written if one was
        asked for.
        """
        self._session.stop_requested = True

    def _do_train_job(self, sentences: list[Any], alpha: float, inits: Desk) -> tuple[int, int]:
        """Train on a batch of texts. Called only if a subclass overrides it, to alter the batch."""
        source = open_source(sentences, None, tagged=self._tagged)
        jobs = stream_jobs(source, self.wv.key_to_index, self._tag_rows(), size=2**30, margin=0)
        counts = [(inits.train(self._checked(job), alpha), job.stop - job.start) for job in jobs]
        return sum(trained for trained, _ in counts), sum(raw for _, raw in counts)

    def get_latest_training_loss(self) -> float:
        """The loss summed over the latest call of `train` so far, if `compute_loss` is set."""
        return self.running_training_loss

    def score(
        self,
        sentences: Iterable[Any],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Return the log-likelihood of each of the first `total_sentences`. Needs `hs=1`."""
        self._check_vocabulary()
        if not self.hs:
            raise RuntimeError("Scoring needs hierarchical softmax. Train with hs=1, negative=0.")
        self._check_predicts_from_words("score")
        source = open_source(sentences, None, tagged=False)
        if isinstance(source, ObjectSource):
            source = open_source(map(_as_tokens, source.texts()), None, tagged=False)
        batches = document_batches(source, self.wv.key_to_index, size=MAX_WORDS_IN_BATCH)
        scores = log_likelihoods(self._frozen_network(), batches)
        result = np.fromiter(islice(scores, int(total_sentences)), np.float32)
        if next(scores, None) is not None:
            logger.warning("scored only the first %d texts; raise total_sentences", len(result))
        return result

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """Return the likeliest words amid this context, or None if no word of it is known."""
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("Predicting words needs a model trained with negative sampling.")
        self._check_predicts_from_words("predict_output_word")
        rows = [self.wv.get_index(word) for word in context_words_list if word in self.wv]
        if not rows:
            logger.warning("none of the context words is in the vocabulary")
            return None
        context = self.wv.vectors[rows]
        scores = self.syn1neg @ (context.mean(axis=0) if self.cbow_mean else context.sum(axis=0))
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        best = np.argsort(-chances, kind="stable")[: max(0, topn)]
        return [(self.wv.index_to_key[row], chances[row]) for row in best]

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: queries need no preparation. `replace` scales the vectors to length 1."""
        warnings.warn("init_sims is no longer needed", DeprecationWarning, stacklevel=2)
        for owner, _ in self._matrices().values():
            if owner is not self:
                owner.unit_normalize_all() if replace else owner.fill_norms()

    def seeded_vector(self, seed_string: str, vector_size: int) -> np.ndarray:
        """Deprecated: use `keyedvectors.pseudorandom_weak_vector`."""
        warnings.warn("use pseudorandom_weak_vector instead", DeprecationWarning, stacklevel=2)
        return pseudorandom_weak_vector(vector_size, seed_string, self.hashfxn)

    @classmethod
    def load(cls, *args: Any, rethrow: bool = False, **kwargs: Any) -> Any:
        """Open a model that w2v or gensim saved. Takes the arguments of `SaveLoad.load`."""
        model = super().load(*args, **kwargs)
        if not isinstance(model, Word2Vec):
            kind = type(model).__name__
            raise AttributeError(f"The file holds a {kind}, not a model. Use {kind}.load.")
        return model

    def _restore(self) -> None:
        super()._restore()
        self.load = call_on_class_only  # type: ignore[method-assign]

    def __str__(self) -> str:
        details = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{details}>"


def _check_length(texts: int | None, words: int | None, epochs: int | None) -> None:
    if texts is None and words is None:
        raise ValueError(
            "train() needs total_examples or total_words. For the corpus that build_vocab "
            "read, pass total_examples=model.corpus_count."
        )
    real_number("total_examples", texts or 0, 0)
    real_number("total_words", words or 0, 0)
    if epochs is None:
        raise ValueError("train() needs epochs. The usual value is epochs=model.epochs.")


def _as_tokens(text: Any) -> Any:
    """Take a string as its characters, as training does."""
    if not isinstance(text, str | bytes):
        return text
    warn("A text is a string, so each character counts as a token. Pass text.split().")
    return list(text)
