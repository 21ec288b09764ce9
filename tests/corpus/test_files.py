"""Files as people save them give the clean file's result, or an error that says what to do."""

import bz2
import gzip
import io
import json
import lzma
import os
import sys
import threading

import numpy as np
import pytest

from tests.corpus.tools import open_source, read, scan, scanned, sentences_of, tiny_pieces
from w2v._io.decoding import text_lines
from w2v._io.opening import BrokenInputError, name_of, open_binary
from w2v.corpus._corpus import Length
from w2v.corpus._text import chunks
from w2v.corpus.readers import LineSentence

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = "the café is open\n\nwe met at the café\nlast line\n"
CLEAN = [line.split() for line in TEXT.splitlines() if line]
PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


@pytest.fixture(params=["path", "stream"])
def saved(request, tmp_path):
    """Save bytes for each of the two ways of reading: by ranges, and from the start."""

    def save(data, name="corpus.txt"):
        (tmp_path / name).write_bytes(data)
        stream = io.BytesIO(data)
        stream.name = name
        return tmp_path / name if request.param == "path" else stream

    return save


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_marks_and_line_ends_change_nothing(saved, codec, line_end):
    data = ("\ufeff" + TEXT.replace("\n", line_end)).encode(codec)
    for piece in 1, 7, 1 << 20:
        with tiny_pieces(piece):
            assert read(saved(data), encoding="latin-1") == CLEAN
            assert scanned(file=saved(data), tagged=True).text_count == 4
            assert list(text_lines(saved(data))) == TEXT.splitlines()


def test_joined_files_lose_each_mark(saved):
    for piece in 1, 1 << 20:
        with tiny_pieces(piece):
            assert read(saved(TEXT.encode("utf-8-sig") * 2)) == CLEAN * 2


def test_a_stray_cr_shifts_no_tag(saved):
    with tiny_pieces(2):
        assert read(saved(b"a\rb c\rd e\nf\n"), tagged=True) == [list("abcde"), ["f"]]


@pytest.mark.parametrize(
    ("codec", "message", "remedy"),
    [
        ("latin-1", r"corpus\.txt, line 1: .*encoding='latin-1'", "latin-1"),
        ("utf-16-le", r"corpus\.txt .*encoding='utf-16'", "utf-16-le"),
        ("utf-16-be", r"corpus\.txt .*encoding='utf-16'", "utf-16"),
        ("utf-32-be", r"corpus\.txt .*encoding='utf-16'", "utf-32"),
    ],
)
def test_an_unmarked_encoding_is_refused_until_it_is_named(saved, codec, message, remedy):
    with pytest.raises(ValueError, match=message):
        read(saved(TEXT.encode(codec)))
    assert read(saved(TEXT.encode(codec)), encoding=remedy) == CLEAN


def test_unmarked_utf16_is_refused_even_where_it_is_valid_utf8(saved):
    with pytest.raises(ValueError, match="utf-16"):
        read(saved("мы встретились в кафе вчера\n".encode("utf-16-le")), errors="ignore")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_the_first_bad_line_is_the_one_named(saved, line_end):
    data = line_end.join([b"good words"] * 40 + [b"b\xe9d"] * 40)
    with tiny_pieces(16), pytest.raises(UnicodeDecodeError, match=r"corpus\.txt, line 41: "):
        read(saved(data), workers=6)


def test_a_cut_character_is_an_error(saved):
    with pytest.raises(UnicodeDecodeError, match=r"line 2: .*cut short.*encoding="):
        read(saved("a\ncafé".encode()[:-1]))


@pytest.mark.parametrize("errors", ["replace", "ignore", "surrogateescape", "backslashreplace"])
def test_errors_work_as_in_open(saved, errors):
    data = b"ok b\xe9d \xe2\x80 \xff\xa0 end\xc3"
    with tiny_pieces(3):
        assert read(saved(data), errors=errors) == [data.decode("utf-8", errors).split()]


