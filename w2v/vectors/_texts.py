"""Many texts at once, as input to other models: mean vectors, or ids into an embedding matrix."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from w2v._io.opening import is_path
from w2v._system.checks import whole_number
from w2v._system.messages import Message, warn
from w2v._vocab._encoder import TextEncoder, encode_tokens
from w2v.vectors._cosine import unit_rows, working_type
from w2v.vectors._keys import INTEGERS, id_row

PADDING, UNKNOWN, FIRST_KEY = range(3)


class Batch(NamedTuple):
    """Text i is `words[j] for j in ids[offsets[i]:offsets[i + 1]]`. Unknown words have row -1."""

    ids: np.ndarray
    offsets: np.ndarray
    words: list[Any]
    rows: np.ndarray


def mean_vectors(
    wv: Any, texts: Iterable[Any], pre_normalize: bool, post_normalize: bool, ignore_missing: bool
) -> np.ndarray:
    """Return the mean of each text's vectors: a sparse matrix of its words times theirs."""
    from scipy.sparse import csr_array

    batch = _read(wv, texts)
    vectors, found = wv._rows(batch.rows), batch.rows >= 0
    vectors = vectors.astype(dtype := working_type(vectors), copy=False)
    vectors[~found] = 0
    for place in np.flatnonzero(~found).tolist():
        word = batch.words[place]
        # FastText makes a vector for any word. An unknown item id must not be taken for a row.
        if not isinstance(word, INTEGERS) and word in wv:
            vectors[place], found[place] = wv.get_vector(word), True
    if not ignore_missing:
        _refuse_unknown(batch, found)
    if pre_normalize:
        unit_rows(vectors, out=vectors)
    shape = len(batch.offsets) - 1, len(vectors)
    bags = csr_array((np.ones(len(batch.ids), dtype), batch.ids, batch.offsets), shape)
    means, counts = bags @ vectors, bags @ found.astype(np.float64)
    if empty := np.count_nonzero(counts == 0):
        warn(f"{empty:,} of {len(means):,} texts have no known word, so their vectors are zero.")
    means /= np.maximum(counts, 1).astype(dtype)[:, np.newaxis]
    return unit_rows(means, out=means) if post_normalize else means


def embedding_matrix(vectors: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Return the vectors below a row of zeros and the mean of the `filled` rows."""
    _check_not_empty(filled.nonzero()[0])
    matrix = np.zeros((FIRST_KEY + len(vectors), vectors.shape[1]), np.float32)
    matrix[UNKNOWN] = vectors.mean(axis=0, dtype=np.float64, where=filled[:, np.newaxis])
    matrix[FIRST_KEY:] = vectors
    return matrix


def padded_ids(
    wv: Any, texts: Iterable[Any], length: int | None, ignore_missing: bool
) -> np.ndarray:
    """Return each text's rows of `embedding_matrix`, cut or padded at the end."""
    length = None if length is None else whole_number("length", length, 1)
    batch = _read(wv, texts)
    if not ignore_missing:
        _refuse_unknown(batch, batch.rows >= 0)
    lengths = np.diff(batch.offsets)
    places = np.arange(length or max(lengths.max(), 1))
    filled = places < lengths[:, np.newaxis]
    tokens = (batch.offsets[:-1, np.newaxis] + places)[filled]
    ids = np.full(filled.shape, PADDING, np.int64)
    ids[filled] = np.where(batch.rows < 0, UNKNOWN, batch.rows + FIRST_KEY)[batch.ids[tokens]]
    return ids


def _read(wv: Any, texts: Iterable[Any]) -> Batch:
    _check_not_empty(wv.index_to_key)
    if is_path(texts) or isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise TypeError(
            f"texts must be lists of tokens, not one {type(texts).__name__}. Pass a list of them, "
            "or a table's column of them."
        )
    if hasattr(texts, "to_pylist"):  # Arrow's own scalars equal no key.
        texts = texts.to_pylist()
    encoder = TextEncoder(texts, None, documents=True)
    if (read := encoder.read(sys.maxsize)) is None:
        raise ValueError("There are no texts. Pass at least one list of tokens.")
    words, keys = encoder.vocabulary()[0], wv.index_to_key
    rows = encode_tokens(words, wv.key_to_index)
    for place in np.flatnonzero(rows < 0).tolist():
        rows[place] = id_row(words[place], wv.key_to_index, keys)
    return Batch(read[0], np.append(read[1], len(read[0])), words, rows)


def _check_not_empty(rows: Any) -> None:
    if not len(rows):
        raise ValueError("There are no vectors yet. Train or load some first.")


def _refuse_unknown(batch: Batch, found: np.ndarray) -> None:
    if not found.all():
        word = int(np.argmin(found))
        text = np.searchsorted(batch.offsets, np.argmax(batch.ids == word), "right") - 1
        cause = f"{batch.words[word]!r:.60}, in text {text}, is not present in the vocabulary."
        raise KeyError(Message(cause, "To allow that, pass {ignore_missing=True}."))
