"""From what users ask, a mixture of keys, vectors and weights, to the vectors to search with."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v.vectors._cosine import Floats, unit_rows, working_type
from w2v.vectors._keys import Key, KeyIndex

Term = Key | Floats
"""A key or a vector."""
Terms = Term | Iterable[Term]
"""One side of a query: None, a term, or several terms and (term, weight) pairs."""


def is_vector(value: object) -> bool:
    """Tell whether `value` is a NumPy vector of numbers."""
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu"


def checked_vector(vector: object, like: Floats) -> Floats:
    """Return a user's vector, if it can be compared with the rows of the matrix `like`."""
    vector = np.asarray(vector, working_type(like))
    if vector.shape != like.shape[1:]:
        raise ValueError(f"a vector must have shape {like.shape[1:]}, not {vector.shape}")
    if not np.isfinite(vector).all():
        raise ValueError("a vector in the query holds NaN or infinity")
    return vector


def terms_of(side: Any, keys: KeyIndex) -> list[Term]:
    """Return one side of a query as a list."""
    if side is None:
        return []
    return [side] if is_vector(side) or keys.is_one_key(side) else list(side)


def weighted_terms(
    positive: Terms, negative: Terms, keys: KeyIndex
) -> tuple[list[Term], list[float]]:
    """Return the keys and vectors of both sides, and the weight of each."""
    terms, weights = [], []
    for sign, side in ((1.0, positive), (-1.0, negative)):
        for item in terms_of(side, keys):
            term, weight = item, sign
            if isinstance(item, tuple | list) and (
                keys.is_weighted(item) or not keys.is_one_key(item)
            ):
                if len(item) != 2 or not isinstance(item[1], Real):
                    raise ValueError(
                        "a query is made of keys, NumPy vectors and (key, weight) pairs, "
                        f"not {item!r:.60}"
                    )
                term, weight = item[0], float(item[1])
            terms.append(term)
            weights.append(weight)
    return terms, weights


def mean_vector(
    terms: list[Term],
    key_vectors: dict[int, Floats],
    weights: ArrayLike | None,
    like: Floats,
    normalize: bool,
) -> Floats:
    """Return the weighted mean of `terms`, in the type and size of the matrix `like`.

    `key_vectors` has the vectors of the keys, by their positions in `terms`. Any other key is left
    out. `normalize` scales the keys' vectors to unit length, and never the terms that are vectors.
    """
    if not terms:
        raise ValueError("a mean needs at least one key or vector")
    dtype = working_type(like)
    shares = np.ones(len(terms), dtype) if weights is None else np.array(weights, dtype)
    if shares.shape != (len(terms),):
        raise ValueError(f"{len(terms)} keys need as many weights, not {shares.size}")
    vectors = np.zeros((len(terms), like.shape[1]), dtype)
    for position, term in enumerate(terms):
        if isinstance(term, np.ndarray):
            vectors[position] = checked_vector(term, like)
        elif position in key_vectors:
            vectors[position] = key_vectors[position]
        else:
            shares[position] = 0
    if normalize:
        positions = list(key_vectors)
        vectors[positions] = unit_rows(vectors[positions])
    return shares @ vectors / (np.abs(shares).sum() or 1)
