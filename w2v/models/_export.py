"""From a model or its vectors to the plain data of a file format, or to a data frame."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from w2v._formats import facebook
from w2v._formats.contents import Vectors
from w2v._formats.detect import output_format
from w2v._formats.saveload import SaveLoad
from w2v._io.opening import File
from w2v._system.checks import needs_extra
from w2v._system.messages import Message

if TYPE_CHECKING:
    import pandas


class _KeyedRows(Protocol):
    """What is read of `KeyedVectors`, whose module imports this one."""

    index_to_key: list
    vectors: np.ndarray
    expandos: dict[str, np.ndarray]


def export(source: SaveLoad, target: File, kind: str | None, **options: bool) -> None:
    """Write a file in the format named `kind`, or else in that of the target's name.

    `source` is `KeyedVectors`, or may be a model if the format holds one. `options` are those of
    the format's writer.
    """
    chosen = output_format(target, kind)
    data: object = source
    if chosen.takes == "vectors":
        data = _filled_rows(cast(_KeyedRows, source))
    elif chosen.takes == "facebook":
        data = facebook_contents(source)
    chosen.write(data, target, **options)


@singledispatch
def facebook_contents(source: object, encoding: str = "utf-8") -> facebook.Contents:
    """Return what Facebook's format holds of `source`. `fasttext.py` registers its two types."""
    cause = f"fastText's format holds a FastText model, not {type(source).__name__}."
    raise TypeError(Message(cause, "For vectors without n-grams, use word2vec's binary format."))


def to_frame(wv: _KeyedRows) -> pandas.DataFrame:
    """Return a pandas data frame of the rows that have keys."""
    with needs_extra("frames", "to_frame"):
        import pandas
    keys, matrix, _ = _filled_rows(wv)
    index = pandas.Index(keys, name="key", tupleize_cols=False)
    return pandas.DataFrame(matrix, index=index, copy=True)


def _filled_rows(wv: _KeyedRows) -> Vectors:
    """Leave out the rows that are reserved for `add_vector`, whose key is None."""
    keys: Sequence[Hashable] = wv.index_to_key
    rows = [row for row, key in enumerate(keys) if key is not None]
    matrix = wv.vectors if len(rows) == len(wv.vectors) else wv.vectors[rows]
    counts = wv.expandos.get("count")
    if counts is not None:
        counts = counts[rows] if rows and len(counts) > rows[-1] else None
    return Vectors([keys[row] for row in rows], matrix, counts)
