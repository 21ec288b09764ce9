"""A corpus as integer ids, from which any thread can take any job."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v.corpus.blocks import cut_job
from w2v.corpus.job import Job
from w2v.corpus.reading import Reading
from w2v.corpus.tags import TagRows

_SWEEP_TOKENS = 1 << 18


class EncodedCorpus:
    """The ids are provisional: `bind` says which vocabulary's rows they are to become.

    Attributes:
        total_words: The raw tokens, known or not.
        text_count: The texts, as gensim's `corpus_count` has them.
        first_tag: The tag of the first line, where tags are line numbers.
    """

    def __init__(self, reading: Reading, store: ArrayStore) -> None:
        self.total_words = reading.totals.total_words
        self.text_count = reading.totals.text_count
        self.first_tag = 0
        self._blocks, self._word_ids, self._store = reading.blocks, reading.word_ids, store
        self._tag_names = reading.tags.names if reading.tags else None
        self._rows: list[NDArray[np.int32]] | None = None
        self._tag_rows: partial[NDArray[np.int64]] | None = None

    def bind(self, key_to_index: Mapping[Any, int], tag_row: TagRows | None = None) -> None:
        """Make jobs speak of these rows. Call it again whenever they change."""
        self._rows = self._word_ids.rows(key_to_index)
        if self._tag_names is not None:
            tag_row = tag_row or TagRows({}, 0)
            self._tag_rows = partial(tag_row.rows, named=tag_row.rows_of_names(self._tag_names))

    def job(self, start: int, stop: int, margin: int) -> Job:
        """Return the job that trains raw tokens `start` to `stop`, with context on either side."""
        if self._rows is None:
            raise ValueError("The encoded corpus is closed, or not yet bound to a vocabulary.")
        stop = min(stop, self.total_words)
        if start >= stop:
            nothing = np.zeros(1, np.int64)
            tags = (nothing[:0], nothing) if self._tag_rows else (None, None)
            return Job(np.zeros(0, np.int32), nothing, 0, 0, stop, 0, *tags)
        job = cut_job(self._blocks, start, stop, margin, self._rows, self._tag_rows)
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
        """Return how many raw tokens come under each of the first `rows` document rows."""
        uses = np.zeros(rows, np.int64)
        for job in self._sweep(margin=0):
            if job.tags is not None and job.tag_offsets is not None:
                tokens = np.repeat(np.diff(job.offsets), np.diff(job.tag_offsets))
                known = (job.tags >= 0) & (job.tags < rows)
                np.add.at(uses, job.tags[known], tokens[known])
        return uses

    def close(self) -> None:
        """Give back the memory and the temporary file."""
        self._blocks, self._rows = [], None
        self._store.close()

    def _sweep(self, margin: int) -> Iterator[Job]:
        for start in range(0, self.total_words, _SWEEP_TOKENS):
            yield self.job(start, start + _SWEEP_TOKENS, margin)
