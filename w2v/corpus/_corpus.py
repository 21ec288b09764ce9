"""A corpus as the vocabulary and training see it, whatever it is read from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._system.cluster import Cluster
from w2v._system.messages import Message
from w2v._vocab.counts import Counts, PruningCounter, TrimRule
from w2v._vocab.tags import TagRows
from w2v.corpus._coverage import Coverage
from w2v.corpus._padding import drop_padding
from w2v.corpus._reading import Progress, read_objects
from w2v.corpus._source import Source
from w2v.corpus._text.files import Tokenizer


@dataclass(frozen=True)
class ReadOptions:
    """What a model says of how its corpus is read."""

    tagged: bool = False
    encoding: str = "utf-8"
    errors: str = "strict"
    lower: bool = False
    tokenize: Tokenizer = False
    threads: int = 1
    memory_budget: float = 2**30
    cache: bool | None = None
    """True reads it only once, even if it may vary. False reads it even if it never has."""
    has_callbacks: bool = False
    count_words: Callable[[list[Any]], int] | None = None
    """Given if training wants batches of the user's own objects, to tell the size of one."""
    cluster: Cluster = field(default_factory=Cluster)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """The files that training will write, by the settings that name them."""


class Length(NamedTuple):
    """What the caller says of a run's length. It matters only to a corpus that is streamed."""

    texts: int | None = None
    words: int | None = None
    mean_text: float = 0
    epochs: int = 1


class PlannedJob(NamedTuple):
    """One job's place in an epoch."""

    words: int
    """The raw tokens that it offers."""
    start: float
    stop: float
    """The fractions of the epoch that it lies between."""
    fetch: Callable[[], Any]
    """Makes the `Job`, on the thread that will train it."""
    first_text: int | None = None
    """Given if it fetches a batch of the user's own objects instead."""


class Corpus:
    """This rank's share of the texts. Count it, bind it to a vocabulary, then take its pieces."""

    words = 0
    """The raw tokens of an epoch, once it is bound."""
    pacing_texts: int | None = None
    """If given, `words` is only a guess, and progress is measured against this many texts."""
    known_size: tuple[int, int] | None = None
    """Its texts and tokens, when they were last counted."""
    digests: Sequence[int] = ()
    """Those of the last whole pass over Python objects, as `reading.batches` gives them."""
    read_ahead = False
    """Whether listing the pieces runs the user's code, which only the calling thread may do."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.coverage = Coverage(0, 0)
        """What the jobs of the current run have held."""
        self.repeatable = source.rereadable
        """Whether opening what the user gave once more would give the texts again."""

    def count(
        self,
        keep: bool,
        max_vocab_size: int | None = None,
        trim_rule: TrimRule | None = None,
        progress: Progress | None = None,
    ) -> Counts:
        """Count the words and tags of all ranks. `keep` says that this object will be trained."""
        own = self._count_own(keep, max_vocab_size, trim_rule, progress)
        self.known_size, cluster = (own.text_count, own.total_words), self.options.cluster
        self.digests = own.digests
        return own if cluster.size == 1 else own.over_ranks(cluster, self.source.numbered)

    def _count_own(
        self, keep: bool, most: int | None, trim_rule: TrimRule | None, progress: Progress | None
    ) -> Counts:
        source = self.source
        if not most:
            return source.read(None, self.options.threads, None, progress).counts
        counter = PruningCounter(most, trim_rule)
        read = read_objects(source.counted_texts(), source.tagged, {}, None, counter.add, progress)
        counts = Counts.of(counter.counts, read.counts.total_words, read.counts.text_count)
        counts.tags = read.counts.tags
        drop_padding(counts, read.trailing)
        return counts

    def bind(
        self, key_to_index: Mapping[Any, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        """Make jobs speak of these rows. Call it again whenever they change."""
        raise NotImplementedError

    def jobs(self, epoch_key: int, size: int, margin: int) -> Iterator[PlannedJob]:
        """Cut an epoch into jobs of `size` tokens, each with `margin` more on either side.

        A corpus that draws its texts at random seeds them with `epoch_key`.
        """
        raise NotImplementedError

    def fingerprint(self) -> str | None:
        """Digest what is trained, or return None if it may differ on every pass."""
        raise NotImplementedError

    def tag_uses(self, rows: int) -> NDArray[np.int64]:
        """Return how many raw tokens come under each of the first `rows` document rows."""
        raise NotImplementedError

    def set_length(self, words: int) -> bool:
        """Take the length of an epoch in place of a guess, and return whether it was news."""
        news = (self.words, self.pacing_texts) != (words, None)
        self.words, self.pacing_texts = words, None
        return news

    def check_not_spent(self, words: int) -> None:
        """Raise an error if a pass gave no `words` because an earlier one used them up."""
        if not words and (self.source.varies or not self.repeatable):
            cause = "The corpus gave no words, so it or its texts are iterators that are used up."
            remedy = "Pass a list, a file, or an object whose __iter__ starts again; or set "
            raise ValueError(Message(cause, remedy + "{cache_corpus=True}.", shell=""))

    def close(self) -> None:
        """Give back whatever memory and disk it holds."""
