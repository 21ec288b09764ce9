"""Vectors found by key: lookup, similarity queries, evaluation and word2vec files."""

from __future__ import annotations

import copy
import logging
import math
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from w2v._formats.names import own as own_class
from w2v._formats.saveload import SaveLoad
from w2v._formats.word2vec.table import read_counts, read_shared, read_table
from w2v._formats.word2vec.writer import saving_order, write_vectors
from w2v._io.opening import File, name_of
from w2v._system.checks import renamed_arguments, whole_number
from w2v._system.messages import Message, warn
from w2v._training.weights import initial_vectors, is_initial
from w2v._vocab._encoder import encode_tokens, token_list
from w2v.models._export import export, to_frame
from w2v.models._guards import Moved
from w2v.models._notebook import memory_size, summary_table
from w2v.vectors import _keys as table
from w2v.vectors import _search as search
from w2v.vectors._alignment import best_rotation
from w2v.vectors._cosine import cosine, row_cosines, row_norms, unit_rows, unit_vector, working_type
from w2v.vectors._evaluation_files import read_pairs
from w2v.vectors._keys import INTEGERS, KEY_TYPES, Key, KeyIndex
from w2v.vectors._queries import (
    Term,
    Terms,
    checked_vector,
    is_vector,
    mean_vector,
    terms_of,
    weighted_terms,
)
from w2v.vectors._row_filter import RowFilter, Selection
from w2v.vectors._search import Cosines, Neighbours, Query, Ranking, Scores, top_k
from w2v.vectors._texts import EncodedTexts, embedding_matrix
from w2v.vectors._transport import movers_distance
from w2v.vectors._word_tests import (
    Correlation,
    Evaluator,
    SectionResult,
    Solver,
    WordTest,
    accuracy,
    log_accuracy,
)
from w2v.vectors.index import VectorIndex

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "REAL",
    "CompatVocab",
    "Doc2VecKeyedVectors",
    "EuclideanKeyedVectors",
    "KeyedVectors",
    "VectorIndex",
    "Vocab",
    "Word2VecKeyedVectors",
    "load_word2vec_format",
    "prep_vectors",
    "pseudorandom_weak_vector",
]

logger = logging.getLogger(__name__)

REAL = np.float32
_ROWS_SAMPLED = 100
_KEYS_SHOWN = 8
_ANALOGY_METHODS = {"3cosadd": "most_similar", "3cosmul": "most_similar_cosmul"}


class _Indexer(Protocol):
    """Another library's index, such as gensim's `AnnoyIndexer`."""

    def most_similar(self, vector: np.ndarray, topn: int, /) -> Neighbours: ...


def _deprecated(old: str, new: str) -> None:
    warn(f"{old} is deprecated: use {new}", DeprecationWarning)


def _removed(old: str, new: str, setter: Callable[[Any, Any], None] | None = None) -> property:
    """Make a gensim 3 attribute that names its replacement. Old pickles still assign to some."""

    def refuse(*_: object) -> NoReturn:
        raise AttributeError(f"{old} was removed in gensim 4: use {new}")

    return property(refuse, setter or refuse, doc=f"Removed: use {new}.")


def _set_keys(vectors: KeyedVectors, keys: list[Key]) -> None:
    vectors.index_to_key = keys


