"""The two files of the Embedding Projector: a line of values and a line of text for each key."""

import re
from collections.abc import Hashable

import numpy as np

from w2v._formats.contents import Vectors
from w2v._io.atomic import atomic_write
from w2v._io.opening import File
from w2v._io.spreadsheets import escape_formula

# These characters can command a terminal, end a line or a field, or reverse the text.
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A spreadsheet computes nothing from words such as -ing, @user and ==.
_PLAIN_WORD = re.compile(r"[-+@]*\w*\W*")


def write(vectors: Vectors, values_target: File, labels_target: File) -> None:
    """Write the values to one file and the keys to the other."""
    with atomic_write(labels_target) as labels, atomic_write(values_target) as values:
        labels.writelines(f"{_label(key)}\n".encode() for key in vectors.keys)
        np.savetxt(values, vectors.matrix, "%.9g", delimiter="\t")


def _label(key: Hashable) -> str:
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(key))
    text = text if _PLAIN_WORD.fullmatch(text) else escape_formula(text)
    # The Projector skips a blank line, which would shift all later labels.
    return text.strip() or repr(key)
