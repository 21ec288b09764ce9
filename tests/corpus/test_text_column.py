"""TextColumn and TaggedFiles train the model that their texts would as lists."""

import gzip
import io
import json
import subprocess
import sys
import warnings
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.optional import Optional
from w2v import Doc2Vec, Events, TaggedFiles, TextColumn, Word2Vec
from w2v.models.doc2vec import TaggedDocument

pl = Optional("polars")

SETTINGS = {"vector_size": 8, "min_count": 1, "epochs": 2, "workers": 2, "deterministic": True}
SETTINGS["sample"] = 0
WORDS = ["Cat", "dog,", "ΟΔΟΣ", "it's", "a\nb", "x" * 40, "\u00a0", *map(str, range(50))]
RANDOM = np.random.default_rng(0)
LISTS = [RANDOM.choice(WORDS, RANDOM.integers(5, 30)).tolist() for _ in range(300)]
FRAME = pd.DataFrame({"id": [f"{i:03}" for i in range(300)], "text": map(" ".join, LISTS)})


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("w2v._io.arrow.BATCH_BYTES", 2000)


def assert_same(model, other):
    for ours, theirs in zip(model._vector_sets(), other._vector_sets(), strict=True):
        assert ours.index_to_key == theirs.index_to_key
        np.testing.assert_array_equal(ours.vectors, theirs.vectors)


@pytest.mark.parametrize("rules", [{}, {"lower": True}, {"lower": True, "tokenize": True}])
@pytest.mark.parametrize("texts", [FRAME.text, LISTS], ids=["strings", "lists"])
def test_the_model_is_that_of_the_texts(texts, rules):
    column = TextColumn(FRAME.assign(text=texts), "text", tags="id", **rules)
    documents = list(column)
    assert [document.tags for document in documents] == [[tag] for tag in FRAME.id]
    assert_same(model := Doc2Vec(column, **SETTINGS), Doc2Vec(documents, **SETTINGS))
    words = [document.words for document in documents]
    assert_same(Word2Vec(column, **SETTINGS), Word2Vec(words, **SETTINGS))
    # The model remembers how its text was prepared.
    inferred = model.infer_vectors(FRAME.assign(text=texts), column="text")
    np.testing.assert_array_equal(inferred, model.infer_vectors(words))


def test_preparation():
    texts = ["ΟΔΟΣ, New\nYork"]
    assert list(TextColumn(texts)) == [["ΟΔΟΣ,", "New", "York"]]
    assert list(TextColumn(pl.Series(texts), tokenize=True)) == [["ΟΔΟΣ", "New", "York"]]
    lists = pd.Series([["ΟΔΟΣ,", "New York"]])
    assert list(TextColumn(lists, lower=True)) == [["οδος,", "new york"]]
    assert list(TextColumn(lists, tokenize=True)) == [["ΟΔΟΣ", "New", "York"]]
    kinds = pl.Series([["a"], ["b", "a"]], dtype=pl.List(pl.Categorical))
    assert list(TextColumn(kinds[1:])) == [["b", "a"]]
    assert "new" in Word2Vec(TextColumn(texts), lower=True, **SETTINGS).wv


@pytest.mark.parametrize("kind", [pa.int16(), pa.uint64(), pa.float64()])
def test_lists_of_numbers(kind):
    lists = RANDOM.integers(0, 99, (200, 9)).tolist()
    column = TextColumn(pa.array(lists, pa.list_(kind, 9)))
    assert_same(model := Doc2Vec(column, **SETTINGS), Doc2Vec(list(numbered(lists)), **SETTINGS))
    np.testing.assert_array_equal(model.infer_vectors(column), model.infer_vectors(lists))


def numbered(texts):
    return (TaggedDocument(words, [number]) for number, words in enumerate(texts))


@pytest.mark.parametrize(
    "texts", [["a b", None, np.nan, "c"], [["a", None, "", "b"], None, None, ["c"]]]
)
def test_missing_values_are_empty_texts_and_one_warning(texts):
    with pytest.warns(UserWarning, match="2 of 4 texts are missing") as caught:
        assert list(TextColumn(texts)) == [["a", "b"], [], [], ["c"]]
        model = Word2Vec(TextColumn(texts), max_vocab_size=99, **SETTINGS)
    assert len(caught) == 2
    assert (model.corpus_count, model.corpus_total_words) == (4, 3)


def test_integer_ids_are_keys_not_rows(tmp_path):
    ids = [10**15 + i for i in range(299)] + [7]
    Doc2Vec(TextColumn(FRAME.assign(id=ids), "text", tags="id"), **SETTINGS).save(tmp_path / "m")
    model = Doc2Vec.load(tmp_path / "m")
    assert model.dv.index_to_key == ids
    assert 7 in model.dv and 8 not in model.dv
    seven = model.dv[7].copy()
    model.build_vocab([TaggedDocument(["Cat"], [9])], update=True)
    model.build_vocab(TextColumn(FRAME[:2].assign(id=[3, 50]), "text", tags="id"), update=True)
    assert model.dv.index_to_key == [*range(10), *ids[:-1], 50]
    np.testing.assert_array_equal(model.dv[7], seven)


