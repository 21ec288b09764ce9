"""Doc2Vec: vectors for documents, by PV-DM or PV-DBOW."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from w2v._io.atomic import atomic_write
from w2v._io.opening import File, is_path
from w2v._system.checks import renamed_arguments, whole_number
from w2v._system.messages import Message, warn
from w2v._training.architecture import Architecture
from w2v._training.checkpoint import Totals
from w2v._training.config import SETTINGS, Schedule, setting_names
from w2v._training.inference import Inference
from w2v._training.jobs import BatchTrainer
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v._vocab._encoder import encode_tokens
from w2v._vocab.counts import Counts, TrimRule
from w2v._vocab.documents import shared_tag_rates, tag_rows
from w2v._vocab.selection import check_not_sentences
from w2v._vocab.tags import TaggedDocument, TagRows, TagSummary
from w2v._vocab.words import copy_keys
from w2v.corpus._cache import Input
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._open import open_source
from w2v.corpus._source import Source, Text, Texts
from w2v.corpus._streamed import document_batches
from w2v.corpus._tables.column import TextColumn
from w2v.corpus._text.files import Files
from w2v.corpus.readers import TaggedBrownCorpus, TaggedLineDocument
from w2v.models._guards import overridable
from w2v.models._outcome import NewRows, on_any_rank
from w2v.models._weights import MatrixRef, new_vectors, resize_documents
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.keyedvectors import KeyedVectors, mark_untrained
from w2v.models.word2vec import FAST_VERSION, Word2Vec
from w2v.vectors._cosine import unit_rows

__all__ = [
    "FAST_VERSION",
    "Doc2Vec",
    "Doctag",
    "TaggedBrownCorpus",
    "TaggedDocument",
    "TaggedLineDocument",
]

_INFERENCE_BATCH = 4000
_OWN_TAGS = (
    "They would be trained into the vectors of the documents that have those numbers. Give them "
    "tags of their own, by TaggedDocument or TextColumn(tags=...), or use infer_vectors."
)
_run_settings = attrgetter(*(name for name in setting_names(True) if SETTINGS[name].shapes_run))


@dataclass
class Doctag:
    """A tag's row, `index`, with its `doc_count` and `word_count`. Models keep them in `dv`."""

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

    Args:
        documents: Objects with `words` and `tags`, such as `TaggedDocument`. An integer tag is its
            own row of `dv`.
        corpus_file: Instead, text with a document a line, tagged with its line number from 0.
        vector_size: The length of a vector.
        dm_mean: 1 to average the context in PV-DM, 0 to sum it.
        dm: 1 for PV-DM, in which tags and neighbours predict a word; 0 for PV-DBOW, tags alone.
        dbow_words: 1 to train word vectors by skip-gram beside PV-DBOW.
        dm_concat: 1 to concatenate the context in PV-DM, which makes a much larger model.
        dm_tag_count: With `dm_concat`, the number of tags that every document has.
        dv: The `KeyedVectors` to fill with the documents.
        dv_mapfile: A file that holds the document vectors, so that they may exceed memory.
        comment: A note to keep with the model.
        trim_rule: See `build_vocab`.
        callbacks: `CallbackAny2Vec` objects, as for `Word2Vec`.
        window: The farthest neighbour that predicts a word.
        epochs: Passes over the corpus.
        shrink_windows: Draw each window's radius from 1 to `window`, which favours near words.
        **kwargs: Every keyword of `Word2Vec` except `sg` and `null_word`. Its errors are the same.

    Examples:
        >>> texts = [TaggedDocument(["cats"] * 9, ["a"]), TaggedDocument(["dogs"] * 9, ["b"])]
        >>> model = Doc2Vec(texts, vector_size=8, sample=0)
        >>> model.dv.index_to_key, model.infer_vector(["cats"]).shape
        (['a', 'b'], (8,))
    """

    _tagged = True
    _transient = (*Word2Vec._transient, "_counted_tags", "_new_documents", "_latest_inference")
    _counted_tags: TagSummary | None = None
    """The tags that have been counted, and have no rows yet."""
    _new_documents: np.ndarray | None = None
    """For each row of `dv`, whether it has yet to be trained."""
    _latest_inference: tuple[tuple, list, Inference] | None = None
    """The settings and the arrays that the latest `Inference` was made from, and itself."""

    dv: KeyedVectors

    @renamed_arguments(docvecs="dv", docvecs_mapfile="dv_mapfile")
    def __init__(
        self,
        documents: Texts | None = None,
        corpus_file: Files | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: str | None = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if "sg" in kwargs:
            cause = "is for words."
            raise TypeError(Message(cause, "For documents, pass {dm=0} for PV-DBOW.", "sg"))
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
        warn("docvecs is now called dv", DeprecationWarning)
        return self.dv

    @docvecs.setter
    def docvecs(self, vectors: KeyedVectors) -> None:
        warn("docvecs is now called dv", DeprecationWarning)
        self.dv = vectors

    @overridable
    def scan_vocab(  # type: ignore[override]
        self,
        corpus_iterable: Texts | None = None,
        corpus_file: Files | None = None,
        progress_per: int = 100000,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count words into `raw_vocab`, note the tags, and return how many tokens and documents.

        `corpus_iterable`, `corpus_file`, `progress_per` and `trim_rule` are `build_vocab`'s.
        """
        return super().scan_vocab(corpus_iterable, corpus_file, trim_rule=trim_rule)

    def _count(self, given: Input, corpus: Corpus, trim_rule: TrimRule | None) -> Counts:
        counts = super()._count(given, corpus, trim_rule)
        if counts.tags and counts.text_count:
            Architecture.of(self._config()).check_tag_counts(*counts.tags.tags_per_text)
        if counts.total_words == counts.text_count:
            check_not_sentences(counts)
        self._counted_tags = counts.tags
        return counts

    def _check_source(self, source: Source, update: bool) -> None:
        super()._check_source(source, update)
        if update and source.numbered and self._tag_rows().int_limit:
            raise ValueError(f"These documents would be numbered from 0. {_OWN_TAGS}")

    def init_weights(self) -> None:
        """Forget all training, and keep the vocabulary and the tags."""
        self._resize_documents(update=False)
        super().init_weights()
        self._note_untrained_words()

    def _note_untrained_words(self) -> None:
        if not self._trains_words:
            mark_untrained(self.wv, True)

    def update_weights(self) -> None:
        """Give initial weights to the words and tags that have none yet."""
        super().update_weights()
        if self._counted_tags is not None:
            self._resize_documents(update=True)

    def _resize_documents(self, update: bool) -> None:
        tags, self._counted_tags = self._counted_tags, None
        self._new_documents = resize_documents(self.dv, tags, update, self._config())

    def reset_from(self, other_model: "Doc2Vec") -> None:  # type: ignore[override]
        """Take a copy of the vocabulary and tags of `other_model`, and start from fresh weights."""
        vectors = new_vectors(self.vector_size, self.dv.mapfile_path)
        copy_keys(other_model.dv, vectors)
        self.dv = vectors
        super().reset_from(other_model)

    def train(  # type: ignore[override]
        self,
        corpus_iterable: Texts | None = None,
        corpus_file: Files | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        callbacks: Iterable[CallbackAny2Vec] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on tagged documents, with the arguments, result and errors of `Word2Vec.train`."""
        if not self._trains_words and len(self.wv) and not len(self.dv):
            raise RuntimeError("There are no tags to train. Call build_vocab on tagged documents.")
        return super().train(
            corpus_iterable,
            corpus_file,
            total_examples=total_examples,
            total_words=total_words,
            epochs=epochs,
            start_alpha=start_alpha,
            end_alpha=end_alpha,
            word_count=word_count,
            queue_factor=queue_factor,
            report_delay=report_delay,
            callbacks=callbacks,
            **kwargs,
        )

    def _run(self, corpus: Corpus, *arguments: Any) -> Totals:  # type: ignore[override]
        if corpus.source.numbered and corpus.known_size:
            lines = sum(corpus.options.cluster.allgather(corpus.known_size[0]))
            if lines not in (self.corpus_count, self._tag_rows().int_limit):
                raise ValueError(
                    f"These {lines:,} documents, numbered from 0, are not the "
                    f"{self.corpus_count:,} that build_vocab read. {_OWN_TAGS}"
                )
        if self._trains_words:
            mark_untrained(self.wv, False)
        return super()._run(corpus, *arguments)

    def _new_rows(self) -> dict[str, NewRows]:
        is_new = self._new_documents
        if is_new is None or len(is_new) != len(self.dv.vectors):
            is_new = np.full(len(self.dv.vectors), self.train_count == 0)
        documents = NewRows(MatrixRef(self.dv, "vectors"), np.flatnonzero(is_new))
        return {**super()._new_rows(), DOCUMENTS: documents}

    def _zero_untrained(self, new_rows: dict[str, NewRows], corpus: Corpus) -> None:
        """Zero blank documents, and the gaps between integer tags."""
        cluster = corpus.options.cluster
        if self._trains_words:
            super()._zero_untrained(new_rows, corpus)
        # A call on part of the corpus says nothing of the other documents.
        if sum(cluster.allgather(corpus.words)) == self.corpus_total_words:
            new_rows[DOCUMENTS].zero_unmoved(~on_any_rank(corpus.coverage.with_words, cluster))
        self._new_documents = None

    @overridable
    def _do_train_job(self, job: list[Text], alpha: float, inits: BatchTrainer) -> tuple[int, int]:
        return super()._do_train_job(job, alpha, inits)

    def _raw_word_count(self, job: Iterable[Any]) -> int:
        return sum(len(document.words) for document in job)

    @renamed_arguments(steps="epochs")
    def infer_vector(
        self,
        doc_words: Iterable[Hashable],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Fit a vector to a new document. Many threads may call this at once.

        Args:
            doc_words: Its tokens.
            alpha: The first learning rate, in place of the model's.
            min_alpha: The last, in place of the model's.
            epochs: Passes over the document, in place of the model's.

        Returns:
            A vector that depends only on the model, the tokens and `seed`. It is zero, with a
            warning, if no token is known.

        Raises:
            TypeError: The document is a string.
            RuntimeError: The model has no vocabulary or no output weights.
        """
        ids = encode_tokens(doc_words, self.wv.key_to_index)
        vector, empty = self._inference(alpha, min_alpha, epochs).one(ids)
        if empty:
            warn("The document has no known word, so its vector is zero.")
        return vector

    def infer_vectors(
        self,
        documents: Any = None,
        *,
        corpus_file: Files | None = None,
        column: Hashable = None,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Return a matrix of what `infer_vector` would give each document, using all workers.

        Args:
            documents: Token lists or `TaggedDocument`s, a reader such as `TextColumn`, or a path.
            corpus_file: Instead, text with a document a line. It is prepared as in training, and so
                is the text of a `TextColumn` or of `TaggedFiles`.
            column: Read this column of `documents`, which is then a table, as for `TextColumn`.
            alpha: As for `infer_vector`, whose errors are the same too.
            min_alpha: Likewise.
            epochs: Likewise.
        """
        config = self._config()
        if column is not None:
            table = corpus_file if documents is None else documents
            documents = TextColumn(table, column, encoding=config.encoding, errors=config.errors)
            corpus_file = None
        elif is_path(documents) and corpus_file is None:
            documents, corpus_file = None, documents
        options = ReadOptions(
            encoding=config.encoding,
            errors=config.errors,
            lower=config.lower,
            tokenize=config.tokenize,
        )
        source = open_source(documents, corpus_file, options)
        batches = document_batches(source, self.wv.key_to_index, _INFERENCE_BATCH)
        vectors, empty = self._inference(alpha, min_alpha, epochs).many(batches, config.threads)
        if empty:
            warn(
                f"{empty:,} of {len(vectors):,} documents have no known word, so their vectors "
                f"are zero."
            )
        return vectors

    def _inference(
        self, alpha: float | None, min_alpha: float | None, epochs: int | None
    ) -> Inference:
        """Return an `Inference`, which is reused until a setting or one of its arrays changes."""
        state, attributes = vars(self), self.wv.expandos
        arrays = [self.wv.vectors, state.get("syn1"), state.get("syn1neg"), self.cum_table]
        arrays += attributes.get("sample_int"), attributes.get("point"), attributes.get("code")
        key = (alpha, min_alpha, epochs, _run_settings(self), *map(id, arrays))
        if (latest := self._latest_inference) and latest[0] == key:
            return latest[2]
        self._check_vocabulary()
        outputs = [state[name] for name in self._outputs().values() if state.get(name) is not None]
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
        parameters = self._parameters(frozen=True)
        inference = Inference(parameters, schedule, int(self.seed or 0))
        # A converted copy would miss later changes to the original.
        if all(id(weights) in map(id, arrays) for weights in parameters.weights.values()):
            self._latest_inference = key, arrays, inference
        return inference

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Hashable],
        doc_words2: Iterable[Hashable],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Return the cosine of the vectors inferred for the tokens `doc_words1` and `doc_words2`.

        `alpha`, `min_alpha`, `epochs` and the errors are those of `infer_vector`.
        """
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
        fname: File,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: File | None = None,
        binary: bool = False,
    ) -> None:
        """Write word vectors, document vectors or both in word2vec's format.

        Args:
            fname: A path, a URL or an open binary file.
            doctag_vec: Write the documents.
            word_vec: Write the words.
            prefix: Put before each tag, to tell it from a word.
            fvocab: A file for the words' counts.
            binary: Write binary instead of text.

        Raises:
            RuntimeError: The words are asked for, and plain PV-DBOW has left them untrained.
            ValueError: A word and a tag would be written alike.
        """
        total = len(self.wv) * bool(word_vec) + len(self.dv) * bool(doctag_vec)
        if word_vec and doctag_vec:
            tags = (f"{prefix}{tag}" for tag in self.dv.index_to_key)
            if twice := next((tag for tag in tags if tag in self.wv.key_to_index), None):
                raise ValueError(f"{twice!r} would be both a word and a tag. Pass another prefix.")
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
        """Return an estimate of the bytes that finding a row by its tag takes."""
        return 200 * len(self.dv)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Count the documents too, with the arguments and result of `Word2Vec.estimate_memory`."""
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

    def _mode(self) -> str:
        if self.dm:
            return "PV-DM, concatenated" if self.dm_concat else "PV-DM"
        return "PV-DBOW with trained words" if self.dbow_words else "PV-DBOW"

    def _restore(self) -> None:
        super()._restore()
        if getattr(self, "wv", None):
            self._note_untrained_words()
        if getattr(self, "dv", None):
            # An update must not replace the file of the model that was saved.
            self.dv.mapfile_path = None

    # The model as the layers below see it

    def _vector_sets(self) -> list[KeyedVectors]:
        return [self.wv, self.dv]

    def _matrices(self) -> dict[str, MatrixRef]:
        return {**super()._matrices(), DOCUMENTS: MatrixRef(self.dv, "vectors")}

    def _parameters(self, frozen: bool = False) -> Parameters:
        parameters = super()._parameters(frozen)
        if not frozen:
            # A kept inference would keep arrays alive that training replaces.
            self._latest_inference = None
            parameters.tag_rates = shared_tag_rates(self.dv, self.corpus_total_words)
            # Words can be trained without any tag, but the kernels need a matrix.
            if not len(self.dv):
                parameters.weights[DOCUMENTS] = np.zeros((1, self.vector_size), np.float32)
        return parameters

    def _tag_rows(self) -> TagRows:
        return tag_rows(self.dv)

    def _check_predicts_from_words(self, method: str) -> None:
        if self.dm_concat if self.dm else not self.dbow_words:
            cause = f"{method} has no tags, and this model cannot predict from words alone."
            remedy = "It needs dm=1 without dm_concat, or dbow_words=1."
            shell = "Train it without --dbow and --dm-concat, or with --dbow-words."
            raise RuntimeError(Message(cause, remedy, shell=shell))
