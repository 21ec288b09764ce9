"""Helpers that the corpus tests share."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, settings

from w2v._io import decoding
from w2v._vocab.tags import TagRows
from w2v.corpus import _blocks as blocks
from w2v.corpus import _open as choose
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._encoded import EncodedCorpus
from w2v.corpus._shares import share_of

SPACES = "".join(chr(code) for code in range(0x3001) if chr(code).isspace())


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@contextmanager
def tiny_pieces(size):
    """Put the seams between chunks and blocks inside a small corpus."""
    with (
        mock.patch.object(decoding, "CHUNK_BYTES", size),
        mock.patch.object(decoding, "SAMPLE_BYTES", 4),
        mock.patch.object(blocks, "BLOCK_TOKENS", size),
    ):
        yield


def scanned(iterable=None, file=None, *, tagged=False, workers=2, budget=1 << 30, **options):
    """Scan a corpus and bind it to all of its own words and tags."""
    pruning = {key: options.pop(key) for key in ("max_vocab_size", "trim_rule") if key in options}
    source = open_source(iterable, file, tagged=tagged, **options)
    result = scan(source, workers=workers, memory_budget=budget, **pruning)
    result.corpus.bind(index_of(result.words()), tag_rows(result.tags), Length())
    return result


def open_source(iterable, file, *, share=None, **options):
    source = choose.open_source(iterable, file, ReadOptions(**options))
    return share_of(source, *share) if share else source


def unread(source, workers, memory_budget):
    return EncodedCorpus(source, ReadOptions(threads=workers, memory_budget=memory_budget))


def scan(source, workers, memory_budget, **counting):
    """Return the counts of a source, with its encoded corpus as `corpus`."""
    corpus = unread(source, workers, memory_budget)
    counts = corpus.count(keep=True, **counting)
    counts.corpus = corpus
    return counts


def encode(source, rows, workers, memory_budget, tags=None):
    corpus = unread(source, workers, memory_budget)
    corpus.bind(rows, tags, Length())
    return corpus


def index_of(words):
    return {word: row for row, word in enumerate(words)}


def tag_rows(tags):
    if tags is None:
        return None
    limit = tags.max_int + 1
    return TagRows({name: limit + i for i, name in enumerate(tags.names)}, limit)


def texts_in(job):
    return [ids.tolist() for ids in np.split(job.ids, job.offsets[1:-1])]


def described(job):
    """Everything in a job that training can see: all but its empty texts."""
    texts = texts_in(job)
    tags = [None] * len(texts)
    if job.tags is not None:
        assert len(job.tag_offsets) == len(job.offsets)
        tags = [part.tolist() for part in np.split(job.tags, job.tag_offsets[1:-1])]
    pairs = [pair for pair in zip(texts, tags, strict=True) if pair[0]]
    return job.position, job.start, job.stop, pairs


def sentences_of(result):
    """The non-empty texts of a scan's corpus, as words."""
    words = result.words()
    job = result.corpus.job(0, result.total_words, 0)
    return [[words[row] for row in text] for text in texts_in(job) if text]


def read(file, **options):
    return sentences_of(scanned(file=file, **options))
