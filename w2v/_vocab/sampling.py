"""How often a word is trained, and how often it is a negative sample, by gensim's rules."""

import math

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Message

ALWAYS = np.uint32(2**32 - 1)
"""The `sample_int` of a word that subsampling never drops."""


def survival(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    """Return the chance that subsampling keeps a token of each word (Mikolov et al., 2013)."""
    if sample >= 1:
        threshold: float = int(sample * (3 + math.sqrt(5)) / 2)
    else:
        threshold = (sample or 1) * int(counts.sum())
    if threshold == 0:
        return np.ones(len(counts))
    seen = np.maximum(counts, 1e-9)
    return np.minimum(1, (np.sqrt(seen / threshold) + 1) * (threshold / seen))


def cumulative_noise(counts: NDArray[np.int64], exponent: float, end: int) -> NDArray[np.uint32]:
    """Return the cumulative distribution of negative samples, scaled to finish at `end`."""
    with np.errstate(divide="ignore", over="ignore"):
        weights = counts.astype(np.float64) ** exponent
    weights[counts == 0] = 0
    running = weights.cumsum()
    if len(running) and not 0 < running[-1] < np.inf:
        cause = f"The word counts to the power {exponent} leave nothing to draw negatives from."
        remedy = "Counts must be positive, and {ns_exponent} is usually between -1 and 1."
        raise ValueError(Message(cause, remedy))
    return np.round(running / running[-1:] * end).astype(np.uint32)
