"""Every setting of a model, each declared once.

The models' attributes, their checks, what a checkpoint compares and the command's flags all follow
from the fields of `Config`. Nothing here imports numpy, so that `w2v --help` is quick.
"""

import codecs
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple

from w2v._system.checks import check_tokenizer, real_number, whole_number
from w2v._system.cpu_budget import cpu_budget, cpu_ceiling
from w2v._system.messages import Message

Group = Literal["model", "vocabulary", "documents", "subwords", "input", "running", "call"]
Check = Callable[[str, Any], object]
"""A function of a setting's name and value that raises an error if the value is wrong."""

LONGEST_NGRAM = 1000


class Setting(NamedTuple):
    """What is known of a field of `Config`."""

    default: Any
    kind: type
    """The type that the command parses the flag as, or `object` if there is no flag."""
    group: Group
    """Settings of "call" belong to this process and are not saved; "documents" are Doc2Vec's."""
    help: str
    check: Check | None
    shapes_run: bool
    """Whether it must stay the same for a run to be resumed, and be the same on every rank."""


def _setting(
    default: object,
    kind: type,
    group: Group,
    help: str,
    check: Check | None = None,
    shapes_run: bool | None = None,
) -> Any:
    if shapes_run is None:
        shapes_run = group in ("model", "vocabulary", "documents")
    about = Setting(default, kind, group, help, check, shapes_run)
    return field(default=default, metadata={"setting": about})


def _whole(least: int, most: float = math.inf) -> Check:
    return partial(whole_number, least=least, most=most)


def _not_negative(name: str, value: object) -> object:
    return real_number(name, value, 0)


def _optional(name: str, value: object) -> object:
    return value is None or real_number(name, value, 0)


def _count(name: str, value: object) -> object:
    return value is None or whole_number(name, value, 1)


def _threads(name: str, value: object) -> object:
    return value is None or value == -1 or whole_number(name, value, 1)


@dataclass(frozen=True)
class Config:
    """The settings of one call, checked. `Word2Vec` and `Doc2Vec` describe them in full."""

    vector_size: int = _setting(100, int, "model", "dimensions of each vector", _whole(1, 2**20))
    window: int = _setting(5, int, "model", "the farthest neighbour of a word", _whole(0, 2**30))
    epochs: int = _setting(5, int, "model", "passes over the corpus; 10 for documents")
    sg: int = _setting(0, bool, "model", "skip-gram instead of CBOW: slower, better for rare words")
    negative: int = _setting(5, int, "model", "negative samples; 0 for none", _whole(0, 2**20))
    hs: int = _setting(0, bool, "model", "hierarchical softmax")
    alpha: float = _setting(0.025, float, "model", "the first learning rate", _not_negative)
    min_alpha: float = _setting(0.0001, float, "model", "the last learning rate", _not_negative)
    sample: float = _setting(0.001, float, "model", "subsample words above this share", _optional)
    ns_exponent: float = _setting(0.75, float, "model", "draw by count to this power", real_number)
    cbow_mean: int = _setting(1, bool, "model", "average the context, rather than sum it")
    shrink_windows: bool = _setting(True, bool, "model", "favour near words, by random windows")
    shared_negatives: bool = _setting(True, bool, "model", "one draw of negatives for a window")
    seed: int | None = _setting(1, int, "model", "for the random numbers")
    comment: str | None = _setting(None, str, "model", "a note to keep in it", shapes_run=False)

    min_count: int = _setting(5, int, "vocabulary", "ignore rarer words", real_number)
    max_final_vocab: int | None = _setting(
        None, int, "vocabulary", "keep at most this many", _optional
    )
    max_vocab_size: int | None = _setting(
        None, int, "vocabulary", "prune counts past this", _optional
    )
    sorted_vocab: int = _setting(1, bool, "vocabulary", "put frequent words first")
    null_word: int = _setting(0, bool, "vocabulary", "add a padding word")

    dbow_words: int = _setting(0, bool, "documents", "in PV-DBOW, train word vectors too")
    dm_concat: int = _setting(0, bool, "documents", "in PV-DM, concatenate the inputs")
    dm_tag_count: int = _setting(1, int, "documents", "tags of each document, if concatenated")

    min_n: int = _setting(3, int, "subwords", "the shortest n-gram", _whole(0, LONGEST_NGRAM))
    max_n: int = _setting(6, int, "subwords", "the longest; 0 for none", _whole(0, LONGEST_NGRAM))
    bucket: int = _setting(
        2_000_000,
        int,
        "subwords",
        "rows to hash them to; unused ones are free",
        _whole(0, 2**31 - 1),
    )

    encoding: str = _setting("utf-8", str, "input", "of the text", lambda _, v: codecs.lookup(v))
    errors: str = _setting(
        "strict", str, "input", "what to do with bad bytes", lambda _, v: codecs.lookup_error(v)
    )
    lower: bool = _setting(False, bool, "input", "lower the case")
    tokenize: bool | Callable[[str], Iterable[str]] = _setting(
        False, bool, "input", "drop punctuation", check_tokenizer
    )
    cache_corpus: bool | None = _setting(None, object, "input", "read an iterable only once")

    workers: int | None = _setting(None, int, "running", "threads; else the CPU budget", _threads)
    deterministic: bool = _setting(
        False, bool, "running", "the same vectors on every run, more slowly", shapes_run=True
    )
    memory_budget: int = _setting(
        2**30, int, "running", "bytes of encoded corpus; the rest goes to disk", _whole(0)
    )
    batch_words: int = _setting(10_000, int, "running", "a hint for the size of a job", _whole(1))
    queue_factor: int = _setting(2, int, "running", "jobs waiting for each worker", _whole(1))
    compute_loss: bool = _setting(False, bool, "running", "record the loss")

    checkpoint: Any = _setting(None, str, "call", "save here at each epoch, and now and then")
    checkpoint_interval: float = _setting(600.0, float, "call", "seconds between checkpoints")
    resume: bool = _setting(False, bool, "call", "continue from the checkpoint, if it exists")
    validation: Any = _setting(None, str, "call", "rated pairs, analogies or histories to score")
    patience: int | None = _setting(
        None, int, "call", "stop after N epochs with no better score, and keep the best", _count
    )
    init: Any = _setting(None, str, "call", "a model or vectors to start from")
    freeze: bool = _setting(False, bool, "call", "leave those vectors as they are")
    progress: bool = _setting(False, object, "call", "show progress on standard error")
    comm: Any = _setting(None, object, "call", "an MPI communicator")

    tagged: bool = False
    """Whether texts have tags with vectors of their own. It is the kind of model, not a setting."""
    subwords: bool = False
    """Whether words have n-grams. The model's vectors keep `min_n`, `max_n` and `bucket`."""

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            if setting.check:
                setting.check(name, getattr(self, name))
        if not self.tagged:
            whole_number("window", self.window, 1)
        if self.freeze and self.init is None:
            raise ValueError(Message("needs vectors to freeze.", "Pass them as {init}.", "freeze"))

    def check_for_training(self) -> None:
        """Raise an error for settings that suit a model at rest, but not a run."""
        if not (self.hs or self.negative):
            remedy = "Set {hs=True}, or raise {negative}."
            raise ValueError(Message("There is no objective, and so nothing to learn.", remedy))
        if self.resume and self.checkpoint is None:
            raise ValueError(Message("needs a file.", "Name it as {checkpoint}.", "resume"))
        if self.patience is not None and self.validation is None:
            raise ValueError(Message("needs a validation score.", "Pass {validation}.", "patience"))
        if self.checkpoint_interval != math.inf:
            real_number("checkpoint_interval", self.checkpoint_interval, 0)
        if hasattr(self.checkpoint, "write"):
            cause = "must be a path or a URL, since it is replaced again and again."
            raise TypeError(Message(cause, setting="checkpoint"))

    @property
    def schedule(self) -> "Schedule":
        """The learning rate of a run."""
        return Schedule(self.alpha, self.min_alpha, self.epochs)

    @property
    def asked_workers(self) -> int | None:
        """The number of workers, or None if it is left to the CPU budget."""
        return None if self.workers is None or self.workers == -1 else int(self.workers)

    @property
    def threads(self) -> int:
        """How many threads work other than training may take."""
        return min(self.asked_workers or cpu_budget().count, cpu_ceiling())

    def run_shape(self) -> dict[str, Any]:
        """Return the settings that shape a run, under the names that the caller knows."""
        names = setting_names(self.tagged)
        shape = {name: getattr(self, name) for name in names if SETTINGS[name].shapes_run}
        if self.subwords:
            shape |= {"min_n": self.min_n, "max_n": self.max_n, "bucket": self.bucket}
        if self.tagged:
            shape["dm"], shape["dm_mean"] = int(not shape.pop("sg")), shape.pop("cbow_mean")
        return shape


