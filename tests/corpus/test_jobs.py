"""Every kind of input gives the same counts and the same jobs, however it is divided."""

import gzip
import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.tools import (
    SPACES,
    described,
    encode,
    index_of,
    open_source,
    scanned,
    seeded,
    sentences_of,
    tag_rows,
    texts_in,
    tiny_pieces,
)
from w2v._vocab._encoder import encode_tokens
from w2v._vocab.tags import TagRows
from w2v.corpus._corpus import Length
from w2v.corpus._streamed import document_batches, stream_jobs
from w2v.corpus.readers import LineSentence, TaggedDocument, TaggedLineDocument, Text8Corpus

WORDS = ["a", "b", "é", "語", "😀", "eightlet", "eightlets", "a-rather-long-word-indeed"]
raw_texts = st.lists(st.sampled_from([*WORDS, *" " * 6, *"\n" * 4, *"\r\t\xa0\u3000"]), max_size=80)
raw_texts = raw_texts.map("".join)
token_lists = st.lists(st.sampled_from(WORDS), max_size=9)
pieces, workers, sizes, margins = (st.integers(*r) for r in [(1, 40), (1, 5), (1, 12), (0, 4)])
budgets = st.sampled_from([0, 40, 1 << 30])


def lines_of(text):
    lines = text.split("\n" if "\n" in text else "\r")
    return [line.split() for line in (lines if lines[-1] else lines[:-1])]


def expected_jobs(texts, tags, rows, size, margin):
    flat = [(n, rows.get(word, -1)) for n, text in enumerate(texts) for word in text]
    for start in range(0, len(flat), size):
        low, stop = max(start - margin, 0), min(start + size, len(flat))
        grouped = {}
        for number, row in flat[low : stop + margin]:
            grouped.setdefault(number, []).append(row)
        pairs = [(ids, tags[number] if tags else None) for number, ids in grouped.items()]
        yield low, start - low, stop - low, pairs


def jobs_of(corpus, size, margin):
    starts = range(0, corpus.words, size)
    return [described(corpus.job(start, start + size, margin)) for start in starts]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs")


