"""Teams of workers, and the one that trains without waiting for each other."""

import operator
import os
from collections.abc import Callable
from dataclasses import astuple, dataclass

from w2v import _inner
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.messages import Message
from w2v._system.threads import run_threads
from w2v._training.config import Schedule
from w2v._training.jobs import Feed, Task
from w2v._training.merging import MergePlan
from w2v._training.parameters import Parameters

# A tenth of a second or so. Threads notice a failure or Ctrl-C after this much work at most.
_STEP_OPERATIONS = 4e9
# Untrained weights have a loss of 0.69 a pair, and overfitted ones up to 1.5 on new texts. Rows
# that overshoot far beyond that may settle again, but have lost their meaning.
_DIVERGED_LOSS = 4.0
_JUDGED_PAIRS = 10_000  # at least, so that a few surprising words do not count as divergence
_INTERLEAVED_WORDS = 16

Watch = Callable[[], bool]
"""Called often on the calling thread. Returns True to have training pause soon."""


@dataclass(init=False)
class Totals:
    """What has been done."""

    raw_words: int
    trained_words: int
    """The words that subsampling kept, whether or not they had a context."""
    loss: float
    trained_pairs: int
    """How many times an input predicted a word. A mean, sum or concatenation is one input."""

    def __init__(
        self,
        raw_words: int = 0,
        trained_words: int = 0,
        loss: float = 0.0,
        trained_pairs: int | None = None,
    ) -> None:
        self.raw_words, self.trained_words, self.loss = raw_words, trained_words, loss
        # Older checkpoints have no count of pairs, so each of their words stands for one.
        self.trained_pairs = trained_words if trained_pairs is None else trained_pairs

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.sub, astuple(self), astuple(other)))


class MeteredWorker:
    """A worker and its accounts."""

    def __init__(self, worker: _inner.Worker, alpha: float) -> None:
        self.worker, self.alpha = worker, alpha
        self.raw_words = 0
        self._checked = (0.0, 0)

    def check(self) -> None:
        """Raise an error if the latest work shows that training has diverged."""
        (old_loss, old_pairs), (loss, pairs) = self._checked, self.worker.totals
        if pairs - old_pairs >= _JUDGED_PAIRS:
            self._checked = loss, pairs
        if not loss - old_loss <= _DIVERGED_LOSS * max(_JUDGED_PAIRS, pairs - old_pairs):
            cause = "Training diverged: the rate is too high, or the weights were not finite."
            remedy = f"Start again with less than {{alpha={self.alpha:g}}}."
            raise FloatingPointError(Message(cause, remedy))


def longest_job(parameters: Parameters) -> int:
    """The most words that a thread trains between two looks at what else is going on."""
    return max(1, int(_STEP_OPERATIONS / parameters.operations_per_word))


def interleaving() -> bool:
    """Whether tests have asked for more workers than cores to run as if each had its own."""
    return os.environ.get("W2V_INTERLEAVE") == "1"


def running_workers(workers: int) -> int:
    """How many unsynchronised workers to run. More than there are cores would only cost time."""
    return workers if interleaving() else min(workers, cpu_ceiling())


class Team:
    """Workers that train one set of weights."""

    members: list[MeteredWorker]
    progress = 0.0
    """The share of the run that was done before the next call of `run`."""

    def __init__(self, parameters: Parameters) -> None:
        self._step = longest_job(parameters)
        self._cancelled = False

    def run(self, feed: Feed[Task], watch: Watch) -> None:
        """Train until the feed ends or `watch` asks for a pause, and leave the weights whole."""
        raise NotImplementedError

    def totals(self) -> Totals:
        """Everything that this team has done."""
        return Totals(
            sum(member.raw_words for member in self.members),
            sum(member.worker.trained for member in self.members),
            sum(member.worker.totals[0] for member in self.members),
            sum(member.worker.trained_pairs for member in self.members),
        )


class Hogwild(Team):
    """Workers that update the shared weights without locks, and copy the busiest rows."""

    def __init__(
        self, parameters: Parameters, schedule: Schedule, workers: int, words: int, exact_loss: bool
    ) -> None:
        super().__init__(parameters)
        self._plan = plan = MergePlan(parameters, schedule, workers, words)
        self._rows = plan.for_rows(workers)
        self.members = [
            MeteredWorker(plan.worker(parameters.views(self._rows), exact_loss), schedule.alpha)
            for _ in range(workers)
        ]
        self._threads = min(workers, cpu_ceiling())

    def run(self, feed: Feed[Task], watch: Watch) -> None:
        """Train until the feed ends or `watch` asks for a pause, and leave the weights whole."""

        def cancel() -> None:
            self._cancelled = True
            feed.pause()

        def work(thread: int) -> None:
            crew = self.members[thread :: self._threads]
            try:
                self._work(thread, crew, feed, watch)
            finally:
                for member in crew:
                    member.worker.merge()

        for rows in self._rows.values():
            rows.uses[rows.counted.start : rows.counted.stop] = rows.uses[-1] = 0
        plan, progress = self._plan, self.progress
        for member in self.members:
            member.worker.merge_by_itself(plan.longest_interval, progress, plan.progress_per_word)
        run_threads(self._threads, work, cancel)

    def _work(self, thread: int, crew: list[MeteredWorker], feed: Feed[Task], watch: Watch) -> None:
        # A thread has several workers only when they are interleaved.
        turn = self._step if len(crew) == 1 else _INTERLEAVED_WORDS
        turns = max(1, self._step // (turn * len(crew)))
        while crew and not self._cancelled:
            if thread == 0 and watch():
                feed.pause()
            idle = next((member for member in crew if member.worker.idle), None)
            if idle is None:
                _inner.advance([member.worker for member in crew], turn, turns)
            elif task := feed.take(thread):
                task.load(idle.worker, turn)
                idle.raw_words += task.words
            elif not feed.open:
                crew = [member for member in crew if member is not idle]
            for member in crew:
                member.check()
