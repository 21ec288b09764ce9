"""Approximate search: candidates from compressed vectors, ranked by their true cosines."""

import hashlib
import logging
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v._formats.saveload import SaveLoad
from w2v._system.checks import real_number
from w2v._system.messages import Message, warn
from w2v.vectors import _search as search
from w2v.vectors._cosine import row_cosines, row_norms, unit_rows
from w2v.vectors._quantized import Codes, Searcher, quantize
from w2v.vectors._row_filter import RowFilter
from w2v.vectors._search import Neighbours, Query

logger = logging.getLogger("w2v.models.keyedvectors")

TOPN = 10  # At which recall is measured.
SAMPLE = 500  # Queries to tune with, and as many others to measure with.
CANDIDATE_COST = 200  # Rows that an exact search reads in the time that a candidate takes.
WITNESSES = 32  # Rows and keys that each query looks at, to notice a change.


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

    _transient = ("_searcher", "_matched", "_compared")
    _checksum: int | None = None  # The earliest saved indexes have none.
    _compared: tuple[object, bool] = (None, False)  # A table's revision, and whether it matched.
    _searcher: Searcher | None = None
    _matched: tuple[Any, ...] = (None, None)  # The keys last found to match, and a glance at them.

    def __init__(self, keys: Sequence[Any], vectors: np.ndarray, recall: float) -> None:
        if not 0 < real_number("recall", recall) < 1:
            raise ValueError(Message(f"must be between 0 and 1, not {recall!r}.", setting="recall"))
        norms = row_norms(vectors)
        rows = np.flatnonzero(np.isfinite(norms) & (norms > 0))
        if not len(rows):
            raise ValueError("there are no vectors to index: train or add some first")
        generator = np.random.default_rng(0)
        self._shape, self._digest = vectors.shape, _digest(keys)
        self._checksum = _checksum(vectors)
        self._witness_rows = generator.choice(rows, WITNESSES)
        self._witnesses = vectors[self._witness_rows]
        self._codes = quantize(vectors, rows, generator)._asdict()
        self._efforts = [[4, 32]]  # Clusters to look in and candidates to take, for TOPN answers.
        self._doubt = -1.0  # The cosine of the last of those, below which the next effort is made.

        sample = generator.choice(rows, (2, SAMPLE), replace=len(rows) < 2 * SAMPLE)
        tuning, test = (_Trial(vectors, part) for part in sample)
        target = recall + 0.3 * (1 - recall)  # A margin, for the luck of the sample.
        self._tune(tuning, target)
        # The commonest words are asked for most, and their neighbours are further off and harder
        # to find. So a query whose neighbours are as far as theirs is repeated with more effort.
        common = _Trial(vectors, generator.permutation(rows[: 2 * SAMPLE])[:SAMPLE])
        if common.recall(self) < target:
            self._doubt = float(np.quantile([true[-1][1] for true in common.truth], 0.9))
            self._efforts.append(self._efforts[0])
            self._tune(common, target)
        self.recall = test.recall(self)
        logger.info("built %s", self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<{self._shape[0]} keys, recall@{TOPN} {self.recall:.3f}>"

    def _tune(self, trial: "_Trial", target: float) -> None:
        """Look in more clusters or at more candidates, whichever helps more, until it is enough."""
        reached = trial.recall(self)
        while reached < target and self._efforts[-1][1] * CANDIDATE_COST <= self._shape[0]:
            probes, candidates = self._efforts[-1]
            steps = [[probes * 3 // 2, candidates], [probes, candidates * 3 // 2]]
            gains = []
            for self._efforts[-1] in steps:
                gains.append(trial.recall(self) - reached)
            if gains[0] > max(gains[1], 0):
                self._efforts[-1] = steps[0]
            reached += max(gains)

    def _serves(
        self,
        keys: Sequence[Any],
        key_to_index: dict[Any, int],
        vectors: np.ndarray,
        revision: object,
    ) -> bool:
        """Tell whether these are still the indexed vectors, and refuse another table's keys.

        All the vectors are compared once for each `revision` of a table. Between those, a few rows
        are, since a write straight into the matrix makes no new revision.
        """
        newest = next(reversed(key_to_index), None)
        glance = (len(keys), vectors.shape, newest, list(keys[:: 1 + len(keys) // WITNESSES]))
        if keys is not self._matched[0] or glance != self._matched[1]:
            if vectors.shape != self._shape or _digest(keys) != self._digest:
                cause = (
                    "was built for other keys, or another order or size of them: {:,} vectors of "
                    "size {}, and this table has {:,} of size {}."
                ).format(*self._shape, *vectors.shape)
                raise ValueError(Message(cause, "Call build_index() again.", "indexer"))
            self._matched = keys, glance
        compared = self._compared
        if compared[0] is not revision:
            checksum = _checksum(vectors)
            self._checksum = checksum if self._checksum is None else self._checksum
            compared = self._compared = revision, checksum == self._checksum
        if compared[1] and vectors[self._witness_rows].tobytes() == self._witnesses.tobytes():
            return True
        warn(
            "the vectors have changed since the index was built, so the search is exact, and "
            "slower: call build_index() again"
        )
        return False

    def _neighbours(
        self,
        keys: Sequence[Any],
        vectors: np.ndarray,
        scope: RowFilter,
        queries: list[Query],
        topn: int,
        level: int = 0,
        depth: int = 1,
    ) -> list[Neighbours]:
        """Answer as `search.batch_neighbours` does, or leave it to that where it costs less."""
        probes, candidates = self._efforts[level]
        share = max(1, len(scope.rows) - len(scope.excluded)) / len(vectors)
        scale = depth * max(1, topn / TOPN) / share
        count = math.ceil(candidates * scale)
        if count * CANDIDATE_COST > len(scope.rows):
            if len(queries) == 1:
                return [search.neighbours(keys, vectors, scope, queries[0], topn)]
            return search.batch_neighbours(keys, vectors, scope, queries, topn)

        self._searcher = self._searcher or Searcher(Codes(**self._codes))
        units = np.array([unit for unit, _ in queries], np.float32)
        found = self._searcher.candidates(units, count, round(probes * scale**0.5))
        found.sort()
        answers: list[Neighbours] = []
        retries: dict[tuple[int, int], list[int]] = {}
        for at, (unit, own) in enumerate(queries):
            rows = found[at, found[at].searchsorted(0) :]
            cosines = row_cosines(vectors, unit, rows)
            # Further down, true neighbours are often missing, so those are not to be trusted.
            best = (-cosines).argsort(kind="stable")[: math.ceil(2 * TOPN * scale)]
            rows, cosines = rows[best], cosines[best]
            is_doubtful = len(best) <= TOPN or cosines[TOPN] < self._doubt
            if share < 1:
                held = scope.holds(rows)
                rows, cosines = rows[held], cosines[held]
            answers.append(search.named(keys, rows, cosines, own)[:topn])
            if is_doubtful and level + 1 < len(self._efforts):
                retries.setdefault((level + 1, depth), []).append(at)
            elif len(answers[at]) < topn or math.isnan(answers[at][-1][1]):
                retries.setdefault((level, 4 * depth), []).append(at)
        for effort, places in retries.items():
            again = self._neighbours(
                keys, vectors, scope, [queries[at] for at in places], topn, *effort
            )
            for at, answer in zip(places, again, strict=True):
                answers[at] = answer
        return answers


class _Trial:
    """Some rows as queries, and their true neighbours."""

    def __init__(self, vectors: np.ndarray, rows: np.ndarray) -> None:
        asked = [(unit, {row}) for unit, row in zip(unit_rows(vectors[rows]), rows, strict=True)]
        everything = range(len(vectors))
        self._search = (everything, vectors, RowFilter(everything), asked, TOPN)
        self.truth = search.batch_neighbours(*self._search)

    def recall(self, index: VectorIndex) -> float:
        """Return the share of them that the index finds. A tie with the last is as good."""
        answers = zip(index._neighbours(*self._search), self.truth, strict=True)
        hits = [score > true[-1][1] - 1e-6 for found, true in answers for _, score in found]
        return sum(hits) / len(hits) if hits else 1.0


def _checksum(vectors: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(vectors).data)


def _digest(keys: Sequence[Any]) -> str:
    text = "\0".join(map(str, keys))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
