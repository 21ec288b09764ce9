"""Which rows predict a word, and against which objectives."""

import math
from dataclasses import dataclass

from w2v._inner import Combine
from w2v._system.messages import Message
from w2v._training.config import Config


@dataclass(frozen=True)
class Architecture:
    """The shape of a prediction."""

    combine: Combine
    window: int
    """The farthest neighbour that is an input; 0 if only tags are."""
    shrink_windows: bool
    negative: int
    hs: bool
    shared_negatives: bool = True
    tag_slots: int = 0
    """How many tags a concatenation holds; otherwise 1 for documents and 0 for plain text."""
    text_length: float = math.inf
    """The mean length of a text, which bounds the work of a very wide window."""

    @classmethod
    def of(cls, config: Config, text_length: float = math.inf) -> "Architecture":
        """Choose the architecture that these settings describe."""
        combine = Combine.EACH if config.sg else Combine.MEAN if config.cbow_mean else Combine.SUM
        window, tag_slots = int(config.window), int(config.tagged)
        if config.tagged and config.sg and not config.dbow_words:
            window = 0
        elif config.tagged and not config.sg and config.dm_concat:
            combine, tag_slots = Combine.CONCATENATE, config.dm_tag_count
        objectives = int(config.negative), bool(config.hs), bool(config.shared_negatives)
        return cls(
            combine, window, bool(config.shrink_windows), *objectives, tag_slots, text_length
        )

    @property
    def parts(self) -> int:
        """How many vectors long the hidden layer is."""
        return self.tag_slots + 2 * self.window if self.combine == Combine.CONCATENATE else 1

    def check_tag_counts(self, fewest: int, most: int) -> None:
        """Refuse documents whose tags do not fill the slots of a concatenation."""
        if self.combine == Combine.CONCATENATE and not fewest == most == self.tag_slots:
            found = str(most) if fewest == most else f"{fewest} to {most}"
            cause = f"Documents to be concatenated need equally many tags, and these have {found}."
            raise ValueError(Message(cause, f"Change them, or {{dm_tag_count={self.tag_slots}}}."))

    @property
    def mixes(self) -> bool:
        """Whether a prediction's input is a mean or a sum of rows."""
        return self.combine in (Combine.MEAN, Combine.SUM)

    @property
    def neighbours(self) -> int:
        """How many words a window holds, on average."""
        if self.combine == Combine.CONCATENATE:
            return 2 * self.window
        span = self.window + 1 if self.shrink_windows and self.window else 2 * self.window
        return int(min(span, max(128, 2 * self.text_length)))

    @property
    def inputs(self) -> int:
        """How many separate predictions of each word are made, on average."""
        return self.neighbours + self.tag_slots if self.combine == Combine.EACH else 1
