"""What a model remembers of the logs that it was trained on, and the recommender that uses it.

This module alone reads and writes the two attributes that hold that memory. They are plain arrays,
so that they are saved with the model.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from w2v.models.keyedvectors import KeyedVectors
from w2v.vectors._cooccurrence import Cooccurrence
from w2v.vectors._histories import Hashes, Histories
from w2v.vectors._recommend import Recommender

_HASHES, _COUNTS = "_trained_histories", "_cooccurrence"


class Model(Protocol):
    """The parts of a `Word2Vec` that recommending reads."""

    wv: KeyedVectors
    syn1neg: np.ndarray
    ns_exponent: float
    sg: int


def trained_histories(model: object) -> Hashes | None:
    """Return a hash of each history that the model was trained on, or None without a log."""
    return getattr(model, _HASHES, None)


def _counts(model: object) -> Cooccurrence | None:
    fields = getattr(model, _COUNTS, None)
    return None if fields is None else Cooccurrence(**fields)


def record(model: Model, log: Histories) -> None:
    """Add a log that the model is about to be trained on."""
    rows = log.rows(model.wv.key_to_index, model.wv.index_to_key)
    counts = Cooccurrence.of(rows, log.offsets, len(model.wv), log.ordered)
    if earlier := _counts(model):
        counts = counts.plus(earlier)
    setattr(model, _HASHES, log.recorded(trained_histories(model)))
    setattr(model, _COUNTS, counts._asdict())


def inherit(model: Model, other: object, rows: NDArray[np.intp]) -> None:
    """Take over the logs of another model, whose item i has the row `rows[i]` in this one."""
    if counts := _counts(other):
        setattr(model, _HASHES, trained_histories(other))
        setattr(model, _COUNTS, counts.moved(rows, len(model.wv))._asdict())


def forget(model: Model) -> None:
    """Drop every log."""
    vars(model).pop(_HASHES, None)
    vars(model).pop(_COUNTS, None)


def is_update(model: object, events: int) -> bool:
    """Tell whether a model has been trained on logs of more than twice as many events."""
    counts = _counts(model)
    return counts is not None and counts.counts.sum() > 2 * events


def recommender_of(model: Model) -> Recommender:
    """Return a recommender over the model's weights as they are now."""
    wv, cooccurrence = model.wv, _counts(model)
    counts = wv.expandos["count"]
    if cooccurrence is not None:
        cooccurrence = cooccurrence.lengthened(len(wv))
        # The vocabulary has no counts for the items that came from `init`.
        counts = np.maximum(counts, cooccurrence.counts)
    return Recommender(
        keys=wv.index_to_key,
        key_to_index=wv.key_to_index,
        inputs=wv.vectors,
        outputs=model.syn1neg,
        counts=counts,
        noise_exponent=model.ns_exponent,
        skip_gram=bool(model.sg),
        cooccurrence=cooccurrence,
    )
