"""Open what the user names: text, and models or vectors in any format."""

import difflib
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from numbers import Integral
from typing import Any

from w2v import KeyedVectors, load
from w2v._cli.console import UserError, from_field, note, say
from w2v._io.opening import is_url, local_path
from w2v.models.fasttext import FastTextKeyedVectors

_SPELLINGS_SEARCHED = 200_000  # The most frequent words: a typo rarely means a rarer one.


def sources(names: Iterable[str], announce: bool = True) -> list[Any]:
    """Return what the readers take for these arguments, `-` being standard input."""
    found: list[Any] = []
    for name in names:
        if name == "-":
            if sys.stdin.buffer in found:
                raise UserError("standard input (-) can be read only once")
            if sys.stdin.isatty() and announce:
                say("Reading standard input; end it with Ctrl-D.")
        elif not is_url(name):
            os.stat(local_path(name))
        found.append(sys.stdin.buffer if name == "-" else name)
    return found


def load_model(name: str, options: Namespace) -> Any:
    """Return the model, vectors or phrases in a file, whose contents tell its format."""
    (source,) = sources([name])
    reading = {"limit": options.limit, "encoding": options.encoding, "errors": options.errors}
    return load(source, "r", allow_pickle=options.allow_pickle, **reading)


def kind_of(model: Any) -> str:
    """Name the class of what a file held."""
    return type(model).__name__


def vectors_of(model: Any, options: Namespace, default: str = "words") -> Any:
    """Return the KeyedVectors that --vectors and --limit choose."""
    choice, limit = options.vectors, options.limit
    if hasattr(model, "dv"):
        if not choice and default == "words" and not (model.dm or model.dbow_words):
            if "--vectors" not in options.flags:
                raise UserError(f"{options.model} has no trained words; train with --dbow-words")
            note(options, "Using the documents, since --dbow without --dbow-words trains no words")
            choice = options.vectors = "documents"
        vectors = model.dv if (choice or default) == "documents" else model.wv
    else:
        vectors = getattr(model, "wv", model)
        if not isinstance(vectors, KeyedVectors):
            raise UserError(f"{options.model} holds {kind_of(model)}, which has no vectors")
        if choice == "documents":
            raise UserError("--vectors documents needs a Doc2Vec model")
    vectors._before_reading()
    if limit and limit < len(vectors):
        if isinstance(vectors, FastTextKeyedVectors):
            return vectors.pruned(limit)
        return vectors.vectors_for_all(vectors.index_to_key[:limit], copy_vecattrs=True)
    return vectors


def known_keys(vectors: Any, words: Iterable[str], unknown: list[str]) -> Iterator[Any]:
    """Yield the words' keys. One that is unknown is reported and listed, and the rest go on."""
    for word in words:
        try:
            yield find_key(vectors, word)
        except UserError as error:
            unknown.append(word)
            say(f"w2v: {error}")


def listed_key(vectors: Any, word: str) -> Any:
    """Return the key of the row that the user means, or None."""
    for spelling in (word, from_field(word)):  # It may come from another command's table.
        if (row := vectors.get_index(spelling, -1)) >= 0:
            return vectors.index_to_key[row]
    return _keys_by_text(vectors).get(from_field(word))


@lru_cache(maxsize=1)
def _keys_by_text(vectors: Any) -> dict[str, Any]:
    """Return the keys that are neither text nor integers, such as UUIDs, as they are printed."""
    return {str(key): key for key in vectors.key_to_index if not isinstance(key, str | Integral)}


def find_key(vectors: Any, word: str) -> Any:
    """Return the key that the user means, or raise an error that suggests near spellings."""
    if (key := listed_key(vectors, word)) is not None:
        return key
    if getattr(vectors, "bucket", 0):
        if not vectors[word].any():
            raise UserError(f"{word!r} is unknown, and the model has no n-gram of it")
        return word
    near = _near_spellings(vectors, word)
    hint = f"; did you mean {', '.join(near)}?" if near else ""
    raise UserError(f"{word!r} is not among the model's {len(vectors):,} keys{hint}")


def _near_spellings(vectors: Any, word: str) -> list[str]:
    joined = "_".join(word.split())
    recased = (joined, joined.lower(), joined.title(), joined.upper())
    if exact := [key for key in dict.fromkeys(recased) if key in vectors.key_to_index]:
        return exact
    frequent = islice(vectors.key_to_index, _SPELLINGS_SEARCHED)
    keys = [key for key in frequent if isinstance(key, str) and abs(len(key) - len(word)) <= 2]
    close = set(difflib.get_close_matches(joined.lower(), keys, n=12, cutoff=0.75))
    # Among the close ones, letters that were only swapped come first, then frequent words.
    ranked = sorted(
        close, key=lambda key: (sorted(key) != sorted(word.lower()), vectors.key_to_index[key])
    )
    return ranked[:4]
