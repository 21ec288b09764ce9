"""Open what the user names: text, and models or vectors in any format."""

import os
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from numbers import Integral
from typing import Any

from w2v import Doc2Vec, KeyedVectors, load
from w2v._cli.console import UserError, from_field, note, say
from w2v._io.opening import File, is_url, local_path
from w2v.models.fasttext import FastTextKeyedVectors
from w2v.models.keyedvectors import check_readable


def sources(names: Iterable[str], announce: bool = True) -> list[File]:
    """Return the files that these arguments name, or raise an error. `-` is standard input."""
    found: list[File] = []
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
    return load(
        source,
        mmap="r",
        limit=options.limit,
        encoding=options.encoding,
        errors=options.errors,
        allow_pickle=options.allow_pickle,
    )


def kind_of(model: object) -> str:
    """Name the class of what a file held."""
    return type(model).__name__


def vectors_of(model: object, options: Namespace, default: str = "words") -> KeyedVectors:
    """Return the vectors that --vectors and --limit choose."""
    choice, limit = options.vectors, options.limit
    vectors = getattr(model, "wv", model)
    if not isinstance(vectors, KeyedVectors):
        raise UserError(f"{options.model} holds {kind_of(model)}, which has no vectors")
    if isinstance(model, Doc2Vec):
        if not choice and default == "words" and not (model.dm or model.dbow_words):
            if "--vectors" not in options.flags:
                raise UserError(f"{options.model} has no trained words; train with --dbow-words")
            note(options, "Using the documents, since --dbow without --dbow-words trains no words")
            choice = options.vectors = "documents"
        if (choice or default) == "documents":
            vectors = model.dv
    elif choice == "documents":
        raise UserError("--vectors documents needs a Doc2Vec model")
    check_readable(vectors)
    if limit and limit < len(vectors):
        if isinstance(vectors, FastTextKeyedVectors):
            return vectors.pruned(limit)
        return vectors.vectors_for_all(vectors.index_to_key[:limit], copy_vecattrs=True)
    return vectors


def known_keys(
    vectors: KeyedVectors, words: Iterable[str], unknown: list[str]
) -> Iterator[Hashable]:
    """Yield the words' keys. An unknown word is reported, and added to `unknown`."""
    for word in words:
        try:
            yield find_key(vectors, word)
        except UserError as error:
            unknown.append(word)
            say(f"w2v: {error}")


def find_key(vectors: KeyedVectors, word: str) -> Hashable:
    """Return the key that the user means, which for fastText may be an unseen word."""
    if (key := listed_key(vectors, word)) is not None:
        return key
    if not getattr(vectors, "bucket", 0):
        raise UserError(f"{word!r} is not among the model's {len(vectors):,} keys")
    if not vectors[word].any():
        raise UserError(f"{word!r} is unknown, and the model has no n-gram of it")
    return word


def listed_key(vectors: KeyedVectors, word: str) -> Hashable | None:
    """Return the key of the row that the user means, or None."""
    for spelling in (word, from_field(word)):  # The word may come from another command's table.
        if (row := vectors.get_index(spelling, -1)) >= 0:
            return vectors.index_to_key[row]
    return _keys_by_text(vectors).get(from_field(word))


@lru_cache(maxsize=1)
def _keys_by_text(vectors: KeyedVectors) -> dict[str, Hashable]:
    """Return the keys that are neither text nor integers, such as UUIDs, as they are printed."""
    return {str(key): key for key in vectors.key_to_index if not isinstance(key, str | Integral)}
