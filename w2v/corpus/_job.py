"""The one format in which every kind of input reaches training."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Job(NamedTuple):
    """A stretch of the corpus, cut at exact token positions whatever the length of its texts.

    Only `ids[start:stop]` are trained. The tokens on either side are margins: they belong to the
    neighbouring jobs and serve as context, so that a cut inside a text loses no window.
    """

    ids: NDArray[np.int32]
    """The vocabulary row of each raw token, or -1 for a token outside the vocabulary."""
    offsets: NDArray[np.int64]
    """Text i is `ids[offsets[i]:offsets[i + 1]]`. The offsets rise from 0 to `len(ids)`."""
    start: int
    stop: int
    position: int
    """How many raw tokens of the corpus come before `ids[0]`."""
    first_text: int = 0
    """How many texts of the corpus come before text 0."""
    tags: NDArray[np.int64] | None = None
    """The document row of each tag, or None for untagged texts."""
    tag_offsets: NDArray[np.int64] | None = None
    """The tags of text i are `tags[tag_offsets[i]:tag_offsets[i + 1]]`."""


def known_per_text(job: Job) -> NDArray[np.int64]:
    """Return how many tokens of each text are in the vocabulary, margins included."""
    return np.diff(np.append(0, np.cumsum(job.ids >= 0))[job.offsets])
