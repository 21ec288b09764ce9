"""Word2Vec: skip-gram and CBOW, with negative sampling or hierarchical softmax."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v._io.opening import File, StrPath
from w2v._system.checks import real_number, renamed_arguments, whole_number
from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_budget
from w2v._system.memory import check_fits
from w2v._system.messages import Message, warn
from w2v._system.progress import open_display
from w2v._training.architecture import Architecture
from w2v._training.config import CALL_SETTINGS, SETTINGS, Config, Schedule, converted, setting_names
from w2v._training.defaults import UPDATE_RATE, Size
from w2v._training.inference import likeliest_words, score_texts
from w2v._vocab import words
from w2v._vocab._encoder import token_list
from w2v._vocab.counts import Counts, TrimRule
from w2v._vocab.selection import cumulative_noise, select
from w2v.corpus._cache import Input
from w2v.corpus._corpus import Corpus, Length, ReadOptions
from w2v.corpus._open import check_not_overwritten, open_source
from w2v.corpus._source import Source, Texts
from w2v.corpus._text.files import MAX_WORDS_IN_BATCH, Files, Tokenizer
from w2v.corpus.readers import BrownCorpus, LineSentence, PathLineSentences, Text8Corpus
from w2v.models import _logs
from w2v.models._arguments import as_callbacks, check_length, train_settings
from w2v.models._base import BaseModel, epochs_done
from w2v.models._guards import Moved, exclusive, overridable, overridden
from w2v.models._notebook import summary_table
from w2v.models._warm_start import Pretrained
from w2v.models._weights import new_vectors, resize_words
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.keyedvectors import KeyedVectors, mark_changed, pseudorandom_weak_vector, rows_among
from w2v.utils import call_on_class_only
from w2v.vectors._histories import Histories
from w2v.vectors._recommend import Recommender, evaluate

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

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


class Word2Vec(BaseModel):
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
        sample: Words more frequent than about this share are subsampled; 0 for none.
        seed: Decides the initial vectors and every random draw.
        workers: Threads. None or -1 takes `w2v.cpu_budget()`.
        min_alpha: The last learning rate.
        sg: 1 for skip-gram, 0 for CBOW.
        hs: 1 for hierarchical softmax.
        negative: Negative samples for each prediction; 0 for no negative sampling.
        ns_exponent: Negative samples are drawn in proportion to a word's count to this power.
        cbow_mean: 1 to average the context in CBOW, 0 to sum it.
        hashfxn: Used only by the deprecated `seeded_vector`.
        epochs: Passes over the corpus.
        null_word: Add the word that pads Doc2Vec's concatenated windows.
        trim_rule: See `build_vocab`.
        sorted_vocab: 1 to order words by falling count, 0 as first seen.
        batch_words: The smallest job that is worth giving to a thread. Only a hint.
        compute_loss: Record `loss_history` and `get_latest_training_loss()`.
        callbacks: `CallbackAny2Vec` objects for the constructor's own training or, if it is given
            no corpus, for each `train` call that has none.
        comment: A note to keep with the model.
        max_final_vocab: Raise `min_count` until at most this many words stay.
        shrink_windows: Draw each window's radius from 1 to `window`, which favours near words.
        shared_negatives: False draws negative samples for each pair, several times more slowly.
        cache_corpus: True reads an iterable only once, and False reads it for every epoch. By
            default it is read until two passes have given the same tokens.
        memory_budget: Bytes of encoded corpus to keep in memory; the rest goes to a temporary file.
        queue_factor: Jobs to read ahead from an iterable, for each worker.
        encoding: That of `corpus_file`.
        errors: What to do with bytes that it cannot decode, as in `bytes.decode`.
        lower: Lower the case of a corpus of text. A reader's `lower` is remembered here too.
        tokenize: True drops its punctuation, and a function splits each line, as for
            `LineSentence`. Also remembered: a saved model keeps a function by its name.
        deterministic: Give the same bytes for the same input, seed, `workers` and kernel.
        comm: An mpi4py communicator, whose ranks all make this call and train one model.
        checkpoint: A file in which to save the run after each epoch, and within long ones.
        checkpoint_interval: Seconds between checkpoints within an epoch.
        resume: Continue from `checkpoint` if it exists.
        progress: Show progress on standard error. Implies `compute_loss`.
        validation: What to score after each epoch, into `validation_history`: a file of rated pairs
            or analogies (or a list of files), held-out histories, or a function of the model whose
            result is higher for a better one.
        patience: Stop after this many epochs with no better score, and keep the best's weights.
        init: A model, `KeyedVectors` or a file that `w2v.load` opens, whose vectors training
            starts from. Its words that the corpus lacks are kept.
        freeze: Leave the vectors of `init` as they are, and train only new words.
        **settings: Any further settings that the model has.

    Raises:
        TypeError: A setting or the corpus is of the wrong type.
        ValueError: A setting is out of range, or the corpus cannot be decoded.
        RuntimeError: No word of the corpus is frequent enough, or no text has two such words.
        FileExistsError: `checkpoint` names a file that must not be overwritten.
        FloatingPointError: Training diverged.

    Examples:
        >>> model = Word2Vec([["cats", "purr"], ["dogs", "bark"]] * 9, vector_size=8, sg=1)
        >>> model.wv["cats"].shape
        (8,)
    """

    _functions = ("tokenize",)
    _transient: tuple[str, ...] = (
        "_call_settings",
        "_corpora",
        "_interrupted",
        "_default_callbacks",
        "_default_rule",
        "_default_trim_rule",
        "_first_new_word",
        "_lock",
        "_stop_requested",
        "_tables",
    )

    _default_trim_rule: TrimRule | None = None
    _default_callbacks: Sequence[CallbackAny2Vec] = ()
    """The constructor's callbacks, which serve each call that has none of its own."""
    _default_rule: Callable[[Size], dict[str, Any]] | None = None
    """The function by which `w2v.train` chooses the settings that were left out."""

    wv: KeyedVectors
    syn1: np.ndarray
    syn1neg: np.ndarray
    cum_table: np.ndarray | None
    raw_vocab: dict[Hashable, int] | None
    loss_history: list[float]
    validation_history: list[float]
    sg: int
    ns_exponent: float
    min_count: int
    sample: float
    corpus_total_words = 0
    stopped_early = False
    chosen_settings: Mapping[str, Any] = {}
    """The settings that `w2v.train` chose, if it made this model."""

    @renamed_arguments(size="vector_size", iter="epochs")
    def __init__(
        self,
        sentences: Texts | None = None,
        corpus_file: Files | None = None,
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
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        shared_negatives: bool = True,
        cache_corpus: bool | None = None,
        memory_budget: int = 2**30,
        queue_factor: int = 2,
        encoding: str = "utf-8",
        errors: str = "strict",
        lower: bool = False,
        tokenize: Tokenizer = False,
        deterministic: bool = False,
        comm: "Intracomm | None" = None,
        checkpoint: StrPath | None = None,
        checkpoint_interval: float = 600.0,
        resume: bool = False,
        progress: bool = False,
        validation: Any = None,
        patience: int | None = None,
        init: "Word2Vec | KeyedVectors | File | None" = None,
        freeze: bool = False,
        **settings: Any,
    ) -> None:
        arguments = dict(locals())
        if rule := settings.pop("_default_rule", None):
            self._default_rule = rule
        if unknown := sorted(settings.keys() - setting_names(self._tagged)):
            raise TypeError(f"{type(self).__name__} has no argument {unknown[0]!r}.")
        given = converted(arguments | settings)
        self._call_settings = {name: given.pop(name) for name in CALL_SETTINGS}
        for name, value in given.items():
            setattr(self, name, value)
        self.vector_size = whole_number("vector_size", vector_size, 1)
        self.compute_loss = bool(compute_loss or progress)
        config = self._config()
        self.layer1_size = Architecture.of(config).hidden_slices * config.vector_size
        self.hashfxn, self.random = hashfxn, np.random.RandomState(config.seed)
        Cluster(comm)  # This refuses what is not a communicator.
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = self.running_training_loss = 0.0
        self.min_alpha_yet_reached = float(config.alpha)
        self.loss_history, self.validation_history = [], []
        self.cum_table = self.raw_vocab = None
        if not hasattr(self, "wv"):
            self.wv = new_vectors(config.vector_size)
        self.load = call_on_class_only  # type: ignore[method-assign]
        if sentences is not None or corpus_file is not None:
            self._build_and_train(Input(sentences, corpus_file), trim_rule, as_callbacks(callbacks))
        elif trim_rule is not None or callbacks:
            self._default_trim_rule, self._default_callbacks = trim_rule, as_callbacks(callbacks)
        self.add_lifecycle_event("created", params=str(self))

    def _build_and_train(
        self, given: Input, trim_rule: TrimRule | None, callbacks: list[CallbackAny2Vec]
    ) -> None:
        """Call `build_vocab` and `train`, which subclasses may override, on one reading."""
        iterable, corpus_file = given
        with Cluster(self._call_settings["comm"]).failing_together():
            whole_number("epochs", self.epochs, 1)
            config = self._config()
            self._check_run(config)
            self._call_settings = {**self._call_settings, "validation": self._validation(config)}
        try:
            with self._corpora.hold():
                # Callbacks may edit a list between epochs, which changes how it is read.
                self._default_callbacks = callbacks
                self.build_vocab(
                    corpus_iterable=iterable, corpus_file=corpus_file, trim_rule=trim_rule
                )
                self._default_callbacks = ()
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
            used = ("checkpoint", "resume", "validation", "patience")
            self._call_settings = {
                name: value for name, value in self._call_settings.items() if name not in used
            }

    @property
    def workers(self) -> int:
        """How many threads to train on. Unless set, the CPU budget of the moment."""
        return Config(workers=vars(self)["workers"]).asked_workers or cpu_budget().count

    @workers.setter
    def workers(self, workers: int | None) -> None:
        vars(self)["workers"] = workers

    # The vocabulary

    @exclusive
    @renamed_arguments(sentences="corpus_iterable", documents="corpus_iterable")
    def build_vocab(
        self,
        corpus_iterable: Texts | None = None,
        corpus_file: Files | None = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **kwargs: Any,
    ) -> None:
        """Count a corpus, choose the vocabulary and make the initial weights.

        Args:
            corpus_iterable: Texts, as for the constructor.
            corpus_file: Instead, a file of them.
            update: Append new words, and let the old ones keep what they have learned.
            progress_per: Has no effect.
            keep_raw_vocab: Leave every word's count in `raw_vocab`.
            trim_rule: Called with a word, its count and `min_count`. It may return
                `utils.RULE_KEEP` or `utils.RULE_DISCARD` to overrule `min_count`.
            **kwargs: For `prepare_vocab`.

        Raises:
            RuntimeError: There is no vocabulary to update.
            MemoryError: The weights would not fit.

        Examples:
            >>> model = Word2Vec(min_count=2)
            >>> model.build_vocab([["a", "b", "a"]])
            >>> model.build_vocab([["c", "c"]], update=True)
            >>> model.wv.index_to_key
            ['a', 'c']
        """
        with Cluster(self._call_settings.get("comm")).failing_together():
            self._check_update(update)
            given = Input(corpus_iterable, corpus_file)
            if overridden(self.scan_vocab, self.prepare_vocab):
                # An overridden `scan_vocab` may have a corpus of its own.
                if corpus_iterable is not None or corpus_file is not None:
                    self._check_source(self._open_to_count(given).source, update)
                self.corpus_total_words, self.corpus_count = self.scan_vocab(
                    corpus_iterable, corpus_file, progress_per=progress_per, trim_rule=trim_rule
                )
                self.prepare_vocab(
                    update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, **kwargs
                )
            else:
                # These are the same steps, without a Python object for each word that is dropped.
                corpus = self._open_to_count(given)
                self._check_source(corpus.source, update)
                counts = self._count(given, corpus, trim_rule)
                self.corpus_total_words, self.corpus_count = counts.total_words, counts.text_count
                self._choose_words(counts, update, trim_rule, **kwargs)
                self.raw_vocab = counts.as_mapping() if keep_raw_vocab else defaultdict(int)
                # The table of every distinct word is freed before the weights are allocated.
                del corpus, counts
            self.prepare_weights(update=update)
        # gensim's Doc2Vec records no such event.
        if not self._tagged:
            self.add_lifecycle_event("build_vocab", update=update, trim_rule=str(trim_rule))

    @exclusive
    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """Do as `build_vocab`, from the counts in `word_freq`, of `corpus_count` texts.

        `keep_raw_vocab`, `trim_rule` and `update` are the same.

        Raises:
            ValueError: A count is negative.
        """
        self._check_update(update)
        self._corpora.forget()
        self.corpus_count, self.raw_vocab = corpus_count or 0, defaultdict(int, word_freq)
        self.prepare_vocab(update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule)
        self.prepare_weights(update=update)

    @overridable
    def scan_vocab(
        self,
        corpus_iterable: Texts | None = None,
        corpus_file: Files | None = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus into `raw_vocab`, and return how many tokens and texts it has.

        This is the first step of `build_vocab`, with its `corpus_iterable`, `corpus_file` and
        `trim_rule`. `progress_per` and `workers` have no effect.
        """
        given = Input(corpus_iterable, corpus_file)
        counts = self._count(given, self._open_to_count(given), trim_rule)
        self.raw_vocab = counts.as_mapping()
        return counts.total_words, counts.text_count

    @overridable
    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from `raw_vocab`, and return how many words and tokens stay.

        This is the second step of `build_vocab`, with its `update`, `keep_raw_vocab`, `trim_rule`
        and errors. `min_count` and `sample` replace the model's. A `dry_run` only reports.
        """
        self._check_update(update)
        counts = Counts.of(self.raw_vocab or {})
        report = self._choose_words(counts, update, trim_rule, min_count, sample, dry_run)
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = defaultdict(int)
        return report

    def _pretrained(self) -> Pretrained | None:
        """Return `init`, which is opened once and serves the first vocabulary that is built."""
        init = self._call_settings.get("init")
        if init is not None and not isinstance(init, Pretrained):
            # Doc2Vec can start from the documents of plain PV-DBOW, whose words are still random.
            needs_words = not self._tagged or (self._call_settings["freeze"] and self._trains_words)
            opened = Pretrained.open(init, self.vector_size, needs_words)
            self._call_settings = {**self._call_settings, "init": opened}
        return self._call_settings.get("init")

    def _check_update(self, update: bool) -> None:
        self._config()
        self._pretrained()
        if update and not len(self.wv) and hasattr(self, "effective_min_count"):
            cause = f"No word came {self.effective_min_count} times, so there is no vocabulary"
            remedy = "Call build_vocab without update=True, on more text or a lower {min_count}."
            raise RuntimeError(Message(f"{cause} to update.", remedy))
        if update and not len(self.wv):
            raise RuntimeError(
                "There is no vocabulary to update yet. Call build_vocab without update=True first."
            )

    def _open_to_count(self, given: Input) -> Corpus:
        config = self._config()
        options = self._read_options(given, config, bool(self._default_callbacks))
        corpus = self._corpora.open_to_count(given, options)
        check_not_overwritten(given.either, self._written_files(config))
        return corpus

    def _check_source(self, source: Source, update: bool) -> None:
        """Refuse a corpus that does not suit the settings, before it is read."""
        for name in () if update else ("lower", "tokenize"):
            if getattr(self, name) and not source.preparation.get(name):
                cause = "is for text, and this corpus is tokens already."
                remedy = "Prepare the tokens yourself, or pass the text as a file or a TextColumn."
                raise ValueError(Message(cause, remedy, name))

    def _count(self, given: Input, corpus: Corpus, trim_rule: TrimRule | None) -> Counts:
        config = self._config()
        cluster, trim_rule = Cluster(config.comm), trim_rule or self._default_trim_rule
        with (
            cluster.failing_together(),
            open_display(config.progress and cluster.rank == 0) as display,
        ):
            display.phase("vocabulary", None)
            counts = self._corpora.count(
                given, corpus, config.max_vocab_size, trim_rule, display.update
            )
            display.update(counts.total_words)
        # Text that the model reads later is prepared in the same way.
        vars(self).update(corpus.source.preparation)
        return counts

    def _choose_words(
        self,
        counts: Counts,
        update: bool,
        trim_rule: TrimRule | None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        self._choose_settings(counts)
        min_count = self.min_count if min_count is None else min_count
        sample = (self.sample or 0) if sample is None else sample
        real_number("sample", sample, 0)
        trim_rule = trim_rule or self._default_trim_rule
        selection = select(counts, min_count, self.max_final_vocab, trim_rule, sample)
        for message in selection.summary():
            self.add_lifecycle_event("prepare_vocab", msg=message)
        if dry_run:
            return selection.report()
        if not update and trim_rule is None and self.max_final_vocab is None:
            selection.check_segmented()
        self.min_count, self.sample = min_count, sample
        self.effective_min_count = selection.least_count
        if update:
            self._complete_vocabulary()
            words.add_words(self.wv, selection)
            words.complete_words(self.wv, self.hs)
        else:
            words.set_words(self.wv, selection, self.sorted_vocab, self.null_word)
            if pretrained := self._pretrained():
                words.keep_words(self.wv, pretrained.words(), counts)
            if self.hs:
                self.create_binary_tree()
        if self.negative:
            self.make_cum_table()
        return selection.report()

    def _choose_settings(self, counts: Counts) -> None:
        if rule := vars(self).pop("_default_rule", None):
            tokens, pretrained = int(counts.counts.sum()), self._pretrained()
            is_update = pretrained is not None and _logs.is_update(pretrained.model, tokens)
            size = Size(tokens, counts.text_count, int((counts.counts == 1).sum()), is_update)
            self.chosen_settings = rule(size)
            for name, value in self.chosen_settings.items():
                if name == "dm":
                    self.sg = int(not value)
                else:
                    setattr(self, name, value)
            self.min_alpha_yet_reached = float(self.alpha)
            self.add_lifecycle_event("chose_settings", msg=f"chose {self.chosen_settings}")

    def _complete_vocabulary(self) -> None:
        """Make what is missing because an objective was switched on, or `wv` given more keys."""
        if self.negative and (self.cum_table is None or len(self.cum_table) != len(self.wv)):
            self.make_cum_table()
        if self.hs and "point" not in self.wv.expandos:
            self.create_binary_tree()
        words.complete_words(self.wv, self.hs)
        self._resize_outputs(len(self.wv), only_if_short=True)

    def add_null_word(self) -> None:
        """Add the word that pads a concatenated window, unless it is there."""
        words.insert_null_word(self.wv, len(self.wv))

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Make `cum_table`: the running sum, up to `domain`, of the words' weights as negatives.

        Raises:
            ValueError: The counts and `ns_exponent` give no distribution.
        """
        self.cum_table = cumulative_noise(words.counts_of(self.wv), self.ns_exponent, domain)

    def create_binary_tree(self) -> None:
        """Give each word its Huffman `code`, and its path of inner nodes, `point`."""
        words.build_tree(self.wv)

    # The weights

    def prepare_weights(self, update: bool = False) -> None:
        """Call `init_weights`, or with `update`, `update_weights`: `build_vocab`'s last step."""
        if update:
            self.update_weights()
        else:
            self.init_weights()
        if pretrained := self._pretrained():
            outputs = {name: getattr(self, name) for name in self._outputs().values()}
            rows = pretrained.copy_into(self._vector_sets(), outputs, self._call_settings["freeze"])
            _logs.inherit(self, pretrained.model, rows)
            self._started_from = {
                "init": pretrained.digest(),
                "freeze": self._call_settings["freeze"],
            }
            self._call_settings = {**self._call_settings, "init": None, "freeze": False}

    def init_weights(self) -> None:
        """Forget all training, and keep the vocabulary.

        Raises:
            MemoryError: The weights would not fit.
        """
        self._resize_weights(0)
        _logs.forget(self)

    def update_weights(self) -> None:
        """Give initial weights to the words that have none yet.

        Raises:
            RuntimeError: No word has weights.
        """
        if not (kept_rows := len(self._word_rows().get())):
            raise RuntimeError("There are no weights to update yet. Call build_vocab first.")
        self._resize_weights(kept_rows)

    def _resize_weights(self, kept_rows: int) -> None:
        check_fits(
            4 * len(self.wv) * (self.vector_size + len(self._outputs()) * self.layer1_size),
            f"The weights of {len(self.wv):,} words of size {self.vector_size}",
            "Raise {min_count}, set {max_final_vocab} or lower {vector_size}.",
        )
        resize_words(self._word_rows(), kept_rows, self._config())
        self._resize_outputs(kept_rows)
        if self._first_new_word is None or kept_rows < self._first_new_word:
            self._first_new_word = kept_rows
        mark_changed(self.wv)

    def _resize_outputs(self, kept_rows: int, only_if_short: bool = False) -> None:
        for name in self._outputs().values():
            old = getattr(self, name, None)
            if old is None or not kept_rows:
                setattr(self, name, np.zeros((len(self.wv), self.layer1_size), np.float32))
            elif len(old) < len(self.wv) or not only_if_short:
                setattr(self, name, words.lengthened(old[:kept_rows], len(self.wv)))

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take a copy of the vocabulary of `other_model`, and start from fresh weights."""
        self._corpora.forget()
        vectors = self._new_words()
        words.copy_keys(other_model.wv, vectors)
        self.wv, self.cum_table = vectors, other_model.cum_table
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        if self.null_word and words.NULL_WORD not in self.wv.key_to_index:
            self.add_null_word()
            self.wv.expandos.pop("point", None)
        self._complete_vocabulary()
        self.init_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return an estimate of the bytes of each part of the model, and their "total".

        `vocab_size` stands in for the number of words, and `report` is a dictionary to add to.
        """
        rows, report = vocab_size or len(self.wv), report or {}
        report["vocab"] = rows * (700 if self.hs else 500)
        report["vectors"] = rows * self.vector_size * 4
        report |= dict.fromkeys(self._outputs().values(), rows * self.layer1_size * 4)
        report["total"] = sum(report.values())
        return report

    # Training

    @exclusive
    def train(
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
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on a corpus, with the vocabulary that the model has.

        Args:
            corpus_iterable: Texts, as for the constructor.
            corpus_file: Instead, a file of them.
            total_examples: The number of texts, which paces the learning rate of an iterable.
            total_words: Instead, the number of tokens. One of the two is required.
            epochs: Required. It replaces the model's.
            start_alpha: Replaces the model's `alpha`. Without it, `Events` that are added to a
                model of a longer log are trained at a low rate, so that the old ones are kept.
            end_alpha: Replaces the model's `min_alpha`.
            word_count: Has no effect.
            queue_factor: Used if it is more than the model's.
            report_delay: Seconds between lines of progress in the log.
            compute_loss: Record the loss from now on.
            callbacks: `CallbackAny2Vec` objects.
            **kwargs: The constructor's `checkpoint`, `checkpoint_interval`, `resume`, `progress`,
                `validation`, `patience` and `comm`, for this call alone.

        Returns:
            How many tokens were trained, and how many the corpus offered.

        Raises:
            RuntimeError: There is no vocabulary, or the corpus has nothing to learn from.
            ValueError: An argument is missing, the corpus is used up, a weight is not finite, or
                the checkpoint is of another run.
            FloatingPointError: Training diverged.

        Examples:
            >>> texts, model = [["a", "b"]] * 5, Word2Vec(sample=0)
            >>> model.build_vocab(texts)
            >>> model.train(texts, total_examples=model.corpus_count, epochs=2)
            (20, 20)
        """
        callbacks = as_callbacks(callbacks or self._default_callbacks)
        if corpus_iterable is corpus_file is None and kwargs.keys() & {"sentences", "documents"}:
            raise TypeError("gensim 4 renamed sentences= and documents= to corpus_iterable=")
        call = train_settings(kwargs, self)
        call["queue_factor"] = max(self.queue_factor, whole_number("queue_factor", queue_factor, 1))
        # A request made during the constructor's vocabulary pass counts; a stale one does not.
        self._stop_requested &= self._corpora.holding
        given, config = Input(corpus_iterable, corpus_file), self._config(**call)
        options = self._read_options(given, config, bool(callbacks))
        with options.cluster.failing_together():
            corpus = self._corpora.open_to_train(given, options)
            self._check_vocabulary()
            epochs = check_length(total_examples, total_words, epochs)
            log = Histories.of(corpus_iterable) if hasattr(corpus_iterable, "histories") else None
            schedule = self._schedule(start_alpha, end_alpha, epochs, log)
            self._check_run(config)
            check_not_overwritten(given.either, self._written_files(config))
            self.alpha, self.min_alpha = schedule.alpha, schedule.min_alpha
            self.epochs = schedule.epochs
            wants_loss = self.compute_loss or compute_loss or config.progress
            self.compute_loss = options.cluster.any(bool(wants_loss))[0]
            self._complete_vocabulary()
            if log:
                _logs.record(self, log)
            if validation := self._validation(config):
                validation.check(self)
                call["validation"] = validation
            started = perf_counter()
            mean_text = self.corpus_total_words / self.corpus_count if self.corpus_count else 0
            length = Length(total_examples, total_words, mean_text, self.epochs)
            with self._corpora.training(given, corpus, self.epochs) as corpus:
                corpus.bind(self.wv.key_to_index, self._tag_rows(), length)
                totals = self._run(corpus, call, callbacks, report_delay)
        seconds, counts = perf_counter() - started, (totals.trained_words, totals.raw_words)
        self.train_count += 1
        self.total_train_time += seconds
        summary = "trained {} of {} tokens in {:.1f} s".format(*counts, seconds)
        self.add_lifecycle_event("train", msg=summary)
        if not self._interrupted:
            # The next call is another run, which must not resume this one.
            self._call_settings = {**self._call_settings, "resume": False}
        for callback in callbacks:
            callback.on_train_end(self)
        return counts

    def _schedule(
        self, alpha: float | None, min_alpha: float | None, epochs: int, log: Histories | None
    ) -> Schedule:
        min_alpha = self.min_alpha if min_alpha is None else min_alpha
        schedule = Schedule(alpha or self.alpha, min_alpha, epochs)
        if log and not alpha and _logs.is_update(self, len(log.ids)):
            return replace(schedule, alpha=min(self.alpha, UPDATE_RATE / schedule.epochs))
        return schedule

    def _check_vocabulary(self) -> None:
        if not len(self.wv) and not hasattr(self, "effective_min_count"):
            raise RuntimeError("There is no vocabulary yet. Call build_vocab before train.")
        if not len(self.wv):
            size = f"{self.corpus_total_words:,} tokens in {self.corpus_count:,} texts"
            cause = f"The vocabulary is empty: the corpus has {size}"
            if not self.corpus_total_words:
                remedy = "If it is an iterator, an earlier pass may have used it up."
                raise RuntimeError(Message(f"{cause}.", remedy, shell=""))
            cause += f", and no word that comes at least {self.effective_min_count} times was kept."
            raise RuntimeError(Message(cause, "Give more text, or lower {min_count}."))
        if len(self._word_rows().get()) != len(self.wv):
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
        self._stop_requested = True

    def get_latest_training_loss(self) -> float:
        """Return the loss summed over the latest `train` so far; 0 without `compute_loss`."""
        return self.running_training_loss

    # Using the model

    def score(
        self,
        sentences: Texts,
        total_sentences: int | None = None,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Return the log-likelihood of each token list in `sentences`.

        `total_sentences`, if given, is the most to score. `chunksize`, `queue_factor` and
        `report_delay` have no effect.

        Raises:
            RuntimeError: The model was not trained with `hs=1`, or needs tags to predict.
        """
        self._check_vocabulary()
        if not self.hs:
            raise RuntimeError("Scoring needs hierarchical softmax. Train with hs=1, negative=0.")
        self._check_predicts_from_words("score")
        source = open_source(sentences, None, ReadOptions())
        parameters = self._parameters(frozen=True)
        most = None if total_sentences is None else int(total_sentences)
        return score_texts(parameters, source, self.wv.key_to_index, most)

    def predict_output_word(
        self, context_words_list: Iterable[Hashable], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """Return the `topn` likeliest words amid `context_words_list`, with their probabilities.

        Unknown neighbours are left out, and if none is known the result is None.

        Raises:
            RuntimeError: The model has no negative sampling, or needs tags to predict.
        """
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("Predicting words needs a model trained with negative sampling.")
        self._check_predicts_from_words("predict_output_word")
        if not (known := [word for word in token_list(context_words_list) if word in self.wv]):
            logger.warning("none of the context words is in the vocabulary")
            return None
        best = likeliest_words(
            np.array(list(map(self.wv.get_vector, known))), self.syn1neg, self.cbow_mean, topn
        )
        return [(self.wv.index_to_key[row], chance) for row, chance in best]

    def recommend(
        self,
        histories: Iterable[Iterable[Any]],
        topn: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
    ) -> list[list[tuple[Any, float]]]:
        """Predict what comes next after each history.

        It goes by the vectors and, if the model was trained on `Events`, by weighted counts of
        the items that came together there.

        Args:
            histories: Lists of items, oldest first, or `Events`. Unknown items are skipped.
            topn: How many items to give for each.
            exclude_seen: Leave out a history's own items.
            among: Give only these: keys, or a mask with True or False for each row of `wv`.

        Returns:
            For each history, (key, score) pairs, best first. A score is the logarithm of a
            probability. A history with no known item gets an empty list, and a warning.

        Raises:
            RuntimeError: The model has no negative sampling, or needs tags to predict.
            TypeError: A history is not a list.
            KeyError: A key of `among` is unknown.

        Examples:
            >>> baskets = [["tea", "milk"], ["nails", "hammer"]] * 500
            >>> model = Word2Vec(baskets, sg=1, sample=0)
            >>> [key for key, _ in model.recommend([["tea"]], topn=1)[0]]
            ['milk']
        """
        recommender, row_filter = self._recommender(), rows_among(self.wv, among)
        topn = whole_number("topn", topn, 1)
        encoded = recommender.encode(Histories.of(histories))
        if unknown := sum(history.max(initial=-1) < 0 for history in encoded):
            warn(f"{unknown:,} of {len(encoded):,} histories have no known item, and get nothing.")
        return recommender.recommend(encoded, topn, row_filter, exclude_seen)

    def evaluate_next_item(
        self, histories: Iterable[Iterable[Any]], topn: int = 10, *, exclude_seen: bool = True
    ) -> dict[str, dict[str, float]]:
        """Predict each history's last item from the rest.

        Train on `events.without_last()` or `events.before(time)`, and pass the whole `events`.

        Args:
            histories: As for `recommend`. One whose last item is unknown is a miss. Those of a
                single item are left out, and so are those of `Events` that were trained on whole.
            topn: How many recommendations each gets.
            exclude_seen: Recommend no item that the history has, so that a repeat is a miss. False
                scores repeats too.

        Returns:
            The "hit_rate", "ndcg" and "coverage" (the share of items ever guessed) of "model",
            which is `recommend`; of "cosine" to the latest item; of the most "popular" items; and
            of "cooccurrence", the weighted counts of the items that come near the latest ten.

        Raises:
            ValueError: No history ends in a known item, or the model was trained on these
                histories with their last items.
            RuntimeError: As for `recommend`.
        """
        recommender, given = self._recommender(), Histories.of(histories)
        test = given.held_out(_logs.trained_histories(self))
        logger.info("scoring the last items of %d of %d histories", len(test), len(given))
        topn = whole_number("topn", topn, 1)
        return evaluate(recommender, given, test, topn, exclude_seen)

    def _recommender(self) -> Recommender:
        self._check_vocabulary()
        if not self.negative or getattr(self, "syn1neg", None) is None:
            cause = "Recommending needs the output weights of negative sampling."
            raise RuntimeError(Message(cause, "Train with {negative=5}."))
        self._check_predicts_from_words("recommend")
        self._complete_vocabulary()
        return _logs.recommender_of(self)

    def _check_predicts_from_words(self, method: str) -> None:
        """Raise an error if the model's predictions need more than neighbouring words."""

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: queries need no preparation. `replace` scales the vectors to length 1."""
        warn("init_sims is no longer needed", DeprecationWarning)
        for vectors in self._vector_sets():
            if replace:
                vectors.unit_normalize_all()
            else:
                vectors.fill_norms()

    def seeded_vector(self, seed_string: str, vector_size: int) -> np.ndarray:
        """Deprecated: returns `pseudorandom_weak_vector(vector_size, seed_string, hashfxn)`."""
        warn("use pseudorandom_weak_vector instead", DeprecationWarning)
        return pseudorandom_weak_vector(vector_size, seed_string, self.hashfxn)

    @classmethod
    def load(cls, *args: Any, rethrow: bool = False, **kwargs: Any) -> Any:
        """Return the model that w2v or gensim saved, with the arguments of `SaveLoad.load`.

        `rethrow` has no effect.

        Raises:
            ValueError: The file is cut, damaged, too new, or a pickle that holds code.
            AttributeError: It holds something other than a model.

        Examples:
            >>> Word2Vec([["a", "b"]] * 5).save("model.w2v")
            >>> len(Word2Vec.load("model.w2v").wv)
            2
        """
        model = super().load(*args, **kwargs)
        if not isinstance(model, Word2Vec):
            kind = type(model).__name__
            raise AttributeError(f"The file holds a {kind}, not a model. Use {kind}.load.")
        return model

    def _restore(self) -> None:
        vars(self).setdefault("loss_history", [])
        vars(self).setdefault("validation_history", [])
        # The first release's command kept its preparation of text only in this log.
        for event in vars(self).get("lifecycle_events") or ():
            if "lower" not in vars(self) and event.get("event") == "prepared_text":
                self.lower, self.tokenize = bool(event.get("lower")), bool(event.get("tokenize"))
        if self.negative and getattr(self, "cum_table", None) is None and getattr(self, "wv", None):
            self.make_cum_table()
        self.load = call_on_class_only  # type: ignore[method-assign]

    def __str__(self) -> str:
        details = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{details}>"

    def _repr_html_(self) -> str:
        """Return the summary that a notebook shows."""
        objectives = {
            f"{self.negative} negative samples": self.negative,
            "hierarchical softmax": self.hs,
        }
        rows = {
            "Mode": self._mode(),
            "Objective": " and ".join(name for name, used in objectives.items() if used),
            "Vocabulary": f"{len(self.wv):,}",
        }
        if self._tagged:
            rows["Documents"] = f"{len(self.dv):,}"
        rows["Vector size"], rows["Window"] = str(self.vector_size), str(self.window)
        rows["Corpus"] = f"{self.corpus_total_words:,} tokens in {self.corpus_count:,} texts"
        if (done := epochs_done(self)) is None:
            done = self.epochs if self.train_count else 0
        rows["Epochs"] = f"{done} of {self.epochs}"
        rows["Training time"] = f"{self.total_train_time:.1f} s"
        for name, history in ("Loss", self.loss_history), ("Validation", self.validation_history):
            if history:
                rows[name] = f"from {history[0]:.3f} to {history[-1]:.3f}"
        return summary_table(type(self).__name__, rows)

    def _mode(self) -> str:
        return "skip-gram" if self.sg else "CBOW"

    # gensim 3's names

    def __getitem__(self, word: Any) -> np.ndarray:
        raise TypeError("model[word] was removed in gensim 4: use model.wv[word]")

    def __contains__(self, word: Any) -> bool:
        raise TypeError("`word in model` was removed in gensim 4: use `word in model.wv`")

    load_word2vec_format = Moved("KeyedVectors.{}")
    vocab, index2word = Moved("model.wv.key_to_index"), Moved("model.wv.index_to_key")
    iter, syn0 = Moved("model.epochs"), Moved("model.wv.vectors")
    most_similar, most_similar_cosmul, similarity, n_similarity = (Moved() for _ in range(4))
    similar_by_word, similar_by_vector, doesnt_match, wmdistance = (Moved() for _ in range(4))
    evaluate_word_pairs, intersect_word2vec_format = Moved(), Moved()
    save_word2vec_format: Any = Moved()


# Each setting has its default on the class, for files that are older than the setting.
for _name in set(setting_names(tagged=False)) - {"workers"}:
    setattr(Word2Vec, _name, SETTINGS[_name].default)
