"""Vectors found by key: lookup, similarity queries, evaluation and word2vec files."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from w2v.models._keyed_evaluation import KeyedEvaluation
from w2v.models._keyed_table import Key, prep_vectors
from w2v.vectors.word2vec.reader import open_vectors
from w2v.vectors.word2vec.table import read_counts, read_table
from w2v.vectors.word2vec.writer import write_vectors

__all__ = [
    "REAL",
    "CompatVocab",
    "Doc2VecKeyedVectors",
    "EuclideanKeyedVectors",
    "KeyedVectors",
    "Vocab",
    "Word2VecKeyedVectors",
    "load_word2vec_format",
    "prep_vectors",
    "pseudorandom_weak_vector",
]

logger = logging.getLogger(__name__)

REAL = np.float32


def _deprecated(old: str, new: str) -> None:
    warnings.warn(f"{old} is deprecated: use {new}", DeprecationWarning, stacklevel=3)


def _removed(old: str, new: str, setter: Callable[[Any, Any], None] | None = None) -> property:
    """Make a gensim 3 attribute that names its replacement. Old pickles still assign to some."""

    def refuse(*_: Any) -> NoReturn:
        raise AttributeError(f"{old} was removed in gensim 4: use {new}")

    return property(refuse, setter or refuse, doc=f"Removed: use {new}.")


def _set_keys(table: KeyedVectors, keys: list[Any]) -> None:
    table.index_to_key = keys


class KeyedVectors(KeyedEvaluation):
    """Vectors found by key, as in a model's `wv` and `dv`, without the state needed to train.

    `KeyedVectors(vector_size, count)` reserves `count` rows of `dtype` for `add_vector`.

    Attributes:
        vectors: The matrix, with a row for each key. It may be written to or replaced.
        index_to_key: The keys, in row order.
        key_to_index: The row of each key.
        expandos: An array for each per-key attribute, such as "count".
    """

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Write keys, vectors and attributes to one file, for `load`. See `SaveLoad.save`."""
        super().save(*args, **kwargs)

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> KeyedVectors:
        """Return a new table of those `keys` that are known, in their order.

        Its "count" falls with the row, unless `copy_vecattrs` brings the attributes along.
        `allow_inference` lets a subclass that can make vectors for unknown keys do so.
        """
        has_vector = self.__contains__ if allow_inference else self.has_index_for
        chosen = list(filter(has_vector, dict.fromkeys(keys)))
        table = KeyedVectors(self.vector_size, dtype=self.vectors.dtype)
        if chosen:
            table._fill({key: row for row, key in enumerate(chosen)}, self[chosen])
        if copy_vecattrs:
            rows = np.array([self.get_index(key, -1) for key in chosen], np.int64)
            for attr, values in self.expandos.items():
                table.expandos[attr] = np.zeros(len(rows), values.dtype)
                table.expandos[attr][rows >= 0] = values[rows[rows >= 0]]
        return table

    def _fill(self, key_to_index: dict[Any, int], vectors: np.ndarray) -> None:
        """Take over rows that come without counts, and make counts up that keep their order."""
        self.key_to_index, self.index_to_key = key_to_index, list(key_to_index)
        self.vectors, self.next_index = vectors, len(vectors)
        self.expandos["count"] = np.arange(len(vectors), 0, -1, dtype=np.int64)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
        *,
        errors: str | None = None,
    ) -> KeyedVectors:
        """Load a word2vec text or `binary` file, a GloVe file or a fastText .vec file.

        Args:
            fname: A path, a URL or an open file, compressed or not.
            fvocab: A file of "key count" lines. Without it, counts fall from the number of rows.
            binary: Whether the file is in word2vec's binary format.
            encoding: The encoding of the keys.
            unicode_errors: What to do with bytes that are not valid in it, as in `bytes.decode`.
            limit: Read only this many rows.
            datatype: The type of the matrix. `numpy.float16` halves its memory.
            no_header: Take the first line as a row even if it is two integers. Other text
                without a header is recognised unaided.
            errors: Another name for `unicode_errors`.

        Raises:
            EOFError: The file holds fewer rows than its header says.
            ValueError: Anything else is wrong with it. The message names the row.
        """
        errors = errors or unicode_errors
        with open_vectors(
            fname,
            binary=binary,
            encoding=encoding,
            errors=errors,
            no_header=no_header,
            limit=limit,
            dtype=datatype,
        ) as reader:
            table = cls(reader.size, 0, dtype=datatype)
            table._fill(*read_table(reader))
        if fvocab is not None:
            table.expandos["count"] = read_counts(fvocab, table.index_to_key, encoding, errors)
        table.add_lifecycle_event(
            "load_word2vec_format",
            msg=f"read {len(table)} vectors of {reader.size} {reader.dtype} from {reader.name}",
            binary=binary,
            encoding=encoding,
        )
        return table

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        *,
        errors: str | None = None,
    ) -> None:
        """Take the vectors of the keys that are also in a word2vec file. No key is added.

        Training scales those keys' updates by `lockf`: 0 freezes them, and 1 lets them learn on.
        Other keys' locks stay as they were. A bad file changes nothing.
        """
        found: dict[int, np.ndarray] = {}
        with open_vectors(
            fname,
            binary=binary,
            encoding=encoding,
            errors=errors or unicode_errors,
            dtype=self.vectors.dtype,
        ) as reader:
            if reader.size != self.vector_size:
                raise ValueError(
                    f"{reader.name} has {reader.size} dimensions, but vector_size is "
                    f"{self.vector_size}"
                )
            for keys, values in reader.blocks():
                for position, row in enumerate(map(self.key_to_index.get, keys)):
                    if row is not None and row not in found:
                        found[row] = values[position].copy()
        self._make_writable()
        for row, vector in found.items():
            self.vectors[row] = vector
        self.norms = None
        locks = np.asarray(getattr(self, "vectors_lockf", 1), np.float32)
        self.vectors_lockf = np.resize(locks, len(self))  # Repeats them, as training does.
        self.vectors_lockf[list(found)] = lockf
        self.add_lifecycle_event(
            "intersect_word2vec_format",
            log_level=logging.INFO if found else logging.WARNING,
            msg=f"took the vectors of {len(found)} of {len(self)} keys from {reader.name}",
        )

    def save_word2vec_format(
        self,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the vectors in word2vec's text or `binary` format, with keys in UTF-8.

        Args:
            fname: A path, a URL or an open file. A name such as "x.gz" is compressed.
            fvocab: Where to write a line of "key count" for each key.
            binary: Write float32 bytes, not text. Keys may then hold no space.
            total_vec: The rows that the header gives, if more will be appended.
            write_header: Whether to begin with the line "rows dimensions".
            prefix: Written before each key.
            append: Add to the files instead of replacing them.
            sort_attr: The attribute by which rows fall, if there is one, and that `fvocab` gets.
        """
        if fvocab is not None and sort_attr not in self.expandos:
            raise ValueError(f"fvocab needs the attribute {sort_attr!r}, which these keys lack")
        rows = self._saving_order(sort_attr)
        keys = [f"{prefix}{self.index_to_key[row]}" for row in rows.tolist()]
        header_rows = len(keys) if total_vec is None else total_vec
        write_vectors(
            fname,
            keys,
            self.vectors,
            rows,
            binary=binary,
            header_rows=header_rows if write_header else None,
            append=append,
            counts_target=fvocab,
            counts=None if fvocab is None else self.expandos[sort_attr],
        )

    def _saving_order(self, sort_attr: str) -> np.ndarray:
        """Return the filled rows: first the keys that are their own rows, then by attribute."""
        filled = [row for row, key in enumerate(self.index_to_key) if key is not None]
        rows = np.array(filled, np.int64)
        if sort_attr in self.expandos:
            self.allocate_vecattrs([sort_attr])
            own = next((at for at, row in enumerate(filled) if self.index_to_key[row] != row), None)
            rest = rows[len(rows) if own is None else own :][::-1]
            # Sorting the reversed rows upwards keeps equals in order and negates nothing.
            rest[:] = rest[np.argsort(self.expandos[sort_attr][rest], kind="stable")]
        return rows

    def word_vec(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """Deprecated: use `get_vector`."""
        _deprecated("word_vec", "get_vector")
        return self.get_vector(*args, **kwargs)

    def words_closer_than(self, word1: Key, word2: Key) -> list[Any]:
        """Deprecated: use `closer_than`."""
        _deprecated("words_closer_than", "closer_than")
        return self.closer_than(word1, word2)

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: use `fill_norms`, or for `replace`, `unit_normalize_all`."""
        _deprecated("init_sims", "fill_norms or unit_normalize_all")
        if replace:
            self.unit_normalize_all()
        else:
            self.fill_norms(force=True)

    def similarity_unseen_docs(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Removed: call `Doc2Vec.similarity_unseen_docs`."""
        raise NotImplementedError("similarity_unseen_docs is a method of the Doc2Vec model")

    index2word = _removed("index2word", "index_to_key", _set_keys)
    index2entity = _removed("index2entity", "index_to_key", _set_keys)
    vectors_norm = _removed("vectors_norm", "get_normed_vectors()", lambda table, value: None)
    vocab = _removed("vocab", "key_to_index, index_to_key and get_vecattr(key, 'count')")


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors


class CompatVocab:
    """A word's attributes as gensim 3 kept them. Instances sort by `count`."""

    def __init__(self, **kwargs: Any) -> None:
        self.count = 0
        vars(self).update(kwargs)

    def __lt__(self, other: CompatVocab) -> bool:
        return self.count < other.count

    def __str__(self) -> str:
        fields = (f"{k}:{v!r}" for k, v in sorted(vars(self).items()) if not k.startswith("_"))
        return f"{type(self).__name__}<{', '.join(fields)}>"


Vocab = CompatVocab


def load_word2vec_format(*args: Any, **kwargs: Any) -> KeyedVectors:
    """Call `KeyedVectors.load_word2vec_format`."""
    return KeyedVectors.load_word2vec_format(*args, **kwargs)


def pseudorandom_weak_vector(
    size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash
) -> np.ndarray:
    """Return a small random vector, decided by `hashfxn(seed_string)` if there is a string."""
    seed = hashfxn(seed_string) & 0xFFFFFFFF if seed_string else None
    draws = np.random.Generator(np.random.SFC64(seed)).random(size)
    return (draws.astype(np.float32) - 0.5) / size