def test_a_bad_line_past_the_limit_is_not_read(saved):
    assert list(LineSentence(saved(b"a\nb\n\xff"), limit=2)) == [["a"], ["b"]]


@pytest.mark.parametrize("option", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"errors": "no"}])
def test_an_unknown_codec_is_refused_at_once(option):
    with pytest.raises(LookupError):
        open_source(None, io.BytesIO(), tagged=False, **option)


@pytest.mark.parametrize(
    "data",
    [np.random.default_rng(0).bytes(5000), bytes(100), b"%PDF-1.7\n%\xe2\xe3\n1 0 obj"],
    ids=["random", "zeros", "pdf"],
)
def test_a_binary_file_is_refused(saved, data):
    with pytest.raises(ValueError, match=r"corpus\.txt.* binary"):
        read(saved(data), errors="replace")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"id": 1, "text": "a b"}\n{"id": 2, "text": "c"}\n', "corpus"),
        ('["a", "b"]\r\n["c", "d"]\r\n', "corpus"),
        (json.dumps({"text": "word " * 9000}) + "\n", "corpus"),
        (json.dumps([{"text": "a b"}], indent=2), "corpus"),
        ('id,text\n1,"a cat, a dog"\n2,the end\n', "corpus"),
        ("label;review text\npos;a fine film\nneg;a dull one\n", "corpus.csv"),
        (",text\r\n0,a cat\r\n1,a dog\r\n", "corpus"),
        ("id\ttext\n1\ta cat\n2\ta dog\n", "corpus"),
        ('text\na cat sat\n"a dog, too"\nthe end\n', "corpus.csv"),
        ("milk,eggs\nbread,milk,jam\ntea,jam\n", "corpus"),
        ('1,"a cat"\n0,a dog\n1,the end\n', "corpus.CSV.gz"),
    ],
    ids=lambda value: value[:12],
)
def test_records_are_refused(saved, text, name):
    with pytest.raises(ValueError, match=r"not plain text.*TextColumn"):
        scanned(file=saved(text.encode(), name))


@pytest.mark.parametrize(
    "text",
    [
        "the cat sat\nwell, it rained\nthe end\n",
        "pos\tfine film\nneg\ta very dull film indeed\npos\tthe best of all films\n",
        "cat\ndog\nhorse\n",
    ],
)
def test_text_that_is_only_named_as_a_table_is_read(saved, text):
    assert read(saved(text.encode(), "corpus.csv")) == list(map(str.split, text.splitlines()))


def test_values_without_names_can_be_split_at_punctuation(saved):
    baskets = saved(b"milk,eggs\nbread,milk,jam\n")
    assert read(baskets, tokenize=True) == [["milk", "eggs"], ["bread", "milk", "jam"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "well, it rained\nyes, it did\nno, it did not\nfine, thanks\n",
        "well , it rained\nyes , it did\nno , not much\nfine , thanks\n",
        "1,2 1,3 2,3\n2,2 1,2 1,1\n0,0 0,1 1,1\n3,1 3,2 3,3\n",
        "about 1,000 men\nsome 2,500 more\nnearly 3,000 left\nall 6,500 gone\n",
        "[1]\n[2]\n[3]\n",
        "{ x = 1 ; }\n{ y = 2 ; }\n{ z = 3 ; }\n",
        "the;DT cat;NN sat;VBD\na;DT dog;NN ran;VBD\nthe;DT end;NN came;VBD\n",
        "a\tb\tc\nd\te\tf\ng\th\ti\n",
        "one stray\0 zero byte in a line of ordinary words\n",
    ],
)
def test_ordinary_text_is_not_taken_for_something_else(saved, text):
    assert read(saved(text.encode())) == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("suffix", PACKERS)
