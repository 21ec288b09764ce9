"""A corpus that is read once, into integer ids from which any thread can take any job."""

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v._vocab.counts import Counts, TrimRule
from w2v._vocab.tags import TagRows
from w2v.corpus._blocks import Block, cut_job
from w2v.corpus._corpus import Corpus, Length, PlannedJob
from w2v.corpus._job import Job
from w2v.corpus._reading import Progress
from w2v.corpus._shuffling import shuffled

_SWEEP_TOKENS = 1 << 18


class EncodedCorpus(Corpus):
    """The blocks of one pass. Their ids are provisional, and `bind` maps them to rows."""

    first_tag = 0
    """The tag of the first line, where tags are line numbers."""
    _store: ArrayStore | None = None
    _rows: list[NDArray[np.int32]] | None = None
    _tag_rows: "partial[NDArray[np.int64]] | None" = None

    def _count_own(
        self,
        keep: bool,
        max_vocab_size: int | None,
        trim_rule: TrimRule | None,
        progress: Progress | None,
    ) -> Counts:
        if not keep:
            return super()._count_own(keep, max_vocab_size, trim_rule, progress)
        if not max_vocab_size:
            return self._encode(None, progress)
        # Pruning keeps no ids, so what cannot be read again is copied to disk first.
        source, self.source = self.source, self.source.replayable()
        counts = super()._count_own(keep, max_vocab_size, trim_rule, progress)
        if self.source is not source:
            self._encode({word: index for index, word in enumerate(counts.words())})
        self.source = source
        return counts

    def _encode(
        self, key_to_index: Mapping[Hashable, int] | None, progress: Progress | None = None
    ) -> Counts:
        self._blocks: list[Block] = []
        self._store = ArrayStore(self.options.memory_budget)
        try:
            reading = self.source.read(key_to_index, self.options.threads, self._store, progress)
        except BaseException:
            self.close()  # A traceback that someone keeps must not keep a disk full.
            raise
        self._blocks, counts = reading.blocks, reading.counts
        self._seen, self._text_count = counts.seen, counts.text_count
        self.words = counts.total_words
        self._tags = counts.tags
        return counts

    def bind(
        self, key_to_index: Mapping[Hashable, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        if self._store is None:
            self._encode(key_to_index)
        cluster = self.options.cluster
        self.first_tag = sum(cluster.allgather(self._text_count)[: cluster.rank])
        self._rows = self._seen.rows(key_to_index)
        if self._tags is not None:
            tag_rows = tag_rows or TagRows({}, 0)
            # An unknown tag is refused before anything is trained.
            if self._tags.max_int >= 0:
                tag_rows.rows_of_names([self._tags.max_int])
            self._tag_rows = partial(tag_rows.rows, named=tag_rows.rows_of_names(self._tags.names))
        self.known_size = self._text_count, self.words

    def jobs(self, epoch_key: int, size: int, margin: int) -> Iterator[PlannedJob]:
        blocks = shuffled(self._blocks, epoch_key) if self.source.shuffled else self._blocks
        for start in range(0, self.words, size):
            stop = min(start + size, self.words)
            job = partial(self.job, start, stop, margin, blocks)
            yield PlannedJob(stop - start, start / self.words, stop / self.words, job)

    def job(self, start: int, stop: int, margin: int, blocks: list[Block] | None = None) -> Job:
        """Return the job that trains raw tokens `start` to `stop`, with context on either side."""
        if self._rows is None:
            raise ValueError("The encoded corpus is closed, or not yet bound to a vocabulary.")
        stop = min(stop, self.words)
        if start >= stop:
            nothing = np.zeros(1, np.int64)
            tags = (nothing[:0], nothing) if self._tag_rows else (None, None)
            return Job(np.zeros(0, np.int32), nothing, 0, 0, stop, 0, *tags)
        job = cut_job(blocks or self._blocks, start, stop, margin, self._rows, self._tag_rows)
        if self._tag_rows is None or job.tags is not None:
            return job
        each = np.arange(len(job.offsets), dtype=np.int64)
        lines = each[:-1] + (self.first_tag + job.first_text)
        return job._replace(tags=self._tag_rows(lines), tag_offsets=each)

    def fingerprint(self) -> str:
        """Digest the bound ids, the texts' boundaries and their tags. Empty texts do not count."""
        digest = hashlib.sha256()
        for job in self._sweep(margin=1):  # The margin shows whether a text ends with the job.
            lengths = np.diff(job.offsets)
            parts: list[NDArray] = [job.ids, lengths[lengths > 0]]
            if job.tags is not None and job.tag_offsets is not None:
                per_text = np.diff(job.tag_offsets)
                parts += [per_text[lengths > 0], job.tags[np.repeat(lengths > 0, per_text)]]
            for part in parts:
                digest.update(len(part).to_bytes(8, "little"))
                digest.update(part.astype(part.dtype.newbyteorder("<"), copy=False).data)
        return digest.hexdigest()

    def tag_uses(self, rows: int) -> NDArray[np.int64]:
        uses = np.zeros(rows, np.int64)
        for job in self._sweep(margin=0):
            if job.tags is not None and job.tag_offsets is not None:
                tokens = np.repeat(np.diff(job.offsets), np.diff(job.tag_offsets))
                np.add.at(uses, job.tags, tokens)
        return uses

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._blocks, self._rows, self._store = [], None, None

    def _sweep(self, margin: int) -> Iterator[Job]:
        for start in range(0, self.words, _SWEEP_TOKENS):
            yield self.job(start, start + _SWEEP_TOKENS, margin)
