"""Fuzz the tokeniser and the decoder against Python's own string functions.

    python tests/fuzz/fuzz_corpus.py --seconds 60 --seed 1

Build the extensions with sanitizers first, so that a stray read fails too.
"""

import argparse
import gzip
import io
import random
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from w2v._io import decoding
from w2v._io.opening import BrokenInputError
from w2v._vocab._encoder import TextEncoder
from w2v._vocab._word_table import WordTable
from w2v._vocab.tags import TagRows
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus
from w2v.corpus._text import _unicode
from w2v.corpus.readers import TaggedLineDocument

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]
ODDITIES = [*"ΣİȺ'’\u0301\u200b\u200d\ufeff\0é語😀,;\"{[", "\r\n"]
MARKS = {
    "\ufeff".encode(codec): codec
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
}


def random_text(rng):
    makers = [
        lambda: " ",
        lambda: rng.choice("\n\r"),
        lambda: rng.choice(SPACES),
        lambda: rng.choice(ODDITIES),
        lambda: chr(rng.randrange(rng.choice([128, 0x3100, sys.maxunicode + 1]))),
        lambda: rng.choice("aB") * rng.choice([1, 7, 8, 15, 16, 17, 63, 64, 511]),
        lambda: f"{rng.randrange(3000)} ",
    ]
    weights = [rng.random() ** 3 + 1e-9 for _ in makers]
    return "".join(make() for make in rng.choices(makers, weights, k=int(2 ** rng.uniform(0, 11))))


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([0, 0, 1, 5])):
        at = rng.randint(0, len(data))
        data[at : at + rng.choice([0, 1, 3, len(data)])] = rng.randbytes(rng.randint(0, 3))
    return bytes(data)


def check_tokeniser(rng, _path):
    data = damaged(rng, decoding.to_utf8(random_text(rng)))
    table, other = WordTable(), WordTable()
    ids, line_ends = table.encode_text(data)
    lowered, kept = _unicode.lower(data), _unicode.keep_words(data)
    other.encode_text(kept)
    assert other.absorb(table).tolist() == other.look_up(table).tolist()
    assert _unicode.is_utf8(data) == (data.decode("utf-8", "ignore").encode() == data)
    assert len(line_ends) == data.count(b"\n")
    try:
        text = decoding.to_text(data)
    except UnicodeDecodeError:
        return  # Malformed text never gets this far in use: it only must not crash.
    words = text.split()
    assert table.words(ids.astype(np.int64)) == words
    assert table.counts().tolist() == list(Counter(words).values())
    assert TextEncoder([words], None).read(1)[0].tolist() == ids.tolist()
    assert decoding.to_text(lowered) == text.lower()
    assert unicodedata.is_normalized("NFC", decoding.to_text(kept))
    apart = decoding.to_utf8(unicodedata.normalize("NFD", text))
    assert _unicode.keep_words(apart).split() == kept.split(), ascii(text)


def reference_lines(data, encoding, errors):
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    text = data[len(mark) :].decode(MARKS.get(mark, encoding), errors)
    lines = [line.removeprefix("\ufeff") for line in text.split("\n" if "\n" in text else "\r")]
    return [line.split() for line in (lines if lines[-1] else lines[:-1])]


def native_lines(reader, workers):
    corpus = open_corpus(reader, None, ReadOptions(True, threads=workers, memory_budget=500))
    result = corpus.count(keep=True)
    words = result.words()
    corpus.bind({word: row for row, word in enumerate(words)}, TagRows({}, 2**31 - 1), Length())
    job = corpus.job(0, result.total_words, 0)
    lines = [[] for _ in range(result.text_count)]
    for index in range(len(job.offsets) - 1):
        rows = job.ids[job.offsets[index] : job.offsets[index + 1]]
        lines[job.first_text + index] = [words[row] for row in rows]
    corpus.close()
    return lines


def check_decoder(rng, path):
    encoding = rng.choice(["utf-8"] * 5 + ["utf-16-le", "utf-32-be", "cp1252", "shift_jis"])
    errors = rng.choice(["strict", "replace", "ignore", "backslashreplace"])
    data = damaged(rng, (rng.choice(["", "\ufeff"]) + random_text(rng)).encode(encoding, "ignore"))
    decoding.CHUNK_BYTES = max(int(len(data) / rng.uniform(0.5, 12)), 1)
    decoding.SAMPLE_BYTES = rng.choice([10, 8192])
    packed = gzip.compress(data, 1) if rng.random() < 0.1 else data
    is_cut = packed is not data and rng.random() < 0.3
    path.write_bytes(packed[: rng.randrange(3, len(packed))] if is_cut else packed)
    source = rng.choice([path, io.BytesIO(path.read_bytes())])
    try:
        expected = BrokenInputError if is_cut else reference_lines(data, encoding, errors)
    except UnicodeDecodeError:
        expected = UnicodeDecodeError
    reader = TaggedLineDocument(source, encoding=encoding, errors=errors)
    for read in lambda: native_lines(reader, rng.randint(1, 3)), lambda: [d.words for d in reader]:
        try:
            found = read()
        except BrokenInputError:
            found = BrokenInputError
        except UnicodeDecodeError:
            found = BrokenInputError if is_cut else UnicodeDecodeError
        except ValueError as error:
            if "looks like" in str(error) and (b"\0" in data):
                continue  # Too many control characters to be text.
            if "not plain text" in str(error):
                continue  # By chance it looks like a table.
            raise
        assert found == expected, (data, encoding, errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int, default=0, help="the case to start from")
    options = parser.parse_args()
    deadline, case = time.monotonic() + options.seconds, options.case
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            check = check_tokeniser if case % 3 else check_decoder
            try:
                check(random.Random(f"{options.seed} {case}"), Path(folder, "corpus"))
            except Exception:
                print(f"Repeat with --seed {options.seed} --case {case}", file=sys.stderr)
                raise
            case += 1
    print(f"{case - options.case} cases passed")


if __name__ == "__main__":
    main()