class KeyedVectors(SaveLoad):
    """Vectors found by key, as in a model's `wv` and `dv`, without the state needed to train.

    Every query reads the vectors as they are at that moment. A key without a vector is a
    `KeyError` in any method that does not say otherwise.

    Args:
        vector_size: The dimensions of each vector.
        count: The rows to reserve for `add_vector`.
        dtype: The type of the matrix.
        mapfile_path: Has no effect.

    Attributes:
        vectors: The matrix, with a row for each key. It may be written to or replaced.
        index_to_key: The keys, in row order.
        key_to_index: The row of each key. An integer that is its own row may be absent.
        expandos: An array for each per-key attribute, such as "count".
        norms: The vectors' lengths after `fill_norms`, or None. No query reads them.

    Examples:
        >>> wv = KeyedVectors(2)
        >>> wv.add_vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [0, -1]])
        >>> wv["cat"].tolist(), "cow" in wv
        ([4.0, 3.0], False)
        >>> [(key, round(cosine, 2)) for key, cosine in wv.most_similar("cat")]
        [('dog', 0.96), ('car', -0.6)]
    """

    # Caches are kept out of `__dict__`, which other libraries dump. Like `norms`, each is assigned
    # only once it is complete, so that threads can query at the same time.
    __slots__ = ("_cached_key_index", "_revision")
    _left_untrained = False  # Plain PV-DBOW sets this for its words.

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self.vector_size = vector_size
        self.index_to_key: list[Any] = [None] * count
        self.next_index = 0
        self.key_to_index: dict[Any, int] = {}
        self.vectors: np.ndarray = np.zeros((count, vector_size), dtype=dtype)
        self.norms: np.ndarray | None = None
        self.expandos: dict[str, np.ndarray] = {}
        self.mapfile_path = mapfile_path

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "index_to_key" and not table.is_indexed_by_row(value):
            value = table.as_list(value)
        super().__setattr__(name, value)
        if name == "vectors":
            KeyedVectors._weights_changed(self)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"mapfile_path": None}  # A copy has no file.
        if not isinstance(state.get("index_to_key"), list | np.ndarray | None):
            state["index_to_key"] = table.as_list(self.index_to_key)
        return state

    def _restore(self) -> None:
        KeyedVectors._weights_changed(self)  # Saved lengths may already have been stale.
        defaults = {"expandos": {}, "next_index": 0, "mapfile_path": None}
        vars(self).update(defaults | vars(self))

    def _weights_changed(self) -> None:
        """Drop what was derived from the vectors. An index notices the new `_revision`."""
        self.norms, self._revision = None, object()

    def _before_reading(self) -> None:
        """Raise an error if the vectors are not fit to be given as answers."""
        # Vectors that were assigned or trained since then are no longer initial ones.
        if self._left_untrained and is_initial(self.vectors[:_ROWS_SAMPLED]).all():
            cause = "Plain PV-DBOW trains no word vectors, so these are still random."
            remedy = "Use dv, or word_vec=False when saving, or train with {dbow_words=1}."
            shell = "Use --vectors documents, or train with --dbow-words."
            raise RuntimeError(Message(cause, remedy, shell=shell))

    def _rows(self, rows: slice | np.ndarray) -> np.ndarray:
        """Return some of `vectors`, which a subclass may be able to do without making them all."""
        return self.vectors[rows]

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def _repr_html_(self) -> str:
        """Return the summary that a notebook shows."""
        dtype = self._rows(slice(0)).dtype
        first_keys = ", ".join(map(reprlib.repr, table.as_list(self.index_to_key[:_KEYS_SHOWN])))
        rows = {
            "Keys": f"{len(self):,}",
            "Vector size": self.vector_size,
            "Type": dtype,
            "Memory of the vectors": memory_size(len(self) * self.vector_size * dtype.itemsize),
            "First keys": f"{first_keys}, ..." if len(self) > _KEYS_SHOWN else first_keys,
        }
        return summary_table(type(self).__name__, rows)

    def __len__(self) -> int:
        return len(self.index_to_key)

    # Looking up

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __getitem__(self, key_or_keys: Any) -> np.ndarray:
        """Return one key's vector, or a matrix with a row for each of several keys."""
        if type(key_or_keys) is str or self._key_index().is_one_key(key_or_keys):
            return self.get_vector(key_or_keys)
        vectors = list(map(self.get_vector, key_or_keys))
        if not vectors:
            raise ValueError("no keys were given to look up")
        return np.array(vectors)

    def _key_index(self) -> KeyIndex:
        """Return the `KeyIndex` of `key_to_index` and `index_to_key`, which users may replace."""
        keys: KeyIndex | None = getattr(self, "_cached_key_index", None)
        mapping, listed = self.key_to_index, self.index_to_key
        if keys is None or keys.key_to_index is not mapping or keys.index_to_key is not listed:
            keys = self._cached_key_index = KeyIndex(mapping, listed)
        return keys

    def has_index_for(self, key: Key) -> bool:
        """Tell whether `key` has a row."""
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return the row of `key`, or `default`.

        In a table of ids, 7 and "7" name the same key. In a table of words or of named tags, an
        integer is a row number.

        Raises:
            KeyError: The key is unknown, and `default` is None.
        """
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if (row := self._key_index().row(key, allow_row_number=True)) >= 0:
            return row
        if default is None:
            raise KeyError(self._key_index().missing(key))
        return default

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """Return the vector of `key`, read-only, and at unit length if `norm` is true."""
        self._before_reading()
        vector = self.vectors[self.get_index(key)]
        if norm:
            vector = unit_vector(vector)
        vector.setflags(write=False)
        return vector

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """Return the attribute `attr` of `key`, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def get_normed_vectors(self) -> np.ndarray:
        """Return a new matrix of all the vectors at unit length. Zero vectors stay zero."""
        self._before_reading()
        self.fill_norms(force=True)
        return unit_rows(self.vectors, self.norms)

    def fill_norms(self, force: bool = False) -> None:
        """Set `norms` to the vectors' lengths. Pass `force` after writing into `vectors`."""
        if force or self.norms is None:
            self.norms = row_norms(self.vectors)

    def get_mean_vector(
        self,
        keys: Iterable[Term],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted mean of several vectors.

        Args:
            keys: Keys, vectors, or a mixture.
            weights: A weight for each. By default they are equal.
            pre_normalize: Scale each key's vector to unit length first.
            post_normalize: Scale the mean to unit length.
            ignore_missing: Leave unknown keys out, instead of raising `KeyError`.

        Raises:
            TypeError: `keys` is one string.
            ValueError: There are no keys, or the weights or a vector have the wrong length.
        """
        terms = token_list(keys)
        key_vectors = {
            position: self.get_vector(term)
            for position, term in enumerate(terms)
            if not isinstance(term, np.ndarray) and (not ignore_missing or term in self)
        }
        mean = mean_vector(terms, key_vectors, weights, self._rows(slice(0)), pre_normalize)
        return unit_vector(mean) if post_normalize else mean

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> KeyedVectors:
        """Return a new table of some keys.

        Args:
            keys: Its keys, in order. Unknown ones and repeats are left out.
            allow_inference: Let a subclass that can make vectors for unknown keys do so.
            copy_vecattrs: Bring the attributes along. Otherwise "count" falls with the row.
        """
        has_vector = self.__contains__ if allow_inference else self.has_index_for
        chosen = list(filter(has_vector, dict.fromkeys(token_list(keys))))
        subset = KeyedVectors(self.vector_size, dtype=self._rows(slice(0)).dtype)
        if chosen:
            subset._fill({key: row for row, key in enumerate(chosen)}, self[chosen])
        if copy_vecattrs:
            rows = np.array([self.get_index(key, -1) for key in chosen], np.int64)
            subset.expandos |= table.select(self.expandos, rows)
        return subset

    def aligned_to(self, reference: object) -> KeyedVectors:
        """Return a copy that is rotated into the space of another table, by their shared keys.

        Vectors of separate runs cannot be compared until then. Similarities within the copy stay
        as they were.

        Args:
            reference: `KeyedVectors`, or a model whose `wv` is meant.

        Raises:
            ValueError: The sizes differ, or there are fewer shared keys than dimensions.

        Examples:
            >>> old, new = KeyedVectors(2), KeyedVectors(2)
            >>> old[["a", "b"]], new[["a", "b"]] = [[1, 0], [0, 1]], [[0, 1], [1, 0]]
            >>> new.aligned_to(old)["a"].round().tolist()
            [1.0, 0.0]
        """
        if not isinstance(reference := getattr(reference, "wv", reference), KeyedVectors):
            raise TypeError(f"reference must be vectors or a model, not {reference!r:.60}.")
        if reference.vector_size != self.vector_size:
            sizes = f"{self.vector_size} and {reference.vector_size}"
            raise ValueError(f"The tables have sizes {sizes}. Train both with one vector_size.")
        self._before_reading()
        reference._before_reading()
        rows = reference._key_index().rows(table.as_list(self.index_to_key))
        rotation = best_rotation(self.vectors[rows >= 0], reference.vectors[rows[rows >= 0]])
        aligned = copy.deepcopy(self)
        aligned._rotate(rotation)
        return aligned

    def _rotate(self, rotation: np.ndarray) -> None:
        self.vectors = (self.vectors @ rotation).astype(self.vectors.dtype, copy=False)

    # Editing

    def _fill(self, key_to_index: dict[Any, int], vectors: np.ndarray) -> None:
        """Take over rows that come without counts, and make counts up that keep their order."""
        self.key_to_index, self.index_to_key = key_to_index, list(key_to_index)
        self.vectors, self.next_index = vectors, len(vectors)
        self.expandos["count"] = np.arange(len(vectors), 0, -1, dtype=np.int64)

    def _start_from(self, other: KeyedVectors, freeze: bool) -> np.ndarray:
        """Take the vectors of the keys that both have. Return the row here of each of `other`'s."""
        rows = encode_tokens(other.index_to_key, self.key_to_index)
        self.vectors[rows[rows >= 0]] = other.vectors[rows >= 0]
        if freeze:
            self.vectors_lockf: np.ndarray = np.ones(len(self), np.float32)
            self.vectors_lockf[rows[rows >= 0]] = 0
        return rows

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        """Add or replace the vector of one key, or the vectors of a list of keys."""
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Give `key` its `vector` in the next row reserved by `count`, and return that row.

        A key that has a row keeps it, with the new vector. With no row free, the whole matrix is
        copied: prefer `add_vectors` for many keys.
        """
        if self._key_index().exact_row(key) >= 0:
            self[[key]] = np.reshape(vector, (1, -1))
            return self.get_index(key)
        row = self.next_index
        if row < len(self) and self.index_to_key[row] is None:
            self.vectors = table.writable(self.vectors)
            self.vectors[row] = vector
            self.index_to_key = table.as_list(self.index_to_key)
            self.index_to_key[row], self.key_to_index[key], self.next_index = key, row, row + 1
            return row
        warn(
            "add_vector copies the whole matrix when no row is free: "
            "reserve rows with KeyedVectors(size, count), or call add_vectors once"
        )
        self.add_vectors([key], np.reshape(vector, (1, -1)))
        self.next_index = len(self)
        return self.get_index(key)

    @renamed_arguments(entities="keys")
    def add_vectors(
        self,
        keys: Sequence[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Append a row for each new key.

        Args:
            keys: The keys, which may be any hashable values.
            weights: A vector for each.
            extras: For each attribute to set, a value for each key.
            replace: Also overwrite the vectors of keys that are already present.

        Raises:
            ValueError: `weights` or `extras` has the wrong shape. Nothing is changed.
        """
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        if not keys:
            return
        matrix = np.atleast_2d(np.asarray(weights, dtype=self.vectors.dtype))
        if matrix.shape != (shape := (len(keys), self.vector_size)):
            raise ValueError(f"{len(keys)} keys need weights of shape {shape}, not {matrix.shape}")
        added = table.as_attributes(extras or {}, len(keys))
        types = [str if values.dtype.kind == "U" else values.dtype for values in added.values()]
        self.allocate_vecattrs(added, types)
        self.index_to_key = table.as_list(self.index_to_key)
        new_rows, sources = self._key_index().plan_rows(keys, replace)
        if new_rows:
            grown = np.empty((len(self) + len(new_rows), self.vector_size), self.vectors.dtype)
            grown[: len(self)] = self.vectors
            self.vectors = grown
            self.index_to_key.extend(new_rows)
            self.key_to_index.update(new_rows)
            self.allocate_vecattrs()
        rows, positions = list(sources), list(sources.values())
        self.vectors = table.writable(self.vectors)
        self.vectors[rows] = matrix if positions == list(range(len(keys))) else matrix[positions]
        for name, values in added.items():
            self.expandos[name][rows] = values[positions]

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[DTypeLike] | None = None
    ) -> None:
        """Give `attrs` (by default, all) an array each, of their `types`, with a slot per key.

        Raises:
            TypeError: An attribute already has a type that cannot hold the new one.
        """
        attrs = list(self.expandos if attrs is None else attrs)
        if types is None:
            types = [self.expandos[attr].dtype for attr in attrs]
        table.allocate(self.expandos, zip(attrs, types, strict=False), len(self))

    def set_vecattr(self, key: Key, attr: str, val: object) -> None:
        """Set the attribute `attr` of `key`, such as its "count", to `val`.

        Raises:
            TypeError: The attribute's type, which its first value decided, cannot hold `val`.
        """
        row = self.get_index(key)
        self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr] = table.writable(self.expandos[attr])
        self.expandos[attr][row] = val

    def resize_vectors(self, seed: int = 0) -> None:
        """Give `vectors` and the attributes a row for each key. `seed` draws the new vectors."""
        shape = (len(self), self.vector_size)
        self.vectors = prep_vectors(shape, self.vectors, seed, self.vectors.dtype)
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        """Put the keys in order of falling "count"; among equals, later keys come first."""
        if not len(self):
            return
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        self.allocate_vecattrs()
        keys = table.as_list(self.index_to_key)
        filled = np.flatnonzero(~self._key_index().reserved()[order])
        self.index_to_key = [keys[row] for row in order.tolist()]
        self.key_to_index = {self.index_to_key[row]: row for row in filled.tolist()}
        self.expandos |= table.select(self.expandos, order)
        self._reorder(order)

    def _reorder(self, order: np.ndarray) -> None:
        if len(self.vectors):
            self.vectors = self.vectors[order]
        if len(getattr(self, "vectors_lockf", ())) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]

    def unit_normalize_all(self) -> None:
        """Scale every vector to unit length, in place. Training cannot sensibly go on after."""
        self.vectors = table.writable(self.vectors)
        unit_rows(self.vectors, out=self.vectors)
        self.fill_norms()

    # Searching

    def _query(self, positive: Terms, negative: Terms = None) -> Query:
        if negative is None and isinstance(positive, KEY_TYPES):
            return Query(self.get_vector(positive, norm=True), {self.get_index(positive, -1)})
        if negative is None and is_vector(positive):
            return Query(unit_vector(checked_vector(positive, self.vectors)), set())
        terms, weights = weighted_terms(positive, negative, self._key_index())
        if weights == [1] and isinstance(terms[0], KEY_TYPES):
            return self._query(terms[0])
        vector = self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False)
        return Query(vector, self._own_rows(terms))

    def _own_rows(self, terms: list[Term]) -> set[int]:
        return {self.get_index(term, -1) for term in terms if not isinstance(term, np.ndarray)}

    def _row_filter(
        self,
        among: Selection = None,
        exclude: Selection = None,
        start: int = 0,
        stop: int | None = None,
    ) -> RowFilter:
        """Return the rows from `start` to `stop` that are `among` and not in `exclude`."""
        self._before_reading()
        span = range(min(len(self.index_to_key), len(self.vectors)))[start : stop or None]
        return RowFilter.of(self._key_index(), span, among, exclude)

    def _top_keys(
        self, rank: Callable[[RowFilter], list[Ranking]], row_filter: RowFilter
    ) -> list[Neighbours]:
        """Return the rankings of `rank(row_filter)`, with keys in place of rows."""
        keys, rankings = self.index_to_key, rank(row_filter)
        # Finding the reserved rows takes a pass over the keys, so it waits until one turns up.
        if any(keys[row] is None for ranking in rankings for row, _ in ranking):
            rankings = rank(row_filter.without(np.flatnonzero(self._key_index().reserved())))
        return [[(keys[row], score) for row, score in ranking] for ranking in rankings]

    def _nearest(
        self,
        queries: list[Query],
        topn: int,
        row_filter: RowFilter,
        indexer: VectorIndex | _Indexer | None,
    ) -> list[Neighbours]:
        if not (indexer is None or isinstance(indexer, VectorIndex)):
            return [indexer.most_similar(query.vector, topn) for query in queries]
        # Programs written for gensim read `norms` after a query, and a whole pass has them free.
        cosines = Cosines(self.vectors, queries, keep_norms=self.norms is None)
        if indexer and indexer.is_current(self._key_index(), cosines.vectors, self._revision):
            return self._top_keys(partial(indexer.top_k, cosines, topn), row_filter)
        found = self._top_keys(partial(top_k, cosines, topn), row_filter)
        if cosines.norms is not None:
            self.norms = cosines.norms
        return found

    def _cosines(self, query: np.ndarray, rows: range) -> np.ndarray:
        self._before_reading()
        norms = np.empty(len(rows), working_type(self.vectors))
        cosines = row_cosines(self.vectors, query, rows, norms)
        if len(norms) == len(self.vectors):
            self.norms = norms
        return cosines

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: VectorIndex | _Indexer | None = None,
        *,
        among: Selection = None,
        exclude: Selection = None,
    ) -> Any:
        """Find the keys nearest the mean of `positive` less `negative`, other than their own.

        Args:
            positive: A key, a vector, or a list of keys, vectors and (key, weight) pairs.
            negative: The same, to subtract. A pair's weight carries its own sign.
            topn: How many to find.
            clip_start: The first row to search.
            clip_end: The row at which to stop.
            restrict_vocab: Search this many first rows instead: usually the commonest words.
            indexer: An index from `build_index`, or any object whose `most_similar(vector, topn)`
                does the search.
            among: Search only these: keys, or a mask with True or False for each row.
            exclude: Leave these out: keys, or such a mask.

        Returns:
            (key, cosine) pairs, best first. With `topn=None`, an array of every row's cosine, which
            is minus infinity for those that `among` or `exclude` leaves out.

        Raises:
            ValueError: The query or `among` is empty, a vector is not finite or not of this size,
                a mask has the wrong length, or the index was built for other keys.

        Examples:
            >>> wv = KeyedVectors(2)
            >>> wv[["man", "woman", "king", "queen", "boy"]] = [
            ...     [1, 0], [0, 1], [5, 1], [1, 5], [5, -1]]
            >>> wv.most_similar(["king", "woman"], ["man"])[0][0]
            'queen'
            >>> [key for key, _ in wv.most_similar("king", among=["boy", "queen"])]
            ['boy', 'queen']
        """
        if topn is not None and topn < 1:
            return []
        query = self._query(positive, negative)
        start, stop = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end)
        row_filter = self._row_filter(among, exclude, start, stop)
        if topn is not None:
            _check_indexer(indexer, among, exclude)
            return self._nearest([query], topn, row_filter, indexer)[0]
        rows = range(len(self.vectors))[start : stop or None]
        if among is None and exclude is None:
            return self._cosines(query.vector, rows)
        allowed = np.asarray(row_filter.allowed_rows(), np.int64)
        cosines = np.full(len(rows), -np.inf, working_type(self.vectors))
        cosines[allowed - rows.start] = row_cosines(self.vectors, query.vector, allowed)
        return cosines

    def most_similar_batch(
        self,
        queries: Iterable[Terms],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        indexer: VectorIndex | _Indexer | None = None,
        among: Selection = None,
        exclude: Selection = None,
    ) -> list[Neighbours]:
        """Return `most_similar` for each query, many times faster than a loop, in float32.

        Args:
            queries: Any iterable of what `positive` takes, or a matrix of vectors.
            topn: How many keys to find for each.
            restrict_vocab: Search only this many first rows.
            indexer: An index to search with, as for `most_similar`.
            among: The keys to search, or a mask of rows, for all the queries.
            exclude: The keys to leave out, or a mask of rows.

        Raises:
            ValueError: As for `most_similar`.
            TypeError: `queries` is a single query, or `topn` is not an integer.
        """
        is_key = isinstance(queries, str | bytes | tuple) and self._key_index().is_one_key(queries)
        if is_key or (is_vector(queries) and np.asarray(queries).dtype.kind == "f"):
            raise TypeError("expected several queries: for a single one, call most_similar")
        if not isinstance(topn, INTEGERS):
            raise TypeError(f"topn must be an integer, not {topn!r}")
        if topn < 1:
            return [[] for _ in queries]
        row_filter = self._row_filter(among, exclude, stop=restrict_vocab)
        _check_indexer(indexer, among, exclude)
        asked, answers = map(self._query, queries), []
        while batch := list(islice(asked, search.QUERIES_AT_ONCE)):
            answers += self._nearest(batch, topn, row_filter, indexer)
        return answers

    def build_index(self, recall: float = 0.95) -> VectorIndex:
        """Return an approximate index, which makes `most_similar` fast in a large table.

        Args:
            recall: The share of the true ten nearest keys to find, at least. More is slower.

        Returns:
            An index to pass as `indexer=`. Its `recall` is what it reached on a sample of keys.

        Raises:
            ImportError: faiss, the extra `index`, is not installed.
            ValueError: There are no vectors, or `recall` is not between 0 and 1.

        Examples:
            >>> wv = KeyedVectors(2)
            >>> wv.add_vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [0, -1]])
            >>> index = wv.build_index()
            >>> index.recall, wv.most_similar("cat", indexer=index)[0][0]
            (1.0, 'dog')
        """
        self._before_reading()
        return VectorIndex(self.index_to_key, self.vectors, recall)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one `key`, with its `topn` and `restrict_vocab`."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one `word`, with its `topn` and `restrict_vocab`."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one `vector`, with its `topn` and `restrict_vocab`."""
        term = vector if self._key_index().is_one_key(vector) else np.asarray(vector)
        return self.most_similar([term], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """As `most_similar`, but multiply and divide similarities (Levy and Goldberg's 3CosMul).

        This keeps one large similarity from drowning the others in an analogy. `positive` and
        `negative` take no weights; `topn`, `restrict_vocab` and the result are the same.

        Raises:
            ValueError: `positive` is empty.
        """
        if topn is not None and topn < 1:
            return []
        factors, divisors = (terms_of(side, self._key_index()) for side in (positive, negative))
        if not factors:
            raise ValueError("most_similar_cosmul needs at least one positive key or vector")
        rows = range(len(self.vectors))[: restrict_vocab or None]

        def similarity(term: Term) -> np.ndarray:
            vector = term if isinstance(term, np.ndarray) else self.get_vector(term, norm=True)
            return (1 + self._cosines(checked_vector(vector, self.vectors), rows)) / 2

        product = np.asarray(math.prod(map(similarity, factors)))
        scores = product / (math.prod(map(similarity, divisors)) + 1e-6)
        if topn is None:
            return scores
        row_filter = RowFilter(rows[: len(self)]).without([*self._own_rows(factors + divisors)])
        return self._top_keys(partial(top_k, Scores(scores[np.newaxis]), topn), row_filter)[0]

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Any:
        """Return the key in `keys_list` that is most similar to `key1`."""
        return max(token_list(keys_list), key=lambda key: self.similarity(key1, key))

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        """Return the keys that are closer to `key1` than `key2` is, in row order."""
        distances = self.distances(key1)
        own, other = self.get_index(key1, -1), self.get_index(key2, -1)
        limit = distances[other] if other >= 0 else self.distances(key1, [key2])[0]
        rows = np.flatnonzero((distances[: len(self)] < limit) & ~self._key_index().reserved())
        return [self.index_to_key[row] for row in rows.tolist() if row != own]

    def rank(self, key1: Key, key2: Key) -> int:
        """Return the rank of `key2` among the neighbours of `key1`, counting from 1."""
        return len(self.closer_than(key1, key2)) + 1

    # Comparing

    def _known_words(self, words: Iterable[Key], log_level: int) -> list[Key]:
        words = token_list(words)
        if unknown := [word for word in words if word not in self]:
            text = "left out %d words without vectors: %.200s"
            logger.log(log_level, text, len(unknown), unknown)
        return [word for word in words if word in self]

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Any]]:
        """Return (similarity to their mean, word) for the known `words`, most central first.

        `use_norm` scales their vectors to unit length first.

        Raises:
            ValueError: None of the words is known.
        """
        known = self._known_words(words, logging.WARNING)
        if not known:
            raise ValueError("none of the words has a vector")
        vectors = np.array([self.get_vector(word, norm=use_norm) for word in known])
        scores = vectors @ self.get_mean_vector(vectors, post_normalize=True)
        ranked = zip(scores, known, strict=True)
        return sorted(ranked, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Any:
        """Return the one of `words` least like the others: the last of `rank_by_centrality`."""
        return self.rank_by_centrality(words)[-1][1]

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Return the cosine of `vector_1` with each row of `vectors_all`."""
        return row_cosines(np.asarray(vectors_all), unit_vector(np.asarray(vector_1)))

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> np.ndarray:
        """Return the cosine distances from `word_or_vector` to `other_words`, or to every key."""
        self._before_reading()
        if self._key_index().is_one_key(word_or_vector):
            vector = self.get_vector(word_or_vector)
        else:
            vector = checked_vector(word_or_vector, self.vectors)
        words = [] if other_words is None else token_list(other_words)
        if not words:
            return 1 - self.cosine_similarities(vector, self.vectors)
        rows = [self.get_index(word, -1) for word in words]
        return 1 - self.cosine_similarities(
            vector, self[words] if -1 in rows else self.vectors[rows]
        )

    def distance(self, w1: Key, w2: Key) -> np.floating:
        """Return 1 less the cosine similarity of the keys `w1` and `w2`."""
        return 1 - self.similarity(w1, w2)

    def similarity(self, w1: Key, w2: Key) -> np.floating:
        """Return the cosine similarity of the keys `w1` and `w2`: 0 if either vector is zero."""
        return cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.floating:
        """Return the cosine of the mean vectors of the known keys in `ws1` and in `ws2`.

        Raises:
            ZeroDivisionError: A list is empty.
        """
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("an empty list of keys has no mean vector")
        return cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Return the similarity of `wa` and `wb` over the sum for the `topn` neighbours of `wa`.

        Raises:
            ValueError: `wa` has no neighbours.
        """
        neighbours = self.similar_by_word(wa, topn)
        if not neighbours:
            raise ValueError(f"{wa!r} has no neighbours to compare with at topn={topn}")
        total = sum(score for _, score in neighbours)
        return float(self.similarity(wa, wb)) / total if total else 0.0

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Return the Word Mover's Distance between the words of `document1` and `document2`.

        Unknown words are left out, and a document with no known word is infinitely far away.
        `norm` scales the vectors to unit length. Installing POT makes this faster.
        """
        bags = [Counter(self._known_words(text, logging.INFO)) for text in (document1, document2)]
        if not all(bags):
            logger.warning("a document has no known word, so its distance is infinite")
            return math.inf
        sources, targets = (np.array([self.get_vector(w, norm=norm) for w in bag]) for bag in bags)
        supply, demand = (np.array(list(bag.values())) for bag in bags)
        return movers_distance(sources, supply, targets, demand)

    # Evaluating

    def _evaluator(
        self, restrict_vocab: int | None, case_insensitive: bool, dummy4unknown: bool
    ) -> Evaluator:
        self._before_reading()
        keys, vectors = self.index_to_key, self.vectors
        return Evaluator(keys, vectors, restrict_vocab, case_insensitive, dummy4unknown)

    def _solver(self, function: Callable[..., Neighbours], searched: int) -> Solver:
        """Return a solver that puts each analogy to a user's `similarity_function`."""

        def ask(rows: np.ndarray, count: int) -> list[int]:
            a, b, c = (self.index_to_key[row] for row in rows)
            found = function(positive=[b, c], negative=[a], topn=count, restrict_vocab=searched)
            return [self.get_index(key) for key, _ in found]

        return lambda questions, count: [ask(rows, count) for rows in questions]

    def evaluate_word_analogies(
        self,
        analogies: File,
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str | Callable[..., Neighbours] = "most_similar",
        *,
        encoding: str = "utf8",
        errors: str = "strict",
    ) -> tuple[float, list[SectionResult]]:
        """Score the vectors on questions of the form "a is to b as c is to d".

        Args:
            analogies: A path, URL or open file with four words a line, under any ": headings".
            restrict_vocab: Only this many first keys take part.
            case_insensitive: Take all the spellings of a word for its earliest.
            dummy4unknown: Count a question with an unknown word as wrong, not leave it out.
            similarity_function: "most_similar", "most_similar_cosmul", or another method's name
                or a function with their arguments.
            encoding: The file's encoding.
            errors: What to do with bytes that are not valid in it, as in `bytes.decode`.

        Returns:
            The share answered rightly, and for each section and then the total, a dictionary of
            "section", "correct" and "incorrect".

        Raises:
            ValueError: The file has no questions, or `similarity_function` is unknown.
        """
        evaluator = self._evaluator(restrict_vocab, case_insensitive, dummy4unknown)
        function: object = similarity_function
        if isinstance(function, str):
            function = getattr(self, _ANALOGY_METHODS.get(function.lower(), function), None)
        if not callable(function):
            raise ValueError(
                f"similarity_function={similarity_function!r} is not a method: "
                "use 'most_similar' or 'most_similar_cosmul'"
            )
        test = WordTest.of_analogies(analogies, encoding, errors)
        # This class's own two methods have a fast form, which answers all the questions at once.
        multiply = function == KeyedVectors.most_similar_cosmul.__get__(self)
        if multiply or function == KeyedVectors.most_similar.__get__(self):
            results = evaluator.analogies(test, multiply=multiply)
        else:
            results = evaluator.analogies(test, solver=self._solver(function, len(evaluator.words)))
        return accuracy(results[-1]), results

    def evaluate_word_pairs(
        self,
        pairs: File,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        *,
        errors: str = "strict",
        column: int | str | None = None,
    ) -> tuple[Correlation, Correlation, float]:
        """Correlate the cosines of pairs of words with people's ratings of them.

        Args:
            pairs: A path, URL or open file whose lines are two words and a rating.
            delimiter: What stands between them. None is any white space. With the default, a file
                that has no tabs shows its own.
            encoding: The file's encoding.
            restrict_vocab: Only this many first keys are known.
            case_insensitive: Take all the spellings of a word for its earliest.
            dummy4unknown: Give a pair with an unknown word the cosine 0, not leave it out.
            errors: What to do with bytes that are not valid, as in `bytes.decode`.
            column: The ratings' heading, or their position counting from 0. By default they are the
                only column of numbers, or the one whose heading names a rating.

        Returns:
            Pearson's and Spearman's results, each a coefficient and a p-value, and the percentage
            of pairs with an unknown word.

        Raises:
            ValueError: The file has fewer than two rated pairs of known words, or needs `column`.
        """
        evaluator = self._evaluator(restrict_vocab, case_insensitive, dummy4unknown)
        test = WordTest(name_of(pairs), read_pairs(pairs, delimiter, encoding, errors, column))
        pearson, spearman, unknown = evaluator.pairs(test)
        self.log_evaluate_word_pairs(pearson, spearman, unknown, test.name)
        return pearson, spearman, unknown

    @staticmethod
    def log_accuracy(section: SectionResult) -> None:
        """Log the share of right answers in a `section` from `evaluate_word_analogies`."""
        log_accuracy(section)

    @staticmethod
    def _log_evaluate_word_analogies(section: SectionResult) -> float:
        """Log and return a section's accuracy, for programs that call gensim's private method."""
        log_accuracy(section)
        return accuracy(section)

    @staticmethod
    def log_evaluate_word_pairs(
        pearson: Correlation, spearman: Correlation, oov: float, pairs: object
    ) -> None:
        """Log `pearson`, `spearman` and `oov`, the results of `evaluate_word_pairs(pairs)`."""
        text = "%s: Pearson %.4f, Spearman %.4f; %.1f%% of pairs have an unknown word"
        logger.info(text, pairs, pearson[0], spearman[0], oov)

    # As input to other models

    def mean_vectors(
        self,
        texts: Iterable[Iterable[Key]],
        *,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return a matrix of each text's `get_mean_vector`, many times faster than a loop.

        A text without a known word gets zeros, with a warning. An integer is only ever a key.

        Args:
            texts: Lists of tokens, or `TaggedDocument`s: any iterable, or a reader.
            pre_normalize: Scale each word's vector to unit length first.
            post_normalize: Scale each mean to unit length.
            ignore_missing: Leave unknown words out, instead of raising `KeyError`.

        Raises:
            ValueError: There are no texts.
            TypeError: A text is a string.

        Examples:
            >>> wv = KeyedVectors(2)
            >>> wv[["cat", "dog"]] = [[1, 0], [0, 1]]
            >>> wv.mean_vectors([["cat", "dog"], ["a", "cat"]]).tolist()
            [[0.5, 0.5], [1.0, 0.0]]
        """
        self._before_reading()
        encoded = EncodedTexts.read(texts, self._key_index())
        vectors, known = self._rows(encoded.rows), encoded.rows >= 0
        for position in np.flatnonzero(~known).tolist():
            word = encoded.words[position]
            # FastText makes a vector for any word. An unknown item id must not be taken for a row.
            if not isinstance(word, INTEGERS) and word in self:
                vectors[position], known[position] = self.get_vector(word), True
        if not ignore_missing:
            encoded.check_known(known)
        means = encoded.means(vectors, known, pre_normalize)
        return unit_rows(means, out=means) if post_normalize else means

    def embedding_matrix(self) -> np.ndarray:
        """Return float32 weights for a neural network's embedding layer; see `encode_texts`.

        Row 0 is zeros, for padding. Row 1 is the mean vector, for unknown words. `vectors` follow.
        """
        self._before_reading()
        return embedding_matrix(self.vectors, ~self._key_index().reserved())

    def encode_texts(
        self,
        texts: Iterable[Iterable[Key]],
        length: int | None = None,
        *,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return an int64 matrix of each text's rows of `embedding_matrix`, padded with 0.

        Args:
            texts: As for `mean_vectors`, whose errors are the same too.
            length: Cut or pad each text, at its end, to this length. By default, the longest's.
            ignore_missing: Give unknown words the id 1, instead of raising `KeyError`.

        Examples:
            >>> wv = KeyedVectors(2)
            >>> wv[["cat", "dog"]] = [[1, 0], [0, 1]]
            >>> wv.encode_texts([["a", "cat", "dog"], ["dog"]]).tolist()
            [[1, 2, 3], [3, 0, 0]]
        """
        length = None if length is None else whole_number("length", length, 1)
        encoded = EncodedTexts.read(texts, self._key_index())
        if not ignore_missing:
            encoded.check_known(encoded.rows >= 0)
        return encoded.padded_ids(length)

    def to_frame(self) -> pd.DataFrame:
        """Return a copy as a pandas data frame, indexed by key, with a column a dimension."""
        self._before_reading()
        return to_frame(self)

    # Files

    def export(self, path: File, format: str | None = None) -> None:
        """Write the vectors for other programs.

        Args:
            path: A path, a URL or an open binary file. A name such as "x.csv.gz" is compressed.
            format: "npz", "parquet", "csv", "binary", "text", "glove", "vectors", "projector",
                "gensim" or "fasttext". By default it follows from the name's ending: .npz,
                .parquet, .csv, .bin, .txt, .glove, .kv, .tsv or .gensim.

        Raises:
            ValueError: The format is unknown, or a key or a value could not be read back.
            ImportError: Parquet and CSV need the extra `tables`.
        """
        self._before_reading()
        export(self, path, format)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Write keys, vectors and attributes to one file, with the arguments of `SaveLoad.save`."""
        super().save(*args, **kwargs)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
        *,
        errors: str | None = None,
    ) -> KeyedVectors:
        """Return the vectors in a word2vec text or binary file, a GloVe file or a fastText .vec.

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
        index, vectors = read_table(fname, binary, encoding, errors, no_header, limit, datatype)
        loaded = cls(vectors.shape[1], 0, dtype=datatype)
        loaded._fill(index, vectors)
        if fvocab is not None:
            loaded.expandos["count"] = read_counts(fvocab, loaded.index_to_key, encoding, errors)
        what = f"{len(loaded)} vectors of {loaded.vector_size} {vectors.dtype}"
        loaded.add_lifecycle_event(
            "load_word2vec_format",
            msg=f"read {what} from {name_of(fname)}",
            binary=binary,
            encoding=encoding,
        )
        return loaded

    def intersect_word2vec_format(
        self,
        fname: File,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        *,
        errors: str | None = None,
    ) -> None:
        """Take the vectors of the keys that are also in a word2vec file. No key is added.

        Training scales those keys' updates by `lockf`: 0 freezes them, and 1 lets them learn on.
        `fname`, `binary`, `encoding`, `unicode_errors` and `errors` are `load_word2vec_format`'s.

        Raises:
            ValueError: The file is bad, has none of the keys, or has vectors of another size.
                Nothing is changed.
        """
        errors = errors or unicode_errors
        rows, found = read_shared(fname, binary, encoding, errors, self.key_to_index, self.vectors)
        if not rows:
            raise ValueError(
                f"{name_of(fname)} has none of these {len(self):,} keys. Build the vocabulary "
                "first, and give its words the case and the type that the file's have."
            )
        self.vectors = table.writable(self.vectors)
        self.vectors[rows] = found
        locks = np.asarray(getattr(self, "vectors_lockf", 1), np.float32)
        self.vectors_lockf = np.resize(locks, len(self))  # Training repeats a short array too.
        self.vectors_lockf[rows] = lockf
        self.add_lifecycle_event(
            "intersect_word2vec_format",
            msg=f"took the vectors of {len(rows)} of {len(self)} keys from {name_of(fname)}",
        )

    def save_word2vec_format(
        self,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
        *,
        newlines: bool = False,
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
            newlines: End each binary row with a line feed, as word2vec.c does and gensim does not.

        Raises:
            ValueError: A key or a value could not be read back. Nothing is written.

        Examples:
            >>> wv = KeyedVectors(2)
            >>> wv["cat"] = [0.5, 1]
            >>> wv.save_word2vec_format("vectors.bin", binary=True)
            >>> KeyedVectors.load_word2vec_format("vectors.bin", binary=True)["cat"].tolist()
            [0.5, 1.0]
        """
        self._before_reading()
        if sort_attr in self.expandos:
            self.allocate_vecattrs([sort_attr])
        elif fvocab is not None:
            raise ValueError(f"fvocab needs the attribute {sort_attr!r}, which these keys lack")
        rows = saving_order(self.index_to_key, self.expandos.get(sort_attr))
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
            newlines=newlines,
            counts_target=fvocab,
            counts=None if fvocab is None else self.expandos[sort_attr],
        )

    # gensim 3's names

    @renamed_arguments(use_norm="norm", word="key")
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

    # These are descriptors, since a `__getattr__` would slow every other attribute down.
    index2word = _removed("index2word", "index_to_key", _set_keys)
    index2entity = _removed("index2entity", "index_to_key", _set_keys)
    vectors_norm = _removed("vectors_norm", "get_normed_vectors()", lambda *_: None)
    vocab = _removed("vocab", "key_to_index, index_to_key and get_vecattr(key, 'count')")
    accuracy, add = Moved("evaluate_word_analogies"), Moved("add_vectors")
    count, doctags = Moved("len()"), Moved("key_to_index")
    entities, index_to_doctag, offset2doctag = (Moved("index_to_key") for _ in range(3))
    syn0, doctag_syn0, vectors_docs = (Moved("vectors") for _ in range(3))
    syn0norm, doctag_syn0norm, vectors_docs_norm = (Moved("get_normed_vectors()") for _ in range(3))
    get_keras_embedding = Moved("vectors as the weights of an Embedding layer")
    wv = Moved("this object itself, which already holds the vectors")


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors


def _check_indexer(indexer: object, among: Selection, exclude: Selection) -> None:
    if indexer is None or isinstance(indexer, VectorIndex):
        return
    if among is not None or exclude is not None:
        cause = "cannot search part of the keys."
        raise ValueError(Message(cause, "Use build_index(), or no index.", "indexer"))
    if not hasattr(indexer, "most_similar"):
        cause = f"must be an index, not {type(indexer).__name__}."
        raise TypeError(Message(cause, "Use build_index() or VectorIndex.load().", "indexer"))


# The models and the command call these functions. They are not methods, because users have no need
# of them, and the private methods behind them are there for subclasses to override.


def check_readable(wv: KeyedVectors) -> None:
    """Raise RuntimeError if the vectors are words that plain PV-DBOW left untrained."""
    wv._before_reading()


def mark_changed(wv: KeyedVectors) -> None:
    """Drop what was derived from the vectors, after training has written into them."""
    wv._weights_changed()


def mark_untrained(wv: KeyedVectors, untrained: bool) -> None:
    """Record whether training leaves these vectors at their random initial values."""
    if untrained:
        wv._left_untrained = True
    else:
        vars(wv).pop("_left_untrained", None)


def start_from(wv: KeyedVectors, other: KeyedVectors, freeze: bool) -> np.ndarray:
    """Copy the vectors of shared keys into `wv`. Return the row in `wv` of each key of `other`."""
    return wv._start_from(other, freeze)


def rows_among(wv: KeyedVectors, among: Selection) -> RowFilter:
    """Return the filter that allows the rows that `among` selects."""
    return wv._row_filter(among)


def __getattr__(name: str) -> Any:
    if name != "FastTextKeyedVectors":  # gensim exports it here, but its module imports ours.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return own_class(name)


class CompatVocab:
    """A word's attributes as gensim 3 kept them, given as keywords. Instances sort by `count`."""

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
    """Return `KeyedVectors.load_word2vec_format` of the same arguments."""
    return KeyedVectors.load_word2vec_format(*args, **kwargs)


def pseudorandom_weak_vector(
    size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash
) -> np.ndarray:
    """Return `size` small random numbers, decided by `hashfxn(seed_string)` if there is one."""
    seed = hashfxn(seed_string) & 0xFFFFFFFF if seed_string else None
    draws = np.random.Generator(np.random.SFC64(seed)).random(size)
    return (draws.astype(np.float32) - 0.5) / size


def prep_vectors(
    target_shape: tuple[int, int],
    prior_vectors: np.ndarray | None = None,
    seed: int = 0,
    dtype: DTypeLike = np.float32,
) -> np.ndarray:
    """Return a `target_shape` matrix of `dtype`: `prior_vectors`, then random ones from `seed`."""
    if prior_vectors is not None and prior_vectors.shape == tuple(target_shape):
        return prior_vectors
    rows, size = target_shape
    vectors = initial_vectors(rows, size, seed).astype(dtype, copy=False)
    if prior_vectors is not None:
        kept = prior_vectors[:rows, :size]
        vectors[: kept.shape[0], : kept.shape[1]] = kept
    return vectors
