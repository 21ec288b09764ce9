"""The state and settings that Word2Vec and Doc2Vec share, and the view that training gets."""

import codecs
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from w2v._inner import Combine
from w2v._system.cpu_budget import cpu_budget
from w2v.corpus.job import Job
from w2v.corpus.tags import TagRows
from w2v.models._session import Session
from w2v.models.keyedvectors import KeyedVectors
from w2v.storage.saveload import SaveLoad
from w2v.training.network import DOCUMENTS, NODES, TARGETS, WORDS, Network, VocabTables
from w2v.training.settings import (
    MOST_DIMENSIONS,
    MOST_NEGATIVES,
    MOST_NEIGHBOURS,
    Architecture,
    Schedule,
    real_number,
    whole_number,
)
from w2v.training.weights import trainable
from w2v.vocab.huffman import Paths

NULL_WORD = "\0"


class ModelBase(SaveLoad):
    """Attributes carry gensim's names. Those given a value here may be absent from old files."""

    _transient = ("_session",)
    _tagged = False

    _do_train_job: Callable[..., tuple[int, int]]
    wv: KeyedVectors
    syn1: np.ndarray
    syn1neg: np.ndarray
    cum_table: np.ndarray | None
    random: np.random.RandomState
    vector_size: int
    layer1_size: int
    window: int
    sg: int
    hs: int
    negative: int
    cbow_mean: int
    alpha: float
    min_alpha: float
    epochs: int
    sample: float
    seed: int | None
    min_count: int
    effective_min_count: int
    max_vocab_size: int | None
    sorted_vocab: int
    null_word: int
    batch_words: int
    corpus_count: int
    train_count: int
    total_train_time: float
    min_alpha_yet_reached: float
    running_training_loss: float
    loss_history: list[float]
    corpus_total_words: int = 0
    max_final_vocab: int | None = None
    ns_exponent: float = 0.75
    shrink_windows: bool = True
    compute_loss: bool = False
    comment: str | None = None
    shared_negatives: bool = True
    cache_corpus: bool = False
    deterministic: bool = False
    memory_budget: int = 2**30
    queue_factor: int = 2
    encoding: str = "utf-8"
    errors: str = "strict"
    stopped_early: bool = False

    @property
    def workers(self) -> int:
        """How many threads to train on. Unless set, the CPU budget of the moment."""
        return self._asked_workers or cpu_budget().count

    @workers.setter
    def workers(self, workers: int | None) -> None:
        vars(self)["workers"] = workers

    @property
    def _asked_workers(self) -> int | None:
        workers = vars(self)["workers"]
        return None if workers is None or workers == -1 else whole_number("workers", workers, 1)

    @property
    def _session(self) -> Session:
        if "_session" not in vars(self):
            vars(self)["_session"] = Session()
        return vars(self)["_session"]

    def _restore(self) -> None:
        vars(self).setdefault("loss_history", [])

    def _overrides(self, *methods: str) -> bool:
        """Whether a class from outside w2v, or the instance itself, has replaced any of these."""
        # Not __module__, which functools.wraps copies from the original.
        homes = (getattr(getattr(self, name), "__globals__", {}) for name in methods)
        return not all(home.get("__package__") == __package__ for home in homes)

    def _tag_rows(self) -> TagRows | None:
        return None

    def _checked(self, job: Job) -> Job:
        """Return the job, or raise an error if this model cannot train on it."""
        return job

    def _raw_word_count(self, job: Iterable[Any]) -> int:
        return sum(map(len, job))

    def _check_settings(self) -> None:
        """Raise an error for a setting that can never work."""
        whole_number("vector_size", self.vector_size, 1, MOST_DIMENSIONS)
        whole_number("window", self.window, 0 if self._tagged else 1, MOST_NEIGHBOURS)
        whole_number("negative", self.negative, 0, MOST_NEGATIVES)
        whole_number("batch_words", self.batch_words, 1)
        whole_number("queue_factor", self.queue_factor, 1)
        whole_number("memory_budget", self.memory_budget, 0)
        real_number("sample", self.sample or 0, 0)
        real_number("alpha", self.alpha, 0)
        real_number("min_alpha", self.min_alpha, 0)
        real_number("ns_exponent", self.ns_exponent)
        real_number("min_count", self.min_count)
        for name in ("max_vocab_size", "max_final_vocab"):
            if getattr(self, name) is not None:
                real_number(name, getattr(self, name), 0)
        self._asked_workers  # noqa: B018 - reading it checks it
        codecs.lookup(self.encoding)
        codecs.lookup_error(self.errors)

    def _check_objective(self) -> None:
        if not (self.hs or self.negative):
            raise ValueError("With hs=0 and negative=0 there is nothing to learn. Set one of them.")

    def _check_predicts_from_words(self, method: str) -> None:
        """Raise an error if the model's predictions need more than neighbouring words."""

    def _schedule(self) -> Schedule:
        return Schedule(self.alpha, self.min_alpha, self.epochs)

    def _architecture(self) -> Architecture:
        words, texts = self.corpus_total_words, self.corpus_count
        return Architecture(
            Combine.EACH if self.sg else Combine.MEAN if self.cbow_mean else Combine.SUM,
            int(self.window),
            bool(self.shrink_windows),
            int(self.negative),
            bool(self.hs),
            bool(self.shared_negatives),
            text_length=words / texts if words and texts else math.inf,
        )

    def _matrices(self) -> dict[str, tuple[Any, str]]:
        """The object and attribute that hold each weight matrix in use."""
        matrices: dict[str, tuple[Any, str]] = {WORDS: (self.wv, "vectors")}
        if self.hs:
            matrices[NODES] = self, "syn1"
        if self.negative:
            matrices[TARGETS] = self, "syn1neg"
        return matrices

    def _network(self) -> Network:
        """The model for training. Arrays that the kernels cannot train are replaced by copies."""
        self._session.inference = None  # it would keep replaced arrays alive
        weights, locks = {}, {}
        for name, (owner, attribute) in self._matrices().items():
            array = getattr(owner, attribute)
            weights[name] = trainable(array)
            if weights[name] is not array:
                setattr(owner, attribute, weights[name])
            lock = np.ascontiguousarray(getattr(owner, "vectors_lockf", 1), np.float32).ravel()
            if (lock != 1).any():
                locks[name] = lock
        return Network(self._architecture(), self._vocab_tables(), weights, locks, self._padding())

    def _frozen_network(self) -> Network:
        """The model for reading only, without its documents."""
        weights = {
            name: np.require(getattr(*place), np.float32, ("C_CONTIGUOUS", "ALIGNED"))
            for name, place in self._matrices().items()
            if name != DOCUMENTS
        }
        return Network(self._architecture(), self._vocab_tables(), weights, {}, self._padding())

    def _padding(self) -> int:
        return self.wv.key_to_index.get(NULL_WORD, -1)

    def _vocab_tables(self) -> VocabTables:
        attributes = self.wv.expandos
        counts, keep = attributes["count"], attributes["sample_int"]
        noise = self.cum_table if self.negative else None
        points, codes = (attributes["point"], attributes["code"]) if self.hs else (None, None)
        sources, cached = (counts, keep, points, codes), self._session.vocab
        # The kernels read `keep` itself, but would miss an edit within `cum_table`.
        if cached and all(map(operator.is_, sources, cached[0])) and _equal(noise, cached[1]):
            return cached[2]
        paths = None if points is None or codes is None else Paths.join(points, codes)
        vocab = VocabTables(
            counts,
            np.ascontiguousarray(keep, np.uint32),
            None if noise is None else np.diff(noise.astype(np.float64), prepend=0),
            None if paths is None else (paths.offsets, paths.steps),
        )
        self._session.vocab = sources, None if noise is None else noise.copy(), vocab
        return vocab


def _equal(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)
