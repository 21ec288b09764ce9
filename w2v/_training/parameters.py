"""A model as training sees it: arrays, tables and an architecture."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v._inner import Combine
from w2v._training.architecture import Architecture
from w2v._training.weights import Weights
from w2v._vocab._ngrams import share_changes
from w2v._vocab.tables import VocabTables

# These three matrices hold input rows.
WORDS, SUBWORDS, DOCUMENTS = "words", "subwords", "documents"
# These two hold the output rows of hierarchical softmax and of negative sampling.
NODES, TARGETS = "nodes", "targets"


@dataclass
class Parameters:
    """Everything that a worker is made from.

    Attributes:
        architecture: The shape of a prediction.
        vocab: The tables for subsampling, negative sampling and hierarchical softmax.
        weights: The model's matrices, under the names above.
        rate_multipliers: Factors for the learning rates of a matrix's rows, if any is not 1.
        padding: The row of the null word, which pads a concatenation.
        tag_rates: How often each tag that many documents share is trained, for each raw token.
        subword_lists: `(offsets, rows)`, where word i has the rows
            `rows[offsets[i]:offsets[i + 1]]` of SUBWORDS.
    """

    architecture: Architecture
    vocab: VocabTables
    weights: dict[str, Weights]
    rate_multipliers: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    padding: int = 0
    tag_rates: NDArray[np.float64] | None = None
    subword_lists: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None

    @property
    def size(self) -> int:
        """The length of a word's vector."""
        return self.weights[WORDS].shape[1]

    @property
    def trained(self) -> list[str]:
        """The names of the matrices that training changes."""
        return [name for name in self.weights if name != WORDS or self.architecture.window]

    @property
    def outputs_per_prediction(self) -> float:
        """The mean number of output rows that an input is scored against."""
        negative = self.architecture.negative
        return max(1.0, (negative + 1 if negative else 0) + self.vocab.mean_depth)

    @property
    def operations_per_word(self) -> float:
        """The floating-point operations for each trained token."""
        architecture = self.architecture
        width = max(weights.shape[1] for weights in self.weights.values())
        # A pair takes a dot product and two updates, each with two operations for every float.
        scoring = 6 * width * architecture.predictions_per_word * self.outputs_per_prediction
        combined_rows = 0 if architecture.combine == Combine.EACH else architecture.neighbours
        return scoring + 2 * combined_rows * self.size

    @property
    def subword_rates(self) -> NDArray[np.float64]:
        """How often each row of SUBWORDS is trained, for each raw token."""
        assert self.subword_lists is not None
        offsets, rows = self.subword_lists
        uses = self.vocab.word_rates.repeat(np.diff(offsets))
        return np.asarray(np.bincount(rows, uses, len(self.weights[SUBWORDS])), np.float64)

    @cached_property
    def gradient_scales(self) -> NDArray[np.float32]:
        """The factors by which each word's gradient is added to its own row and its subwords' rows.

        The words of a window all correct the error of a subword that they have in common, such as
        a prefix of every key. Unscaled, it would oscillate, and drown the rows that differ.
        """
        assert self.subword_lists is not None
        widest_window = 2 * self.architecture.neighbours
        kept = max(self.vocab.word_rates.sum(), 1e-30)
        return share_changes(*self.subword_lists, self.subword_rates * (widest_window / kept))
