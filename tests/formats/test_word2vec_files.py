import gzip
import io
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from w2v import KeyedVectors, Word2Vec
from w2v._formats.word2vec import reader as word2vec_reader
from w2v._formats.word2vec import writer as word2vec_writer

load = KeyedVectors.load_word2vec_format
ROWS = "a 0.5 -1.0\né 2.0 0.25\n3 1e-05 4.0\n"
CLEAN = "3 2\n" + ROWS
VALUES = np.float32([[0.5, -1], [2, 0.25], [1e-5, 4]])
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def records(keys=(b"a", b"b", b"c"), values=VALUES, header=b"3 2\n", end=b""):
    return header + b"".join(
        k + b" " + v.tobytes() + end for k, v in zip(keys, values, strict=True)
    )


def table_of(keys, vectors):
    table = KeyedVectors(vectors.shape[1], dtype=vectors.dtype)
    table.add_vectors(keys, vectors)
    return table


def saved(table, **options):
    file = io.BytesIO()
    table.save_word2vec_format(file, **options)
    file.seek(0)
    return file


def filled(cls):
    keys = [f"w{number}" for number in range(700)] + ["Paris", "é"]
    generator = np.random.default_rng(0)
    table = cls(19)
    table.add_vectors(keys, generator.normal(size=(len(keys), 19)))
    for key in keys:
        table.set_vecattr(key, "count", int(generator.integers(1, 40)))
    return table


@pytest.fixture
def ours():
    return filled(KeyedVectors)


@pytest.fixture
def theirs():
    return filled(pytest.importorskip("gensim.models").KeyedVectors)


