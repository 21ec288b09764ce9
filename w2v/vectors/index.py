"""Approximate search: candidates from compressed vectors, ranked by their true cosines.

The rows are clustered and product-quantized (Jégou, Douze and Schmid, 2011). A search has two
parameters: how many clusters it probes, and how many candidates it takes from them. Building the
index raises the two until sample queries reach the recall that was asked for.
"""

import hashlib
import logging
import math
import zlib
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from w2v._formats.saveload import SaveLoad
from w2v._system.checks import real_number
from w2v._system.messages import Message, warn
from w2v.vectors._cosine import Floats, row_norms, unit_rows
from w2v.vectors._keys import Key, KeyIndex
from w2v.vectors._quantized import Codes, Searcher, quantize
from w2v.vectors._row_filter import RowFilter
from w2v.vectors._search import Cosines, Query, Ranking, top_k

logger = logging.getLogger("w2v.models.keyedvectors")

TOPN = 10  # Recall is measured for this many neighbours.
SAMPLE_QUERIES = 500  # Each sample that tunes or measures the index has this many queries.
SAMPLE_ROWS = 32  # Each search compares this many rows and keys, to notice a change.
CANDIDATE_COST = 200  # An exact search reads this many rows in the time that a candidate takes.


class VectorIndex(SaveLoad):
    """An approximate index, made by `KeyedVectors.build_index`, to pass as `indexer=`.

    It holds neither keys nor vectors, so it serves only the table that it was built from, or a
    copy. Once those vectors change, the search is exact, with a warning that it is slower.
    `save` writes it, and `VectorIndex.load(path, mmap="r")` maps it.

    Args:
        keys: The table's keys, in row order.
        vectors: Its matrix.
        recall: The least share of true neighbours to find.

    Raises:
        ValueError: As for `build_index`.

    Attributes:
        recall: The share of the true ten nearest keys that it found, for a sample of the keys.
    """

    _transient = ("_searcher", "_matched_keys", "_compared_vectors")
    _checksum: int | None = None  # The earliest saved indexes have no checksum.
    # Each cache is replaced whole, so that threads can share an index.
    _searcher: Searcher | None = None
    _matched_keys: tuple[object, object] = (None, None)
    """The list of keys that last matched the digest, and a sample of that list."""
    _compared_vectors: tuple[object, bool] = (None, False)
    """The revision whose vectors were last compared with the checksum, and whether they matched."""

    def __init__(self, keys: Sequence[Key], vectors: Floats, recall: float) -> None:
        if not 0 < real_number("recall", recall) < 1:
            raise ValueError(Message(f"must be between 0 and 1, not {recall!r}.", setting="recall"))
        norms = row_norms(vectors)
        rows = np.flatnonzero(np.isfinite(norms) & (norms > 0))
        if not len(rows):
            raise ValueError("there are no vectors to index: train or add some first")
        generator = np.random.default_rng(0)
        self._shape, self._digest = vectors.shape, _digest(keys)
        self._checksum = _checksum(vectors)
        self._sample_rows = generator.choice(rows, SAMPLE_ROWS)
        self._sample_vectors = vectors[self._sample_rows]
        self._codes = quantize(vectors, rows, generator)._asdict()
        self._probes, self._candidates = 4, 32

        needed = 2 * SAMPLE_QUERIES
        tuning, test = generator.choice(rows, (2, SAMPLE_QUERIES), replace=len(rows) < needed)
        # The commonest words are asked for most, and their neighbours are the hardest to find.
        commonest = generator.permutation(rows[:needed])[:SAMPLE_QUERIES]
        target = recall + 0.3 * (1 - recall)  # The margin allows for the luck of the sample.
        for sample in tuning, commonest:
            self._tune(_Trial(vectors, sample), target)
        self.recall = _Trial(vectors, test).recall(self)
        logger.info("built %s", self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<{self._shape[0]} keys, recall@{TOPN} {self.recall:.3f}>"

    def _restore(self) -> None:
        state = vars(self)
        # Older files use other names, and list pairs of search parameters, the most thorough last.
        if "_efforts" in state:
            self._probes, self._candidates = state.pop("_efforts")[-1]
            self._sample_rows = state.pop("_witness_rows")
            self._sample_vectors = state.pop("_witnesses")
            state.pop("_doubt", None)

    def _tune(self, trial: "_Trial", target: float) -> None:
        """Raise the probes or the candidates, whichever helps more, until the recall is enough."""
        reached = trial.recall(self)
        while reached < target and self._candidates * CANDIDATE_COST <= self._shape[0]:
            probes, candidates = self._probes, self._candidates
            self._probes = probes * 3 // 2
            with_probes = trial.recall(self)
            self._probes, self._candidates = probes, candidates * 3 // 2
            with_candidates = trial.recall(self)
            if with_probes > max(with_candidates, reached):
                self._probes, self._candidates = probes * 3 // 2, candidates
            reached = max(with_probes, with_candidates)

    def is_current(self, keys: KeyIndex, vectors: Floats, revision: object) -> bool:
        """Return whether a table's vectors are still the indexed ones, and warn if not.

        `KeyedVectors` calls this and `top_k` when it is given the index as `indexer=`.

        Args:
            keys: The table's keys.
            vectors: Its matrix. A few rows are compared at every call, since a write straight into
                the matrix makes no new revision.
            revision: An object that the table replaces when it changes its vectors. All the rows
                are compared once for each revision.

        Raises:
            ValueError: The index was built for other keys.
        """
        self._check_keys(keys, vectors)
        compared_revision, is_same = self._compared_vectors
        if compared_revision is not revision:
            checksum = _checksum(vectors)
            if self._checksum is None:
                self._checksum = checksum
            is_same = checksum == self._checksum
            self._compared_vectors = revision, is_same
        if is_same and vectors[self._sample_rows].tobytes() == self._sample_vectors.tobytes():
            return True
        warn(
            "the vectors have changed since the index was built, so the search is exact, and "
            "slower: call build_index() again"
        )
        return False

    def _check_keys(self, keys: KeyIndex, vectors: Floats) -> None:
        """Refuse another table's keys. All are compared only when a sample of them has changed."""
        listed, newest = keys.index_to_key, next(reversed(keys.key_to_index), None)
        sample = len(listed), vectors.shape, newest, list(listed[:: 1 + len(listed) // SAMPLE_ROWS])
        matched_list, matched_sample = self._matched_keys
        if listed is matched_list and sample == matched_sample:
            return
        if vectors.shape != self._shape or _digest(listed) != self._digest:
            cause = (
                "was built for other keys, or another order or size of them: {:,} vectors of "
                "size {}, and this table has {:,} of size {}."
            ).format(*self._shape, *vectors.shape)
            raise ValueError(Message(cause, "Call build_index() again.", "indexer"))
        self._matched_keys = listed, sample

    def top_k(self, cosines: Cosines, k: int, row_filter: RowFilter) -> list[Ranking]:
        """Return each query's nearest rows with cosines, searching exactly if that is cheaper.

        Args:
            cosines: The indexed vectors, and the queries.
            k: How many rows to find for each query.
            row_filter: The rows that may be answers.
        """
        vectors, queries = cosines.vectors, cosines.queries
        allowed_share = max(1, len(row_filter.rows) - len(row_filter.excluded)) / len(vectors)
        scale = max(1, k / TOPN) / allowed_share
        count = math.ceil(self._candidates * scale)
        if count * CANDIDATE_COST > len(row_filter.rows):
            return top_k(cosines, k, row_filter)

        searcher = self._searcher = self._searcher or Searcher(Codes(**self._codes))
        units = np.array([query.vector for query in queries], np.float32)
        found = searcher.candidates(units, count, round(self._probes * scale**0.5))
        found.sort()
        # Far down a ranking true neighbours are often missing, so a filter picks from its top only.
        depth = k if allowed_share == 1 else math.ceil(2 * TOPN * scale)
        rankings = []
        for query, rows in zip(queries, found, strict=True):
            (ranking,) = top_k(Cosines(vectors, [query]), depth, RowFilter(rows[rows >= 0]))
            if allowed_share < 1:
                allowed = row_filter.allows(np.array([row for row, _ in ranking], np.int64))
                ranking = list(compress(ranking, allowed))[:k]
            rankings.append(ranking)

        # A query that is left with too few answers is searched exactly.
        if short := [position for position, ranking in enumerate(rankings) if len(ranking) < k]:
            exact = top_k(Cosines(vectors, [queries[at] for at in short]), k, row_filter)
            for position, ranking in zip(short, exact, strict=True):
                rankings[position] = ranking
        return rankings


class _Trial:
    """Some rows as queries, and their true neighbours."""

    def __init__(self, vectors: Floats, rows: NDArray[np.intp]) -> None:
        units = zip(unit_rows(vectors[rows]), rows.tolist(), strict=True)
        self._cosines = Cosines(vectors, [Query(unit, {row}) for unit, row in units])
        self._all_rows = RowFilter(range(len(vectors)))
        self._truth = top_k(self._cosines, TOPN, self._all_rows)

    def recall(self, index: VectorIndex) -> float:
        """Return the share of true neighbours that the index finds. A tie with the last counts."""
        answers = zip(index.top_k(self._cosines, TOPN, self._all_rows), self._truth, strict=True)
        hits = [score > true[-1][1] - 1e-6 for found, true in answers for _, score in found]
        return sum(hits) / len(hits) if hits else 1.0


def _checksum(vectors: Floats) -> int:
    return zlib.crc32(np.ascontiguousarray(vectors).data)


def _digest(keys: Sequence[Key]) -> str:
    text = "\0".join(map(str, keys))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
