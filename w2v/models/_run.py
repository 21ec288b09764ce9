"""One call of `train`: the epochs, and the callbacks, reports and checkpoints around them."""

import logging
from collections.abc import Iterable
from time import monotonic
from typing import Any

from w2v._system.progress import Display
from w2v.models._base import ModelBase
from w2v.models._checkpoint import Checkpoint, Position, check_ranks_agree
from w2v.models._input import fingerprint
from w2v.training.driver import Driver, Options
from w2v.training.network import DOCUMENTS
from w2v.training.passes import EncodedPasses, Passes
from w2v.training.rounds import gather_documents
from w2v.training.team import Totals, running_workers
from w2v.training.weights import check_finite

logger = logging.getLogger("w2v.models.word2vec")

_SECONDS_BETWEEN_UPDATES = 0.1


class Run:
    """Trains a model on a corpus. Everything here happens on the calling thread."""

    def __init__(
        self,
        model: ModelBase,
        passes: Passes,
        options: Options,
        callbacks: Iterable[Any],
        display: Display,
        report_delay: float,
    ) -> None:
        self._model, self._session = model, model._session
        self._passes, self._options, self._cluster = passes, options, options.cluster
        self._callbacks, self._display, self._report_delay = list(callbacks), display, report_delay
        self._position = Position(int(model.random.randint(2**31)))
        check_ranks_agree(model)
        self._checkpoint = self._open_checkpoint()
        self._driver: Driver | None = None
        self._counted = Totals()  # what the driver's team had done when the position last moved
        self._saved_at = self._shown_at = self._logged_at = monotonic()

    def _open_checkpoint(self) -> Checkpoint | None:
        if self._session.checkpoint is None:
            return None
        layout = {"ranks": self._cluster.size}
        if self._options.deterministic or self._cluster.size > 1:
            layout["workers"] = sum(self._cluster.everyone(self._options.workers))
        return Checkpoint(self._model, fingerprint(self._model, self._passes), layout)

    def execute(self) -> Totals:
        """Train to the end or until asked to stop, and return what was done."""
        model = self._model
        self._check_weights()
        vars(model).pop("checkpoint_state", None)  # a loaded checkpoint is about to be one no more
        if self._checkpoint and self._session.resume:
            self._position = self._checkpoint.resume() or self._position
        position, epochs = self._position, model._schedule().epochs
        self._publish(position.finished)
        self._notify("on_train_begin")
        self._display.phase("training", self._epoch_words * epochs)
        while position.epoch < epochs:
            if not self._should_stop():
                if not self._cluster.any(position.jobs > 0)[0]:
                    self._notify("on_epoch_begin")
                if self._train_epoch():
                    self._notify("on_epoch_end")
            stopping = self._should_stop()
            self._save()
            if stopping:
                break
        self._gather_documents()
        model.stopped_early = position.epoch < epochs
        totals = sum(self._cluster.everyone(position.current), position.finished)
        self._publish(totals)
        self._display.close()
        return totals

    @property
    def _epoch_words(self) -> int:
        return self._passes.words * self._cluster.size

    def _check_weights(self) -> None:
        network = self._model._network()
        for name, (_, attribute) in self._model._matrices().items():
            # A small update of a large model is not worth a pass over it: the loss will tell.
            if len(network.weights[name]) <= 100 * self._passes.words:
                check_finite(
                    attribute, network.weights[name], running_workers(self._options.workers)
                )

    def _notify(self, event: str) -> None:
        for callback in self._callbacks:
            getattr(callback, event)(self._model)
        if self._callbacks:
            self._driver = None  # they may have replaced arrays or changed the rate

    def _should_stop(self) -> bool:
        return self._cluster.any(self._session.stop_requested)[0]

    def _train_epoch(self) -> bool:
        """Train the rest of the current epoch, and return whether it was finished."""
        model, position = self._model, self._position
        if position.pass_words and self._passes.measured(position.pass_words):
            self._driver = None
        # Ranks make their drivers together, even if only one of them has callbacks.
        if self._cluster.any(self._driver is None)[0] or self._driver is None:
            self._driver = None  # so that two teams' copies of the weights are never held at once
            network, job_words = model._network(), position.job_words
            self._driver = Driver(
                network, model._schedule(), self._passes, self._options, job_words
            )
            self._counted = Totals()
        driver = self._driver
        feed = driver.begin_epoch(position.seed, position.epoch, position.jobs)
        while True:
            try:
                driver.team.run(feed, self._watch)
            finally:
                self._forget_norms()
            position.current, self._counted = self._this_epoch(), driver.team.totals()
            position.jobs, position.job_words = feed.taken, driver.job_words
            if feed.last is not None:
                model.min_alpha_yet_reached = feed.last.rate
            if not self._cluster.any(not feed.exhausted)[0]:
                self._finish_epoch()
                return True
            if self._should_stop():
                return False
            self._save()
            feed.paused = False

    def _finish_epoch(self) -> None:
        position = self._position
        done = sum(self._cluster.everyone(position.current), Totals())
        self._passes.check_length(done.raw_words)
        self._show()
        if self._options.exact_loss:
            position.losses.append(done.loss / max(1, done.trained_words))
        position.finished += done
        position.pass_words = position.current.raw_words
        position.epoch, position.current = position.epoch + 1, Totals()
        position.jobs, position.job_words = 0, None
        self._publish(position.finished)
        logger.info(
            "epoch %d: trained %d of %d tokens", position.epoch, done.trained_words, done.raw_words
        )

    def _this_epoch(self) -> Totals:
        assert self._driver is not None
        return self._position.current + (self._driver.team.totals() - self._counted)

    def _watch(self) -> bool:
        now = monotonic()
        if now - self._shown_at >= _SECONDS_BETWEEN_UPDATES:
            self._shown_at = now
            self._show()
        due = now - self._saved_at > self._session.checkpoint_interval
        # Even the shortest interval lets some work be done between two checkpoints.
        due = due and self._checkpoint is not None and self._this_epoch() != self._position.current
        return due or self._session.stop_requested

    def _show(self) -> None:
        position, current = self._position, self._this_epoch()
        done = position.finished.raw_words + current.raw_words * self._cluster.size
        measured = self._options.exact_loss and current.trained_words
        self._display.update(done, current.loss / current.trained_words if measured else None)
        if monotonic() - self._logged_at >= self._report_delay:
            self._logged_at = monotonic()
            share = 100 * current.raw_words / max(1, self._passes.words)
            logger.info("epoch %d: %.0f%%, %d tokens in all", position.epoch + 1, share, done)

    def _publish(self, totals: Totals) -> None:
        self._model.running_training_loss = totals.loss if self._options.exact_loss else 0.0
        self._model.loss_history = list(self._position.losses)

    def _forget_norms(self) -> None:
        for owner, _ in self._model._matrices().values():
            if owner is not self._model:
                owner.norms = None

    def _gather_documents(self) -> None:
        place = self._model._matrices().get(DOCUMENTS)
        if place and self._cluster.size > 1:
            assert isinstance(self._passes, EncodedPasses)
            vectors = getattr(*place)
            gather_documents(vectors, self._passes.corpus.tag_uses(len(vectors)), self._cluster)

    def _save(self) -> None:
        if self._checkpoint is not None:
            self._gather_documents()
            self._checkpoint.save(self._position)
            self._saved_at = monotonic()
