"""The words that provisional ids stand for, until a vocabulary gives them rows."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from w2v._io.decoding import to_utf8
from w2v._system.threads import run_threads
from w2v._vocab._encoder import encode_tokens
from w2v._vocab._word_table import WordTable, translate


def frozen_table(
    key_to_index: Mapping[Hashable, int], integers: bool = False
) -> tuple[WordTable, NDArray[np.int32]]:
    """Return a table of the keys that text (or integers) could match, and the row of each id."""
    table = WordTable(integers)
    ids = table.freeze(_as_integers(key_to_index) if integers else _as_text(key_to_index))
    rows = np.empty(len(table), np.int32)
    rows[ids[ids >= 0]] = np.fromiter(key_to_index.values(), np.int32, len(ids))[ids >= 0]
    return table, rows


def _as_text(keys: Iterable[Hashable]) -> list[bytes]:
    return [to_utf8(key) if isinstance(key, str) else b"" for key in keys]


def _as_integers(keys: Iterable[Hashable]) -> list[bytes]:
    return [np.int64(key).tobytes() if _is_int64(key) else b"" for key in keys]


def _is_int64(key: Any) -> TypeGuard[int]:
    is_number = isinstance(key, (int, Real))
    return is_number and -(1 << 63) <= key < 1 << 63 and key == int(key)


@dataclass
class SeenWords:
    """A list of words, or a sealed native table of them."""

    words: list[Hashable] | WordTable
    merged_ids: list[NDArray[np.int32]] | None = None
    """For each thread's table, where its words are in `words`. None if there was only one."""

    def rows(self, key_to_index: Mapping[Hashable, int]) -> list[NDArray[np.int32]]:
        """Return, for each thread's table, the vocabulary row of each id, or -1."""
        if isinstance(self.words, list) or 2 * len(self.words) < len(key_to_index):
            rows = encode_tokens(
                self.pick(np.arange(len(self.words), dtype=np.int64)), key_to_index
            )
        else:
            table, row_of_id = frozen_table(key_to_index, self.words.integers)
            rows = translate(table.look_up(self.words), row_of_id)
        return [translate(ids, rows) for ids in self.merged_ids] if self.merged_ids else [rows]

    def pick(self, ids: NDArray[np.int64]) -> list[Hashable]:
        """Return the words that have these ids."""
        if isinstance(self.words, list):
            return [self.words[i] for i in ids.tolist()]
        return self.words.words(ids)


def merge_tables(tables: list[WordTable]) -> list[NDArray[np.int32]]:
    """Merge all into the first, in pairs and in parallel. Return where each one's words went."""
    merged_ids = [np.arange(len(table), dtype=np.int32) for table in tables]
    step = 1

    def merge_pair(pair: int) -> None:
        left = 2 * step * pair
        moved = tables[left].absorb(tables[left + step])
        tables[left + step].seal()
        for index in range(left + step, min(left + 2 * step, len(tables))):
            merged_ids[index] = translate(merged_ids[index], moved)

    while step < len(tables):
        run_threads(len(range(step, len(tables), 2 * step)), merge_pair)
        step *= 2
    return merged_ids
