"""Vectors as .npz, Parquet, CSV and data frames."""

import csv
import gzip
import io
import sys
from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v
from w2v._formats.tables import columns

KINDS = ["npz", "parquet", "csv"]
KEYS = {
    "text": [
        "007",
        "7",
        "NA",
        "null",
        " a ",
        "a,b",
        'say "x"',
        "two\nlines",
        "日本",
        "=1+1",
        "'=1",
    ],
    "integers": [70, -1, 0, 2**62],
    "mixed": [1, "1", 1.5, b"\xff", (0, ("a", 2)), 2**70, -(2**70)],
    "fragile": ["\0", "", "a\r\nb", "\udcff", "plain"],
}


def table(keys, dtype=np.float32):
    wv = w2v.KeyedVectors(3, dtype=dtype)
    wv.add_vectors(keys, np.random.default_rng(1).standard_normal((len(keys), 3)))
    return wv


def assert_same(found, expected):
    assert list(map(repr, found.index_to_key)) == list(map(repr, expected.index_to_key))
    np.testing.assert_array_equal(found.vectors, expected.vectors, strict=True)
    assert found.get_index(expected.index_to_key[-1]) == len(expected) - 1


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("kind", KINDS)
def test_keys_and_values_come_back_exactly(kind, keys, packing, tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_VALUES", 6)
    wv = table(KEYS[keys])
    wv.export(path := tmp_path / f"vectors.{kind}{packing}")
    assert_same(w2v.load(path := path.rename(tmp_path / "nameless")), wv)
    assert_same(w2v.load(path, limit=2), table(KEYS[keys][:2]))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text("'\"=+-@ \t\r\n,1a\ufeff\0"), min_size=1, max_size=8, unique=True),
    st.floats(width=32, allow_nan=False, allow_infinity=False),
)
def test_csv_holds_any_text_and_no_formula(keys, value):
    wv = table(keys)
    wv.vectors[0, 0] = value
    wv.export(file := io.BytesIO(), "csv")
    assert_same(w2v.load(io.BytesIO(file.getvalue())), wv)
    for cell, *_ in csv.reader(io.StringIO(file.getvalue().decode(), newline="")):
        assert not cell.lstrip().startswith(tuple("=+-@")) or cell[1:].isdecimal()


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("kind", ["npz", "parquet"])
def test_counts_and_precision_are_kept(kind, dtype, tmp_path):
    wv = table(["a", "b"], dtype)
    wv.set_vecattr("b", "count", 9)
    wv.export(path := tmp_path / f"vectors.{kind}")
    assert_same(loaded := w2v.load(path), wv)
    assert loaded.expandos["count"].tolist() == [0, 9]


@pytest.mark.parametrize("ending", ["txt", "bin", "glove", "kv", "w2v", "gensim"])
def test_the_other_formats_are_exported_too(ending, tmp_path):
    if ending == "gensim":
        pytest.importorskip("gensim")
    (wv := table([",", "1,000", "a"])).export(path := tmp_path / f"vectors.{ending}")
    assert_same(w2v.load(path), wv)


def test_word2vec_files_are_exported_most_frequent_first(tmp_path):
    wv = table(["rare", "common"])
    wv.set_vecattr("common", "count", 9)
    wv.export(path := tmp_path / "vectors.txt")
    assert w2v.load(path).index_to_key == ["common", "rare"]


def test_the_projector_gets_values_and_labels(tmp_path):
    (wv := table(["a\tb", " ", "=1+1"])).export(tmp_path / "map.tsv.gz")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "map.tsv.gz", "f4"), wv.vectors)
    labels = gzip.decompress((tmp_path / "map.metadata.tsv.gz").read_bytes()).decode()
    assert labels.splitlines() == ["a\\tb", "' '", "'=1+1"]
    with pytest.raises(ValueError, match="two files"):
        wv.export(io.BytesIO(), "projector")


def test_only_vectors_with_ngrams_are_exported_for_fasttext(tmp_path):
    wv = w2v.FastText([["cats", "purr"]] * 9, vector_size=4, bucket=50).wv
    wv.export(path := tmp_path / "model.bin", "fasttext")
    np.testing.assert_allclose(w2v.load(path).wv["purring"], wv["purring"])
    with pytest.raises(TypeError, match="not KeyedVectors"):
        table(["a"]).export(path, "fasttext")


