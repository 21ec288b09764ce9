"""Doc2Vec: vectors for documents, by PV-DM or PV-DBOW."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from w2v._inner import Combine
from w2v._io.atomic import atomic_write
from w2v._io.opening import is_path
from w2v._system.cpu_budget import cpu_ceiling, resolve_workers
from w2v._system.messages import warn
from w2v.corpus.job import Job
from w2v.corpus.readers import TaggedBrownCorpus, TaggedDocument, TaggedLineDocument
from w2v.corpus.sources import open_source
from w2v.corpus.streaming import document_batches, encode_tokens
from w2v.corpus.tags import TagRows
from w2v.models import _document_rows
from w2v.models._input import Census
from w2v.models._vocabulary import copy_keys, new_vectors
from w2v.models.keyedvectors import KeyedVectors
from w2v.models.word2vec import FAST_VERSION, Word2Vec
from w2v.training.inference import Inference
from w2v.training.network import DOCUMENTS, Network
from w2v.training.settings import Architecture, Schedule, whole_number
from w2v.vectors.cosine import unit_rows
from w2v.vocab.selection import TrimRule

__all__ = [
    "FAST_VERSION",
    "Doc2Vec",
    "Doctag",
    "TaggedBrownCorpus",
    "TaggedDocument",
    "TaggedLineDocument",
]

_SEED_OFFSET = 7919  # gensim's, so that documents do not start as copies of words
_INFERENCE_BATCH = 4000
_inference_settings = attrgetter(
    *("alpha", "min_alpha", "epochs", "seed", "window", "shrink_windows", "sg", "hs", "negative"),
    *("cbow_mean", "shared_negatives", "dbow_words", "dm_concat", "dm_tag_count"),
)


@dataclass
class Doctag:
    """How much text a tag has. Models keep these counts as attributes of `dv` instead."""

    doc_count: int
    index: int
    word_count: int

    @property
    def count(self) -> int:
        """The documents that carry the tag."""
        return self.doc_count

    @count.setter
    def count(self, count: int) -> None:
        self.doc_count = count


class Doc2Vec(Word2Vec):
    """Learns a vector for each document tag, in `dv`, and infers vectors for new documents.

    Takes every keyword of `Word2Vec` except `sg` and `null_word`.

    Args:
        documents: Objects with `words` and `tags`, such as `TaggedDocument`. An integer tag is its
            own row of `dv`.
        corpus_file: Instead, text with a document a line, tagged with its line number from 0.
        dm_mean: 1 to average the context in PV-DM, 0 to sum it.
        dm: 1 for PV-DM, in which tags and neighbours predict a word; 0 for PV-DBOW, tags alone.
        dbow_words: 1 to train word vectors by skip-gram beside PV-DBOW.
        dm_concat: 1 to concatenate the context in PV-DM, which makes a much larger model.
        dm_tag_count: With `dm_concat`, the number of tags that every document has.
        dv: The `KeyedVectors` to fill with the documents.
        dv_mapfile: A file that holds the document vectors, so that they may exceed memory.
    """

    _tagged = True
    dv: KeyedVectors

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: Any = None,
        comment: str | None = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        self.dbow_words, self.dm_concat = int(dbow_words), int(dm_concat)
        self.dm_tag_count = whole_number("dm_tag_count", dm_tag_count, 1 if dm_concat else 0, 2**20)
        size = whole_number("vector_size", vector_size, 1)
        self.dv = new_vectors(size, dv_mapfile) if dv is None else dv
        if self.dv.vector_size != size:
            raise ValueError(f"dv has vectors of size {self.dv.vector_size}, not {size}.")
        vars(self.dv).setdefault("vectors_lockf", np.ones(1, np.float32))
        if dm_mean is not None:
            kwargs["cbow_mean"] = dm_mean
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            null_word=self.dm_concat,
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **kwargs,
        )

    @property
    def dm(self) -> bool:
        """Whether this is a PV-DM model."""
        return not self.sg

    @property
    def dbow(self) -> bool:
        """Whether this is a PV-DBOW model."""
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """Deprecated: use `dv`."""
        warnings.warn("docvecs is now called dv", DeprecationWarning, stacklevel=2)
        return self.dv

    @docvecs.setter
    def docvecs(self, vectors: KeyedVectors) -> None:
        warnings.warn("docvecs is now called dv", DeprecationWarning, stacklevel=2)
        self.dv = vectors

    @property
    def _concatenates(self) -> bool:
        return self.dm and bool(self.dm_concat)

    def _hidden_size(self) -> int:
        parts = self.dm_tag_count + 2 * int(self.window) if self._concatenates else 1
        return parts * self.vector_size

    def _architecture(self) -> Architecture:
        architecture = super()._architecture()
        if self._concatenates:
            return replace(architecture, combine=Combine.CONCATENATE, tag_slots=self.dm_tag_count)
        window = architecture.window if self.dm or self.dbow_words else 0
        return replace(architecture, window=window, tag_slots=1)

    def _matrices(self) -> dict[str, tuple[Any, str]]:
        return {**super()._matrices(), DOCUMENTS: (self.dv, "vectors")}

    def _network(self) -> Network:
        network = super()._network()
        if not len(self.dv):  # words can be trained without tags, but the kernels want a matrix
            network.weights[DOCUMENTS] = np.zeros((1, self.vector_size), np.float32)
        if set(self.dv.expandos) >= {"word_count", "doc_count"}:
            shared = self.dv.expandos["doc_count"] > 100
            words = self.dv.expandos["word_count"] * shared
            network.tag_rates = words / max(1, self.corpus_total_words)
        return network

    def _check_predicts_from_words(self, method: str) -> None:
        if self._concatenates or not (self.dm or self.dbow_words):
            raise RuntimeError(
                f"{method} has no tags to go by, and this model cannot predict from words alone. "
                f"It needs dm=1 without dm_concat, or dbow_words=1."
            )

    def _tag_rows(self) -> TagRows:
        return _document_rows.tag_rows(self.dv)

    def _raw_word_count(self, job: Iterable[Any]) -> int:
        return sum(len(document.words) for document in job)

    def _do_train_job(self, job: list[Any], alpha: float, inits: Any) -> tuple[int, int]:
        return super()._do_train_job(job, alpha, inits)

    def _scan(self, iterable: Any, corpus_file: Any, trim_rule: TrimRule | None) -> Census:
        census = super()._scan(iterable, corpus_file, trim_rule)
        assert census.tags is not None
        if self._concatenates and census.texts:
            self._check_tag_counts(*census.tags.tags_per_text)
        self._session.scanned_tags = census.tags
        return census

    def _checked(self, job: Job) -> Job:
        if self._concatenates and job.tag_offsets is not None and len(job.tag_offsets) > 1:
            counts = np.diff(job.tag_offsets)
            self._check_tag_counts(counts.min(), counts.max())
        return job

    def _check_tag_counts(self, fewest: int, most: int) -> None:
        if not fewest == most == self.dm_tag_count:
            found = str(most) if fewest == most else f"{fewest} to {most}"
            raise ValueError(
                f"With dm_concat=1 every document needs dm_tag_count={self.dm_tag_count} tags, "
                f"but these have {found}. Change dm_tag_count or the tags."
            )

    def scan_vocab(  # type: ignore[override]
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        progress_per: int = 100000,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count words into `raw_vocab`, note the tags, and return how many tokens and documents."""
        return super().scan_vocab(corpus_iterable, corpus_file, trim_rule=trim_rule)

    def init_weights(self) -> None:
        """Forget all training, and keep the vocabulary and the tags."""
        self._resize_documents(update=False)
        super().init_weights()

    def update_weights(self) -> None:
        """Give initial weights to the words and tags that have none yet."""
        super().update_weights()
        if self._session.scanned_tags is not None:
            self._resize_documents(update=True)

    def _resize_documents(self, update: bool) -> None:
        dv, session = self.dv, self._session
        tags, session.scanned_tags = session.scanned_tags, None
        moves = np.arange(0) if tags is None else _document_rows.set_tags(dv, tags, update)
        seed = None if self.seed is None else self.seed + _SEED_OFFSET
        room = _document_rows.allocate(dv, named=session.cluster.rank == 0)
        vectors = self._initial_vectors(room, seed, 0)
        if len(moves):
            vectors[moves] = dv.vectors
            if len(dv.vectors_lockf) == len(moves) > 1:
                locks, dv.vectors_lockf = dv.vectors_lockf, np.ones(len(dv), np.float32)
                dv.vectors_lockf[moves] = locks
        dv.vectors = vectors
        session.new_documents = np.ones(len(dv), bool)
        session.new_documents[moves] = False

    def _restore(self) -> None:
        super()._restore()
        if getattr(self, "dv", None):
            self.dv.mapfile_path = None  # an update must not replace the original model's file

    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's vocabulary and tags, and start from fresh weights."""
        self.dv = copy_keys(other_model.dv, self.vector_size, self.dv.mapfile_path)
        super().reset_from(other_model)

    def train(  # type: ignore[override]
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
        callbacks: Iterable[Any] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on tagged documents, as `Word2Vec.train` does on sentences."""
        if len(self.wv) and not len(self.dv) and self.dbow and not self.dbow_words:
            raise RuntimeError("There are no tags to train. Call build_vocab on tagged documents.")
        session, rows = self._session, len(self.dv.vectors)
        first = self.train_count == 0 and not hasattr(self, "checkpoint_state")
        new = np.ones(rows, bool) if first else session.new_documents
        if new is None or len(new) != rows:
            new = np.zeros(rows, bool)
        # One number of each row is enough to tell afterwards whether it was trained.
        before = self.dv.vectors[new, 0]
        counts = super().train(
            corpus_iterable,
            corpus_file,
            total_examples,
            total_words,
            epochs,
            start_alpha,
            end_alpha,
            word_count,
            queue_factor,
            report_delay,
            callbacks=callbacks,
            **kwargs,
        )
        if not self.stopped_early and session.cluster.rank == 0:
            self._warn_of_untrained_documents(new, before)
            if first and self.dbow and not self.dbow_words:
                warn(
                    f"PV-DBOW leaves the {len(self.wv):,} word vectors in wv random. If you need "
                    f"them, pass dbow_words=1."
                )
        session.new_documents = None
        return counts

    def _warn_of_untrained_documents(self, new: np.ndarray, before: np.ndarray) -> None:
        if len(new) != len(self.dv.vectors) or not np.all(getattr(self.dv, "vectors_lockf", 1)):
            return
        if untrained := int((before == self.dv.vectors[new, 0]).sum()):
            warn(
                f"{untrained:,} of {len(before):,} new document vectors are still random, because "
                f"no word of their documents was trained. Blank lines, a high min_count and too "
                f"few epochs cause that."
            )

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Return a vector for a list of tokens. The settings default to the model's.

        It depends only on the model, the tokens and `seed`. Many threads may call this at once.
        """
        ids = encode_tokens(doc_words, self.wv.key_to_index)
        vector, empty = self._inference(alpha, min_alpha, epochs).one(ids)
        if empty:
            warn("The document has no known word, so its vector is random.")
        return vector

    def infer_vectors(
        self,
        documents: Any = None,
        *,
        corpus_file: Any = None,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Return what `infer_vector` would for each document, as a matrix, using all workers.

        `documents` yields token lists or `TaggedDocument`s. A path there or in `corpus_file` is
        read as a document a line.
        """
        if is_path(documents) and corpus_file is None:
            documents, corpus_file = None, documents
        source = open_source(
            documents, corpus_file, tagged=False, encoding=self.encoding, errors=self.errors
        )
        inference = self._inference(alpha, min_alpha, epochs)
        batches = document_batches(source, self.wv.key_to_index, size=_INFERENCE_BATCH)
        threads = min(resolve_workers(self._asked_workers), cpu_ceiling())
        vectors, empty = inference.many(batches, threads)
        if empty:
            warn(
                f"{empty:,} of {len(vectors):,} documents have no known word, so their vectors "
                f"are random."
            )
        return vectors

    def _inference(
        self, alpha: float | None, min_alpha: float | None, epochs: int | None
    ) -> Inference:
        """The latest one is kept until a setting changes or an array that it reads is replaced."""
        state, attributes, session = vars(self), self.wv.expandos, self._session
        arrays = [self.wv.vectors, state.get("syn1"), state.get("syn1neg"), self.cum_table]
        arrays += attributes.get("sample_int"), attributes.get("point"), attributes.get("code")
        key = (alpha, min_alpha, epochs, _inference_settings(self), *map(id, arrays))
        if (latest := session.inference) and latest[0] == key:
            return latest[2]
        self._check_vocabulary()
        names = [name for owner, name in self._matrices().values() if owner is self]
        outputs = [state[name] for name in names if state.get(name) is not None]
        if not outputs:
            raise RuntimeError(
                "Inference needs the output weights, syn1neg or syn1, which were deleted or left "
                "out when the model was saved."
            )
        if not (self.train_count or any(weights.any() for weights in outputs)):
            warn("The model has not been trained yet, so inferred vectors are random.")
        self._complete_vocabulary()
        schedule = Schedule(
            alpha or self.alpha,
            self.min_alpha if min_alpha is None else min_alpha,
            epochs or self.epochs,
        )
        network = self._frozen_network()
        inference = Inference(network, schedule, int(self.seed or 0))
        # A converted copy would miss later changes to the original.
        if all(id(weights) in map(id, arrays) for weights in network.weights.values()):
            session.inference = key, arrays, inference
        return inference

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Any],
        doc_words2: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Return the cosine between the inferred vectors of two lists of tokens."""
        texts = doc_words1, doc_words2
        inferred = np.array([self.infer_vector(text, alpha, min_alpha, epochs) for text in texts])
        first, second = unit_rows(inferred)
        return first @ second

    def __getitem__(self, tag: Any) -> np.ndarray:
        """Return the vector of a word, or else of a tag; or a matrix for several."""
        if isinstance(tag, str | int | np.integer):
            return self.wv[tag] if tag in self.wv.key_to_index else self.dv[tag]
        return np.vstack([self[one] for one in tag])

    def save_word2vec_format(
        self,
        fname: Any,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Any = None,
        binary: bool = False,
    ) -> None:
        """Write the word vectors, the documents' (with `prefix` before each tag) or both."""
        total = len(self.wv) * bool(word_vec) + len(self.dv) * bool(doctag_vec)
        with atomic_write(fname) as file:
            if word_vec:
                self.wv.save_word2vec_format(file, fvocab, binary, total)
            if doctag_vec:
                self.dv.save_word2vec_format(
                    file,
                    binary=binary,
                    write_header=not word_vec,
                    prefix=prefix,
                    sort_attr="doc_count",
                )

    def estimated_lookup_memory(self) -> int:
        """Estimate the bytes that finding a row by its tag takes."""
        return 200 * len(self.dv)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Estimate the bytes that the model takes, by part and in "total"."""
        report = report or {}
        report["doctag_lookup"] = self.estimated_lookup_memory()
        report["doctag_syn0"] = len(self.dv) * self.vector_size * 4
        return super().estimate_memory(vocab_size, report)

    def __str__(self) -> str:
        if self.dbow:
            mode = "dbow+w" if self.dbow_words else "dbow"
        else:
            mode = "dm/c" if self.dm_concat else "dm/m" if self.cbow_mean else "dm/s"
        parts = {
            f'"{self.comment}"': self.comment,
            mode: True,
            f"d{self.vector_size}": True,
            f"n{self.negative}": self.negative,
            "hs": self.hs,
            f"w{self.window}": self.dm or self.dbow_words,
            f"mc{self.min_count}": self.min_count > 1,
            f"s{self.sample or 0:g}": self.sample,
            f"t{self.workers}": self.workers > 1,
        }
        return f"{type(self).__name__}<{','.join(part for part, shown in parts.items() if shown)}>"
