"""The one place that asks what kind of corpus the user gave."""

from collections.abc import Iterator
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from w2v._io.opening import is_path, name_of
from w2v._io.tables import is_frame
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._encoded import EncodedCorpus
from w2v.corpus._matrix import MatrixSource, is_integer_matrix
from w2v.corpus._objects import IterableSource, IteratorSource, SequenceSource
from w2v.corpus._overwriting import check_not_overwritten
from w2v.corpus._shares import share_of
from w2v.corpus._source import Reader, Source
from w2v.corpus._streamed import BatchedCorpus, StreamedCorpus
from w2v.corpus._text.files import TextRules, text_files
from w2v.corpus._text.source import TextSource, existing_files


def open_corpus(iterable: Any, corpus_file: Any, options: ReadOptions) -> Corpus:
    """Return this rank's share of the corpus, not yet read."""
    source, cluster = open_source(iterable, corpus_file, options), options.cluster
    check_not_overwritten(corpus_file if iterable is None else iterable, options.outputs)
    if cluster.size > 1:
        source = share_of(source, cluster.rank, cluster.size)
    return corpus_of(source, options if corpus_file is None else replace(options, count_words=None))


def corpus_of(source: Source, options: ReadOptions) -> Corpus:
    """Decide when a source is read."""
    cluster = options.cluster
    if options.count_words:
        if cluster.size > 1:
            raise ValueError("A model that overrides _do_train_job cannot train on several ranks.")
        return BatchedCorpus(source, options)
    if own := source.corpus(options):
        return own
    may_change = source.varies or (source.editable and options.has_callbacks)
    if may_change and not options.cache and cluster.size == 1:
        return StreamedCorpus(source, options)
    return EncodedCorpus(source, options)


def open_source(iterable: Any, corpus_file: Any, options: ReadOptions) -> Source:
    """Describe the texts that are given as exactly one of `iterable` and `corpus_file`."""
    tagged = options.tagged
    if (iterable is None) == (corpus_file is None):
        both = "" if iterable is None else ", not both"
        raise TypeError(f"Pass the corpus as an iterable of texts or as corpus_file{both}.")
    if corpus_file is not None:
        rules = TextRules(keep_blank=tagged, lower=options.lower, tokenize=options.tokenize)
        files = text_files(existing_files(corpus_file), rules, options.encoding, options.errors)
        return TextSource(files, tagged)
    iterate = getattr(type(iterable), "__iter__", None)  # A subclass may have replaced it.
    if is_path(iterable) or (iterate is None and not hasattr(iterable, "__getitem__")):
        remedy = " To read a file, pass its path as corpus_file." if is_path(iterable) else ""
        shown = name_of(iterable) if is_path(iterable) else iterable
        raise TypeError(
            f"The corpus must be an iterable of token lists, not {shown!r:.60}.{remedy}"
        )
    if iterate is Reader.__iter__:
        return iterable._source(tagged).prepare(options.lower, options.tokenize)
    if is_frame(iterable) and any(hasattr(iterable, name) for name in ("columns", "column_names")):
        raise TypeError(
            "The corpus is a table. Say what to read from it, as in w2v.TextColumn(table, 'text') "
            "or w2v.Events(table, by='user', item='item', order='time')."
        )
    if iterate in (list.__iter__, tuple.__iter__, np.ndarray.__iter__):
        native = not tagged and is_integer_matrix(iterable)
        return (MatrixSource if native else SequenceSource)(iterable, tagged)
    if isinstance(iterable, Iterator):
        source = IteratorSource(lambda: iterable, tagged)
        source.may_rewind = isinstance(iterate, FunctionType)  # No built-in iterator does.
        return source
    return IterableSource(lambda: iterable, tagged, varies=True)
