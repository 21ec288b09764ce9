"""Find words that belong together, such as "new york", and join them into one token."""

import inspect
import math
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import MappingProxyType
from typing import Any

from w2v._formats.saveload import SaveLoad
from w2v._phrases import counting
from w2v._phrases._joiner import PairFilter, join, keys_from
from w2v._phrases.scoring import Candidate, lower_scores, phrase_scores
from w2v._phrases.sentences import PhrasedIterator, check_sentence
from w2v._system.checks import renamed_arguments
from w2v._system.messages import Message
from w2v._vocab._encoder import check_characters
from w2v.corpus._source import Reader

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "NEGATIVE_INFINITY",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]

NEGATIVE_INFINITY = -math.inf

#: Articles, conjunctions and prepositions that may stand inside a phrase: "bank of america".
ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "the", "and", "or"}
    | {"at", "by", "for", "from", "in", "of", "on", "to", "with", "without"}
)

_Sentences = Iterable[Iterable[str]]


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Return the score of Mikolov et al. (2013), scaled by the size of the vocabulary.

    Args:
        worda_count: How often the first word occurs.
        wordb_count: How often the last word occurs.
        bigram_count: How often they occur together.
        len_vocab: The number of distinct words and pairs.
        min_count: The count at which a pair scores 0.
        corpus_word_count: The number of words read.
    """
    if worda_count == 0 or wordb_count == 0:
        return NEGATIVE_INFINITY
    return (bigram_count - min_count) / (worda_count * wordb_count) * len_vocab


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Return normalised pointwise mutual information (Bouma, 2009), from -1 to 1.

    The arguments are `original_scorer`'s. A pair rarer than `min_count` scores minus infinity.
    """
    if bigram_count < min_count:
        return NEGATIVE_INFINITY
    together = bigram_count / corpus_word_count
    by_chance = (worda_count / corpus_word_count) * (wordb_count / corpus_word_count)
    return math.log(together / by_chance) / -math.log(together)


class _PhraseModel(SaveLoad):
    """What Phrases and FrozenPhrases share: applying phrases to text."""

    connector_words: frozenset[str]
    delimiter: str
    min_count: int
    threshold: float
    scoring: Callable[..., float]

    def score_candidate(self, word_a: str, word_b: str, in_between: Sequence[str]) -> Candidate:
        """Return the phrase `word_a`, `in_between`, `word_b` and its score, or `(None, None)`."""
        raise NotImplementedError

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Yield each token of the joined `sentence` with its score: None unless it is a phrase."""
        scores: list[float | None] = []
        yield from zip(self._join(sentence, scores), scores, strict=True)

    def find_phrases(self, sentences: _Sentences) -> dict[str, float]:
        """Return the phrases that occur in `sentences`, with their scores."""
        return {
            token: score
            for sentence in sentences
            for token, score in self.analyze_sentence(sentence)
            if score is not None
        }

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """Join the phrases of `sentence`, a list of tokens; given a corpus, do so lazily for each.

        Raises:
            TypeError: The first item is neither a string nor a list of them.
        """
        if isinstance(sentence, list) and sentence and isinstance(sentence[0], str):
            return self._transform(sentence)
        if isinstance(sentence, str):
            return self._transform(sentence)
        if isinstance(sentence, _PhrasedCorpus | Reader):  # Peeking would drain a pipe.
            return _PhrasedCorpus(self, sentence)
        try:
            items = iter(sentence)
        except TypeError:
            check_sentence(sentence)
            raise
        head = list(islice(items, 1))
        if not head or isinstance(head[0], str):
            return self._transform(chain(head, items))
        if isinstance(head[0], bytes) or not hasattr(head[0], "__iter__"):
            raise TypeError(
                f"expected string tokens, or sentences of them, but got {head[0]!r}: "
                "drop missing values, and decode or convert anything else"
            )
        if items is not sentence:
            return _PhrasedCorpus(self, sentence)
        if inspect.ismethod(items.__iter__):  # A user's `__iter__` may rewind.
            return PhrasedIterator(self._transform, head[0], items)
        return map(self._transform, chain(head, items))

    def _transform(self, sentence: Iterable[str]) -> list[str]:
        if type(self).analyze_sentence is _PhraseModel.analyze_sentence:
            return self._join(sentence)
        return [token for token, _ in self.analyze_sentence(sentence)]

    def _join(self, sentence: Iterable[str], scores: list[float | None] | None = None) -> list[str]:
        if isinstance(sentence, str):
            check_characters(sentence, "The sentence", False)
        elif not isinstance(sentence, list):
            check_sentence(sentence)
        return join(sentence, self.connector_words, self.score_candidate, self._filter(), scores)

    def _filter(self) -> PairFilter | None:
        """Return a filter that passes every phrase, or None if a user's code does the scoring."""
        raise NotImplementedError


