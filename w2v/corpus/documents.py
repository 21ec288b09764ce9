"""Whole texts as jobs, for inference and scoring."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from w2v.corpus.job import Job
from w2v.corpus.sources.base import Source


def document_batches(source: Source, key_to_index: Mapping[Any, int], size: int) -> Iterator[Job]:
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
