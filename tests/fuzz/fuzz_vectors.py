"""Fuzz the parsers of vector files and evaluation files, and the number formatter.

    python tests/fuzz/fuzz_vectors.py --seconds 600 --seed 1

Run it on a build with sanitizers, with PYTHONMALLOC=malloc. Besides not crashing, the native code
must agree with Python's, a refusal must name its source, and what loads must round-trip.
"""

import argparse
import io
import logging
import random
import struct
import time
from collections import Counter
from decimal import Decimal

import numpy as np

from w2v import KeyedVectors
from w2v._formats.vector_lines import split_row
from w2v._formats.word2vec import _rows
from w2v._formats.word2vec import reader as word2vec_reader
from w2v._io import decoding
from w2v.vectors._evaluation_files import read_analogies, read_pairs

PIECES = [
    *(bytes([byte]) for byte in b' \t\n\r\0\x0b\xff\xc3.eE+-019,":#'),
    *(b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"nan", b"inf", b"0" * 30, b"9" * 30, b"e-400"),
]


def number(rng):
    kind = rng.randrange(5)
    if kind == 0:  # At or beside the midpoint of two float32 values, where rounding is hardest.
        low = np.float32(rng.gauss(0, 1))
        middle = (float(low) + float(np.nextafter(low, np.float32(9)))) / 2
        return f"{Decimal(middle):.{rng.randint(14, 22)}g}".encode()
    if kind == 1:
        return f"{rng.getrandbits(rng.randint(1, 70))}e{rng.randint(-50, 15)}".encode()
    value = rng.gauss(0, 1) * 10 ** rng.randint(-12, 3)
    return f"{value:.{rng.randint(0, 24)}{rng.choice('feg')}}".encode()


def key(rng):
    return rng.choice([b"w%d" % rng.randrange(30), "é".encode(), b"a b", b"7", b"a 1", b""])


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 2, 8])):
        at, length = rng.randint(0, len(data)), rng.choice([0, 0, 1, 1, 3, 40])
        other = rng.randint(0, len(data))
        choices = [b"", rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(1), data[other:][:20]]
        data[at : at + length] = rng.choice(choices)
    return bytes(data)


def rows(rng, count, size, binary):
    def values():
        if binary:
            return struct.pack(f"<{size}f", *(rng.gauss(0, 1) for _ in range(size)))
        return b" ".join(number(rng) for _ in range(size)) + b"\n"

    return b"".join(key(rng) + b" " + values() for _ in range(count))


def native_text(rng):
    size, single = rng.randint(1, 5), rng.random() < 0.5
    data = mutated(rng, rows(rng, 4, size, binary=False))
    start, out = rng.choice([0, rng.randint(0, len(data))]), np.empty((rng.randint(0, 5), size))
    keys, end = _rows.parse_text(data, start, out, single)
    lines = data[start:end].split(b"\n")[:-1]
    for line, found_key, found in zip(lines, keys, out[: len(keys)], strict=True):
        expected_key, words = split_row(line, size)
        expected = np.array([float(word) for word in words])
        dtype = np.float32 if single else np.float64
        assert found_key == expected_key, line
        assert found.astype(dtype).tobytes() == expected.astype(dtype).tobytes(), line
    return bool(keys)


def native_binary(rng):
    size = rng.randint(1, 5)
    data = mutated(rng, rows(rng, 4, size, binary=True))
    start, out = rng.randint(0, len(data)), np.empty((rng.randint(0, 5), 4 * size), np.uint8)
    keys, end = _rows.parse_binary(data, start, out)
    rest = data[start:]
    for found_key, found in zip(keys, out[: len(keys)], strict=True):
        expected_key, _, rest = rest.partition(b" ")
        assert (found_key, found.tobytes()) == (expected_key.lstrip(b"\n"), rest[: 4 * size])
        rest = rest[4 * size :]
    assert rest == data[end:]
    assert len(keys) == len(out) or len(rest.partition(b" ")[2]) < 4 * size
    return bool(keys)


def formatter(rng):
    values = np.frombuffer(rng.randbytes(4 * rng.choice([1, 2, 500])), np.float32)
    values = np.append(values[np.isfinite(values)], np.float32(rng.uniform(-1e-3, 1e-3)))
    words = _rows.format_text([b""], values[np.newaxis]).split()
    assert np.float32([float(word) for word in words]).tobytes() == values.tobytes()
    return True


def whole_file(rng):
    binary, count, size = rng.random() < 0.4, rng.randint(0, 5), rng.randint(1, 5)
    header = b"%d %d\n" % (count, size) if binary or rng.random() < 0.7 else b""
    data = mutated(rng, header + rows(rng, count, size, binary))
    options = {"binary": binary ^ (rng.random() < 0.05), "datatype": rng.choice("efd")}
    errors, limit = rng.choice(["strict", "replace", "ignore"]), rng.choice([None, None, 2])
    decoding.CHUNK_BYTES, decoding.SAMPLE_BYTES = rng.choice([3, 17, 999]), rng.choice([8, 999])
    word2vec_reader.BLOCK_BYTES = rng.choice([24, 64, 999])
    try:
        table = KeyedVectors.load_word2vec_format(
            io.BytesIO(data), errors=errors, limit=limit, **options
        )
    except (ValueError, EOFError) as error:
        assert "the stream" in str(error), data
        return False
    assert len(table) == len(table.vectors) == len(table.key_to_index), data
    # Text with NULs may be taken for binary, and raw floats that spell numbers for text.
    if options["binary"]:
        is_plain = binary and not any(
            row.astype("f")[-1].tobytes().isascii() for row in table.vectors
        )
    else:
        is_plain = not any("\0" in key for key in table.index_to_key)
    # Ignoring a key's first bytes can bare a line break, which saving rightly refuses.
    if is_plain and not any(key.startswith("\n") for key in table.index_to_key):
        file, word2vec_reader.BLOCK_BYTES = io.BytesIO(), 999
        table.save_word2vec_format(file, binary=options["binary"])
        file.seek(0)
        again = KeyedVectors.load_word2vec_format(file, **options)
        assert again.index_to_key == table.index_to_key, data
        assert again.vectors.tobytes() == table.vectors.tobytes(), data
    return True


def evaluation_file(rng):
    try:
        if rng.random() < 0.5:
            data = mutated(rng, b"# c\n: s\na b c d\n: t\ne f g h\n")
            sections = read_analogies(io.BytesIO(data), "utf8", "strict")
            assert all(len(words) == 4 for _, questions in sections for words in questions), data
        else:
            data = mutated(rng, b'x\ty\tz\na\tb\t1.5\n"c"\t"d"\t2\n')
            pairs = read_pairs(io.BytesIO(data), "\t", "utf8", "strict")
            assert all(a and b and np.isfinite(rating) for a, b, rating in pairs), data
    except ValueError as error:
        assert "the stream" in str(error), data
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    np.seterr(over="ignore")
    targets = [native_text, native_text, native_binary, formatter, whole_file, evaluation_file]
    tried, accepted = Counter(), Counter()
    rng, deadline = random.Random(options.seed), time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        target = rng.choice(targets)
        tried[target.__name__] += 1
        accepted[target.__name__] += target(rng)
    for name, count in sorted(tried.items()):
        print(f"{name}: {count} inputs, {accepted[name]} accepted")


if __name__ == "__main__":
    main()
