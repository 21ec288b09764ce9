"""A model as training sees it: arrays, tables and an architecture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v.training.architecture import Architecture
from w2v.training.weights import Weights
from w2v.vocab.tables import VocabTables

# The names of the matrices, in the order in which a worker takes them.
WORDS, DOCUMENTS, NODES, TARGETS = MATRICES = ("words", "documents", "nodes", "targets")

_REUSE = 5  # tiles that each negative serves
_SPACING = 11  # tiles between them: far enough for the windows to have no word in common
# In PV-DM, a negative that comes back within one document makes that document harder to find.
_DOCUMENT_SPACING = 67
# Inputs that share their outputs all move them at once, which overshoots if the rate is high.
_MOST_JOINT_RATE = 0.25
# In a tiny vocabulary a negative is often a true neighbour, and sharing it multiplies the harm.
_WORDS_PER_SHARING_INPUT = 25


class HotRows(NamedTuple):
    """The range of rows that each worker keeps a copy of, and how each of them is merged."""

    first: int
    periods: NDArray[np.int32]
    weights: NDArray[np.float32]


@dataclass
class Network:
    """Everything that a worker is made from."""

    architecture: Architecture
    vocab: VocabTables
    weights: dict[str, Weights]
    locks: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    padding: int = 0
    """The row of the null word, for concatenation."""
    tag_rates: NDArray[np.float64] | None = None
    """How often each tag that many documents share is trained, for each raw token."""

    @property
    def trained(self) -> list[str]:
        """The matrices that training changes."""
        return [name for name in self.weights if name != WORDS or self.architecture.window]

    @property
    def outputs(self) -> float:
        """How many output rows an input meets in one prediction, on average."""
        negative = self.architecture.negative
        return max(1.0, (negative and negative + 1) + self.vocab.mean_depth)

    @property
    def operations_per_word(self) -> float:
        """Floating-point operations for each trained word: a dot product and two updates a pair."""
        width = max(weights.shape[1] for weights in self.weights.values())
        architecture = self.architecture
        mixing = 0 if architecture.combine == _inner.Combine.EACH else architecture.neighbours
        return 6 * width * architecture.inputs * self.outputs + 2 * mixing * self.size

    @property
    def size(self) -> int:
        """The length of a word's vector."""
        return self.weights[WORDS].shape[1]

    def group(self, rate: float) -> int:
        """How many inputs may share their outputs at this learning rate."""
        if self.architecture.negative and not self.architecture.shared_negatives:
            return 1
        most = min(_inner.MOST_SHARING_INPUTS, _MOST_JOINT_RATE / max(rate, 1e-9))
        if self.architecture.negative:
            most = min(most, len(self.vocab.keep) / _WORDS_PER_SHARING_INPUT)
        return max(1, int(most))

    def worker(
        self,
        rate: float,
        *,
        exact_loss: bool = False,
        hot: Mapping[str, HotRows] | None = None,
        instead: Mapping[str, Weights] | None = None,
        inferring: bool = False,
    ) -> _inner.Worker:
        """Make a worker for rates up to `rate`, on some matrices `instead` of the network's own.

        One that is inferring changes only the documents.
        """
        architecture, weights = self.architecture, {**self.weights, **(instead or {})}
        words, documents, nodes, targets = (
            _inner.Rows(
                weights[name],
                self.locks.get(name),
                hot.get(name) if hot else None,
                frozen=inferring and name != DOCUMENTS,
            )
            if name in weights
            else None
            for name in MATRICES
        )
        assert words is not None
        return _inner.Worker(
            self.vocab.native,
            words,
            documents,
            nodes,
            targets,
            combine=architecture.combine,
            window=architecture.window,
            shrink_windows=architecture.shrink_windows,
            negative=architecture.negative,
            group=self.group(rate),
            reuse=_REUSE if architecture.shared_negatives and not inferring else 1,
            spacing=_DOCUMENT_SPACING if DOCUMENTS in weights and architecture.mixes else _SPACING,
            exact_loss=exact_loss,
            tag_slots=architecture.tag_slots,
            padding=self.padding,
        )
