"""The Porter stemmer, with the changes that its author later made. NLTK does the work."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from w2v._system.checks import needs_extra

__all__ = ["PorterStemmer"]


class PorterStemmer:
    """Reduces English words to their stems: "ponies" and "pony" both to "poni"."""

    def stem(self, w: str) -> str:
        """Return the lower-case stem of the word `w`.

        Raises:
            ImportError: NLTK, the extra `stem`, is not installed.
        """
        return _stemmer()(w.lower())

    def stem_sentence(self, txt: str) -> str:
        """Return the stems of the words of `txt`, joined by single spaces."""
        return " ".join(map(self.stem, txt.split()))

    def stem_documents(self, docs: Iterable[str]) -> list[str]:
        """Return `stem_sentence` of each text in `docs`."""
        return [self.stem_sentence(text) for text in docs]


@cache
def _stemmer() -> Callable[[str], str]:
    with needs_extra("stem", "Stemming"):
        from nltk.stem.porter import PorterStemmer as Stemmer
    # Text repeats its words, so most calls are answered from memory.
    return lru_cache(maxsize=2**16)(Stemmer(Stemmer.MARTIN_EXTENSIONS).stem)
