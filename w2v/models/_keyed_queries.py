"""The part of KeyedVectors that answers questions about similarity."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v.models._keyed_table import KEY_TYPES, Key, KeyedTable
from w2v.vectors import search
from w2v.vectors.cosine import cosine, scan, unit_rows, unit_vector, working_type
from w2v.vectors.transport import movers_distance

logger = logging.getLogger("w2v.models.keyedvectors")

Neighbours = list[tuple[Any, float]]


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu"


class KeyedQueries(KeyedTable):
    """Similarity queries. Each reads the vectors as they are at that moment."""

    def get_mean_vector(
        self,
        keys: Any,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted mean of the vectors of `keys`, which may also hold vectors.

        `pre_normalize` scales each key's vector to unit length first, and `post_normalize` the
        mean. Unknown keys are left out, or raise KeyError if `ignore_missing` is false.
        """
        keys = list(keys)
        if not keys:
            raise ValueError("a mean needs at least one key or vector")
        dtype = working_type(self.vectors)
        shares = np.ones(len(keys), dtype) if weights is None else np.array(weights, dtype)
        if shares.shape != (len(keys),):
            raise ValueError(f"{len(keys)} keys need as many weights, not {shares.size}")
        terms = np.zeros((len(keys), self.vector_size), dtype)
        for position, key in enumerate(keys):
            if isinstance(key, np.ndarray):
                terms[position] = self._checked_vector(key)
            elif not ignore_missing or key in self:
                terms[position] = self.get_vector(key)
            else:
                shares[position] = 0
        if pre_normalize:
            named = [not isinstance(key, np.ndarray) for key in keys]
            terms[named] = unit_rows(terms[named])
        mean = shares @ terms / (np.abs(shares).sum() or 1)
        return unit_vector(mean) if post_normalize else mean

    def _checked_vector(self, vector: ArrayLike) -> np.ndarray:
        vector = np.asarray(vector, working_type(self.vectors))
        if vector.shape != (self.vector_size,):
            raise ValueError(f"a vector must have shape {(self.vector_size,)}, not {vector.shape}")
        if not np.isfinite(vector).all():
            raise ValueError("a vector in the query holds NaN or infinity")
        return vector

    def _terms(self, value: Any) -> list[Any]:
        """Make a list of a query's side: nothing, a key, a vector, or several of them."""
        if value is None:
            return []
        if _is_vector(value):
            return [value]
        return [value] if self._is_one_key(value) else list(value)

    def _query(self, positive: Any, negative: Any) -> tuple[np.ndarray, set[int]]:
        """Return a query's unit vector, and the rows of the keys that it names."""
        if negative is None and isinstance(positive, KEY_TYPES):
            return self.get_vector(positive, norm=True), {self.get_index(positive)}
        terms, weights = [], []
        for sign, side in ((1.0, positive), (-1.0, negative)):
            for item in self._terms(side):
                term, weight = item, sign
                if isinstance(item, (tuple, list)) and not self._is_one_key(item):
                    if len(item) != 2 or not isinstance(item[1], Real):
                        raise ValueError(
                            "a query is made of keys, NumPy vectors and (key, weight) pairs, "
                            f"not {item!r:.60}"
                        )
                    term, weight = item[0], float(item[1])
                terms.append(term)
                weights.append(weight)
        vector = self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False)
        return vector, self._rows_named(terms)

    def _rows_named(self, terms: list[Any]) -> set[int]:
        return {self.get_index(term) for term in terms if not isinstance(term, np.ndarray)}

    def _cosines(self, query: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        scores, norms = scan(self.vectors[rows], query)
        if len(norms) == len(self.vectors):
            self.norms = norms
        return scores

    def _rows_in_use(self) -> int:
        """Count the rows, leaving out those reserved by `count` and not yet filled."""
        if self.index_to_key and self.index_to_key[-1] is None and None not in self.key_to_index:
            return self.next_index
        return len(self)

    def _ranked(self, scores: np.ndarray, first_row: int, topn: int, own: set[int]) -> Neighbours:
        best = search.best_rows(scores[: max(0, self._rows_in_use() - first_row)], topn + len(own))
        return self._neighbours(best + first_row, scores[best], topn, own)

    def _neighbours(
        self, rows: np.ndarray, scores: np.ndarray, topn: int, own: set[int]
    ) -> Neighbours:
        return [
            (self.index_to_key[row], score)
            for row, score in zip(rows.tolist(), scores.tolist(), strict=True)
            if row not in own and row != search.NO_ROW
        ][:topn]

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Return the `topn` (key, cosine) pairs nearest the mean of `positive` less `negative`.

        Each side is a key, a vector, or a list of keys, vectors and (key, weight) pairs; a weight
        carries its own sign. The keys asked about are left out of the answer. With `topn=None`,
        the answer is an array of every row's cosine.

        Only rows from `clip_start` to `clip_end`, or the first `restrict_vocab`, are searched.
        An `indexer` with a method `most_similar(vector, topn)` does the search instead.
        """
        if topn is not None and topn < 1:
            return []
        query, own = self._query(positive, negative)
        if indexer is not None and topn is not None:
            return indexer.most_similar(query, topn)
        rows = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        scores = self._cosines(query, rows)
        if topn is None:
            return scores
        return self._ranked(scores, rows.indices(len(self.vectors))[0], topn, own)

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """Return `[most_similar(query, topn=topn) for query in queries]`, many times faster.

        `queries` may be any iterable, or a matrix with a vector in each row. Cosines are computed
        in float32, a block at a time: working memory does not grow with the keys or the queries.
        """
        if isinstance(queries, str) or (
            _is_vector(queries) and np.asarray(queries).dtype.kind == "f"
        ):
            raise TypeError("expected several queries: for a single one, call most_similar")
        if not isinstance(topn, (int, np.integer)):
            raise TypeError(f"topn must be an integer, not {topn!r}")
        if topn < 1:
            return [[] for _ in queries]
        vectors = self.vectors[: self._rows_in_use()][: restrict_vocab or None]
        answers: list[Neighbours] = []
        queries = iter(queries)
        while batch := [self._query(q, None) for q in islice(queries, search.QUERIES_AT_ONCE)]:
            units, owns = zip(*batch, strict=True)
            scores, rows = search.nearest(vectors, np.array(units), topn + max(map(len, owns)))
            answers += map(self._neighbours, rows, scores, repeat(topn), owns)
        return answers

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one word."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one vector."""
        term = vector if self._is_one_key(vector) else np.asarray(vector)
        return self.most_similar([term], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """As `most_similar`, but multiply and divide similarities (Levy and Goldberg's 3CosMul).

        This keeps one large similarity from drowning the others in an analogy.
        """
        if topn is not None and topn < 1:
            return []
        positive, negative = self._terms(positive), self._terms(negative)
        if not positive:
            raise ValueError("most_similar_cosmul needs at least one positive key or vector")

        def product(terms: list[Any]) -> Any:
            result: Any = 1
            for term in terms:
                vector = term if isinstance(term, np.ndarray) else self.get_vector(term, norm=True)
                cosines = self._cosines(self._checked_vector(vector), slice(restrict_vocab or None))
                result = result * (1 + cosines) / 2
            return result

        scores = product(positive) / (product(negative) + 1e-6)
        if topn is None:
            return scores
        return self._ranked(scores, 0, topn, self._rows_named(positive + negative))

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Any:
        """Return the key in `keys_list` that is most similar to `key1`."""
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        """Return the keys that are closer to `key1` than `key2` is, in row order."""
        distances = self.distances(key1)
        closer = distances < distances[self.get_index(key2)]
        closer[self.get_index(key1)] = False
        return [self.index_to_key[row] for row in np.flatnonzero(closer[: self._rows_in_use()])]

    def rank(self, key1: Key, key2: Key) -> int:
        """Return the place of `key2` among the neighbours of `key1`, counting from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Any]]:
        """Return (similarity to the words' mean, word) for each known word, most central first."""
        known = self._known(words)
        if not known:
            raise ValueError("none of the words has a vector")
        vectors = np.array([self.get_vector(word, norm=use_norm) for word in known])
        scores = vectors @ self.get_mean_vector(vectors, post_normalize=True)
        ranked = list(zip(scores, known, strict=True))
        return sorted(ranked, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def _known(self, words: Iterable[Key], level: int = logging.WARNING) -> list[Key]:
        words = list(words)
        known = [word for word in words if word in self]
        if len(known) < len(words):
            unknown = [word for word in words if word not in self]
            logger.log(level, "left out %d words without vectors: %.200s", len(unknown), unknown)
        return known

    def doesnt_match(self, words: Iterable[Key]) -> Any:
        """Return the known word that is least like the others."""
        return self.rank_by_centrality(words)[-1][1]

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Return the cosine of `vector_1` with each row of `vectors_all`."""
        return scan(np.asarray(vectors_all), unit_vector(np.asarray(vector_1)))[0]

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> np.ndarray:
        """Return the cosine distances from a key or vector to `other_words`, or to every key."""
        is_key = self._is_one_key(word_or_vector)
        vector = self.get_vector(word_or_vector) if is_key else self._checked_vector(word_or_vector)
        rows = [self.get_index(word) for word in (() if other_words is None else other_words)]
        return 1 - self.cosine_similarities(vector, self.vectors[rows] if rows else self.vectors)

    def distance(self, w1: Key, w2: Key) -> Any:
        """Return 1 less the cosine similarity of two keys."""
        return 1 - self.similarity(w1, w2)

    def similarity(self, w1: Key, w2: Key) -> Any:
        """Return the cosine similarity of two keys."""
        return cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        """Return the cosine similarity of the mean vectors of two lists of keys."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("an empty list of keys has no mean vector")
        return cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Return the similarity of two keys over the sum for the `topn` neighbours of `wa`."""
        neighbours = self.similar_by_word(wa, topn)
        if not neighbours:
            raise ValueError(f"{wa!r} has no neighbours to compare with at topn={topn}")
        total = sum(score for _, score in neighbours)
        return float(self.similarity(wa, wb)) / total if total else 0.0

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Return the Word Mover's Distance between two lists of words.

        Unknown words are left out, and a document with no known word is infinitely far away.
        `norm` scales the vectors to unit length. Installing POT makes this faster.
        """
        bags = [Counter(self._known(document, logging.INFO)) for document in (document1, document2)]
        if not all(bags):
            logger.warning("a document has no known word, so its distance is infinite")
            return float("inf")
        sources, targets = (np.array([self.get_vector(w, norm=norm) for w in bag]) for bag in bags)
        supply, demand = (np.array(list(bag.values())) for bag in bags)
        return movers_distance(sources, supply, targets, demand)