@pytest.fixture
def write(tmp_path):
    def write(content, name="file"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_round_trips_with_gensim(ours, theirs, tmp_path, binary, name):
    path, counts = str(tmp_path / name), str(tmp_path / "counts")
    written = []
    for writer, reader in ((ours, theirs), (theirs, ours)):
        writer.save_word2vec_format(path, counts, binary)
        loaded = reader.load_word2vec_format(path, counts, binary)
        assert_array_equal(loaded[ours.index_to_key], ours.vectors)
        content = (tmp_path / name).read_bytes()
        content = gzip.decompress(content) if name.endswith("gz") else content
        written.append((content if binary else None, loaded.key_to_index))
        written.append(loaded.expandos["count"].tolist())
    assert written[:2] == written[2:]
    found, expected = (t.load_word2vec_format(path, None, binary, limit=9) for t in (ours, theirs))
    assert vars(found).keys() == vars(expected).keys()
    assert_array_equal(found.expandos["count"], expected.expandos["count"])


@seeded
@given(st.data(), st.booleans(), st.integers(1, 4))
def test_any_table_round_trips(data, binary, size):
    awkward = st.lists(st.sampled_from([*" \t\r.-#é\u00a0\u2028a1", "1.5", "nan"])).map("".join)
    texts = st.text(st.characters(codec="utf-8", min_codepoint=27)) | awkward
    keys = data.draw(
        st.lists(texts.map(lambda k: k.replace(" ", "") if binary else k), unique=True)
    )
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    count = len(keys) * size
    vectors = np.float32(data.draw(st.lists(values, min_size=count, max_size=count)))
    file = saved(table_of(keys, vectors.reshape(-1, size)), binary=binary)
    loaded = load(file, binary=binary)
    assert loaded.index_to_key == keys
    assert loaded.vectors.tobytes() == vectors.tobytes()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_every_magnitude_round_trips_as_text(dtype):
    vectors = np.frombuffer(np.random.default_rng(0).bytes(160_000), dtype)
    vectors = vectors[np.isfinite(vectors)][np.newaxis]
    assert (
        load(saved(table_of(["a"], vectors)), datatype=dtype).vectors.tobytes() == vectors.tobytes()
    )


def test_numbers_are_written_with_the_fewest_digits():
    generator = np.random.default_rng(0)
    values = np.float32(generator.normal(size=20_000) * 10.0 ** generator.integers(-9, 5, 20_000))
    words = saved(table_of(["a"], values[np.newaxis])).read().split()[3:]
    assert list(map(float, words)) == [float(str(value)) for value in values]


@seeded
@given(
    st.from_regex(
        r"[+-]?([0-9]{1,25}\.?[0-9]{0,25}|\.0{0,9}[0-9]{1,19})([eE]-?[0-9])?", fullmatch=True
    )
)
def test_numbers_are_read_as_python_reads_them(number):
    for dtype in (np.float32, np.float64):
        found = load(io.BytesIO(f"a {number}".encode()), datatype=dtype).vectors
        assert found.tobytes() == dtype(float(number)).tobytes()


@pytest.mark.parametrize("binary", [False, True])
def test_rows_may_straddle_blocks(binary):
    vectors = np.random.default_rng(0).standard_normal((3000, 100), np.float32)
    table = table_of([f"é{row}" for row in range(3000)], vectors)
    loaded = load(saved(table, binary=binary), binary=binary)
    assert loaded.key_to_index == table.key_to_index
    assert_array_equal(loaded.vectors, vectors)


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        CLEAN.encode("utf-8-sig"),
        ROWS.encode("utf-16"),
        CLEAN.replace(" ", "\t"),
        ROWS.replace(" ", "  "),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  "),
        "\n" + CLEAN.rstrip(),
        CLEAN.replace("2.0", "+2").replace("0.25", ".25E0"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(12),
)
def test_text_as_people_save_it(write, content):
    loaded = load(write(content))
    assert loaded.index_to_key == ["a", "é", "3"]
    assert_array_equal(loaded.vectors, VALUES)


def test_keys_with_spaces_from_other_writers(write):
    keys = ["a", ". . .", "area 51", " ", "", "no\u00a0break"]
    assert load(write("".join(f"{key} 0.5 1.5\n" for key in keys))).index_to_key == keys


def test_no_header_overrules_two_integers(write):
    assert load(write("1 2\n3 4\n"), no_header=True).vectors.tolist() == [[2], [4]]


def test_raw_floats_that_end_like_a_number_are_not_text(write):
    assert len(load(write(b"1 1\na \xbfa 1"), binary=True)) == 1


def test_binary_as_word2vec_c_writes_it(write):
    loaded = load(write(records(end=b"\n")), binary=True, datatype=np.float64)
    assert loaded.index_to_key == ["a", "b", "c"]
    assert_array_equal(loaded.vectors, VALUES.astype(np.float64), strict=True)


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        ("", {}, ValueError, "empty"),
        ("some prose\n", {}, ValueError, "line 1.*neither a header"),
        ("0.5 0.25\n0.1 0.3\n", {}, ValueError, "line 1.*neither a header"),
        (CLEAN.replace(" 0.25", ""), {}, ValueError, "row 2.*1 values, not 2"),
        (CLEAN.replace("0.25", "0.25 1.0"), {}, ValueError, "row 2.*3 values, not 2"),
        (CLEAN.replace("0.25", "0,25"), {}, ValueError, "row 2.*'0,25'"),
        (CLEAN.replace("0.25", "NaN"), {}, ValueError, "row 2.*'é' holds nan"),
        (CLEAN.replace("0.25", "1e99"), {}, ValueError, "row 2.*finite float32"),
        (CLEAN.replace("0.25", "1e5"), {"datatype": "float16"}, ValueError, "row 2.*float16"),
        ("2 2\n" + ROWS, {}, ValueError, "row 3.*past the 2 rows"),
        ("4 2\n" + ROWS, {}, EOFError, "row 4.*limit=3"),
        ("3 0\n", {}, ValueError, "dimensions"),
        ("3 1000001\n", {}, ValueError, "dimensions"),
        (b"2 1\na 1\n\xc3 2\n", {}, UnicodeDecodeError, "unicode_errors.*row 2"),
        (CLEAN, {"binary": True}, ValueError, "row 1.*binary=False"),
        (ROWS, {"binary": True}, ValueError, "line 1.*binary=False"),
        (records(), {}, ValueError, "binary=True"),
        (records()[:-1], {"binary": True}, EOFError, "row 3"),
        (records(header=b"2 2\n"), {"binary": True}, ValueError, "row 3.*past"),
        (records(values=VALUES * np.inf), {"binary": True}, ValueError, "row 1.*inf"),
        (records([b"a", b"\xc3", b"c"]), {"binary": True}, UnicodeError, "row 2.*unicode_errors"),
    ],
    ids=range(21),
)
def test_bad_files_are_refused_by_name_and_row(write, content, options, error, message):
    with pytest.raises(error, match=f"(?s)bad.vec.*{message}"):
        load(write(content, "bad.vec"), **options)


@pytest.mark.parametrize("binary", [False, True])
def test_endless_keys_are_refused(binary, monkeypatch):
    monkeypatch.setattr(word2vec_reader, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="limited"):
        load(io.BytesIO(b"1 2\n" + b"x" * (3 << 20)), binary=binary)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_boastful_header_allocates_nothing(write, binary, pack):
    header = b"500000000 2\n"
    path = write(pack(records(header=header) if binary else header + ROWS.encode()))
    tracemalloc.start()
    with pytest.raises(EOFError, match="500000000 rows"):
        load(path, binary=binary)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 24
    assert len(load(path, binary=binary, limit=3)) == 3


@pytest.mark.parametrize("binary", [False, True])
def test_encodings(write, binary):
    path = write(records([b"a", b"\xe9", b"3"]) if binary else CLEAN.encode("latin-1"))
    assert load(path, binary=binary, encoding="latin-1").index_to_key[1] == "é"
    assert load(path, binary=binary, unicode_errors="replace").index_to_key[1] == "\ufffd"
    assert load(path, binary=binary, errors="ignore").index_to_key[1] == ""


def test_duplicates_are_dropped_with_a_warning(write, caplog):
    loaded = load(write("5 1\na 1\nb 2\na 3\nc 4\nb 5\n"))
    assert loaded.key_to_index == {"a": 0, "b": 1, "c": 2}
    assert loaded.vectors.tolist() == [[1], [2], [4]]
    assert "2 rows with a duplicate key. The first is row 3" in caplog.text


