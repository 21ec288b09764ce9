"""The one place that asks what kind of corpus the user gave."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from w2v._io.opening import is_path, name_of
from w2v._io.tables import is_frame
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._encoded import EncodedCorpus
from w2v.corpus._graphs.source import WalkCorpus, WalkSource
from w2v.corpus._matrix import MatrixSource, is_integer_matrix
from w2v.corpus._objects import IteratorSource, SequenceSource
from w2v.corpus._shares import share_of
from w2v.corpus._source import IterableSource, Passes, Source, Texts, is_reader, source_of
from w2v.corpus._streamed import BatchedCorpus, StreamedCorpus
from w2v.corpus._text.files import Files, TextRules, text_files
from w2v.corpus._text.source import TextSource, existing_files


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
    files = text_files(existing_files(corpus_file), rules, options.encoding, options.errors)
    return TextSource(files, options.tagged)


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
