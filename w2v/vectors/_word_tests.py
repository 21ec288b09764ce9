"""A file of rated pairs or of analogies, read once to be scored many times."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v._io.decoding import text_lines
from w2v._io.opening import name_of
from w2v._system.messages import Message
from w2v.vectors import _evaluation as evaluation
from w2v.vectors import _evaluation_files as evaluation_files
from w2v.vectors import _search as search

_SEARCHED = 300_000  # first keys, as in the evaluate_ methods


@dataclass(frozen=True)
class WordTest:
    """Its items are all (word, word, rating), or all questions of four words."""

    name: str
    items: list[Any]

    @classmethod
    def read(cls, source: Any, encoding: str, errors: str) -> "WordTest":
        """Read a file of either kind."""
        lines = list(text_lines(source, encoding=encoding, errors=errors))
        file = io.StringIO("\n".join(lines))
        file.name = name = name_of(source)  # type: ignore[misc]
        if evaluation_files.count_questions(lines):
            sections = evaluation_files.read_analogies(file, encoding, errors)
            return cls(name, [question for _, questions in sections for question in questions])
        try:
            return cls(name, evaluation_files.read_pairs(file, "\t", encoding, errors))
        except ValueError as error:
            if not isinstance(advice := error.args[0], Message):
                raise
            # Its own remedy names arguments that only the evaluate_ methods have.
            forms = "To validate, give lines of two words and one rating, or of four words"
            remedy = f"{forms}; or histories, as lists or as Events(file, by=..., item=...)."
            shell = f"{forms}; or add --next-item for histories, or --by for a log."
            raise ValueError(Message(advice.cause, remedy, shell=shell)) from None

    def check(self, keys: Sequence[Any]) -> None:
        """Raise an error if these keys can answer too little of it to give a score."""
        known = evaluation.Spellings(keys[:_SEARCHED], case_insensitive=True)
        words = (item if len(item) == 4 else item[:2] for item in self.items)
        if sum(all(known.fold(word) in known.rows for word in item) for item in words) < 2:
            raise ValueError(
                f"Of the {len(self.items):,} items of {self.name}, fewer than two have only words "
                f"of the vocabulary. Validate on words that the corpus has."
            )

    def score(self, keys: Sequence[Any], vectors: np.ndarray) -> float:
        """Return Spearman's correlation or the accuracy, over the items whose words are known."""
        known = evaluation.Spellings(keys[:_SEARCHED], case_insensitive=True)
        if len(self.items[0]) == 3:
            return evaluation.score_pairs(self.name, self.items, known, vectors, False)[1][0]

        def solve(questions: np.ndarray, count: int) -> Any:
            return search.solve_analogies(vectors[:_SEARCHED], questions, count, False).tolist()

        sections = [(self.name, self.items)]
        results = evaluation.score_analogies(self.name, sections, known, solve, False)
        return evaluation.log_accuracy(results[-1])