class _PhrasedCorpus:
    """A corpus seen through a phrase model. It can be read as often as the corpus can."""

    def __init__(self, model: _PhraseModel, corpus: Any) -> None:
        self.obj, self.corpus = model, corpus  # gensim's programs read these names.

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj._transform, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __bool__(self) -> bool:
        # Python would otherwise call `__len__`, which fails for a stream.
        return True

    def __getitem__(self, docno: int | slice) -> Any:
        return self.obj[self.corpus[docno]]


class Phrases(_PhraseModel):
    """Counts of words and adjacent pairs, from which phrases are scored as text is read.

    `model[tokens]` joins the phrases of a sentence, and `model[sentences]` of a corpus.

    Args:
        sentences: Lists of string tokens to learn from. More can follow, by `add_vocab`.
        min_count: Pairs rarer than this are never phrases.
        threshold: A phrase must score above this. Raise it for fewer phrases.
        max_vocab_size: Past this many words and pairs, the rarest are forgotten.
        delimiter: The text that joins a phrase's words.
        progress_per: The number of sentences between log lines.
        scoring: "default", "npmi", or a function with the arguments of `original_scorer`.
        connector_words: Words allowed inside a phrase but not at its ends, such as
            `ENGLISH_CONNECTOR_WORDS`.

    Raises:
        ValueError: A setting is out of range, or `scoring` lacks one of those arguments.
        TypeError: A token or `delimiter` is not a string.
        pickle.PickleError: `scoring` is not defined at the top level of a module.

    Examples:
        >>> texts = [["new", "york", "is", "big"], ["in", "new", "york"]]
        >>> Phrases(texts, min_count=1, threshold=1)[["i", "love", "new", "york"]]
        ['i', 'love', 'new_york']
    """

    @renamed_arguments(common_terms="connector_words")
    def __init__(
        self,
        sentences: _Sentences | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40000000,
        delimiter: str = "_",
        progress_per: int = 10000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        _check_positive(
            min_count=min_count, max_vocab_size=max_vocab_size, progress_per=progress_per
        )
        if not isinstance(delimiter, str):
            raise TypeError(f"delimiter must be a string such as '_', not {delimiter!r}")
        if isinstance(connector_words, str):
            raise TypeError("connector_words must be a collection of words, not one string")
        self.connector_words = frozenset(connector_words)
        self.scoring = _checked_scorer(scoring, threshold)
        self.min_count = min_count
        self.threshold = threshold
        self.max_vocab_size = max_vocab_size
        self.vocab: dict[str, int] = {}
        self.min_reduce = 1
        self.delimiter = delimiter
        self.progress_per = progress_per
        self.corpus_word_count = 0
        if sentences is not None:
            self.add_vocab(sentences)
            self.add_lifecycle_event("created", msg=f"learned {self}")

    def __str__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.vocab)} vocab, min_count={self.min_count}, "
            f"threshold={self.threshold}, max_vocab_size={self.max_vocab_size}>"
        )

    def add_vocab(self, sentences: _Sentences) -> None:
        """Add the counts of more `sentences`. If reading them fails, the model is unchanged.

        Raises:
            TypeError: `sentences` is a path, a text is missing, or a token is not a string.
        """
        if isinstance(sentences, str | bytes | os.PathLike):
            raise TypeError(
                "sentences must be lists of tokens; to read a file, pass LineSentence(path)"
            )
        vocab, words, floor = counting.count(
            sentences, self.delimiter, self.connector_words, self.max_vocab_size, self.progress_per
        )
        self.corpus_word_count += words
        if not self.vocab:
            self.vocab = vocab
            return
        self.vocab.update((key, self.vocab.get(key, 0) + count) for key, count in vocab.items())
        floor = max(self.min_reduce, floor)
        self.min_reduce = counting.prune(self.vocab, self.max_vocab_size, floor)

    def score_candidate(self, word_a: str, word_b: str, in_between: Sequence[str]) -> Candidate:
        """Return the phrase `word_a`, `in_between`, `word_b` and its score, or `(None, None)`."""
        count_a, count_b = self.vocab.get(word_a, 0), self.vocab.get(word_b, 0)
        if count_a <= 0 or count_b <= 0:
            return None, None
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        together = self.vocab.get(phrase, 0)
        if together <= 0:
            return None, None
        score = self.scoring(
            worda_count=count_a,
            wordb_count=count_b,
            bigram_count=together,
            len_vocab=len(self.vocab),
            min_count=self.min_count,
            corpus_word_count=self.corpus_word_count,
        )
        return (phrase, score) if score is not None and score > self.threshold else (None, None)

    def export_phrases(self) -> dict[str, float]:
        """Return every phrase that scores above the threshold, with its score.

        Raises:
            ValueError: The delimiter is empty, so a phrase's words cannot be told apart.
        """
        if not self.delimiter:
            raise ValueError("phrases cannot be listed or frozen when the delimiter is empty")
        keys = keys_from(self.vocab, self.min_count) if self._needs_min_count() else self.vocab
        return phrase_scores(keys, self.delimiter, self.connector_words, self.score_candidate)

    def freeze(self) -> "FrozenPhrases":
        """Return a small, fast model that keeps only the phrases and cannot learn more."""
        return FrozenPhrases(self)

    def _needs_min_count(self) -> bool:
        """Tell whether a pair that is rarer than `min_count` is sure not to be a phrase."""
        if type(self).score_candidate is not Phrases.score_candidate:
            return False
        if self.scoring is original_scorer:
            return self.threshold >= 0
        return self.scoring is npmi_scorer

    def _filter(self) -> PairFilter | None:
        if not (self._needs_min_count() and self.vocab and self.corpus_word_count):
            return None
        # Each inequality is `score > threshold`, rearranged.
        if self.scoring is original_scorer:
            ratio = self.threshold / len(self.vocab)
            return PairFilter(self.vocab, self.delimiter, self.min_count, ratio, self.min_count)
        ratio = float(self.corpus_word_count) ** min(self.threshold - 1, 0)
        power = 1 + self.threshold
        return PairFilter(self.vocab, self.delimiter, self.min_count, ratio, power=power)


