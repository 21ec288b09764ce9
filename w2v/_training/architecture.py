"""Which rows predict a word, and against which objectives."""

import math
from dataclasses import dataclass

from w2v._inner import Combine
from w2v._system.messages import Message
from w2v._training.config import Config


@dataclass(frozen=True)
class Architecture:
    """The shape of a prediction.

    Attributes:
        combine: How the input rows are combined.
        window: The distance of the farthest neighbour that is an input, or 0 if only tags are.
        shrink_windows: Whether each token's window is shortened at random.
        negative: The number of negative samples for each prediction.
        hs: Whether to use hierarchical softmax.
        shared_negatives: Whether several predictions may share their negative samples.
        tag_slots: The tags in a concatenation. Otherwise it is 1 for documents and 0 for text.
        text_length: The mean length of a text, which bounds the work of a very wide window.
    """

    combine: Combine
    window: int
    shrink_windows: bool
    negative: int
    hs: bool
    shared_negatives: bool = True
    tag_slots: int = 0
    text_length: float = math.inf

    @classmethod
    def of(cls, config: Config, text_length: float = math.inf) -> "Architecture":
        """Choose the architecture that these settings describe."""
        combine = Combine.EACH if config.sg else Combine.MEAN if config.cbow_mean else Combine.SUM
        window, tag_slots = int(config.window), int(config.tagged)
        if config.tagged and config.sg and not config.dbow_words:
            window = 0
        elif config.tagged and not config.sg and config.dm_concat:
            combine, tag_slots = Combine.CONCATENATE, config.dm_tag_count
        return cls(
            combine=combine,
            window=window,
            shrink_windows=bool(config.shrink_windows),
            negative=int(config.negative),
            hs=bool(config.hs),
            shared_negatives=bool(config.shared_negatives),
            tag_slots=tag_slots,
            text_length=text_length,
        )

    @property
    def hidden_slices(self) -> int:
        """The length of the hidden layer, as a number of word vectors."""
        return self.tag_slots + 2 * self.window if self.combine == Combine.CONCATENATE else 1

    def check_tag_counts(self, fewest: int, most: int) -> None:
        """Refuse documents whose tags do not fill the slots of a concatenation."""
        if self.combine == Combine.CONCATENATE and not fewest == most == self.tag_slots:
            found = str(most) if fewest == most else f"{fewest} to {most}"
            cause = f"Documents to be concatenated need equally many tags, and these have {found}."
            raise ValueError(Message(cause, f"Change them, or {{dm_tag_count={self.tag_slots}}}."))

    @property
    def sums_inputs(self) -> bool:
        """Whether a prediction's input is a mean or a sum of rows."""
        return self.combine in (Combine.MEAN, Combine.SUM)

    @property
    def neighbours(self) -> int:
        """The mean number of words in a window."""
        if self.combine == Combine.CONCATENATE:
            return 2 * self.window
        span = self.window + 1 if self.shrink_windows and self.window else 2 * self.window
        # No window is longer than its text. Lengths vary, so only very wide windows are capped.
        return int(min(span, max(128, 2 * self.text_length)))

    @property
    def predictions_per_word(self) -> int:
        """The mean number of separate inputs that predict a token."""
        return self.neighbours + self.tag_slots if self.combine == Combine.EACH else 1
