"""A corpus as the vocabulary and training see it, whatever it is read from."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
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
from w2v.corpus._source import Passes, Source, Text
from w2v.corpus._text.files import Tokenizer


@dataclass(frozen=True)
class ReadOptions:
    """The settings of a model that decide how its corpus is read."""

    tagged: bool = False
    encoding: str = "utf-8"
    errors: str = "strict"
    lower: bool = False
    tokenize: Tokenizer = False
    threads: int = 1
    memory_budget: float = 2**30
    cache: bool | None = None
    """True reads a varying source only once, and False reads it for every epoch."""
    has_callbacks: bool = False
    count_words: Callable[[list[Text]], int] | None = None
    """Counts the tokens of a batch. It is given if training wants the user's own objects."""
    cluster: Cluster = field(default_factory=Cluster)


class Length(NamedTuple):
    """What the caller says of a run's length. It matters only to a corpus that is streamed."""

    texts: int | None = None
    words: int | None = None
    mean_text: float = 0
    epochs: int = 1


class PlannedJob(NamedTuple):
    """A job's size and position in an epoch, before its ids have been fetched."""

    words: int
    """The job's tokens, before subsampling."""
    start: float
    stop: float
    """The fractions of the epoch that the job lies between."""
    fetch: Callable[[], Any]
    """Makes the `Job` or, in a `BatchedCorpus`, the batch, on the thread that will train it."""
    first_text: int | None = None
    """The number of a batch's first text. Only a `BatchedCorpus` gives it."""


class Corpus:
    """This rank's share of the texts. Count it, bind it to a vocabulary, then take its jobs."""

    words = 0
    """The tokens of an epoch before subsampling, once the corpus is bound."""
    pacing_texts: int | None = None
    """If given, `words` is only a guess, and progress is measured against this many texts."""
    known_size: tuple[int, int] | None = None
    """The numbers of texts and of tokens, when they were last counted."""
    digests: Sequence[int] = ()
    """The digests of the last whole pass over Python objects, from `digested_blocks`."""
    read_ahead = False
    """Whether listing the jobs runs the user's code, which only the calling thread may do."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.coverage = Coverage(0, 0)
        """Which words and documents the jobs of the current run could train."""
        self.one_shot = source.passes is Passes.ONE_SHOT
        """Whether reading uses up what the user gave, even if the corpus has made a copy."""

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
        self,
        keep: bool,
        max_vocab_size: int | None,
        trim_rule: TrimRule | None,
        progress: Progress | None,
    ) -> Counts:
        source = self.source
        if not max_vocab_size:
            return source.read(None, self.options.threads, None, progress).counts
        counter = PruningCounter(max_vocab_size, trim_rule)
        read = read_objects(source.counted_texts(), source.tagged, {}, None, counter.add, progress)
        counts = Counts.of(counter.counts, read.counts.total_words, read.counts.text_count)
        counts.tags = read.counts.tags
        drop_padding(counts, read.trailing)
        return counts

    def bind(
        self, key_to_index: Mapping[Hashable, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        """Give jobs the rows of this vocabulary and these tags. Call it again if they change."""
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
        """Take the length of an epoch in place of a guess, and return whether it differs."""
        differs = (self.words, self.pacing_texts) != (words, None)
        self.words, self.pacing_texts = words, None
        return differs

    def check_not_spent(self, words: int) -> None:
        """Raise an error if a pass gave no `words` because an earlier one used them up."""
        if not words and (self.one_shot or self.source.passes is Passes.VARYING):
            cause = "The corpus gave no words, so it or its texts are iterators that are used up."
            remedy = "Pass a list, a file, or an object whose __iter__ starts again; or set "
            raise ValueError(Message(cause, remedy + "{cache_corpus=True}.", shell=""))

    def close(self) -> None:
        """Release the memory and disk that the corpus holds."""
