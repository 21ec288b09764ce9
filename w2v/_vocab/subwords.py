"""A word's character n-grams: the buckets that they hash to, and the rows that training uses."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._system.memory import check_fits
from w2v._vocab._ngrams import BucketNumbers, count_ngrams, hash_ngrams

# Each n-gram takes about this many bytes while the words' rows are worked out.
_BYTES_PER_NGRAM = 40


class Ngrams(NamedTuple):
    """Word i has an n-gram in each of `buckets[offsets[i]:offsets[i + 1]]`."""

    offsets: NDArray[np.int64]
    buckets: NDArray[np.uint32]


class Hasher(NamedTuple):
    """All that decides which buckets a word has."""

    min_n: int
    max_n: int
    bucket: int
    encoding: str = "utf-8"
    spellings: Mapping[Hashable, bytes | None] = {}
    """The bytes of words that `encoding` does not give back, and None for one without n-grams."""

    def spell(self, key: Hashable) -> bytes:
        """Return a key as a file holds it."""
        return self.spellings.get(key) or str(key).encode(self.encoding, "backslashreplace")

    def bracketed(self, key: Hashable) -> bytes:
        """Return the bytes that n-grams are cut from. None is the key of a row not yet filled."""
        bare = key is None or not self.bucket or self.spellings.get(key, key) is None
        return b"" if bare else b"<%b>" % self.spell(key)

    def ngrams(self, keys: Iterable[Hashable]) -> Ngrams:
        """Return the buckets of these keys."""
        words = list(map(self.bracketed, keys))
        offsets = count_ngrams(words, self.min_n, self.max_n)
        if (count := int(offsets[-1])) > 2**20:  # For a few words, this check would be slow.
            check_fits(_BYTES_PER_NGRAM * count, f"The {count:,} n-grams", "Lower {max_n}.")
        buckets = np.empty(count, np.uint32)
        hash_ngrams(words, self.min_n, self.max_n, self.bucket, buckets)
        return Ngrams(offsets, buckets)


class Bags(NamedTuple):
    """Word i has `rows[offsets[i]:offsets[i + 1]]` of a matrix of the buckets in use."""

    offsets: NDArray[np.int64]
    rows: NDArray[np.int32]
    used: NDArray[np.uint32]
    """The bucket of each row of that matrix."""

    @classmethod
    def of(cls, ngrams: Ngrams, weights: np.ndarray) -> "Bags":
        """Give a row to each bucket in use, first to those whose words weigh most."""
        numbers = BucketNumbers(ngrams.buckets)
        buckets, numbered = numbers.distinct, numbers.find(ngrams.buckets)
        uses = np.bincount(numbered, np.repeat(weights, np.diff(ngrams.offsets)), len(buckets))
        order = np.argsort(-uses, kind="stable")
        rows = np.empty(len(order), np.int32)
        rows[order] = np.arange(len(order))
        return cls(ngrams.offsets, rows[numbered], buckets[order])
