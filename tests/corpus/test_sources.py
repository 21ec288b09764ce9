"""Corpora that are Python objects, and the mistakes that people make with them."""

import gzip
import os

import numpy as np
import pytest

from tests.corpus.tools import index_of, open_source, scanned, sentences_of, texts_in, tiny_pieces
from w2v import Word2Vec
from w2v._vocab._encoder import encode_tokens
from w2v.corpus._source import Passes, Reader
from w2v.corpus._streamed import document_batches, stream_jobs
from w2v.corpus.readers import BrownCorpus, LineSentence, TaggedDocument, TaggedLineDocument


class OwnReader(LineSentence):
    def __iter__(self):
        yield ["own"]


class Renamed(LineSentence):
    pass


class Shuffled(list):
    def __iter__(self):
        return reversed(self)


@pytest.mark.parametrize(
    ("corpus", "kind"),
    [
        ([["a"]], Passes.EDITABLE),
        ((("a",),), Passes.EDITABLE),
        (np.zeros((2, 2), int), Passes.EDITABLE),
        (LineSentence(__file__), Passes.FIXED),
        (Renamed(__file__), Passes.FIXED),
        (BrownCorpus("unread"), Passes.FIXED),
        (OwnReader(__file__), Passes.VARYING),
        (Shuffled(), Passes.VARYING),
        (map(str.split, ["a b"]), Passes.ONE_SHOT),
    ],
)
def test_kinds(corpus, kind):
    assert open_source(corpus, None, tagged=False).passes is kind


def test_a_reader_that_only_yields_its_texts_trains_as_a_list_does():
    texts = np.random.default_rng(0).integers(30, size=(400, 10)).tolist()

    class Table(Reader):
        def _texts(self):
            return texts

    assert list(Table()) == texts
    own, listed = (Word2Vec(corpus, workers=1).wv.vectors for corpus in (Table(), texts))
    assert np.array_equal(own, listed)


def test_the_constructor_lists_a_folder_and_reads_its_files_once(tmp_path, monkeypatch):
    with gzip.open(tmp_path / "corpus.gz", "wt") as file:
        file.write("a b c\n" * 99)
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    lines = []
    Word2Vec(corpus_file=tmp_path, tokenize=lambda line: lines.append(line) or line, sample=0)
    assert (listed.count(str(tmp_path)), len(lines)) == (1, 99)


@pytest.mark.parametrize(
    ("iterable", "file", "message"),
    [
        (None, None, "corpus_file"),
        ([["a"]], __file__, "not both"),
        ("corpus.txt", None, "corpus_file"),
        (5, None, "iterable"),
        (None, [["a"]], "first argument"),
        (None, "missing.txt", "missing.txt"),
    ],
)
def test_wrong_arguments(iterable, file, message):
    with pytest.raises(TypeError, match=message):
        open_source(iterable, file, tagged=False)


@pytest.mark.parametrize(
    ("corpus", "tagged", "message"),
    [
        ([["a"], float("nan")], False, "Text 1 has nan"),
        ([["a"], None], False, "Text 1 has None"),
        ([[["a"]]], False, "Text 0 .* flat list"),
        ([["a"]], True, "TaggedDocument"),
        ([TaggedDocument(["a"], 0)], True, "list of tags"),
        ([TaggedDocument(["a"], [[0]])], True, "unusable tag"),
        (LineSentence(__file__), True, "Use TaggedLineDocument"),
        (TaggedLineDocument(__file__), False, "Use LineSentence"),
    ],
)
def test_wrong_texts(corpus, tagged, message):
    with pytest.raises(TypeError, match=message):
        scanned(corpus, tagged=tagged)


def test_a_string_is_its_characters_with_one_warning():
    with pytest.warns(UserWarning, match="characters") as caught:
        assert sentences_of(scanned(["ab", "c"])) == [["a", "b"], ["c"]]
    assert len(caught) == 1


def test_any_hashable_is_a_token_and_any_iterable_a_text():
    odd = [(1, 2), 7, -1, -2, 2.5, b"a", "a", "", "a b", frozenset()]  # hash(-1) == hash(-2)
    result = scanned([odd, tuple(odd), iter(odd), np.array(["a"]), range(-2, 0), [-1.0]])
    assert result.words() == odd
    assert result.counts.tolist() == [3, 3, 5, 4, 3, 3, 4, 3, 3, 3]
    assert result.words([1, 0]) == [7, (1, 2)]
    assert sentences_of(scanned(np.array([["a", "b"]]))) == [["a", "b"]]


def test_a_large_vocabulary_keeps_its_order():
    words = [f"w{n}" for n in range(20_000)]
    result = scanned([words, words[::-1]])
    assert result.words() == words
    assert set(result.counts) == {2}


def reusing():
    text = []
    for word in "abc":
        text[:] = [word, word]
        yield text


def test_an_iterator_may_reuse_its_list():
    expected = [["a", "a"], ["b", "b"], ["c", "c"]]
    assert sentences_of(scanned(reusing())) == expected
    assert sentences_of(scanned(reusing(), max_vocab_size=9)) == expected
    source = open_source(reusing(), None, tagged=False)
    (job,) = stream_jobs(source, index_of("abc"), None, size=9, margin=0)
    assert texts_in(job) == [[0, 0], [1, 1], [2, 2]]


def test_pruning_a_one_shot_corpus_keeps_tokens_that_have_only_identity():
    texts = [[object(), object()]]
    assert sentences_of(scanned(iter(texts), max_vocab_size=9)) == texts


def test_streaming_reads_little_ahead_and_passes_errors_on():
    def failing():
        yield from [["a"] * 10] * 300
        raise KeyError("the user's own")

    jobs = stream_jobs(open_source(failing(), None, tagged=False), {}, None, size=10, margin=2)
    assert [next(jobs).position for _ in range(299)] == [0, *range(8, 2988, 10)]
    with pytest.raises(KeyError, match="own"):
        next(jobs)


def test_tags_are_summarised():
    documents = [
        TaggedDocument(["a", "b"], ["y", np.int32(3), 10**12]),
        TaggedDocument(["a"], ("x", "y", 3, -1)),
        TaggedDocument([], [0]),
    ]
    with tiny_pieces(1):
        tags = scanned(documents, tagged=True).tags
    assert (tags.max_int, tags.distinct_ints, tags.tags_per_text) == (10**12, 3, (1, 4))
    assert tags.names == ["y", "x", -1]
    assert (tags.doc_counts.tolist(), tags.word_counts.tolist()) == ([2, 1, 1], [3, 1, 1])


def test_inference_takes_lists_or_documents_but_not_strings():
    rows = index_of("ab")
    source = open_source([["b", "?"], TaggedDocument(["a"], []), []], None, tagged=False)
    batches = list(document_batches(source, rows, size=2))
    assert [(job.first_text, texts_in(job)) for job in batches] == [(0, [[1, -1]]), (1, [[0], []])]
    with pytest.raises(TypeError, match="string"):
        next(document_batches(open_source(["a b"], None, tagged=False), rows, size=2))
    with pytest.raises(TypeError, match="string"):
        encode_tokens("a b", rows)
