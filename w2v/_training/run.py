"""One run of training: its epochs, and the hooks, reports and checkpoints around them."""

import logging
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from w2v._system.cpu_budget import resolve_workers
from w2v._system.memory import check_fits
from w2v._system.messages import Message
from w2v._system.progress import Display, open_display
from w2v._training.checkpoint import Position
from w2v._training.config import Config
from w2v._training.driver import BatchTrainer, Driver
from w2v._training.exchange import gather_documents
from w2v._training.hogwild import Totals
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v.corpus._corpus import Corpus

logger = logging.getLogger("w2v.models.word2vec")  # where programs written for gensim listen

_SECONDS_BETWEEN_UPDATES = 0.1


class Hooks:
    """How a run speaks to its owner, always while no worker runs unless said. These do nothing."""

    report_delay = 1.0
    """Seconds between lines of progress in the log."""

    def notify(self, event: str) -> tuple[Parameters, Config] | None:
        """Hear of an event of `CallbackAny2Vec`. Return what to go on with, if that may differ."""
        return None

    def should_stop(self) -> bool:
        """Say whether to end early. This is asked often, while workers run."""
        return False

    def weights_changed(self, rate: float | None) -> None:
        """Hear that training has paused, at this learning rate."""

    def loss_changed(self, total: float, by_epoch: list[float]) -> None:
        """Hear of the loss so far."""

    def score(self) -> float:
        """Validate the weights as they are."""
        raise NotImplementedError

    def scores_changed(self, by_epoch: list[float]) -> None:
        """Hear of the validation scores so far."""

    def save(self, position: Position, finished: bool) -> None:
        """Write a checkpoint."""

    def train_batch(self, texts: list[Any], rate: float, trainer: BatchTrainer) -> None:
        """Train on a batch of a `BatchedCorpus`, on a worker's thread."""
        raise NotImplementedError


