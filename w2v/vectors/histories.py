"""Histories of items: finding their rows, and telling whether a model was trained on them.

A model keeps the smallest hashes of the histories that it was trained on, which are a uniform
sample of them (a bottom-k sketch: Cohen and Kaplan, 2007). The sample shows whether a test is the
training log, in whatever file, order or part it comes.
"""

import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Advice
from w2v.corpus._objects import TextEncoder
from w2v.vectors.table import id_row

History = NDArray[np.int32]
"""The row of each item, oldest first, or -1 for an unknown one."""
Hashes = NDArray[np.uint64]

_SAMPLED = 4096
_FEWEST_JUDGED = 10


def listed(histories: Any) -> list[Any]:
    """Return lists of items, given those or an event log."""
    found = histories.histories() if hasattr(histories, "histories") else list(histories)
    for history in found:
        if isinstance(history, str | bytes) or not isinstance(history, Iterable):
            raise TypeError(
                f"histories must be lists of items, but one is {history!r:.60}. "
                f"For a single history, pass [history]."
            )
    return [list(history) if iter(history) is history else history for history in found]


def encode(
    histories: list[Any], key_to_index: Mapping[Any, int], index_to_key: Sequence[Any]
) -> list[History]:
    """Look the items up."""
    ids, starts, items = _numbered(histories)
    rows = np.array([id_row(item, key_to_index, index_to_key) for item in items], np.int32)
    return np.split(rows[ids], starts[1:]) if histories else []


def sample_of(histories: list[Any], earlier: Hashes | None) -> Hashes:
    """Return the sample of these histories and of those in the `earlier` sample."""
    hashes = _hashes(histories)[0]
    return np.union1d(hashes, hashes[:0] if earlier is None else earlier)[:_SAMPLED]


def check_held_out(histories: list[Any], trained: Hashes | None) -> None:
    """Raise an error if most of these histories were trained on with their last items."""
    if trained is None:
        return
    whole, shortened = _hashes(histories)
    # A history that many users share can be in both a test and the training log by chance.
    _, first, counts = np.unique(whole, return_index=True, return_counts=True)
    whole, shortened = whole[first[counts == 1]], shortened[first[counts == 1]]
    limit = trained[-1] if len(trained) == _SAMPLED else np.iinfo(np.uint64).max
    seen, seen_shortened = (np.isin(h[h <= limit], trained) for h in (whole, shortened))
    if len(seen) >= _FEWEST_JUDGED and seen.mean() > 0.5 >= seen_shortened.sum() / len(seen):
        cause = (
            "The model was trained on these histories, last items included, so a score would only "
            "measure its memory."
        )
        remedy = "Train on events.without_last(), or score other events."
        raise ValueError(
            Advice(cause, remedy, shell="Train with --hold-out 1, or score a later log.")
        )


def _numbered(histories: list[Any]) -> tuple[NDArray[np.int32], NDArray[np.int64], list[Any]]:
    """Return a number for each event's item, where each history starts, and the distinct items."""
    encoder = TextEncoder(histories, None, documents=True)
    ids, starts, *_ = encoder.read(sys.maxsize) or (np.zeros(0, np.int32), np.zeros(0, np.int64))
    return ids, starts, encoder.vocabulary()[0]


def _hashes(histories: list[Any]) -> tuple[Hashes, Hashes]:
    """Hash each history of two items or more: whole, and without its last item."""
    ids, starts, items = _numbered(histories)
    spellings = (str(item).encode(errors="surrogatepass") for item in items)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in spellings)
    lengths = np.diff(starts, append=len(ids))
    places = (np.arange(len(ids)) - np.repeat(starts, lengths)).astype(np.uint64)
    # Each item is multiplied by an odd number that stands for its place, so that order counts.
    terms = np.frombuffer(digests, "<u8")[ids] * np.power(np.uint64(0x9E3779B97F4A7C15), places)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, dtype=np.uint64)])
    starts, stops = starts[lengths > 1], (starts + lengths)[lengths > 1]
    return sums[stops] - sums[starts], sums[stops - 1] - sums[starts]
