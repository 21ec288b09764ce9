"""The two files of the Embedding Projector: a line of values and a line of text for each key."""

from collections.abc import Hashable

import numpy as np

from w2v._formats.contents import Vectors
from w2v._io.atomic import atomic_write
from w2v._io.opening import File
from w2v._io.spreadsheets import escape_label
from w2v._system.escaping import escape_controls


def write(vectors: Vectors, values_target: File, labels_target: File) -> None:
    """Write the values to one file and the keys to the other."""
    with atomic_write(labels_target) as labels, atomic_write(values_target) as values:
        labels.writelines(f"{_label(key)}\n".encode() for key in vectors.keys)
        np.savetxt(values, vectors.matrix, "%.9g", delimiter="\t")


def _label(key: Hashable) -> str:
    text = escape_label(escape_controls(str(key)))
    # The Projector skips a blank line, which would shift all later labels.
    return text.strip() or repr(key)
