"""Vectors found by key, and the queries on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from w2v.models._keyed_table import KeyedTable
from w2v.vectors.cosine import scan, unit_rows


class KeyedVectors(KeyedTable):
    """Vectors found by key."""

    def most_similar(self, positive: Any = None, negative: Any = None, topn: int = 10) -> Any:
        """Return the `topn` keys nearest to the sum of `positive` less that of `negative`."""
        query, own = np.zeros(self.vector_size, np.float32), set()
        for sign, terms in ((1, positive), (-1, negative)):
            for term in terms if isinstance(terms, list) else [] if terms is None else [terms]:
                if not isinstance(term, np.ndarray):
                    own.add(self.get_index(term))
                    term = self.get_vector(term, norm=True)
                query += sign * term
        scores, self.norms = scan(self.vectors, unit_rows(query))
        best = [row for row in np.argsort(-scores)[: topn + len(own)] if row not in own]
        return [(self.index_to_key[row], float(scores[row])) for row in best[:topn]]
