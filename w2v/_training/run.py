"""One run of training: its epochs, its progress, and the moments at which its owner may act.

For each epoch a run makes a queue of jobs (`jobs.Epoch`), and gives it to a strategy, which is
`Hogwild` or `Rounds`. The strategy's threads load the jobs into workers of `_inner.pyx`.
"""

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
from w2v._training.checkpoint import Position, Totals
from w2v._training.config import Config
from w2v._training.exchange import gather_documents
from w2v._training.hogwild import Hogwild
from w2v._training.jobs import Epoch, TrainBatch
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v._training.rounds import Rounds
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
        stop_requested: A function that says whether to end early. It is called while workers run.
        train_batch: A function that trains a batch of a `BatchedCorpus`, on a worker's thread.
        report_delay: The seconds between lines of progress in the log.
    """

    def __init__(
        self,
        parameters: Parameters,
        corpus: Corpus,
        config: Config,
        position: Position,
        *,
        stop_requested: Callable[[], bool] = lambda: False,
        train_batch: TrainBatch = lambda *batch: None,
        report_delay: float = 1.0,
    ) -> None:
        self._workers = resolve_workers(config.asked_workers)
        self.config = replace(config, workers=self._workers)
        self.position = position
        self.learning_rate: float | None = None
        """The learning rate at the end of the latest job."""
        self._parameters, self._corpus = parameters, corpus
        self._cluster = corpus.options.cluster
        self._stop_requested, self._train_batch = stop_requested, train_batch
        self._report_delay = report_delay
        self._strategy: Hogwild | Rounds | None = None
        self._job_words = 0
        self._counted = Totals()
        """The work that the strategy had done when the position last moved."""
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
        self._parameters, self._strategy = parameters, None
        self.config = replace(config, workers=self._workers)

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

    def _start_strategy(self) -> Hogwild | Rounds:
        """Return the strategy, which is made anew if the corpus's length or the model changed."""
        position = self.position
        if position.pass_words and self._corpus.set_length(position.pass_words):
            self._strategy = None
        # Ranks make their strategies together, even if only one of them has callbacks.
        if self._cluster.any(self._strategy is None)[0] or self._strategy is None:
            # The old strategy goes first, so that two sets of replicas are never held at once.
            self._strategy = None
            in_rounds = self._cluster.size > 1 or (self.config.deterministic and self._workers > 1)
            kind = Rounds if in_rounds else Hogwild
            self._strategy = kind(self._parameters, self._corpus, self.config, self._workers)
            # A checkpoint counts jobs, so a resumed epoch must cut them as it did before.
            self._job_words = position.job_words or self._strategy.job_words
            self._counted = Totals()
        return self._strategy

    def _train_epoch(self) -> Generator[Event, None, None]:
        """Train the rest of the current epoch, unless asked to stop."""
        position, strategy = self.position, self._start_strategy()
        epoch = Epoch(
            self._corpus,
            self.config,
            self._parameters.architecture,
            seed=position.seed,
            number=position.epoch,
            job_words=self._job_words,
            workers=len(strategy.workers),
            skip=position.jobs,
            train_batch=self._train_batch,
        )
        while True:
            done = position.epoch + position.current.raw_words / max(1, self._corpus.words)
            try:
                strategy.train(epoch, done / self.config.schedule.epochs, self._should_pause)
            finally:
                if epoch.latest_rate is not None:
                    self.learning_rate = epoch.latest_rate
            position.current, self._counted = self._this_epoch(), self._strategy_totals()
            position.jobs, position.job_words = epoch.jobs_taken, self._job_words
            if not self._cluster.any(not epoch.queue.exhausted)[0]:
                break
            if self._should_stop():
                return
            yield from self._checkpoint()
            epoch.queue.resume()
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

    def _strategy_totals(self) -> Totals:
        assert self._strategy is not None
        workers = self._strategy.workers
        return Totals(
            raw_words=sum(worker.raw_words for worker in workers),
            trained_words=sum(worker.trained_words for worker in workers),
            loss=sum(worker.loss for worker in workers),
            trained_pairs=sum(worker.trained_pairs for worker in workers),
        )

    def _this_epoch(self) -> Totals:
        return self.position.current + (self._strategy_totals() - self._counted)

    def _should_pause(self) -> bool:
        """Show progress, and return whether the workers should pause."""
        now, config = monotonic(), self.config
        if now - self._shown_at >= _SECONDS_BETWEEN_UPDATES:
            self._shown_at = now
            self._show()
        due = config.checkpoint is not None and now - self._saved_at >= config.checkpoint_interval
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