def test_several_tags():
    frame = pd.DataFrame({"text": ["a", "b"], "id": [1, None], "kinds": [["x", "y"], []]})
    with pytest.warns(UserWarning, match="1 of 2 rows have no tag in 'id'"):
        documents = list(TextColumn(frame, "text", tags=["id", "kinds"]))
    assert repr([document.tags for document in documents]) == "[[1, 'x', 'y'], []]"
    with pytest.raises(ValueError, match=r"'2' is in both 'id' and 'kinds'.*prefix"):
        list(TextColumn(frame.assign(id=[2, 3], kinds="2"), "text", tags=["id", "kinds"]))


@pytest.mark.parametrize("write", [str, json.dumps, lambda words: str(np.array(words))])
def test_lists_that_were_written_as_text(write):
    lists = [*LISTS, [], ['say "x"', "😀", "[1]"]]
    file = io.StringIO(pd.DataFrame({"tokens": map(write, lists)}).to_csv())
    assert list(TextColumn(file, "tokens")) == lists
    assert list(TextColumn(["[1] See this", "[sic]"])) == [["[1]", "See", "this"], ["[sic]"]]
    with pytest.raises(ValueError, match="not a whole one"):
        list(TextColumn([str(np.arange(2000))]))


@pytest.mark.parametrize(
    ("tag", "key"),
    [
        (Decimal(7), 7),
        (Decimal("7.5"), "7.5"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (pd.Timestamp("2024-01-02 03:04"), "2024-01-02 03:04:00"),
    ],
)
def test_ids_become_plain_keys(tag, key):
    frame = pd.DataFrame({"id": [tag], "text": ["a"]})
    assert repr(next(iter(TextColumn(frame, "text", tags="id"))).tags) == repr([key])
    events = Events(frame, by="id", item="id")
    assert repr((events.owners(), events.histories())) == repr(([key], [[key]]))


def test_tags_keep_one_spelling_where_a_column_mixes_types():
    parts = [pd.DataFrame({"id": ids, "text": "a"}) for ids in ([7], [7, "x"])]
    assert [tags for _, tags in TextColumn(parts, "text", tags="id")] == [[7], [7], ["x"]]


def test_more_numbered_rows_do_not_train_the_first_ones():
    model = Doc2Vec(TextColumn(FRAME, "text"), **SETTINGS)
    with pytest.raises(ValueError, match="numbered from 0"):
        model.build_vocab(TextColumn(FRAME[:9], "text"), update=True)


def test_a_stream_is_read_once():
    column = TextColumn(pa.table(FRAME).to_reader(50), "text")
    model = Word2Vec(**SETTINGS)
    model.build_vocab(column)
    assert model.train(column, total_examples=300, epochs=1)[1] == model.corpus_total_words


def test_mistakes_point_to_the_remedy(tmp_path):
    FRAME.to_parquet(parquet := tmp_path / "a.parquet")
    FRAME.to_csv(csv := tmp_path / "a.csv", index=False)
    for table in FRAME, csv, [str(csv), str(parquet)]:
        with pytest.raises(ValueError, match="Its columns are: 'id', 'text'"):
            list(TextColumn(table))
    with pytest.raises(TypeError, match="holds int64"):
        list(TextColumn(FRAME.assign(n=1), "n"))
    with pytest.raises(TypeError, match="TextColumn"):
        Word2Vec(FRAME)
    with pytest.raises(ValueError, match="TextColumn"):
        Word2Vec(corpus_file=parquet)
    with pytest.raises(ValueError, match="TextColumn"):
        Word2Vec(corpus_file=csv, **SETTINGS)


@pytest.mark.slow
def test_a_file_is_streamed_and_pandas_is_not_loaded(tmp_path):
    text = pa.DictionaryArray.from_arrays(np.zeros(4000, np.int32), ["word " * 4000])
    pa.parquet.write_table(pa.table({"text": text}), tmp_path / "a.pq", store_schema=False)
    code = (
        "import sys, pyarrow, w2v; model = w2v.Word2Vec(workers=2)\n"
        "model.build_vocab(w2v.TextColumn(sys.argv[1], 'text'))\n"
        "print(model.corpus_count, pyarrow.default_memory_pool().max_memory() < 20e6, "
        "'pandas' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.pq"], text=True)
    assert printed.split() == ["4000", "True", "False"]


def test_tagged_files(tmp_path, monkeypatch):
    monkeypatch.setattr("w2v._io.decoding.CHUNK_BYTES", 500)
    (tmp_path / "sub").mkdir()
    for tag, text in FRAME[:40].values:
        (tmp_path / "sub" / tag).write_text(text, "utf-16")
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"One\r\n\r\nTwo"))
    (tmp_path / "empty").touch()
    (tmp_path / ".hidden").touch()
    files = TaggedFiles(tmp_path, lower=True)
    documents = list(files)
    assert documents[:2] == [(["one", "two"], ["a.gz"]), ([], ["empty"])]
    assert documents[2:] == [(t.lower().split(), [f"sub/{tag}"]) for tag, t in FRAME[:40].values]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_same(model := Doc2Vec(files, **SETTINGS), Doc2Vec(documents, **SETTINGS))
        inferred = model.infer_vectors(TaggedFiles(tmp_path))
        np.testing.assert_array_equal(inferred, model.infer_vectors(documents))
    assert_same(Word2Vec(files, **SETTINGS), Word2Vec([d.words for d in documents], **SETTINGS))
    with pytest.raises(NotADirectoryError):
        TaggedFiles(tmp_path / "empty")
