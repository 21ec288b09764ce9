"""Reading named columns from every kind of table."""

import gzip
import io
import json
import lzma
import sys

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from w2v._io import table_files
from w2v._io.tables import Table

IDS = ["007", "2020-01-01", "NA", "1e3"]
TEXTS = ['a "b", c', None, "two\nlines é", '5" disk']
FRAME = pd.DataFrame({"id": IDS, "other": [1, 2, 3, 4], "text": TEXTS})


def read(source, columns=("id", "text"), **options):
    return [column.to_pylist() for column in Table(source, **options).read(columns)]


def written(tmp_path, name, data):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return tmp_path / name


FILES = {
    "a.csv": lambda: FRAME.to_csv(index=False),
    "marked.CSV": lambda: FRAME.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "wide.csv": lambda: FRAME.to_csv(index=False).encode("utf-16"),
    "a.csv.xz": lambda: lzma.compress(FRAME.to_csv().encode()),
    "a.jsonl": lambda: FRAME.to_json(orient="records", lines=True),
    "a.parquet": FRAME.to_parquet,
    "a.parquet.gz": lambda: gzip.compress(FRAME.to_parquet()),
}


@pytest.mark.parametrize("name", FILES)
def test_files_give_their_cells_as_written(tmp_path, name):
    path = written(tmp_path, name, FILES[name]())
    assert read(path) == read(path.as_uri()) == read(tmp_path) == [IDS, TEXTS]
    assert read(io.BytesIO(path.read_bytes())) == [IDS, TEXTS]
    assert read([path, FRAME], ["id"]) == [IDS * 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME.set_index("id"),
        lambda: FRAME.astype({"id": "category", "text": object}).assign(other=[1, "a", {}, 2.0]),
        lambda: pa.table(FRAME),
        lambda: pa.table(FRAME).to_reader(1),
        lambda: pl.from_pandas(FRAME).cast({"id": pl.Categorical}),
        lambda: duckdb.from_arrow(pa.table(FRAME)),
        lambda: datasets.Dataset.from_pandas(FRAME[::-1]).select([3, 2, 1, 0]),
        lambda: datasets.Dataset.from_pandas(FRAME).to_iterable_dataset(),
    ],
)
def test_whatever_speaks_arrow(make):
    table = Table(make())
    assert [column.to_pylist() for column in table.read(["id", "text"])] == [IDS, TEXTS]
    if table.rereadable:
        assert table.read(lambda names: ["id"])[0].to_pylist() == IDS
    else:
        with pytest.raises(ValueError, match="already been read"):
            table.read(["id"])
    with pytest.raises(ValueError, match=r"no column 'txt'. Its columns are: .*'other', 'text'"):
        read(make(), ["txt"])


def test_rows_that_cross_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "BATCH_BYTES", 1)
    monkeypatch.setattr("w2v._io.decoding.SAMPLE_BYTES", 16)
    monkeypatch.setattr("w2v._io.decoding.CHUNK_BYTES", 3)
    frame = pd.DataFrame({"text": ['"\n\n",\n', "x", ',\n"'] * 3, "id": ["a\nb", "c", '"'] * 3})
    path = written(tmp_path, "a.csv", frame.to_csv(index=False) + '5" disk,z')
    assert read(path) == [[*frame.id, "z"], [*frame.text, '5" disk']]


def test_empty_rows_are_no_rows(tmp_path):
    path = written(tmp_path, "a.csv", "\n,\nid,text\n\n1,a\n,\n  \n2,\n,,,\n")
    assert read(path) == [["1", "2"], ["a", None]]


def test_a_quote_in_tsv_takes_in_no_other_line(tmp_path):
    path = written(tmp_path, "a.tsv", '"id"\ttext\n1\t" so he\n2\tsaid " .\n3\t"a ""b"""\n')
    assert read(path) == [["1", "2", "3"], ['" so he', 'said " .', 'a "b"']]
    FRAME.to_csv(path, sep="\t")
    with pytest.raises(ValueError, match=r"line breaks in quotes, pass delimiter='\\t'"):
        read(path)
    assert read(path, delimiter="\t") == [IDS, TEXTS]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "id;text\n1;a\n", "pass delimiter=';'"),
        ("a.csv", "Reviews\nid,text\n1,a\n", "title"),
        ("a.csv", "Reviews,\nid,text\n1,a\n", "title"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "never closed"),
        ("a.csv", "id,text\n1,a, b\n", "3 cells under a header of 2: '1,a, b'"),
        ("a.csv", "id,text,text\n1,a,b\n", "several columns"),
        ("a.csv", b"id,text\n1,\xe9\n", "line 2.*encoding"),
        ("a.csv", "", "is empty"),
        ("a.csv", "id,text", "no rows"),
        ("a.json", json.dumps([{"id": 1}], indent=1), "line 1.*JSON Lines"),
        ("a.jsonl", '{"id": 1, "text": "a"}\n{"id": "b"}', "'id' are not all of one type"),
        ("a.parquet", FRAME.to_parquet()[:-9], "a.parquet cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_the_cause(tmp_path, name, data, message):
    with pytest.raises(ValueError, match=message):
        read(written(tmp_path, name, data))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"w2v\[tables\]"):
        Table("a.csv")