class FrozenPhrases(_PhraseModel):
    """The phrases of a `Phrases` model without its counts.

    `phrasegrams` maps each phrase to its score. Delete an entry to forbid a phrase, or add one
    with the score `float("inf")` to force it.

    Args:
        phrases_model: The model whose phrases and settings to take.

    Examples:
        >>> frozen = Phrases([["new", "york"]] * 3, min_count=1, threshold=0.5).freeze()
        >>> frozen.phrasegrams["hong_kong"] = float("inf")
        >>> frozen[["new", "york", "to", "hong", "kong"]]
        ['new_york', 'to', 'hong_kong']
    """

    #: Where words hold the delimiter, two pairs can spell one phrase and score differently.
    _lower_scores: Mapping[tuple[str, str, str], float] = MappingProxyType({})

    def __init__(self, phrases_model: Phrases) -> None:
        self.threshold = phrases_model.threshold
        self.min_count = phrases_model.min_count
        self.delimiter = phrases_model.delimiter
        self.scoring = phrases_model.scoring
        self.connector_words = phrases_model.connector_words
        self.phrasegrams: dict[str, float] = phrases_model.export_phrases()
        if lower := lower_scores(
            self.phrasegrams,
            phrases_model.vocab,
            self.delimiter,
            self.connector_words,
            phrases_model.score_candidate,
        ):
            self._lower_scores = lower
        self.add_lifecycle_event("created", msg=f"froze {phrases_model} into {self}")

    def __str__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.phrasegrams)} phrases, "
            f"min_count={self.min_count}, threshold={self.threshold}>"
        )

    def score_candidate(self, word_a: str, word_b: str, in_between: Sequence[str]) -> Candidate:
        """Return the phrase `word_a`, `in_between`, `word_b` and its score, or `(None, None)`."""
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self.phrasegrams.get(phrase, NEGATIVE_INFINITY)
        if self._lower_scores and math.isfinite(score):  # An infinite score is the user's own.
            score = self._lower_scores.get((phrase, word_a, word_b), score)
        return (phrase, score) if score > self.threshold else (None, None)

    def _filter(self) -> PairFilter | None:
        if type(self).score_candidate is not FrozenPhrases.score_candidate:
            return None
        return PairFilter(self.phrasegrams, self.delimiter, self.threshold)


Phraser = FrozenPhrases


def _check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(Message(f"must be positive, not {value}", setting=name))


def _checked_scorer(scoring: str | Callable[..., float], threshold: float) -> Callable[..., float]:
    if scoring == "default":
        if not threshold > 0:
            raise ValueError(Message(f"must be positive, not {threshold}", setting="threshold"))
        return original_scorer
    if scoring == "npmi":
        if not -1 <= threshold <= 1:
            cause = f"must be from -1 to 1 for npmi scoring, not {threshold}"
            raise ValueError(Message(cause, setting="threshold"))
        return npmi_scorer
    if not callable(scoring):
        raise ValueError(f"scoring must be 'default', 'npmi' or a function, not {scoring!r}")
    accepted = inspect.signature(scoring).parameters
    missing = [name for name in inspect.signature(npmi_scorer).parameters if name not in accepted]
    if missing:
        raise ValueError(f"the scoring function must also take {', '.join(missing)}")
    try:
        pickle.dumps(scoring)
    except (pickle.PickleError, AttributeError, TypeError) as error:
        raise pickle.PickleError(
            "the scoring function is saved by its name: define it at the top level of a module"
        ) from error
    return scoring
