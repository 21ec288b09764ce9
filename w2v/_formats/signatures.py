"""Tell the format of a file by its first bytes. Nothing else looks at them for that purpose."""

import re

from w2v._formats.errors import ModelFileError, cut_short
from w2v._formats.word2vec.lines import count_values, parse_header

START_BYTES = 1 << 16
"""How much of a file the signatures of text need."""
NATIVE = b'{"__metadata__":{"format":"w2v"'
"""The start of the header of w2v's own file, which follows eight bytes that give its length."""
FACEBOOK = (793712314).to_bytes(4, "little")

# The oldest fastText files begin with their settings, of which the loss and the model are small.
_OLD_FACEBOOK = re.compile(rb"(?s).{3}\0.{20}[\1-\4]\0\0\0[\1-\3]\0\0\0")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|ccopy_reg\n")

_HEADER_LINE = re.compile(r"\d+[ \t]+\d+\s*")
# A key, white space and a number, unless the numbers are the headings 0 and 1 of a table.
_WORD2VEC_LINE = re.compile(r"(?!\S*\t0\t1(\t|$))\S.*?[ \t][-+]?(\d+\.?\d*|\.\d+)([eE]\S+)?(\s|$)")
_DELIMITERS_OR_BRACKETS = re.compile(r",.*,|;.*;|\[.*\]")
_DELIMITED_LINE = re.compile(r"[^\s,;]*([,;] ?[^\s,;]*)+$")
_QUOTED_KEY = re.compile(r'"[^"]+"[ \t]')
_FRACTION_FIRST = re.compile(r"-?\d*\.\d+\S*[ \t]")
_NUMBER_LAST = re.compile(r'[\s,;|"\[][-+]?\d[\d.,eE+-]*[\s"\],;]*$')


def is_native(start: bytes) -> bool:
    """Tell w2v's own file, even one that ends within the signature."""
    return len(start) > 8 and NATIVE.startswith(start[8 : 8 + len(NATIVE)])


def is_pickle(start: bytes) -> bool:
    """Tell a pickle, which is what gensim saves."""
    return bool(_PICKLE.match(start))


def is_facebook(start: bytes) -> bool:
    """Tell a .bin file of Facebook's fastText."""
    return start.startswith(FACEBOOK) or bool(_OLD_FACEBOOK.match(start))


def is_arrow(start: bytes) -> bool:
    """Tell a Parquet or Feather file."""
    return start.startswith((b"PAR1\x15", b"ARROW1\0"))


def is_word2vec_binary(start: bytes) -> bool:
    """Tell a word2vec header that is followed by raw floats, and not by a line of numbers."""
    first_line, _, rest = start.partition(b"\n")
    if (header := parse_header(first_line)) is None:
        return False
    size = header[1]
    if count_values(rest.lstrip().partition(b"\n")[0]) >= min(size, 2):
        return False
    first_vector = rest.partition(b" ")[2][: 4 * size]
    return re.search(rb"[^\t\n\r -~]", first_vector) is not None


def is_word2vec_text(start: bytes) -> bool:
    """Tell text that begins with a word2vec header, or with a key and values between spaces."""
    line = _first_lines(start)[0]
    is_row = _WORD2VEC_LINE.match(line) and not _DELIMITERS_OR_BRACKETS.search(line)
    return bool(is_row or _HEADER_LINE.fullmatch(line))


def is_csv(start: bytes) -> bool:
    """Tell delimited text from word2vec's and GloVe's."""
    lines = _first_lines(start)
    if _HEADER_LINE.fullmatch(lines[0]):
        return False
    if all(map(_QUOTED_KEY.match, lines[:3])):  # R quotes every key.
        return True
    # The Embedding Projector's files have no keys, which the reader of tables can explain.
    if sum(bool(_FRACTION_FIRST.match(line)) for line in lines) > len(lines) / 2:
        return True
    has_values = sum(bool(_NUMBER_LAST.search(line[-80:])) for line in lines) >= len(lines) / 2
    return bool(has_values or _DELIMITED_LINE.match(lines[0])) and not is_word2vec_text(start)


def _first_lines(start: bytes) -> list[str]:
    """Return up to eight lines. Dropping NULs and byte-order marks makes UTF-16 readable too."""
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")
    lines = re.split(r"[\r\n]+", text.strip("\r\n"), maxsplit=8)[:8]
    return [line.strip(" ") for line in lines]


def why_unreadable(start: bytes) -> str | None:
    """Explain a file that users take for a model or for vectors, and that no format reads."""
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer. Fetch the real file with `git lfs pull`"
    if start.startswith(b"\x93NUMPY"):
        return (
            "it is a NumPy array, and has no keys. If it lies beside a gensim model, open the "
            "model. Otherwise save it with np.savez(path, keys=..., vectors=...)"
        )
    return None


def wrong_format(start: bytes, expected_writer: str) -> ModelFileError:
    """Return the error for a file that was given to the loader of another format."""
    if is_native(start) or is_pickle(start):
        reason = "it was written by save(). Use w2v.load, or a method such as FastText.load"
    elif is_facebook(start):
        reason = "it is fastText's .bin. Use w2v.load, or w2v.models.fasttext.load_facebook_model"
    elif is_word2vec_text(start):
        reason = "it looks like word2vec or GloVe vectors. Use KeyedVectors.load_word2vec_format"
    elif len(start) <= 8:
        return cut_short(f"it has {len(start)} bytes")
    else:
        reason = why_unreadable(start) or (
            f"it is damaged at its start, or was not written by {expected_writer}: "
            f"it begins {start[:16]!r}"
        )
    return ModelFileError(reason)
