"""Giving each document tag a row. Integer tags come first, as their own rows."""

import numpy as np

from w2v._system.memory import check_fits
from w2v._system.messages import warn
from w2v._vocab.tags import TagRows, TagSummary, is_own_row
from w2v._vocab.words import Keys

_COUNTS = ("word_count", "doc_count")
_BYTES_PER_KEY = 40
_MANY_DOCUMENTS = 100


def tag_rows(keys: Keys) -> TagRows:
    """Say where the tags are. Only those that are not their own rows are in `key_to_index`."""
    named = keys.key_to_index
    first_name = next((row for tag, row in named.items() if tag != row), len(keys.index_to_key))
    return TagRows(named, first_name)


def set_tags(keys: Keys, tags: TagSummary, update: bool, row_bytes: int) -> np.ndarray:
    """Give `keys` these tags, beside its own if updating, and return the new index of each old row.

    Rows move when integer tags are added after named ones. `row_bytes` is a vector's memory.
    """
    old_keys, old_integers = (keys.index_to_key, tag_rows(keys).int_limit) if update else ([], 0)
    integers = max(old_integers, tags.max_int + 1)
    check_fits(
        integers * (_BYTES_PER_KEY + row_bytes),
        f"An integer tag is its own row, so the tag {tags.max_int:,}",
        "Number the documents from 0, pass tags as strings, or set {dv_mapfile}.",
    )
    if integers - old_integers > max(2 * tags.distinct_ints, 1000):
        warn(
            f"An integer tag is its own row, so {tags.distinct_ints:,} tags take {integers:,} "
            f"rows, most of them zeros. To save memory, number them from 0, or use strings."
        )
    names = list(dict.fromkeys([*old_keys[old_integers:], *tags.names]))
    names = [name for name in names if not is_own_row(name, integers)] if integers else names
    columns = dict(keys.expandos) if update else {}
    keys.index_to_key = [*range(integers), *names]
    keys.key_to_index = {name: row for row, name in enumerate(names, integers)}
    rows_of = TagRows(keys.key_to_index, integers).rows_of_names
    moves = np.concatenate([np.arange(old_integers), rows_of(old_keys[old_integers:])])
    keys.expandos = {}
    for name, column in columns.items():
        keys.expandos[name] = np.zeros(integers + len(names), column.dtype)
        keys.expandos[name][moves] = column
    if tags.names:
        rows = rows_of(tags.names)
        for name, counts in zip(_COUNTS, (tags.word_counts, tags.doc_counts), strict=True):
            zeros = np.zeros(len(keys.index_to_key), np.int64)
            keys.expandos.setdefault(name, zeros)[rows] += counts
    return moves


def shared_tag_rates(keys: Keys, total_words: int) -> np.ndarray | None:
    """Return how often each tag that many documents share is trained, per corpus token."""
    if not keys.expandos.keys() >= set(_COUNTS):
        return None
    shared = keys.expandos["doc_count"] > _MANY_DOCUMENTS
    return keys.expandos["word_count"] * shared / max(1, total_words)
