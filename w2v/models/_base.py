"""The private half of every model: how its attributes become a run, and how the run reports back.

`Word2Vec` adds gensim's public methods. A new kind of model overrides some of the methods here.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from w2v._formats.names import own_base
from w2v._formats.saveload import SaveLoad
from w2v._io.atomic import check_writable
from w2v._system.cluster import Cluster
from w2v._training.architecture import Architecture
from w2v._training.checkpoint import (
    Position,
    RunIdentity,
    Totals,
    check_ranks_agree,
    vocabulary_digest,
)
from w2v._training.config import Config, setting_names
from w2v._training.jobs import BatchTrainer
from w2v._training.parameters import NODES, TARGETS, WORDS, Parameters
from w2v._training.run import Event, Run
from w2v._vocab import words
from w2v._vocab.tables import TablesCache
from w2v._vocab.tags import TagRows
from w2v.corpus._cache import CorpusCache, Input
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._coverage import Coverage
from w2v.corpus._open import check_not_overwritten, open_source
from w2v.corpus._source import Text
from w2v.corpus._streamed import stream_jobs
from w2v.models._checkpoint import Checkpoint, check_replaceable
from w2v.models._guards import overridable, overridden
from w2v.models._outcome import NewRows, explain_no_pairs, on_any_rank
from w2v.models._validation import Validation, as_validation
from w2v.models._weights import MatrixRef, check_weights, new_vectors
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.keyedvectors import KeyedVectors, mark_changed


class BaseModel(SaveLoad):
    """A model as the layers below see it: a `Config`, some matrices, and their `Parameters`."""

    _tagged: ClassVar[bool] = False
    _call_settings: Mapping[str, Any] = {}
    """The constructor's settings that belong to this process, such as `comm` and `checkpoint`."""
    _first_new_word: int | None = None
    """The first row of `wv` that has not been through a run yet."""
    _stop_requested = False
    _interrupted = False
    """Whether the latest run was stopped by request, and so may be resumed."""
    _started_from: Mapping[str, str | bool | None] = {"init": None, "freeze": False}
    """A digest of `init`, and `freeze`, which a run that resumes must repeat."""

    wv: KeyedVectors
    alpha: float
    min_alpha: float

    if TYPE_CHECKING:  # Each setting of `Config` is an attribute too.

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    @cached_property
    def _corpora(self) -> CorpusCache:
        return CorpusCache()

    @cached_property
    def _tables(self) -> TablesCache:
        return TablesCache()

    def _config(self, **call: Any) -> Config:
        stored = {name: getattr(self, name) for name in setting_names(self._tagged)}
        # The property would turn a missing number into the CPU budget.
        stored["workers"] = vars(self)["workers"]
        return Config(**{**stored, **self._call_settings, **call}, tagged=self._tagged)

    def _read_options(self, given: Input, config: Config, has_callbacks: bool) -> ReadOptions:
        # gensim calls `_do_train_job` for an iterable, and never for `corpus_file`.
        wants_batches = given.corpus_file is None and overridden(self._do_train_job)
        return ReadOptions(
            tagged=config.tagged,
            encoding=config.encoding,
            errors=config.errors,
            lower=config.lower,
            tokenize=config.tokenize,
            threads=config.threads,
            memory_budget=config.memory_budget,
            cache=config.cache_corpus,
            has_callbacks=has_callbacks,
            count_words=self._raw_word_count if wants_batches else None,
            cluster=Cluster(config.comm),
        )

    @property
    def _trains_words(self) -> bool:
        return not (self._tagged and self.sg and not self.dbow_words)

    def _vector_sets(self) -> list[KeyedVectors]:
        return [self.wv]

    def _new_words(self) -> KeyedVectors:
        return new_vectors(self.vector_size)

    def _word_rows(self) -> MatrixRef:
        return MatrixRef(self.wv, "vectors")

    def _weights_changed(self) -> None:
        for vectors in self._vector_sets():
            mark_changed(vectors)

    def _outputs(self) -> dict[str, str]:
        used = (NODES, "syn1", self.hs), (TARGETS, "syn1neg", self.negative)
        return {name: attribute for name, attribute, in_use in used if in_use}

    def _matrices(self) -> dict[str, MatrixRef]:
        outputs = {name: MatrixRef(self, attribute) for name, attribute in self._outputs().items()}
        return {WORDS: self._word_rows(), **outputs}

    def _parameters(self, frozen: bool = False) -> Parameters:
        """Return the arrays for training or, if `frozen`, for reading with finished words."""
        if frozen:
            matrices = BaseModel._matrices(self) | {WORDS: MatrixRef(self.wv, "vectors")}
            weights = {name: matrix.for_reading() for name, matrix in matrices.items()}
        else:
            matrices = self._matrices()
            weights = {name: matrix.for_training() for name, matrix in matrices.items()}
        multipliers = {name: matrix.rate_multipliers() for name, matrix in matrices.items()}
        tokens, texts = self.corpus_total_words, self.corpus_count
        return Parameters(
            Architecture.of(self._config(), tokens / texts if tokens and texts else math.inf),
            self._tables.get(self.wv.expandos, self.cum_table if self.negative else None, self.hs),
            weights,
            {} if frozen else {name: x for name, x in multipliers.items() if x is not None},
            self.wv.key_to_index.get(words.NULL_WORD, -1),
        )

    def _tag_rows(self) -> TagRows | None:
        return None

    def _digest(self) -> str:
        tags = [key for dv in self._vector_sets()[1:] for key in (len(dv), *dv.key_to_index)]
        return vocabulary_digest(self.wv.expandos["count"], [*self.wv.index_to_key, *tags])

    # A run

    def _run(
        self,
        corpus: Corpus,
        call: dict[str, object],
        callbacks: list[CallbackAny2Vec],
        report_delay: float,
    ) -> Totals:
        """Train on a bound corpus, with the settings in `call` in place of the model's."""
        config, cluster = self._config(**call), corpus.options.cluster
        position, epochs = Position(int(self.random.randint(2**31))), self.epochs
        # A model that was loaded from a checkpoint stops being one when it trains further.
        vars(self).pop("checkpoint_state", None)
        if cluster.size > 1:
            check_ranks_agree(self._parameters(), config, self._digest(), cluster)
        new_rows = self._new_rows()
        checkpoint = self._checkpoint(config, corpus)
        if checkpoint and config.resume:
            position = self._resume(checkpoint, cluster) or position
        run = Run(
            self._parameters(),
            corpus,
            self._config(**call),
            position,
            stop_requested=lambda: self._stop_requested,
            train_batch=self._do_train_job,
            report_delay=report_delay,
        )
        check_weights(self._matrices(), corpus.words, corpus.options.threads)
        self.add_lifecycle_event("train", msg=f"training {self} on {run.config.workers} workers")
        corpus.coverage = Coverage(len(self.wv), len(self._vector_sets()[-1]))
        totals = self._follow(run, call, callbacks, checkpoint)
        self.stopped_early = position.epoch < epochs
        self._interrupted = self.stopped_early and not run.out_of_patience
        # An overridden `_do_train_job` trains texts of its own making.
        if not self._interrupted and not corpus.options.count_words:
            if totals.trained_pairs:
                self._zero_untrained(new_rows, corpus)
                self._weights_changed()
            else:
                outputs = (getattr(self, name) for name in self._outputs().values())
                explain_no_pairs(corpus, has_learned_before=any(map(np.any, outputs)))
        return totals

    def _follow(
        self,
        run: Run,
        call: dict[str, object],
        callbacks: list[CallbackAny2Vec],
        checkpoint: Checkpoint | None,
    ) -> Totals:
        """Drive a run to its end: validate, call the callbacks and save at each of its events."""
        position, validation = run.position, run.config.validation
        is_first_rank = Cluster(run.config.comm).rank == 0
        self.running_training_loss = counted_loss = 0.0

        def update_attributes(totals: Totals) -> None:
            nonlocal counted_loss
            self._weights_changed()
            if run.learning_rate is not None:
                self.min_alpha_yet_reached = run.learning_rate
            # The loss is added rather than assigned, because callbacks often reset it.
            if run.config.compute_loss:
                self.running_training_loss += totals.loss - counted_loss
            counted_loss = totals.loss
            self.loss_history = list(position.losses)
            self.validation_history = list(position.scores)
            self._epochs_done = position.epoch

        def notify(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)
            # A callback may have replaced an array or changed the learning rate.
            if callbacks:
                run.continue_with(self._parameters(), self._config(**call))

        update_attributes(position.finished)
        notify("on_train_begin")
        try:
            with closing(run.events()) as events:
                for event in events:
                    update_attributes(position.finished)
                    if event is Event.EPOCH_BEGIN:
                        notify("on_epoch_begin")
                    elif event is Event.EPOCH_END:
                        if validation:
                            run.add_score(validation(self) if is_first_rank else 0.0)
                            self.validation_history = list(position.scores)
                        notify("on_epoch_end")
                    elif checkpoint:
                        checkpoint.save(position, run.finished)
        except BaseException:
            update_attributes(position.finished)
            raise
        totals = run.totals()
        update_attributes(totals)
        return totals

    def _checkpoint(self, config: Config, corpus: Corpus) -> Checkpoint | None:
        if config.checkpoint is None:
            return None
        inputs = {
            **self._started_from,
            "validation": config.validation and config.validation.digest(),
            "order": corpus.source.shuffled,
        }
        identity = RunIdentity(own_base(type(self)), config, corpus, self._digest(), inputs)
        return Checkpoint(self, config.checkpoint, identity)

    def _resume(self, checkpoint: Checkpoint, cluster: Cluster) -> Position | None:
        """Take the checkpoint's weights and return their position, or None if it is not there."""
        matrices = self._matrices()
        mapped = any(isinstance(matrix.get(), np.memmap) for matrix in matrices.values())
        if (found := checkpoint.load(cluster, mapped)) is None:
            return None
        saved, position = found
        assert isinstance(saved, BaseModel)
        for name, matrix in saved._matrices().items():
            np.copyto(matrices[name].for_training(), matrix.get())
        self._weights_changed()
        # Callbacks may have steered the learning rate.
        self.alpha, self.min_alpha = saved.alpha, saved.min_alpha
        self.min_alpha_yet_reached = saved.min_alpha_yet_reached
        return position

    def _new_rows(self) -> dict[str, NewRows]:
        first = self._first_new_word
        # The attribute is lost if the model was saved after its vocabulary was built.
        if first is None:
            first = len(self.wv) if self.train_count else 0
        return {WORDS: NewRows(self._word_rows(), np.arange(first, len(self.wv)))}

    def _zero_untrained(self, new_rows: dict[str, NewRows], corpus: Corpus) -> None:
        """Zero the vectors that the corpus cannot train, such as that of a node with no edge."""
        new_rows[WORDS].zero_unmoved(on_any_rank(corpus.coverage.alone, corpus.options.cluster))
        self._first_new_word = None

    def _check_run(self, config: Config) -> None:
        """Raise now any error that would otherwise come after the corpus is read, or an epoch."""
        config.check_for_training()
        if Cluster(config.comm).rank > 0:
            return
        for name in "init", "validation":
            check_not_overwritten(getattr(config, name), self._written_files(config), name)
        if config.checkpoint is not None:
            check_writable(config.checkpoint)
            if not config.resume:
                check_replaceable(config.checkpoint)

    def _written_files(self, config: Config) -> dict[str, Any]:
        return {"checkpoint": config.checkpoint, "dv_mapfile": self._vector_sets()[-1].mapfile_path}

    def _validation(self, config: Config) -> Validation | None:
        return as_validation(config.validation, config.encoding, config.errors)

    @overridable
    def _do_train_job(
        self, sentences: list[Text], alpha: float, inits: BatchTrainer
    ) -> tuple[int, int]:
        """Train on a batch of texts. Called only if a subclass overrides it, to alter the batch."""
        source = open_source(sentences, None, ReadOptions(self._tagged))
        jobs = stream_jobs(source, self.wv.key_to_index, self._tag_rows(), size=2**30, margin=0)
        counts = [(inits.train(job, alpha), job.stop - job.start) for job in jobs]
        return sum(trained for trained, _ in counts), sum(raw for _, raw in counts)

    def _raw_word_count(self, job: Iterable[Any]) -> int:
        return sum(map(len, job))


def set_corpus_cache(model: BaseModel, cache: CorpusCache) -> None:
    """Have a model open its corpora through `cache`, which other models may share."""
    model._corpora = cache


def was_interrupted(model: BaseModel) -> bool:
    """Tell whether the latest run was ended by `stop_training`, and so can be resumed."""
    return model._interrupted


def epochs_done(model: object) -> int | None:
    """Return the whole epochs of a model's latest run, if it has recorded them."""
    if checkpoint := getattr(model, "checkpoint_state", None):
        return checkpoint["positions"][0]["epoch"]
    return getattr(model, "_epochs_done", None)
