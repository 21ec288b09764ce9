"""Making sure that a run leaves no random vector to be taken for a trained one."""

import logging

import numpy as np
from numpy.typing import NDArray

from w2v._system.cluster import Cluster
from w2v._system.messages import Message
from w2v._training.weights import is_initial
from w2v.corpus._corpus import Corpus
from w2v.models._weights import MatrixRef

logger = logging.getLogger("w2v.models.word2vec")

_WATCHED_COLUMNS = 3
_FEW_TOKENS = 1000  # So short a batch may give no pair by chance.


class NewRows:
    """Rows that have never been trained, and enough of their values to see whether they move."""

    def __init__(self, matrix: MatrixRef, rows: NDArray[np.intp]) -> None:
        self._matrix, self._rows = matrix, rows
        self._before = matrix.get()[rows, :_WATCHED_COLUMNS]

    def zero_unmoved(self, suspects: NDArray[np.bool_]) -> None:
        """Zero the rows that are among `suspects` and still have their random initial values.

        A zero vector has similarity 0 to every other, and can be trained later.
        """
        weights, chosen = self._matrix.get(), suspects[self._rows]
        rows = self._rows[chosen]
        rows = rows[(weights[rows, :_WATCHED_COLUMNS] == self._before[chosen]).all(axis=1)]
        weights[rows[is_initial(weights[rows])]] = 0  # Rows that the user assigned stay.


def on_any_rank(mask: NDArray[np.bool_], cluster: Cluster) -> NDArray[np.bool_]:
    """Return where the mask of any rank is true."""
    packed = np.bitwise_or.reduce(cluster.allgather(np.packbits(mask)))
    return np.unpackbits(packed, count=len(mask)).astype(bool)


def explain_no_pairs(corpus: Corpus, has_learned_before: bool) -> None:
    """Raise an error for a run that trained no pair, unless it was only a small batch.

    Programs that train on a sentence at a time, or on a toy corpus, must be able to go on.
    """
    cluster = corpus.options.cluster
    most_known = max(cluster.allgather(corpus.coverage.most_known))
    has_pairs = most_known >= (1 if corpus.options.tagged else 2)
    if has_pairs:
        message = Message("Nothing was trained: subsampling left no pair.", "Pass {sample=0}.")
    elif most_known:
        message = Message(
            "Nothing was trained: no text has two tokens of the vocabulary.",
            "Split each text into words; Chinese and Japanese need a segmenter as {tokenize}. "
            "Group a log's events with Events, and give {gap} in the unit of its times.",
            shell="A log needs --by, and --gap in the unit of its times. Text needs spaces "
            "between its words, so run Chinese and Japanese through a segmenter first.",
        )
    else:
        message = Message(
            "Nothing was trained: the corpus has no token of the vocabulary.",
            "Split it, and spell its tokens, as the vocabulary's were: 7 is not '7'.",
        )
    is_small = sum(cluster.allgather(corpus.words)) < _FEW_TOKENS
    if not (is_small and (has_pairs or has_learned_before)):
        raise RuntimeError(message)
    logger.warning(message)
