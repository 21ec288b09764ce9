"""Reading named columns from every kind of table."""

import gzip
import io
import json
import lzma
import sys
import zipfile
from datetime import datetime
from importlib import import_module

import datasets
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import dataset, feather, parquet

from tests.optional import Optional
from w2v._io.opening import COMPRESSORS
from w2v._io.tables import Table

pl = Optional("polars")
duckdb = Optional("duckdb")

IDS = ["007", "2020-01-01", "NA", "1e3"]
TEXTS = ['a "b", c', None, "two\nlines é", '5" disk']
VIEW = pa.string_view()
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
    "a.json": lambda: FRAME.to_json(orient="records", indent=1),
    "semi.csv": lambda: FRAME.to_csv(sep=";").encode("utf-8-sig"),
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
        lambda: pa.table(FRAME).cast(pa.schema({"id": VIEW, "other": pa.int8(), "text": VIEW})),
        lambda: dataset.dataset(pa.table(FRAME)),
        lambda: iter([FRAME[:1], FRAME[1:]]),
        lambda: pl.from_pandas(FRAME),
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
        assert table.read(lambda names: [names.index("id")])[0].to_pylist() == IDS
    else:
        with pytest.raises(ValueError, match="already been read"):
            table.read(["id"])
    with pytest.raises(ValueError, match=r"no column 'txt'. Its columns are: .*'other', 'text'"):
        read(make(), ["txt"])


def test_rows_that_cross_blocks(tmp_path, monkeypatch):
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
    assert read(path) == [IDS, TEXTS]
    assert read(path, delimiter="\t") == [IDS, TEXTS]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", 'id,text\n1,"a\nb', "line 3.*close each quote"),
        ("a.csv", "id,text\n1,a, b\n", "line 2: '1,a, b' is a row of 3 cells under a header of 2"),
        ("a.csv", 'id,text\n1,"cut sh', "never closed"),
        ("a.csv", "id,text\n1\n2,b\n3,c\n", "line 2: '1' is a row of 1 cell"),
        ("a.csv", "1,a\n2,b\n", "no column 'id'.*positions from 0, and header=False"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "spreadsheet.*read_excel"),
        ("a.csv", "id,text,text\n1,a,b\n", "several columns"),
        ("a.csv", b"id,text\n1,\xe9\n", "line 2.*encoding"),
        ("a.csv", "", "is empty"),
        ("a.csv", "id,text", "no rows"),
        ("a.json", json.dumps({"id": [1]}, indent=1), "line 1.*not a whole JSON object"),
        ("a.jsonl", '{"id": 1, "txt": "a"}', "no column 'text'. Its columns are: 'id', 'txt'"),
        ("a.jsonl", '{"id": 1, "text": "tea \\ud83d"}', "half of a character.*errors='replace'"),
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


def test_json_whose_fields_come_and_go(tmp_path):
    written(tmp_path, "part-0.json", "")
    written(tmp_path, "part-1.json", '{"id": 1}\n' * 150_000)
    written(tmp_path, "part-2.json", f'{{"id": {2**63}, "text": "tea \\ud83d"}}')
    ids, texts = read(tmp_path, errors="ignore")
    assert (ids[-2:], texts[-2:], len(ids)) == (["1", str(2**63)], [None, "tea "], 150_001)


def test_positions_and_numbers_for_names(tmp_path):
    assert read(FRAME, [0, 2]) == read(FRAME.set_axis([2, 1, 0], axis=1), [2, 0]) == [IDS, TEXTS]
    with pytest.raises(ValueError, match="no column 2"):
        read(FRAME.set_axis([0, 1, 3], axis=1), [2])
    path = written(tmp_path, "a.csv", "ann,tea\nbob,jam\n")
    with pytest.raises(ValueError, match=r"may be a header\. Pass header=True or header=False"):
        read(path, [0])
    assert read(path, [0], header=False) == [["ann", "bob"]]
    assert read(path, [0], header=True) == [["bob"]]


def test_numbers_and_strings_in_one_column():
    frame = pd.DataFrame({"id": ["85001A", 71002, 3.0, None]})
    assert read(frame, ["id"]) == [["85001A", "71002", "3", None]]


def test_folders_as_other_programs_write_them(tmp_path):
    frame = FRAME.assign(day=[1, 1, 2, 2], kind="a/b")
    frame.to_parquet(folder := tmp_path / "log", partition_cols=["day", "kind"])
    expected = [IDS, [1, 1, 2, 2], ["a/b"] * 4]
    assert read(folder, ["id", "day", "kind"]) == expected
    assert read(f"{folder}/*/*/*.parquet", ["id", "day", "kind"]) == expected
    if sys.platform != "win32":  # There, making a link needs a privilege.
        (folder / "day=2").symlink_to((folder / "day=2").rename(tmp_path / "elsewhere"))
        (folder / "loop").symlink_to(folder)
    for part in tmp_path.glob("elsewhere/*/*"):
        part.rename(part.with_name("000000_0"))
    (folder / "_SUCCESS").touch()
    assert read(folder, ["id", "day", "kind"]) == expected
    assert read(folder, ["day"]) == [[1, 1, 2, 2]]
    (folder / "_delta_log").mkdir()
    for part in folder, folder / "day=1":
        with pytest.raises(ValueError, match=r"Delta Lake.*to_pyarrow_dataset"):
            read(part)


def test_feather_a_range_index_and_late_times(tmp_path):
    feather.write_feather(FRAME, tmp_path / "a.feather")
    assert read(tmp_path / "a.feather") == [IDS, TEXTS]
    FRAME[["text"]].set_axis(pd.RangeIndex(5, 13, 2, name="id")).to_parquet(tmp_path / "a.pq")
    assert read(tmp_path / "a.pq") == [[5, 7, 9, 11], TEXTS]
    late = pa.table({"time": [datetime(9999, 1, 1)]})
    parquet.write_table(late, tmp_path / "b.pq", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "b.pq", ["time"]) == [[datetime(9999, 1, 1)]]


def test_dask():
    frames = pytest.importorskip("dask.dataframe")
    assert read(frames.from_pandas(FRAME, npartitions=2)) == [IDS, TEXTS]


def test_a_workbook_is_called_a_spreadsheet(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        for name in "[Content_Types].xml", "xl/workbook.xml":
            book.writestr(name, "")
    with pytest.raises(ValueError, match=r"Excel.*spreadsheet.*CSV"):
        read(tmp_path / "a.xlsx")


def test_zstandard_with_the_widest_window(tmp_path):
    zstd = import_module(COMPRESSORS[".zst"])
    packer = zstd.ZstdCompressor()
    data = bytearray(packer.compress(FILES["a.jsonl"]().encode()) + packer.flush())
    data[5] = (31 - 10) << 3  # The frame's window descriptor.
    assert read(written(tmp_path, "a.jsonl.zst", data)) == [IDS, TEXTS]
