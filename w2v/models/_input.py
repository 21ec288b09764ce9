"""When a corpus is read, and what is kept of it between the vocabulary pass and training."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.progress import open_display
from w2v.corpus.scan import Scan, encode, scan
from w2v.corpus.sources import Source, TextSource, open_source
from w2v.corpus.streaming import stream_jobs
from w2v.corpus.tags import TagSummary
from w2v.models._base import ModelBase
from w2v.models._session import Kept
from w2v.training.passes import DelegatedPasses, EncodedPasses, Passes, StreamedPasses
from w2v.vocab.selection import Counted, CountedMapping, TrimRule


class Census(NamedTuple):
    """What a vocabulary pass found, over all ranks."""

    counted: Counted
    words: int
    texts: int
    tags: TagSummary | None


def open_corpus(model: ModelBase, iterable: Any, corpus_file: Any) -> Source:
    """This rank's share of the corpus, not yet read."""
    cluster = model._session.cluster
    return open_source(
        iterable,
        corpus_file,
        tagged=model._tagged,
        encoding=model.encoding,
        errors=model.errors,
        share=(cluster.rank, cluster.size),
    )


def count_corpus(
    model: ModelBase, iterable: Any, corpus_file: Any, trim_rule: TrimRule | None
) -> Census:
    """Make the vocabulary pass, and encode the corpus in it if training will want that."""
    session = model._session
    session.kept = None
    with session.cluster.failing_together(), open_display(session.shows_progress) as display:
        display.phase("vocabulary", None)
        source = open_corpus(model, iterable, corpus_file)
        needed_again = session.constructing or _outlives_call(model, source)
        if _is_delegated(model, iterable):
            source, keep = source.replayable(), False
        else:
            keep = needed_again and not _is_streamed(model, source)
        result = scan(
            source,
            **_reading_options(model),
            keep=keep,
            max_vocab_size=model.max_vocab_size,
            trim_rule=trim_rule,
            progress=display.update,
        )
        display.update(result.total_words)
        if needed_again:
            session.kept = Kept(
                corpus_file if iterable is None else iterable, source, result.corpus
            )
        session.measured = id(iterable), result.text_count, result.total_words
        if session.cluster.size == 1:
            return Census(result, result.total_words, result.text_count, result.tags)
        return _count_together(result, source, session.cluster)


@contextmanager
def open_passes(
    model: ModelBase,
    source: Source,
    iterable: Any,
    corpus_file: Any,
    texts: int | None,
    words: int | None,
) -> Iterator[Passes]:
    """Make the corpus ready for training. `texts` and `words` are its length, as the user says."""
    session, given = model._session, corpus_file if iterable is None else iterable
    corpus = None
    if session.kept and session.kept.is_of(given):
        source, corpus = session.kept.source, session.kept.corpus
    keys, tag_rows = model.wv.key_to_index, model._tag_rows()
    if _is_delegated(model, iterable):
        if session.cluster.size > 1:
            raise ValueError("A model that overrides _do_train_job cannot train on several ranks.")
        source = source if model.epochs == 1 and (texts or words) else source.replayable()
        length = _length(model, source, iterable, texts, words)
        yield DelegatedPasses(*length, source, model._do_train_job, model._raw_word_count)
        return
    if corpus is None and _is_streamed(model, source):
        length = _length(model, source, iterable, texts, words)
        jobs = partial(stream_jobs, source, keys, tag_rows)
        yield StreamedPasses(*length, source, jobs, model._checked)
        return
    if corpus is None:
        corpus = encode(source, keys, **_reading_options(model))
        if _outlives_call(model, source):
            session.kept = Kept(given, source, corpus)
    try:
        corpus.first_tag = _first_line(corpus.text_count, session.cluster)
        corpus.bind(keys, tag_rows)
        passes = EncodedPasses(corpus, source, model._checked)
        passes.check_length(sum(session.cluster.everyone(corpus.total_words)))
        yield passes
    finally:
        if not (session.kept and session.kept.corpus is corpus):
            corpus.close()


def fingerprint(model: ModelBase, passes: Passes) -> str | None:
    """A digest of this rank's corpus, or None for an iterable, which may differ on every pass."""
    if isinstance(passes, EncodedPasses):
        return passes.corpus.fingerprint()
    if not (isinstance(passes, StreamedPasses) and passes.source.kind == "memory"):
        return None
    keys = model.wv.key_to_index
    with closing(encode(passes.source, keys, **_reading_options(model))) as corpus:
        corpus.bind(keys, model._tag_rows())
        return corpus.fingerprint()


def _outlives_call(model: ModelBase, source: Source) -> bool:
    """Whether to keep the corpus for the next call. A file or a list may have changed by then."""
    return not source.rereadable or (model.cache_corpus and source.kind == "iterable")


def _reading_options(model: ModelBase) -> dict[str, Any]:
    return {"workers": min(model.workers, cpu_ceiling()), "memory_budget": model.memory_budget}


def _is_delegated(model: ModelBase, iterable: Any) -> bool:
    return iterable is not None and model._overrides("_do_train_job")


def _is_streamed(model: ModelBase, source: Source) -> bool:
    """Whether the corpus may differ from one epoch to the next, and so is read for each."""
    if model.cache_corpus or model._session.cluster.size > 1:
        return False
    return source.kind == "iterable" or (source.kind == "memory" and model._session.has_callbacks)


def _length(
    model: ModelBase, source: Source, iterable: Any, texts: int | None, words: int | None
) -> tuple[int, int | None]:
    """The tokens of an epoch, and its texts too if the tokens are only a guess."""
    measured = model._session.measured
    if measured and measured[:2] == (id(iterable), texts):
        return measured[2], None
    if not texts:
        # Without any length, as after build_vocab_from_freq, the rate would drop at once.
        return int(words or scan(source, **_reading_options(model), keep=False).total_words), None
    mean_length = model.corpus_total_words / model.corpus_count if model.corpus_count else 0
    return int(words or texts * (mean_length or 20)), int(texts)


def _first_line(lines: int, cluster: Cluster) -> int:
    return sum(cluster.everyone(lines)[: cluster.rank])


def _count_together(own: Scan, source: Source, cluster: Cluster) -> Census:
    """Add up the ranks' counts. In rank order, words stay in first-seen order."""
    counts: Counter[Any] = Counter()
    for distinct, numbers in cluster.gather((own.words(), own.counts)) or ():
        counts.update(dict(zip(distinct, numbers.tolist(), strict=True)))
    counted = cluster.broadcast(CountedMapping(counts))
    words, texts = (sum(cluster.everyone(n)) for n in (own.total_words, own.text_count))
    if own.tags is None:
        return Census(counted, words, texts, None)
    if isinstance(source, TextSource):
        return Census(counted, words, texts, TagSummary.of_lines(texts))
    return Census(counted, words, texts, _join_tags(cluster.everyone(own.tags)))


def _join_tags(parts: list[TagSummary]) -> TagSummary:
    documents: Counter[Any] = Counter()
    words: Counter[Any] = Counter()
    for part in parts:
        documents.update(dict(zip(part.names, part.doc_counts.tolist(), strict=True)))
        words.update(dict(zip(part.names, part.word_counts.tolist(), strict=True)))
    max_int = max(part.max_int for part in parts)
    extremes = [count for part in parts if any(part.tags_per_text) for count in part.tags_per_text]
    return TagSummary(
        max_int,
        min(max_int + 1, sum(part.distinct_ints for part in parts)),
        (min(extremes, default=0), max(extremes, default=0)),
        list(documents),
        np.array(list(documents.values()), np.int64),
        np.array(list(words.values()), np.int64),
    )
