"""Jobs made as a source is read, on the calling thread and in bounded memory."""

import copy
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np

from w2v._io.spill import ArrayStore
from w2v._vocab._encoder import TextEncoder
from w2v._vocab.counts import Counts, PruningCounter
from w2v._vocab.tags import TagRows
from w2v.corpus._blocks import Block, BlockSequence, cut_job
from w2v.corpus._corpus import Corpus, Length, PlannedJob
from w2v.corpus._encoded import EncodedCorpus
from w2v.corpus._job import Job
from w2v.corpus._objects import SequenceSource
from w2v.corpus._reading import Progress, digested_blocks
from w2v.corpus._source import Passes, Source, Text

_USUAL_TEXT_LENGTH = 20


class StreamedCorpus(Corpus):
    """Texts that may differ from one epoch to the next: an iterable may shuffle or sample."""

    read_ahead = True
    _replay: "Replay | None" = None

    def bind(
        self, key_to_index: Mapping[Hashable, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        self._key_to_index, self._tag_rows = key_to_index, tag_rows
        self.close()
        if self.options.cache is None and not self.options.has_callbacks:
            self._replay = Replay(self.digests, length.epochs, self.options.memory_budget)
        known = self.known_size
        if not known and isinstance(self.source, SequenceSource):
            known = self.source.size()
        if known and known[0] == length.texts:
            self.set_length(known[1])
        elif length.texts:
            guess = length.words or length.texts * (length.mean_text or _USUAL_TEXT_LENGTH)
            self.words, self.pacing_texts = int(guess), int(length.texts)
        else:
            # With no length, as after build_vocab_from_freq, the learning rate would drop at once.
            self.set_length(int(length.words or self.count(keep=False).total_words))

    def jobs(self, epoch_key: int, size: int, margin: int) -> Iterator[PlannedJob]:
        digests: list[int] = []
        blocks = read_blocks(self.source, self._key_to_index, self._tag_rows, size, digests)
        if self._replay:
            blocks = self._replay.epoch(blocks, digests)
        for job in cut_jobs(blocks, size, margin):
            start, stop = (self._fraction(job, token) for token in (job.start, job.stop))
            yield PlannedJob(job.stop - job.start, start, stop, partial(Job, *job))

    def close(self) -> None:
        if self._replay:
            self._replay.close()
        self._replay = None

    def _fraction(self, job: Job, token: int) -> float:
        """Return the fraction of the epoch that comes before one of a job's tokens."""
        if self.pacing_texts is None:
            return (job.position + token) / max(1, self.words)
        within = np.interp(token, job.offsets, np.arange(len(job.offsets)))
        return (job.first_text + float(within)) / self.pacing_texts

    def fingerprint(self) -> str | None:
        if self.source.passes is Passes.VARYING:
            return None
        with closing(EncodedCorpus(self.source, self.options)) as encoded:
            encoded.bind(self._key_to_index, self._tag_rows, Length())
            return encoded.fingerprint()


class BatchedCorpus(StreamedCorpus):
    """Whole texts as the user's own objects, for a subclass that alters them before training."""

    def _count_own(self, keep: bool, pruning: PruningCounter | None, progress: Progress) -> Counts:
        self.source = self.source.replayable()
        return super()._count_own(keep, pruning, progress)

    def bind(
        self, key_to_index: Mapping[Hashable, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        if length.epochs > 1 or not (length.texts or length.words):
            self.source = self.source.replayable()
        super().bind(key_to_index, tag_rows, length)

    def jobs(self, epoch_key: int, size: int, margin: int) -> Iterator[PlannedJob]:
        texts = words = 0
        for batch, batch_words in self._batches(size):
            done = texts / self.pacing_texts if self.pacing_texts else words / max(1, self.words)
            yield PlannedJob(batch_words, done, done, batch.copy, first_text=texts)
            texts, words = texts + len(batch), words + batch_words

    def _batches(self, size: int) -> Iterator[tuple[list[Text], int]]:
        assert self.options.count_words is not None
        batch: list[Text] = []
        words = 0
        for text in self.source.texts():
            length = self.options.count_words([text])
            if batch and words + length > size:
                yield batch, words
                batch, words = [], 0
            batch.append(text)
            words += length
        if batch:
            yield batch, words

    def fingerprint(self) -> None:
        return None


def read_blocks(
    source: Source,
    key_to_index: Mapping[Hashable, int],
    tag_rows: TagRows | None,
    size: int,
    digests: list[int],
) -> Iterator[Block]:
    """Make one pass, in blocks of about `size` tokens that hold rows."""
    encoder = TextEncoder(source.texts(), key_to_index, tagged=source.tagged)
    tag_rows = tag_rows or TagRows({}, 0)
    for block in map(BlockSequence().append, digested_blocks(encoder, size, digests)):
        if source.tagged:
            block.tags = tag_rows.rows(block.tags, tag_rows.rows_of_names(encoder.tag_ids))
            encoder.tag_ids = {}
        yield block


def cut_jobs(blocks: Iterable[Block], size: int, margin: int) -> Iterator[Job]:
    """Yield the jobs that an `EncodedCorpus` has at each multiple of `size`."""
    window: list[Block] = []
    start = total = 0
    for block in blocks:
        window.append(block)
        total = block.position + block.size
        while start + size + margin <= total:
            yield cut_job(window, start, start + size, margin)
            start += size
        window = [kept for kept in window if kept.position + kept.size > start - margin]
    for rest in range(start, total, size):
        yield cut_job(window, rest, min(rest + size, total), margin)


def stream_jobs(
    source: Source,
    key_to_index: Mapping[Hashable, int],
    tag_rows: TagRows | None,
    size: int,
    margin: int,
) -> Iterator[Job]:
    """Make one pass, and cut it into jobs."""
    return cut_jobs(read_blocks(source, key_to_index, tag_rows, size, []), size, margin)


def document_batches(
    source: Source, key_to_index: Mapping[Hashable, int], size: int
) -> Iterator[Job]:
    """Yield every text whole, empty ones too, in jobs of about `size` tokens or texts."""
    position = first_text = 0
    for ids, starts in source.whole_texts(key_to_index, size):
        offsets = np.append(starts, len(ids))
        first = 0
        while first < len(starts):
            last = min(int(offsets.searchsorted(offsets[first] + size)), first + size, len(starts))
            part = ids[offsets[first] : offsets[last]].copy()
            edges = offsets[first : last + 1] - offsets[first]
            yield Job(part, edges, 0, len(part), position, first_text)
            position, first_text, first = position + len(part), first_text + last - first, last


class Replay:
    """Gives training each epoch's blocks, from a copy once an iterable has repeated itself.

    A user's own class may spend far longer on its texts than training does. But it may also
    shuffle, sample or change them, so it must give the same tokens on two whole passes. Each later
    pass is still begun, and is read to its end if its first texts differ.

    Args:
        earlier: The digests of the last whole pass before the run, if there was one.
        epochs: The passes that the run will make.
        memory_budget: The bytes of the copy to keep in memory.
    """

    def __init__(self, earlier: Sequence[int], epochs: int, memory_budget: float) -> None:
        self._earlier, self._epochs_left = list(earlier), epochs
        self._store: ArrayStore | None = ArrayStore(memory_budget)
        self._copy: list[Block] = []
        self._abandoned = False
        """Whether the latest pass was left after its first block."""
        self._restarts = False
        """Whether the iterable has started from the beginning after an abandoned pass."""

    def epoch(self, blocks: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        """Yield the blocks of an epoch. `blocks` is a new pass, and reading it fills `digests`."""
        self._epochs_left -= 1
        first = list(islice(blocks, 1))
        starts_alike = digests[:1] == self._earlier[:1]
        was_abandoned, self._abandoned = self._abandoned, False
        self._restarts |= was_abandoned and starts_alike
        # An iterable over a shared open file continues an abandoned pass. The last pass is
        # therefore abandoned only if the iterable has shown that it starts again.
        if self._copy and starts_alike and (self._restarts or self._epochs_left):
            self._abandoned = True
            yield from self._copy
        elif was_abandoned and not starts_alike and digests[:1] == self._earlier[1:2]:
            # The iterable has continued with its second block, so its pass is finished for it.
            deque(blocks, maxlen=0)
            yield from self._copy
            self.close()
        elif self._copy or (self._earlier and not starts_alike) or self._epochs_left < 2:
            self.close()
            yield from chain(first, blocks)
        else:
            yield from self._recording(chain(first, blocks), digests)

    def _recording(self, blocks: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        """Yield a pass, and keep a copy of it if it turns out to equal the earlier one."""
        kept = []
        for block in blocks:
            if self._store and self._earlier:
                try:
                    kept.append(copy.copy(block))
                    kept[-1].move_to(self._store)
                except OSError:  # The disk is full, and training can go on without a copy.
                    self.close()
            yield block
        if not self._earlier:
            self._earlier = digests
        elif self._store and digests == self._earlier:
            self._copy = kept
        else:
            self.close()

    def close(self) -> None:
        """Release the copy's memory and disk, and read every later pass."""
        if self._store:
            self._store.close()
        self._store, self._copy = None, []
