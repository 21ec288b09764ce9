"""Giving words rows, and each row its count, its subsampling threshold and its Huffman path."""

import re
from collections.abc import Callable, Container, Hashable
from typing import Protocol

import numpy as np

from w2v._vocab import huffman
from w2v._vocab._encoder import encode_tokens
from w2v._vocab.counts import Counts
from w2v._vocab.selection import ALWAYS, Selection

NULL_WORD = "\0"
"""The word that pads a concatenated window past the ends of its text."""
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,39}")


class Keys(Protocol):
    """Keys in the order of their rows, and a column for each of their attributes."""

    index_to_key: list[Hashable]
    key_to_index: dict[Hashable, int]
    expandos: dict[str, np.ndarray]


def set_words(keys: Keys, selection: Selection, by_frequency: bool, null_word: bool) -> None:
    """Replace the vocabulary. Among equal counts, the word first seen later comes first."""
    counts = selection.counts
    order = np.argsort(counts, kind="stable")[::-1] if by_frequency else np.arange(len(counts))
    keys.index_to_key = words = selection.counted.words(selection.kept[order])
    keys.key_to_index = dict(zip(words, range(len(words)), strict=True))
    keys.expandos = {"count": counts[order], "sample_int": selection.thresholds[order]}
    if null_word and words:
        # gensim sorts the null word too: it comes before the other words seen once.
        insert_null_word(keys, int((counts > 1).sum()) if by_frequency else len(words))


def add_words(keys: Keys, selection: Selection) -> None:
    """Append the new words, and add to the counts of the old ones."""
    words, rows_of = selection.counted.words(), keys.key_to_index
    new = [words[i] for i in selection.kept.tolist() if words[i] not in rows_of]
    _check_same_type(new, rows_of, "the model")
    _append(keys, new)
    rows = encode_tokens(words, rows_of)
    keys.expandos["count"][rows[rows >= 0]] += selection.counted.counts[rows >= 0]
    keys.expandos["sample_int"][rows[selection.kept]] = selection.thresholds


def keep_words(keys: Keys, words: list[Hashable], counted: Counts) -> None:
    """Append those of `words` that were not chosen, with the counts that the corpus gives them.

    A word that the corpus lacks has a count of 0, so that it is not even a negative sample.
    """
    old_size = len(keys.index_to_key)
    new = [word for word in dict.fromkeys(words) if word not in keys.key_to_index]
    _check_same_type(new, keys.key_to_index, "the corpus", "init")
    _append(keys, new)
    rows = encode_tokens(counted.words(), keys.key_to_index)
    keys.expandos["count"][rows[rows >= old_size]] = counted.counts[rows >= old_size]
    keys.expandos["sample_int"][old_size:] = ALWAYS


def _append(keys: Keys, new: list[Hashable]) -> None:
    keys.key_to_index.update((word, row) for row, word in enumerate(new, len(keys.index_to_key)))
    keys.index_to_key = words = [*keys.index_to_key, *new]
    keys.expandos = {name: lengthened(column, len(words)) for name, column in keys.expandos.items()}


def _check_same_type(
    new: list[Hashable], known: Container[Hashable], known_from: str, new_from: str = "the corpus"
) -> None:
    """Refuse ids that are integers on one side and strings on the other, and so get two rows."""
    twins = (word for word in new if (other := other_spelling(word)) is not None and other in known)
    if (word := next(twins, None)) is not None:
        raise ValueError(
            f"The id {word!r} of {new_from} is {other_spelling(word)!r} in {known_from}. Give ids "
            "the same type in both: a text or CSV file makes them strings, and Parquet keeps "
            "integers."
        )


def other_spelling(key: Hashable) -> int | str | None:
    """Return "7" for 7, 7 for "7", and None for any key that is not an integer either way."""
    if isinstance(key, str):
        return int(key) if _INTEGER.fullmatch(key) else None
    return str(int(key)) if isinstance(key, int | np.integer) else None


def adopt_tree(keys: Keys, other: Keys) -> None:
    """Take another vocabulary's Huffman paths, so that its nodes keep their meaning."""
    rows = encode_tokens(other.index_to_key, keys.key_to_index)
    new = np.setdiff1d(np.arange(len(keys.index_to_key)), rows)
    order = np.concatenate([rows, new])
    old = other.expandos["point"], other.expandos["code"]
    counts = np.concatenate([counts_of(other), counts_of(keys)[new]])
    grown = huffman.graft(*old, np.maximum(counts, 1))
    keys.expandos["point"], keys.expandos["code"] = (paths[order.argsort()] for paths in grown)


def insert_null_word(keys: Keys, row: int) -> None:
    """Put the padding word at this row, unless it has one."""
    if NULL_WORD not in keys.key_to_index:
        keys.index_to_key.insert(row, NULL_WORD)
        keys.key_to_index.update((w, i) for i, w in enumerate(keys.index_to_key[row:], row))
        keys.expandos = {
            name: np.insert(column, row, name == "count") for name, column in keys.expandos.items()
        }


def counts_of(keys: Keys) -> np.ndarray:
    """Return each word's count."""
    return keys.expandos.get("count", np.zeros(0, np.int64))


def build_tree(
    keys: Keys, tree: Callable[[np.ndarray], huffman.Paths] = huffman.huffman_paths
) -> None:
    """Give each word its Huffman `code`, and its path of inner nodes, `point`."""
    counts = np.maximum(counts_of(keys), 1)  # Counts of 0 would make very long paths.
    keys.expandos["point"], keys.expandos["code"] = tree(counts).split()


def complete_words(keys: Keys, hs: bool) -> None:
    """Make keys that were appended with zeros for their attributes fit for training."""
    columns = keys.expandos
    if not counts_of(keys).all():
        added = (columns["count"] == 0) & (columns["sample_int"] == 0)
        # Subsampling would always drop a word whose threshold is 0.
        if added.any():
            columns["sample_int"] = np.where(added, ALWAYS, columns["sample_int"])
    if hs and len(columns["point"]) and np.isscalar(columns["point"][-1]):
        known = sum(not np.isscalar(path) for path in columns["point"])
        old = columns["point"][:known], columns["code"][:known]
        columns["point"], columns["code"] = huffman.graft(*old, columns["count"])


def copy_keys(source: Keys, target: Keys) -> None:
    """Give `target` its own copy of the keys and their attributes."""
    target.index_to_key, target.key_to_index = list(source.index_to_key), dict(source.key_to_index)
    target.expandos = {name: column.copy() for name, column in source.expandos.items()}


def lengthened(array: np.ndarray, rows: int) -> np.ndarray:
    """Return a copy with zeros after the old rows. They take no memory until they are written."""
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