def test_other_programs_read_and_write_the_files(tmp_path):
    wv = table(["b", "a"])
    for kind in KINDS:
        wv.export(tmp_path / f"ours.{kind}")
    with np.load(tmp_path / "ours.npz") as arrays:
        assert arrays["keys"].tolist() == ["b", "a"]
    assert pd.read_parquet(tmp_path / "ours.parquet")["vector"][1].tolist() == wv["a"].tolist()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "ours.csv", index_col="key"), wv.vectors)

    wv.to_frame().to_parquet(tmp_path / "theirs.parquet")
    wv.to_frame().reset_index().to_csv(tmp_path / "theirs.csv")
    wv.to_frame().add_prefix("dim ").rename_axis("word").to_csv(tmp_path / "theirs.named.csv")
    wv.to_frame().rename_axis("film").to_parquet(tmp_path / "theirs.last.parquet")
    named = wv.to_frame().add_prefix("dim ").rename_axis("Word").reset_index().set_axis([7, 3])
    named.to_csv(tmp_path / "theirs.numbered.csv")
    named.to_parquet(tmp_path / "theirs.numbered.parquet")
    np.savez_compressed(tmp_path / "theirs.npz", keys=["b", "a"], vectors=wv.vectors)
    for path in tmp_path.glob("theirs*"):
        is_unsure = path.name == "theirs.numbered.csv"  # Its first column might be the keys.
        with pytest.warns(UserWarning, match="left out") if is_unsure else nullcontext():
            assert_same(w2v.load(path), wv)


def test_columns_that_are_left_out_are_named(tmp_path):
    frame = pd.DataFrame({"embedding": [[1.0, 2.0]], "text": ["A film"], "item_id": [7]})
    frame.to_parquet(path := tmp_path / "films.parquet")
    with pytest.warns(UserWarning, match=r"left out the columns \['text'\]"):
        assert w2v.load(path)[7].tolist() == [1, 2]
    for header, unused in [("word,id,x,y", "id"), ("key,,1,2", "")]:
        with pytest.warns(UserWarning, match=rf"left out the columns \['{unused}'\]"):
            assert w2v.load(io.BytesIO(f"{header}\na,9,1,2\n".encode()))["a"].tolist() == [1, 2]


def test_fractions_are_keys_only_under_such_a_heading(tmp_path):
    pd.DataFrame([[0.5, 1.0]]).to_parquet(path := tmp_path / "bare.parquet")
    with pytest.raises(ValueError, match="no column of keys"):
        w2v.load(path)
    assert w2v.load(io.BytesIO(b"key,0\n0.5,1\n")).index_to_key == ["0.5"]


def test_a_frame_is_a_copy_without_reserved_rows(monkeypatch):
    wv = w2v.KeyedVectors(2, count=3)
    wv.add_vector((0, 1), [1, 2])
    frame = wv.to_frame()
    wv.vectors[:] = 0
    assert (frame.index.tolist(), frame.to_numpy().tolist()) == ([(0, 1)], [[1, 2]])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="frames"):
        wv.to_frame()


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    not_finite = table(["a", "b"])
    not_finite.vectors[1, 1] = np.nan
    for wv, name, message in [
        (table([]), "a.csv", "no vectors"),
        (table([object()]), "a.npz", "cannot be exported"),
        (not_finite, "a.parquet", "row 2, of 'b', holds NaN"),
        (table(["a"]), "a.xlsx", "tells no format"),
    ]:
        with pytest.raises(ValueError, match=message):
            wv.export(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat,1,2\ndog,3,4\n", "may be a header or a vector"),
        ("0.5\t-0.25\n1\t0.5\n0.1\t2\n", "no column of keys.*paste"),
        ("x,y,z\n0.5,1,2\n-1,1,2\n", "no column of keys"),
        ("0,1,2\n0.5,1,2\n", "no column of keys"),
        ("key,zero,1\na,1,2\n", "lacks some"),
        ("key,0,1\n", "holds no vectors"),
        ("key,0,1\na,1,2\nb,1,\n", "column '1' must hold plain numbers, but for 'b' has ''"),
        ("key,0,1\na,1,x\n", "column '1' must hold plain numbers"),
        ("key,0,1\na,1,2\nb,1\n", "row of 2 cells"),
        ("key,0,2\na,1,2\n", "lacks some"),
        ("key,0,1\na,1,inf\n", "NaN or infinity"),
        ("key,key_type,0\nprint(1),int,1\n", "not of its type"),
    ],
)
def test_a_bad_csv_gets_its_cause(text, message):
    with pytest.raises(ValueError, match=message):
        w2v.load(io.BytesIO(text.encode()))


