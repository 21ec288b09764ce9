"""One run of training: its epochs, its progress, and the moments at which its owner may act."""

import logging
from collections.abc import Callable, Generator
from dataclasses import replace
from enum import Enum, auto
from time import monotonic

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

# Programs written for gensim listen to the logger of the model's module.
logger = logging.getLogger("w2v.models.word2vec")

_SECONDS_BETWEEN_UPDATES = 0.1


class Event(Enum):
    """A moment at which no worker runs, so that the weights may be read or changed."""

    EPOCH_BEGIN = auto()
    EPOCH_END = auto()
    CHECKPOINT = auto()
    """The weights and `Run.position` should be saved now."""


class Run:
    """Trains parameters on a bound corpus, as its owner iterates over `events()`.

    Args:
        parameters: The weights, which are changed in place, and their tables.
        corpus: This rank's share of the corpus.
        config: The settings.
        position: Where to start. The run moves it on.
        stop_requested: Says whether to end early. It is asked often, while workers run.
        train_batch: Trains a batch of a `BatchedCorpus`, on a worker's thread.
        report_delay: Seconds between lines of progress in the log.
    """

    def __init__(
        self,
        parameters: Parameters,
        corpus: Corpus,
        config: Config,
        position: Position,
        *,
        stop_requested: Callable[[], bool] = lambda: False,
        train_batch: Callable[[list, float, BatchTrainer], object] = lambda *batch: None,
        report_delay: float = 1.0,
    ) -> None:
        self.config = replace(config, workers=resolve_workers(config.asked_workers))
        self.position = position
        self.learning_rate: float | None = None
        """The learning rate at the end of the latest job."""
        self._parameters, self._corpus = parameters, corpus
        self._cluster = corpus.options.cluster
        self._stop_requested, self._train_batch = stop_requested, train_batch
        self._report_delay = report_delay
        self._driver: Driver | None = None
        self._counted = Totals()
        """The work that the driver had done when the position last moved."""
        self._display = Display()
        self._saved_at = self._shown_at = self._logged_at = monotonic()
        # The length of a corpus that is read ahead is known only after a pass.
        if not corpus.read_ahead:
            corpus.check_not_spent(sum(self._cluster.allgather(corpus.words)))

    def events(self) -> Generator[Event, None, None]:
        """Train until the last epoch, the end of patience or a request to stop."""
        position, epochs = self.position, self.config.schedule.epochs
        with open_display(self.config.progress and self._cluster.rank == 0) as self._display:
            self._display.phase("training", self._corpus.words * self._cluster.size * epochs)
            stopping = self.out_of_patience
            while position.epoch < epochs and not stopping:
                if not self._should_stop():
                    if not self._cluster.any(position.jobs > 0)[0]:
                        yield Event.EPOCH_BEGIN
                    yield from self._train_epoch()
                stopping = self._should_stop() or self.out_of_patience
                yield from self._checkpoint()
        self._gather_documents()
        self._restore_best_weights()

    def totals(self) -> Totals:
        """Return the work of all ranks, up to the position."""
        return sum(self._cluster.allgather(self.position.current), self.position.finished)

    @property
    def out_of_patience(self) -> bool:
        """Whether the score has not improved for as long as `patience` allows."""
        patience = self.config.patience
        return patience is not None and self.position.epochs_since_best >= patience

    @property
    def finished(self) -> bool:
        """Whether nothing is left to train."""
        return self.position.epoch >= self.config.epochs or self.out_of_patience

    def continue_with(self, parameters: Parameters, config: Config) -> None:
        """Take other arrays or settings from the next job on. The number of workers stays."""
        self._parameters, self._driver = parameters, None
        self.config = replace(config, workers=self.config.workers)

    def add_score(self, score: float) -> None:
        """Record rank 0's validation score for the epoch that has just ended."""
        position, weights = self.position, self._parameters.weights
        position.scores.append(self._cluster.broadcast(score))
        if self.config.patience is not None and not position.epochs_since_best:
            # The old copy goes first, so that two are never held at once.
            position.best_weights = {}
            trained = self._parameters.trained
            size = sum(weights[name].nbytes for name in trained)
            check_fits(2 * size, "The weights and their best copy", "Leave out {patience}.")
            position.best_weights = {name: np.array(weights[name]) for name in trained}
        self._show()
        logger.info("epoch %d: validation score %.4f", position.epoch, position.scores[-1])

    def _restore_best_weights(self) -> None:
        if self.config.patience is None or not self.position.best_weights:
            return
        if np.isnan(self.position.scores).all():
            cause = "gave NaN after every epoch, so no epoch can be chosen as the best."
            raise ValueError(Message(cause, "Mend it, or leave out {patience}.", "validation"))
        for name, weights in self.position.best_weights.items():
            np.copyto(self._parameters.weights[name], weights)

    def _should_stop(self) -> bool:
        return self._cluster.any(self._stop_requested())[0]

    def _train_epoch(self) -> Generator[Event, None, None]:
        """Train the rest of the current epoch, unless asked to stop."""
        position = self.position
        if position.pass_words and self._corpus.set_length(position.pass_words):
            self._driver = None
        # Ranks make their drivers together, even if only one of them has callbacks.
        if self._cluster.any(self._driver is None)[0] or self._driver is None:
            # The old driver goes first, so that two sets of replicas are never held at once.
            self._driver = None
            self._driver = Driver(
                self._parameters, self._corpus, self.config, self._train_batch, position.job_words
            )
            self._counted = Totals()
        driver = self._driver
        feed = driver.begin_epoch(position.seed, position.epoch, position.jobs)
        while True:
            done = position.epoch + position.current.raw_words / max(1, self._corpus.words)
            driver.team.progress = done / self.config.schedule.epochs
            try:
                driver.team.run(feed, self._watch)
            finally:
                if feed.last is not None:
                    self.learning_rate = feed.last.rate
            position.current, self._counted = self._this_epoch(), driver.team.totals()
            position.jobs, position.job_words = feed.taken, driver.job_words
            if not self._cluster.any(not feed.exhausted)[0]:
                break
            if self._should_stop():
                return
            yield from self._checkpoint()
            feed.paused = False
        self._finish_epoch()
        if self.config.validation is not None:
            self._gather_documents()
        yield Event.EPOCH_END

    def _checkpoint(self) -> Generator[Event, None, None]:
        if self.config.checkpoint is not None:
            self._gather_documents()
            yield Event.CHECKPOINT
            self._saved_at = monotonic()

    def _finish_epoch(self) -> None:
        position = self.position
        done = sum(self._cluster.allgather(position.current), Totals())
        self._corpus.check_not_spent(done.raw_words)
        self._show()
        if self.config.compute_loss:
            position.losses.append(done.loss / max(1, done.trained_words))
        position.finished += done
        position.pass_words = position.current.raw_words
        position.epoch, position.current = position.epoch + 1, Totals()
        position.jobs, position.job_words = 0, None
        logger.info(
            "epoch %d: trained %d of %d tokens", position.epoch, done.trained_words, done.raw_words
        )

    def _this_epoch(self) -> Totals:
        assert self._driver is not None
        return self.position.current + (self._driver.team.totals() - self._counted)

    def _watch(self) -> bool:
        """Show progress, and return whether the workers should pause."""
        now, config = monotonic(), self.config
        if now - self._shown_at >= _SECONDS_BETWEEN_UPDATES:
            self._shown_at = now
            self._show()
        due = config.checkpoint is not None and now - self._saved_at > config.checkpoint_interval
        # Even the shortest interval lets some work be done between two checkpoints.
        return (due and self._this_epoch() != self.position.current) or self._stop_requested()

    def _show(self) -> None:
        position, current = self.position, self._this_epoch()
        done = position.finished.raw_words + current.raw_words * self._cluster.size
        measured = self.config.compute_loss and current.trained_words
        loss = current.loss / current.trained_words if measured else None
        self._display.update(done, loss, position.scores[-1] if position.scores else None)
        if monotonic() - self._logged_at >= self._report_delay:
            self._logged_at = monotonic()
            share = 100 * current.raw_words / max(1, self._corpus.words)
            logger.info("epoch %d: %.0f%%, %d tokens in all", position.epoch + 1, share, done)

    def _gather_documents(self) -> None:
        vectors = self._parameters.weights.get(DOCUMENTS)
        if vectors is not None and self._cluster.size > 1:
            gather_documents(vectors, self._corpus.tag_uses(len(vectors)), self._cluster)