class Run:
    """Trains the parameters on a bound corpus. Everything here happens on the calling thread."""

    def __init__(
        self, parameters: Parameters, corpus: Corpus, config: Config, hooks: Hooks
    ) -> None:
        self._parameters, self._corpus, self._hooks = parameters, corpus, hooks
        self._cluster = corpus.options.cluster
        self.config = replace(config, workers=resolve_workers(config.asked_workers))
        self._driver: Driver | None = None
        self._counted = Totals()  # what the driver's team had done when the position last moved
        self._display = Display()
        self._saved_at = self._shown_at = self._logged_at = monotonic()

    def execute(self, position: Position) -> Totals:
        """Move `position` on to the end, or until asked to stop, and return all that is done."""
        self._position, epochs = position, self.config.schedule.epochs
        if not self._corpus.read_ahead:  # whose length is known only after a pass
            self._corpus.check_not_spent(sum(self._cluster.allgather(self._corpus.words)))
        self._report_loss(position.finished)
        self._hooks.scores_changed(list(position.scores))
        self._notify("on_train_begin")
        with open_display(self.config.progress and self._cluster.rank == 0) as self._display:
            self._display.phase("training", self._corpus.words * self._cluster.size * epochs)
            stopping = self.out_of_patience
            while position.epoch < epochs and not stopping:
                if not self._should_stop():
                    if not self._cluster.any(position.jobs > 0)[0]:
                        self._notify("on_epoch_begin")
                    if self._train_epoch():
                        self._validate()
                        self._notify("on_epoch_end")
                stopping = self._should_stop() or self.out_of_patience
                self._save()
        self._gather_documents()
        if self.config.patience is not None and position.best_weights:
            if np.isnan(position.scores).all():
                cause = "gave NaN after every epoch, so no epoch can be chosen as the best."
                raise ValueError(Message(cause, "Mend it, or leave out {patience}.", "validation"))
            for name, weights in position.best_weights.items():
                np.copyto(self._parameters.weights[name], weights)
            self._hooks.weights_changed(None)
        totals = sum(self._cluster.allgather(position.current), position.finished)
        self._report_loss(totals)
        return totals

    @property
    def out_of_patience(self) -> bool:
        """Whether the score has not improved for as long as `patience` allows."""
        patience = self.config.patience
        return patience is not None and self._position.epochs_since_best >= patience

    def _validate(self) -> None:
        if self.config.validation is None:
            return
        position, parameters = self._position, self._parameters
        self._gather_documents()
        score = self._hooks.score() if self._cluster.rank == 0 else 0.0
        position.scores.append(self._cluster.broadcast(score))
        if self.config.patience is not None and not position.epochs_since_best:
            position.best_weights = {}  # so that two copies are never held at once
            size = sum(parameters.weights[name].nbytes for name in parameters.trained)
            check_fits(2 * size, "The weights and their best copy", "Leave out {patience}.")
            position.best_weights = {
                name: np.array(parameters.weights[name]) for name in parameters.trained
            }
        self._hooks.scores_changed(list(position.scores))
        self._show()
        logger.info("epoch %d: validation score %.4f", position.epoch, position.scores[-1])

    def _notify(self, event: str) -> None:
        if changed := self._hooks.notify(event):
            self._parameters, self._driver = changed[0], None
            self.config = replace(changed[1], workers=self.config.workers)

    def _should_stop(self) -> bool:
        return self._cluster.any(self._hooks.should_stop())[0]

    def _train_epoch(self) -> bool:
        """Train the rest of the current epoch, and return whether it was finished."""
        position = self._position
        if position.pass_words and self._corpus.set_length(position.pass_words):
            self._driver = None
        # Ranks make their drivers together, even if only one of them has callbacks.
        if self._cluster.any(self._driver is None)[0] or self._driver is None:
            self._driver = None  # so that two teams' copies of the weights are never held at once
            parts = self._parameters, self._corpus, self.config, self._hooks.train_batch
            self._driver = Driver(*parts, position.job_words)
            self._counted = Totals()
        driver = self._driver
        feed = driver.begin_epoch(position.seed, position.epoch, position.jobs)
        while True:
            done = position.epoch + position.current.raw_words / max(1, self._corpus.words)
            driver.team.progress = done / self.config.schedule.epochs
            try:
                driver.team.run(feed, self._watch)
            finally:
                self._hooks.weights_changed(None if feed.last is None else feed.last.rate)
            position.current, self._counted = self._this_epoch(), driver.team.totals()
            position.jobs, position.job_words = feed.taken, driver.job_words
            if not self._cluster.any(not feed.exhausted)[0]:
                self._finish_epoch()
                return True
            if self._should_stop():
                return False
            self._save()
            feed.paused = False

    def _finish_epoch(self) -> None:
        position = self._position
        done = sum(self._cluster.allgather(position.current), Totals())
        self._corpus.check_not_spent(done.raw_words)
        self._show()
        if self.config.compute_loss:
            position.losses.append(done.loss / max(1, done.trained_words))
        position.finished += done
        position.pass_words = position.current.raw_words
        position.epoch, position.current = position.epoch + 1, Totals()
        position.jobs, position.job_words = 0, None
        self._report_loss(position.finished)
        logger.info(
            "epoch %d: trained %d of %d tokens", position.epoch, done.trained_words, done.raw_words
        )

    def _this_epoch(self) -> Totals:
        assert self._driver is not None
        return self._position.current + (self._driver.team.totals() - self._counted)

    def _watch(self) -> bool:
        now, config = monotonic(), self.config
        if now - self._shown_at >= _SECONDS_BETWEEN_UPDATES:
            self._shown_at = now
            self._show()
        due = config.checkpoint is not None and now - self._saved_at > config.checkpoint_interval
        # Even the shortest interval lets some work be done between two checkpoints.
        return (due and self._this_epoch() != self._position.current) or self._hooks.should_stop()

    def _show(self) -> None:
        position, current = self._position, self._this_epoch()
        done = position.finished.raw_words + current.raw_words * self._cluster.size
        measured = self.config.compute_loss and current.trained_words
        loss = current.loss / current.trained_words if measured else None
        self._display.update(done, loss, position.scores[-1] if position.scores else None)
        if monotonic() - self._logged_at >= self._hooks.report_delay:
            self._logged_at = monotonic()
            share = 100 * current.raw_words / max(1, self._corpus.words)
            logger.info("epoch %d: %.0f%%, %d tokens in all", position.epoch + 1, share, done)

    def _report_loss(self, totals: Totals) -> None:
        loss = totals.loss if self.config.compute_loss else 0.0
        self._hooks.loss_changed(loss, list(self._position.losses))

    def _gather_documents(self) -> None:
        vectors = self._parameters.weights.get(DOCUMENTS)
        if vectors is not None and self._cluster.size > 1:
            gather_documents(vectors, self._corpus.tag_uses(len(vectors)), self._cluster)

    def _save(self) -> None:
        if self.config.checkpoint is not None:
            self._gather_documents()
            is_last = self._position.epoch >= self.config.epochs or self.out_of_patience
            self._hooks.save(self._position, is_last)
            self._saved_at = monotonic()