SETTINGS: dict[str, Setting] = {f.name: f.metadata["setting"] for f in fields(Config) if f.metadata}
CALL_SETTINGS = frozenset(name for name, setting in SETTINGS.items() if setting.group == "call")


def setting_names(tagged: bool) -> list[str]:
    """Return the settings that a model of words, or of tagged documents, keeps as attributes."""
    left_out = ("call", "subwords") if tagged else ("call", "subwords", "documents")
    return [name for name, setting in SETTINGS.items() if setting.group not in left_out]


def converted(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the settings from a constructor's arguments, in the types that a model keeps."""
    settings = {name: arguments[name] for name in SETTINGS if name in arguments}
    for name, value in settings.items():
        default = SETTINGS[name].default
        if name == "tokenize" and not isinstance(value, Integral | None):
            continue  # It is a function, or is left for its check to name.
        if isinstance(default, bool):
            settings[name] = bool(value)
        elif SETTINGS[name].kind is bool or name in ("window", "negative", "workers"):
            # Programs written for gensim pass such things as workers=cpu_count() / 2.
            # A value that is no number is left for the setting's check to name.
            with suppress(TypeError, ValueError, OverflowError):
                settings[name] = int(value)
    return settings


@dataclass(frozen=True)
class Schedule:
    """The learning rate: one straight line over all epochs and workers."""

    alpha: float
    min_alpha: float
    epochs: int

    def __post_init__(self) -> None:
        real_number("alpha", self.alpha, 0)
        real_number("min_alpha", self.min_alpha, 0)
        object.__setattr__(self, "epochs", whole_number("epochs", self.epochs, 1, 2**31 - 1))

    def rate(self, epoch: int, fraction: float) -> float:
        """Return the learning rate when that fraction of the epoch has been trained."""
        progress = max(0.0, epoch + min(fraction, 1.0)) / self.epochs
        return max(self.min_alpha, self.alpha - (self.alpha - self.min_alpha) * progress)