@seeded(150)
@given(raw_texts, st.booleans(), pieces, workers, budgets, sizes, margins)
def test_every_input_gives_the_same_jobs(folder, text, tagged, piece, count, budget, size, margin):
    (folder / "plain").write_bytes(text.encode())
    (folder / "packed.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    lines = lines_of(text)
    texts = lines if tagged else [line for line in lines if line]
    items = [TaggedDocument(t, [n]) for n, t in enumerate(texts)] if tagged else texts
    tags = [[n] for n in range(len(texts))] if tagged else None
    counts = Counter(text.split())
    rows = index_of(sorted(counts)[1:])
    expected = list(expected_jobs(texts, tags, rows, size, margin))
    reader = (TaggedLineDocument if tagged else LineSentence)(folder / "plain")
    fingerprints = set()
    with tiny_pieces(piece):
        assert list(reader) == items
        for given_as in [
            (None, folder / "plain"),
            (None, folder / "packed.gz"),
            (None, io.StringIO(text)),
            (reader, None),
            (items, None),
        ]:
            result = scanned(*given_as, tagged=tagged, workers=count, budget=budget)
            assert list(zip(result.words(), result.counts, strict=True)) == list(counts.items())
            assert (result.total_words, result.text_count) == (counts.total(), len(texts))
            source = open_source(*given_as, tagged=tagged)
            for corpus in result.corpus, encode(source, rows, count, budget, tag_rows(result.tags)):
                corpus.bind(rows, tag_rows(result.tags), Length())
                assert jobs_of(corpus, size, margin) == expected
                fingerprints.add(corpus.fingerprint())
            streamed = stream_jobs(source, rows, tag_rows(result.tags), size=size, margin=margin)
            assert list(map(described, streamed)) == expected
            batches = list(document_batches(source, rows, size=size))
            documents = lines if given_as[1] else texts
            assert [ids for job in batches for ids in texts_in(job)] == [
                encode_tokens(document, rows).tolist() for document in documents
            ]
    assert len(fingerprints) == 1


@seeded(100)
@given(raw_texts, pieces, workers, st.integers(1, 5), st.none() | st.integers(0, 6))
def test_readers_cut_and_limit_exactly(folder, text, piece, count, longest, limit):
    (path := folder / "cut").write_bytes(text.encode())
    for reader, lines in [
        (LineSentence(path, longest, limit), lines_of(text)[:limit]),
        (Text8Corpus(path, longest), [text.split()]),
    ]:
        expected = [line[i : i + longest] for line in lines for i in range(0, len(line), longest)]
        with tiny_pieces(piece):
            assert list(reader) == expected
            result = scanned(reader, workers=count)
        assert sentences_of(result) == expected
        assert result.text_count == len(expected)


@seeded(100)
@given(
    st.lists(st.tuples(token_lists, st.lists(st.sampled_from([0, 1, 5, "x", "y"]), max_size=3))),
    pieces,
    budgets,
    sizes,
    margins,
)
def test_any_tags_reach_their_rows(pairs, piece, budget, size, margin):
    documents = [TaggedDocument(*pair) for pair in pairs]
    row_of = {0: 0, 1: 1, 5: 3, "x": 2, "y": 4}
    tag_row, rows = TagRows({"x": 2, 5: 3, "y": 4}, 2), index_of(WORDS)
    tags = [[row_of[tag] for tag in document.tags] for document in documents]
    expected = list(expected_jobs([d.words for d in documents], tags, rows, size, margin))
    with tiny_pieces(piece):
        corpus = scanned(documents, tagged=True, budget=budget).corpus
        source = open_source(iter(documents), None, tagged=True)
        streamed = list(stream_jobs(source, rows, tag_row, size=size, margin=margin))
    corpus.bind(rows, tag_row, Length())
    assert jobs_of(corpus, size, margin) == list(map(described, streamed)) == expected
    assert corpus.tag_uses(5).tolist() == [
        sum(len(d.words) * t.count(row) for d, t in zip(documents, tags, strict=True))
        for row in range(5)
    ]


@seeded(100)
@given(st.lists(raw_texts, min_size=1, max_size=3), st.booleans(), pieces, workers)
def test_shares_make_up_the_whole(folder, contents, tagged, piece, ranks):
    paths = [folder / f"share{index}" for index in range(len(contents))]
    for index, (path, text) in enumerate(zip(paths, contents, strict=True)):
        path.write_bytes(gzip.compress(text.encode()) if index == 1 else text.encode("utf-8-sig"))
    with tiny_pieces(piece):
        shares = [scanned(file=paths, tagged=tagged, share=(r, ranks)) for r in range(ranks)]
    found = [text for share in shares for text in sentences_of(share)]
    lines = [line for text in contents for line in lines_of(text)]
    assert [word for text in found for word in text] == [word for line in lines for word in line]
    if tagged:
        tags, first_tag = [], 0
        for share in shares:
            share.corpus.bind({}, TagRows({}, len(lines)), Length())
            share.corpus.first_tag = first_tag
            tags += [tag for _, tag in described(share.corpus.job(0, 1000, 0))[3]]
            first_tag += share.text_count
        assert first_tag == len(lines)
        assert found == [line for line in lines if line]
        assert tags == [[number] for number, line in enumerate(lines) if line]


def test_shares_are_even_and_keep_short_lines_whole(tmp_path):
    (path := tmp_path / "corpus").write_text("a b c\n" * 100)
    for rank in range(4):
        assert sentences_of(scanned(file=path, share=(rank, 4))) == [["a", "b", "c"]] * 25
    texts = [[n] for n in range(5)]
    assert sentences_of(scanned(texts, share=(1, 2))) == texts[2:]
    assert sentences_of(scanned(iter(texts), share=(1, 2))) == texts[1::2]


@pytest.mark.parametrize("dtype", ["int8", "int32", ">i4", "int64", "uint64"])
def test_an_integer_array_reads_as_its_lists(dtype):
    walks = np.random.default_rng(0).integers(-100, 100, (60, 14)).astype(dtype)[:, ::2]
    expected = scanned(walks.tolist())
    with tiny_pieces(8):
        result = scanned(walks, workers=3)
        rows = index_of(["0", 2.5, *expected.words()[5:]])
        encoded = encode(open_source(walks, None, tagged=False), rows, workers=3, memory_budget=0)
    assert result.words() == expected.words()
    assert {type(word) for word in result.words()} == {int}
    assert result.counts.tolist() == expected.counts.tolist()
    assert sentences_of(result) == walks.tolist()
    for corpus in encoded, expected.corpus:
        corpus.bind(rows, None, Length())
    assert encoded.fingerprint() == expected.corpus.fingerprint()


def test_one_long_line_is_never_cut_but_is_counted_as_gensim_counts_it(tmp_path):
    words = [f"w{n % 9000}" for n in range(45_000)]
    (path := tmp_path / "text8").write_text(f"a\n{' '.join(words)}\nb")
    for piece in 30_000, 1 << 20:
        with tiny_pieces(piece):
            result = scanned(file=path, workers=8)
        assert sentences_of(result) == [["a"], words, ["b"]]
        assert result.text_count == 7


def test_every_kind_of_space_splits_on_every_path(tmp_path):
    text = "".join(f"w{ord(space)}{space}" for space in SPACES)
    (path := tmp_path / "spaces").write_bytes(text.encode())
    with tiny_pieces(3):
        assert scanned(file=path).words() == text.split()
        assert scanned(file=io.BytesIO(text.encode())).words() == text.split()


def test_the_fingerprint_sees_words_boundaries_and_tags():
    def fingerprint(*pairs):
        corpus = scanned([TaggedDocument(list(w), [t]) for w, t in pairs], tagged=True).corpus
        corpus.bind(index_of("abc"), TagRows({}, 2), Length())
        return corpus.fingerprint()

    variants = [[("ab", 0), ("c", 1)], [("ba", 0), ("c", 1)], [("a", 0), ("bc", 1)]]
    assert len({fingerprint(*pairs) for pairs in [*variants, [("ab", 1), ("c", 0)]]}) == 4


def test_jobs_have_the_layout_that_the_kernels_need():
    documents = [TaggedDocument(["a", "b"], ["x"]), TaggedDocument(["c"], [0])]
    source = open_source(documents, None, tagged=True)
    for job in [
        scanned(documents, tagged=True, budget=0).corpus.job(0, 3, 0),
        scanned(file=io.StringIO("a b\nc"), tagged=True).corpus.job(0, 3, 0),
        next(stream_jobs(source, {"a": 0}, TagRows({"x": 1}, 1), size=3, margin=0)),
    ]:
        arrays = job.ids, job.offsets, job.tags, job.tag_offsets
        assert [array.dtype for array in arrays] == [np.int32, np.int64, np.int64, np.int64]
        assert all(array.flags.c_contiguous and array.flags.writeable for array in arrays)
