"""word2vec.c's other files, which hold a word and a number on each line: counts and classes."""

import re
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from w2v._cli.console import UserError
from w2v._cli.inputs import sources
from w2v._cli.outputs import target
from w2v._io.atomic import atomic_write
from w2v._io.decoding import text_lines

_END_OF_LINE = "</s>"  # word2vec.c counts line ends as this word.


def read_counts(name: str, options: Namespace) -> dict[str, int]:
    """Read a vocabulary file."""
    counts: dict[str, int] = {}
    lines = text_lines(sources([name])[0], encoding=options.encoding, errors=options.errors)
    for number, line in enumerate(lines, 1):
        if fields := re.findall(r"[^ \t\r]+", line):  # A word may hold a no-break space.
            if len(fields) != 2 or not fields[1].isdecimal():
                raise UserError(f"{name}, line {number}: {line[:60]!r} is not a word and its count")
            counts[fields[0]] = counts.get(fields[0], 0) + int(fields[1])
    counts.pop(_END_OF_LINE, None)
    if not counts:
        raise UserError(f"{name} holds no words")
    return counts


def write_counts(name: str, model: Any, for_word2vec_c: bool) -> None:
    """Write a vocabulary file. word2vec.c takes its first word for the line end, whatever it is."""
    counts = Counter({_END_OF_LINE: model.corpus_count} if for_word2vec_c else {})
    counts.update(dict(zip(model.wv.index_to_key, model.wv.expandos["count"], strict=True)))
    _write(name, counts, counts.values())


def write_classes(name: str, vectors: Any, classes: int) -> None:
    """Group the keys by k-means on their directions, and write each one's class."""
    from scipy.cluster.vq import kmeans2

    units = vectors.get_normed_vectors()
    # Each class starts at the common word least like the starts so far. Two in one group can stick.
    common, starts = units[: 20 * classes], [0]
    likeness = np.full(len(common), -np.inf)
    while len(starts) < min(classes, len(units)):
        likeness = np.maximum(likeness, common @ common[starts[-1]])
        starts.append(int(likeness.argmin()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A class may end up empty, which does no harm.
        _, labels = kmeans2(units, units[starts], iter=10, minit="matrix")
    _write(name, vectors.index_to_key, labels.tolist())


def _write(name: str, keys: Iterable[Any], numbers: Iterable[int]) -> None:
    with atomic_write(target(name)) as file:
        for key, number in zip(keys, numbers, strict=True):
            file.write(f"{key} {number}\n".encode())