def test_vocabulary_files(write, caplog):
    loaded = load(write(CLEAN), write("é\t7\r\n\r\na  9\r\n", "counts"))
    assert loaded.expandos["count"].tolist() == [9, 7, 0]
    assert "no count for 1 keys" in caplog.text
    with pytest.raises(ValueError, match="counts, line 1"):
        load(write(CLEAN), write("a many\n", "counts"))


@pytest.mark.parametrize(
    ("key", "value", "options", "message"),
    [
        ("a b", 1, {"binary": True}, "space"),
        ("a\nb", 1, {}, "line break"),
        ("a", np.nan, {}, "holds nan"),
        ("a", 1e99, {"binary": True}, "holds inf"),
        ("a", 1, {"fvocab": io.BytesIO()}, "count"),
    ],
)
def test_what_cannot_be_read_back_is_not_written(key, value, options, message):
    file = io.BytesIO()
    with pytest.raises(ValueError, match=message):
        table_of(["fine", key], np.float64([[1], [value]])).save_word2vec_format(file, **options)
    assert not file.getvalue()


@pytest.mark.parametrize("append", [False, True])
def test_a_failed_save_leaves_the_old_file(ours, write, append):
    path = write(CLEAN)
    failing = patch.object(word2vec_writer, "_format", side_effect=KeyboardInterrupt)
    with failing, pytest.raises(KeyboardInterrupt):
        ours.save_word2vec_format(path, append=append)
    assert path.read_bytes() == CLEAN.encode()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["both", "both.gz"])
def test_appending(ours, tmp_path, binary, name):
    path, counts = tmp_path / name, tmp_path / "counts"
    ours.save_word2vec_format(path, counts, binary, total_vec=2 * len(ours))
    ours.save_word2vec_format(path, counts, binary, write_header=False, prefix="*", append=True)
    loaded = load(path, counts, binary)
    assert_array_equal(loaded[["w1", "*w1"]], ours[["w1", "w1"]])
    assert loaded.get_vecattr("*w1", "count") == ours.get_vecattr("w1", "count")


@pytest.mark.parametrize("binary", [False, True])
def test_intersecting_locks_only_the_shared_keys(binary):
    table = table_of(["c", "mine", "a"], np.ones((3, 2), np.float32))
    table.vectors_lockf = np.ones(1, np.float32)
    file = saved(table_of(["a", "b", "c"], VALUES), binary=binary)
    table.intersect_word2vec_format(file, binary=binary)
    assert_array_equal(table.vectors, [VALUES[2], [1, 1], VALUES[0]])
    assert_array_equal(table.vectors_lockf, np.float32([0, 1, 0]), strict=True)


@pytest.mark.parametrize("content", [CLEAN + "extra 1 2\n", "1 3\na 1 2 3\n"])
def test_intersecting_a_bad_file_changes_nothing(write, content):
    table = table_of(["a"], np.ones((1, 2), np.float32))
    with pytest.raises(ValueError, match=r"past the 3 rows|vector_size"):
        table.intersect_word2vec_format(write(content))
    assert table.vectors.tolist() == [[1, 1]]


def test_a_table_larger_than_memory_is_refused(write):
    with (
        patch("os.sysconf", return_value=4, create=True),
        pytest.raises(MemoryError, match="limit="),
    ):
        load(write(CLEAN))


def test_a_warm_start_trains_only_the_other_words(write):
    sentences = [["a", "mine", "é", "yours"]] * 50
    model = Word2Vec(vector_size=2, sample=0, workers=1)
    model.build_vocab(sentences)
    model.wv.intersect_word2vec_format(write(CLEAN))
    before = model.wv["mine"].copy()
    model.train(sentences, total_examples=50, epochs=2)
    assert_array_equal(model.wv[["a", "é"]], VALUES[:2])
    assert (model.wv["mine"] != before).all()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("header", ["", "3 2\n", "3 50000\n"])
def test_sparse_rows_are_named(write, header, binary):
    with pytest.raises(ValueError, match="sparse") as raised:
        load(write(header + "a 0:0.5 7:1\né 3:2e-3\nc 1:1\n"), binary=binary)
    assert "binary=" not in str(raised.value)


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_c_splits_only_at_space_tab_and_line_feed(write, binary):
    keys = ["</s>", "\x0c\u00a0", "a\u2028\x0b\x85\x1c"]
    rows = [f"{key} {a:f} {b:f} \n" for key, (a, b) in zip(keys, VALUES, strict=True)]
    packed = records([key.encode() for key in keys], end=b"\n")
    counts = write("".join(f"{key} 5\n" for key in keys), "counts")
    loaded = load(write(packed if binary else "3 2\n" + "".join(rows)), counts, binary)
    assert (loaded.index_to_key, loaded.expandos["count"].tolist()) == (keys, [5] * 3)
    assert saved(loaded, binary=True, newlines=True).read() == packed