def test_a_repeated_key_keeps_its_first_row(caplog):
    loaded = w2v.load(io.BytesIO(b"key,count,0\na,5,1\na,4,2\nb,3,3\n"))
    assert (loaded.vectors.tolist(), loaded.expandos["count"].tolist()) == ([[1], [3]], [5, 3])
    assert "duplicate" in caplog.text


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"keys": np.array(["a"], object), "vectors": [[1.0]]}, "pickled"),
        ({"words": ["a"], "vectors": [[1.0]]}, "needs the arrays"),
        ({"keys": ["a", "b"], "vectors": [[1.0]]}, "1 vectors"),
        ({"keys": ["a"], "vectors": [[1.0]], "counts": [0.5]}, "whole numbers"),
    ],
)
def test_a_bad_npz_gets_its_cause(arrays, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        w2v.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("kind", ["npz", "parquet"])
def test_a_cut_file_is_refused(kind):
    table(KEYS["text"]).export(file := io.BytesIO(), kind)
    with pytest.raises((OSError, ValueError), match=r"cut short|cannot be read"):
        w2v.load(io.BytesIO(file.getvalue()[:-40]))


@pytest.mark.filterwarnings("ignore:.*left out the columns")
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{key},{0},{1},{2}"),
        ("", '"{key}" {0} {1} {2}'),
        ('"V1" "V2" "V3"', '"{key}" {0} {1} {2}'),
        ("V1 V2 V3", "{key} {0} {1} {2}"),
        ("key\t0\t1\t2", "{key}\t{0}\t{1}\t{2}"),
        ("word;x;y;z", "{key};{0};{1};{2}"),
        ("word,freq,d0,d1,d2", "{key},9,{0},{1},{2}"),
        ("word,idf,d0,d1,d2", "{key},9,{0},{1},{2}"),
        (",word,vector", "0,{key},[ {0} {1} {2}]"),
        (",word,vector", '0,{key},"[ {0} {1}\n  {2}]"'),
        ("word\tembedding", "{key}\t[{0}, {1}, {2}]"),
    ],
)
def test_vectors_from_other_programs(header, row):
    expected = {"cat": [0.5, -0.25, 0.125], "dog": [1, 2, 3.5]}
    text = "\n".join([header, *(row.format(*values, key=key) for key, values in expected.items())])
    loaded = w2v.load(io.BytesIO((text.replace(".", ",") if ";" in row else text).encode()))
    assert dict(zip(loaded.index_to_key, loaded.vectors.tolist(), strict=True)) == expected


def test_vectors_as_spark_saves_them(tmp_path):
    for folder in "data", "metadata":
        (tmp_path / folder).mkdir()
    (tmp_path / "metadata" / "part-00000").write_text('{"class": "Word2VecModel"}')
    for number, word in enumerate(["cat", "dog"]):
        frame = pd.DataFrame({"word": [word], "vector": [[number, 0.5]]})
        frame.to_parquet(tmp_path / "data" / f"part-0000{number}.snappy.parquet")
    assert w2v.load(tmp_path)[["cat", "dog"]].tolist() == [[0, 0.5], [1, 0.5]]


@pytest.mark.parametrize("kind", KINDS)
def test_an_unknown_integer_is_still_unknown_after_export(kind):
    table([10, 20, 30]).export(file := io.BytesIO(), kind)
    loaded = w2v.load(io.BytesIO(file.getvalue()))
    assert repr(loaded.index_to_key) == "[10, 20, 30]" and 1 not in loaded


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["npz", "parquet"])
def test_a_flipped_bit_is_reported_or_changes_nothing(kind):
    (wv := table([*"abcdef", 1])).export(file := io.BytesIO(), kind)
    for at in range(len(file.getvalue())):
        data = bytearray(file.getvalue())
        data[at] ^= 1 << at % 8
        with suppress(ValueError, OSError, UserWarning):
            assert_same(w2v.load(io.BytesIO(data)), wv)


def test_one_long_key_leaves_an_npz_small():
    (wv := table(["x" * 2000, *map(str, range(2000))])).export(file := io.BytesIO(), "npz")
    assert len(file.getvalue()) < 100_000
    assert_same(w2v.load(io.BytesIO(file.getvalue())), wv)
