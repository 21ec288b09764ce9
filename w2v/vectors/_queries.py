"""From what users ask, a mixture of keys, vectors and weights, to the vectors to search with."""

import logging
from collections.abc import Callable, Container, Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v._vocab._encoder import token_list
from w2v.vectors._cosine import unit_rows, working_type
from w2v.vectors._keys import Key, is_weighted

logger = logging.getLogger("w2v.models.keyedvectors")

IsKey = Callable[[Any], bool]


def is_vector(value: Any) -> bool:
    """Tell whether `value` is a NumPy vector of numbers."""
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu"


def checked_vector(vector: ArrayLike, like: np.ndarray) -> np.ndarray:
    """Return a user's vector, if it can be compared with the rows of the matrix `like`."""
    vector = np.asarray(vector, working_type(like))
    if vector.shape != like.shape[1:]:
        raise ValueError(f"a vector must have shape {like.shape[1:]}, not {vector.shape}")
    if not np.isfinite(vector).all():
        raise ValueError("a vector in the query holds NaN or infinity")
    return vector


def terms_of(side: Any, is_key: IsKey) -> list[Any]:
    """Make a list of one side of a query: nothing, a key, a vector, or several of them."""
    if side is None:
        return []
    return [side] if is_vector(side) or is_key(side) else list(side)


def weighted_terms(
    positive: Any, negative: Any, is_key: IsKey, key_to_index: dict[Key, int]
) -> tuple[list[Any], list[float]]:
    """Return the keys and vectors of both sides, and the weight of each."""
    terms, weights = [], []
    for sign, side in ((1.0, positive), (-1.0, negative)):
        for item in terms_of(side, is_key):
            term, weight = item, sign
            is_pair = isinstance(item, (tuple, list)) and not is_key(item)
            if is_pair or is_weighted(item, key_to_index):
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
    terms: list[Any],
    weights: ArrayLike | None,
    vector_of: Callable[[Key], np.ndarray | None],
    like: np.ndarray,
    normalize: bool,
) -> np.ndarray:
    """Return the weighted mean of vectors and keys. A key whose vector is None is left out."""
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
        elif (vector := vector_of(term)) is not None:
            vectors[position] = vector
        else:
            shares[position] = 0
    if normalize:
        named = [not isinstance(term, np.ndarray) for term in terms]
        vectors[named] = unit_rows(vectors[named])
    return shares @ vectors / (np.abs(shares).sum() or 1)


def known_words(words: Iterable[Key], known: Container[Key], log_level: int) -> list[Key]:
    """Return the words that are in `known`, and log the others."""
    words = token_list(words)
    if unknown := [word for word in words if word not in known]:
        logger.log(log_level, "left out %d words without vectors: %.200s", len(unknown), unknown)
    return [word for word in words if word in known]
