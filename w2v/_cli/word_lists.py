"""word2vec.c's other files, which hold a word and a number on each line: counts and classes."""

import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from w2v._cli.console import UserError
from w2v._cli.inputs import sources
from w2v._cli.outputs import target
from w2v._formats.word2vec.table import count_lines
from w2v._io.atomic import atomic_write
from w2v.models import KeyedVectors, Word2Vec

_END_OF_LINE = "</s>"  # word2vec.c counts line ends as this word.


def read_counts(name: str, options: Namespace) -> dict[str, int]:
    """Read a vocabulary file."""
    counts: dict[str, int] = {}
    for padded, count in count_lines(sources([name])[0], options.encoding, options.errors):
        word = padded.strip(" \t")
        counts[word] = counts.get(word, 0) + count
    counts.pop(_END_OF_LINE, None)
    if not counts:
        raise UserError(f"{name} holds no words")
    return counts


def write_counts(name: str, model: Word2Vec, for_word2vec_c: bool) -> None:
    """Write a vocabulary file. word2vec.c takes its first word for the line end, whatever it is."""
    counts: Counter[Hashable] = Counter(
        {_END_OF_LINE: model.corpus_count} if for_word2vec_c else {}
    )
    counts.update(dict(zip(model.wv.index_to_key, model.wv.expandos["count"], strict=True)))
    _write(name, counts, counts.values())


def write_classes(name: str, vectors: KeyedVectors, classes: int) -> None:
    """Group the keys by k-means on their directions, and write each one's class."""
    from scipy.cluster.vq import kmeans2

    units = vectors.get_normed_vectors()
    # Each class starts at the common word that is least like the earlier starts, because k-means
    # may never separate two classes that start in one cluster.
    common, starts = units[: 20 * classes], [0]
    likeness = np.full(len(common), -np.inf)
    while len(starts) < min(classes, len(units)):
        likeness = np.maximum(likeness, common @ common[starts[-1]])
        starts.append(int(likeness.argmin()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A class may end up empty, which does no harm.
        _, labels = kmeans2(units, units[starts], iter=10, minit="matrix")
    _write(name, vectors.index_to_key, labels.tolist())


def _write(name: str, keys: Iterable[Hashable], numbers: Iterable[int]) -> None:
    with atomic_write(target(name)) as file:
        for key, number in zip(keys, numbers, strict=True):
            file.write(f"{key} {number}\n".encode())
