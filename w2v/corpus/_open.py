"""The one place that asks what kind of corpus the user gave, and which files it names."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from w2v._io.opening import is_path, is_url, local_path, name_of
from w2v._io.tables import is_frame
from w2v._system.messages import Message
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._encoded import EncodedCorpus
from w2v.corpus._graphs.source import WalkCorpus, WalkSource
from w2v.corpus._objects import IteratorSource, MatrixSource, SequenceSource, is_integer_matrix
from w2v.corpus._shares import share_of
from w2v.corpus._source import (
    IterableSource,
    Passes,
    Reader,
    Source,
    Texts,
    input_of,
    is_reader,
    source_of,
)
from w2v.corpus._streamed import BatchedCorpus, StreamedCorpus
from w2v.corpus._text.files import Files, TextRules, as_list, files_in
from w2v.corpus._text_source import TextSource


def open_corpus(iterable: Texts | None, corpus_file: Files | None, options: ReadOptions) -> Corpus:
    """Return this rank's share of the corpus, not yet read."""
    source, cluster = open_source(iterable, corpus_file, options), options.cluster
    if cluster.size > 1:
        source = share_of(source, cluster.rank, cluster.size)
    return corpus_of(source, options)


def corpus_of(source: Source, options: ReadOptions) -> Corpus:
    """Choose whether a source is read once, or for every epoch."""
    is_alone = options.cluster.size == 1
    if options.count_words:
        if not is_alone:
            raise ValueError("A model that overrides _do_train_job cannot train on several ranks.")
        return BatchedCorpus(source, options)
    if isinstance(source, WalkSource):
        return WalkCorpus(source, options)
    may_be_edited = source.passes is Passes.EDITABLE and options.has_callbacks
    if (source.passes is Passes.VARYING or may_be_edited) and not options.cache and is_alone:
        return StreamedCorpus(source, options)
    return EncodedCorpus(source, options)


def open_source(iterable: Texts | None, corpus_file: Files | None, options: ReadOptions) -> Source:
    """Describe the texts that are given as exactly one of `iterable` and `corpus_file`."""
    if (iterable is None) == (corpus_file is None):
        both = "" if iterable is None else ", not both"
        raise TypeError(f"Pass the corpus as an iterable of texts or as corpus_file{both}.")
    if corpus_file is None:
        return _iterable_source(iterable, options)
    rules = TextRules(keep_blank=options.tagged, lower=options.lower, tokenize=options.tokenize)
    files = as_list(corpus_file, must_exist=True)
    return TextSource(files, rules, options.tagged, options.encoding, options.errors)


def _iterable_source(given: Any, options: ReadOptions) -> Source:
    tagged = options.tagged
    if is_reader(given):
        return source_of(given, tagged).prepare(options.lower, options.tokenize)
    # A subclass that replaces `__iter__` is a user's own iterable, whatever it derives from.
    iterate = getattr(type(given), "__iter__", None)
    if is_path(given) or (iterate is None and not hasattr(given, "__getitem__")):
        remedy = " To read a file, pass its path as corpus_file." if is_path(given) else ""
        shown = name_of(given) if is_path(given) else given
        raise TypeError(
            f"The corpus must be an iterable of token lists, not {shown!r:.60}.{remedy}"
        )
    if is_frame(given) and any(hasattr(given, name) for name in ("columns", "column_names")):
        raise TypeError(
            "The corpus is a table. Say what to read from it, as in w2v.TextColumn(table, 'text') "
            "or w2v.Events(table, by='user', item='item', order='time')."
        )
    if iterate in (list.__iter__, tuple.__iter__, np.ndarray.__iter__):
        if not tagged and is_integer_matrix(given):
            return MatrixSource(given, tagged)
        return SequenceSource(given, tagged)
    if isinstance(given, Iterator):
        return IteratorSource(given, tagged)
    return IterableSource(lambda: given, tagged, Passes.VARYING)


def check_not_overwritten(given: Any, outputs: Mapping[str, Any], name: str = "the corpus") -> None:
    """Refuse to write to a file that the named input, as the user gave it, is read from."""
    for setting, output in outputs.items():
        if not is_path(output) or not (is_url(output) or os.path.isfile(local_path(output))):
            continue
        if any(_is_same_file(file, output) for file in _files_named(given)):
            cause = f"names a file of {name}, which would be overwritten."
            raise ValueError(Message(cause, "Give it another name.", setting))


def _files_named(given: Any, folders: bool = True, depth: int = 2) -> Iterable[Any]:
    """Yield the paths in an input or its attributes, where readers and open files keep theirs."""
    if is_path(given):
        yield from files_in(given) if folders else [given]
    elif isinstance(given, list | tuple):
        if given and (is_path(given[0]) or hasattr(given[0], "read")):
            yield from (file for item in given for file in _files_named(item, folders, depth))
    elif depth:
        if isinstance(given, Reader):
            yield from _files_named(input_of(given), True, depth - 1)
        # A folder that any other attribute names may hold more than the corpus.
        for value in getattr(given, "name", None), *getattr(given, "__dict__", {}).values():
            yield from _files_named(value, False, depth - 1)


def _is_same_file(one: Any, other: Any) -> bool:
    try:
        return one == other or os.path.samefile(local_path(one), local_path(other))
    except (OSError, ValueError):
        return False
