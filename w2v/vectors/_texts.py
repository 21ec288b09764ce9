"""Many texts at once, as input to other models: mean vectors, or ids into an embedding matrix."""

import sys
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._io.opening import is_path
from w2v._system.messages import Message, warn
from w2v._vocab._encoder import TextEncoder
from w2v.vectors._cosine import Floats, unit_rows, working_type
from w2v.vectors._keys import Key, KeyIndex

PADDING, UNKNOWN, FIRST_KEY = range(3)

_NO_VECTORS = "There are no vectors yet. Train or load some first."


class EncodedTexts(NamedTuple):
    """Text i is `words[j] for j in ids[offsets[i]:offsets[i + 1]]`. Unknown words have row -1."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    words: list[Key]
    rows: NDArray[np.int32]

    @classmethod
    def read(cls, texts: Iterable[Iterable[Key]], keys: KeyIndex) -> "EncodedTexts":
        """Number the distinct words of `texts`, and find their rows."""
        if not len(keys):
            raise ValueError(_NO_VECTORS)
        if is_path(texts) or isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise TypeError(
                f"texts must be lists of tokens, not one {type(texts).__name__}. Pass a list of "
                "them, or a table's column of them."
            )
        if hasattr(texts, "to_pylist"):  # Arrow's own scalars equal no key.
            texts = texts.to_pylist()
        encoder = TextEncoder(texts, None, documents=True)
        if (block := encoder.read(sys.maxsize)) is None:
            raise ValueError("There are no texts. Pass at least one list of tokens.")
        ids, starts, *_ = block
        words = encoder.vocabulary()[0]
        return cls(ids, np.append(starts, len(ids)), words, keys.rows(words))

    def check_known(self, known: NDArray[np.bool_]) -> None:
        """Raise KeyError for the first of `words` that the mask `known` leaves out."""
        if not known.all():
            word = int(np.argmin(known))
            text = np.searchsorted(self.offsets, np.argmax(self.ids == word), "right") - 1
            cause = f"{self.words[word]!r:.60}, in text {text}, is not present in the vocabulary."
            raise KeyError(Message(cause, "To allow that, pass {ignore_missing=True}."))

    def means(self, vectors: Floats, known: NDArray[np.bool_], normalize: bool) -> Floats:
        """Return the mean of each text's `known` words, overwriting the words' `vectors`."""
        from scipy.sparse import csr_array

        dtype = working_type(vectors)
        vectors = vectors.astype(dtype, copy=False)
        vectors[~known] = 0
        if normalize:
            unit_rows(vectors, out=vectors)
        shape = len(self.offsets) - 1, len(vectors)
        bags = csr_array((np.ones(len(self.ids), dtype), self.ids, self.offsets), shape)
        means, counts = bags @ vectors, bags @ known.astype(np.float64)
        if empty := np.count_nonzero(counts == 0):
            warn(
                f"{empty:,} of {len(means):,} texts have no known word, so their vectors are zero."
            )
        means /= np.maximum(counts, 1).astype(dtype)[:, np.newaxis]
        return means

    def padded_ids(self, length: int | None) -> NDArray[np.int64]:
        """Return each text's rows of `embedding_matrix`, cut or padded at the end to `length`."""
        lengths = np.diff(self.offsets)
        positions = np.arange(length or max(lengths.max(), 1))
        filled = positions < lengths[:, np.newaxis]
        tokens = (self.offsets[:-1, np.newaxis] + positions)[filled]
        ids = np.full(filled.shape, PADDING, np.int64)
        ids[filled] = np.where(self.rows < 0, UNKNOWN, self.rows + FIRST_KEY)[self.ids[tokens]]
        return ids


def embedding_matrix(vectors: Floats, filled: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return the vectors below a row of zeros and the mean of the `filled` rows."""
    if not filled.any():
        raise ValueError(_NO_VECTORS)
    matrix = np.zeros((FIRST_KEY + len(vectors), vectors.shape[1]), np.float32)
    matrix[UNKNOWN] = vectors.mean(axis=0, dtype=np.float64, where=filled[:, np.newaxis])
    matrix[FIRST_KEY:] = vectors
    return matrix