def test_archives_are_known_by_content(saved, suffix):
    packed = PACKERS[suffix](TEXT.encode())
    assert read(saved(packed, f"corpus.{suffix}")) == CLEAN
    assert read(saved(packed * 2)) == CLEAN * 2
    assert read(saved(TEXT.encode(), f"corpus.{suffix}")) == CLEAN


def test_padding_between_xz_archives_is_not_their_end(saved):
    assert read(saved((lzma.compress(TEXT.encode()) + bytes(8)) * 2)) == CLEAN * 2


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_or_damaged_archive_is_never_a_shorter_corpus(tmp_path, suffix):
    packed, path = PACKERS[suffix](TEXT.encode()), tmp_path / f"corpus.{suffix}"
    cuts = [(packed * 2)[:size] for size in range(2 * len(packed)) if size != len(packed)]
    for data in [*cuts, packed + b"?" + packed[1:]]:
        path.write_bytes(data)
        with pytest.raises(BrokenInputError, match=f"corpus.{suffix} is cut short"):
            read(path)


def test_folders_and_lists_are_read_in_order_with_running_tags(tmp_path):
    for name, data in {
        "b/deep/c.gz": gzip.compress(b"c\n\n"),
        "a.txt": b"a1\na2",
        "d.txt": "d".encode("utf-16"),
        "empty.txt": b"",
        ".DS_Store": bytes(50),
        ".git/HEAD": b"ref",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    if os.name == "posix":
        (tmp_path / "b" / "loop").symlink_to(tmp_path)
    result = scanned(file=tmp_path, tagged=True, workers=4)
    assert sentences_of(result) == [["a1"], ["a2"], ["c"], ["d"]]
    assert result.corpus.job(3, 4, 0).tags.tolist() == [4]
    assert read([tmp_path / "d.txt", os.fsencode(tmp_path / "a.txt")]) == [["d"], ["a1"], ["a2"]]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("max_vocab_size", [None, 100])
def test_a_pipe_is_read_once(tmp_path, pack, max_vocab_size):
    os.mkfifo(pipe := tmp_path / "pipe")
    source = open_source(None, pipe, tagged=False)
    writer = threading.Thread(target=pipe.write_bytes, args=[pack(TEXT.encode())])
    writer.start()
    result = scan(source, workers=2, memory_budget=0, max_vocab_size=max_vocab_size)
    writer.join()
    result.corpus.bind({word: row for row, word in enumerate(result.words())}, None, Length())
    assert sentences_of(result) == CLEAN
    with pytest.raises(ValueError, match="already been read"):
        scan(source, workers=2, memory_budget=0)
    with pytest.raises(ValueError, match="share a pipe"):
        open_source(None, pipe, tagged=False, share=(0, 2))


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\n \n\t"])
def test_a_file_without_words_is_an_empty_corpus(saved, data):
    result = scanned(file=saved(data))
    assert (result.total_words, result.text_count, result.words()) == (0, 0, [])
    assert len(result.corpus.job(0, 10, 2).ids) == 0


def test_words_may_be_long_but_not_endless(saved, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_WORD_BYTES", 5000)
    with tiny_pieces(100):
        assert read(saved(b"a " + b"x" * 5000 + b" b")) == [["a", "x" * 5000, "b"]]
        with pytest.raises(ValueError, match=r"corpus\.txt .* without white space"):
            read(saved(b"a " + b"x" * 6000))


def test_a_file_that_shrinks_is_an_error(tmp_path):
    (path := tmp_path / "corpus").write_text("a b c\n" * 10)
    task = next(open_source(None, path, tagged=False)._open().tasks())
    path.write_text("a")
    with pytest.raises(BrokenInputError, match="shorter"):
        list(task)


def test_a_callers_file_is_left_open():
    with open_binary(file := io.BytesIO(gzip.compress(b"abc"))) as stream:
        assert stream.read() == b"abc"
    assert not file.closed


def test_messages_leave_out_a_urls_secrets():
    assert name_of("https://me:secret@host/a.txt?token=secret") == "https://host/a.txt"
