"""The table of file formats, and how a file's start or name chooses one.

To add a format, write a module with `read(source, options)`, which returns `Vectors`, and
`write(vectors, target)`, and add a row to `TABLE`. Then `w2v.load`, `KeyedVectors.export` and the
command all have it.

The table names its readers and writers instead of importing them, because the command prints it in
its help, and must not import NumPy until it has limited the threads of BLAS.
"""

import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Literal, NamedTuple

from w2v._formats.errors import ModelFileError, cut_short
from w2v._formats.vector_lines import count_values, parse_header
from w2v._io.archives import is_npz
from w2v._io.opening import File, has_archive_name, name_of, split_query
from w2v._system.messages import Message

START_BYTES = 1 << 16  # The signatures of text need this much of a file.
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


class Format(NamedTuple):
    """A row of the table."""

    name: str
    endings: str
    """The endings of an output's name that choose this format, separated by spaces."""
    about: str
    signature: Callable[[bytes], object] | None
    """A function that tells by a file's first bytes whether the file is for `reader`."""
    reader: str | None
    """A function in this package, as "module:name", or None if the format needs no reader."""
    writer: str
    takes: Literal["vectors", "state", "facebook"] = "vectors"
    """What the writer is given: `Vectors`, a `SaveLoad`, or `facebook.Contents`."""
    holds_model: bool = False
    is_text: bool = False
    needs: str | None = None
    """An optional package that the writer imports."""
    companion: str | None = None
    """The ending of a second file, which the writer is given after the first."""
    variant: Mapping[str, bool] = {}
    """Keywords for a reader and a writer that serve several formats."""

    def read(self, source: File, options: object) -> object:
        """Return what a file holds, given `contents.ReadOptions`."""
        reader = pkgutil.resolve_name(f"{__package__}.{self.reader}")
        return reader(source, options, **self.variant)

    def write(self, data: object, target: File, **options: bool) -> None:
        """Write `data`, with any `options` that this format's writer has."""
        writer = pkgutil.resolve_name(f"{__package__}.{self.writer}")
        writer(data, *self.files(target), **self.variant, **options)

    def files(self, target: File) -> list[File]:
        """Return `target`, and the name of its companion if the format has one."""
        if self.companion is None:
            return [target]
        if not isinstance(target, str | bytes | os.PathLike) or target == "-":
            raise ValueError(f"The {self.name} format is two files, so give the output a name.")
        address, query = split_query(os.fsdecode(target))
        stem, _, compression = _split_endings(address)
        return [target, f"{stem}{self.companion}{compression}{query}"]


#: Signatures are tried from the top, so those of text, which are the loosest, come last.
TABLE = (
    Format(
        "native", ".w2v .model", "the whole model, which can be trained further",
        is_native, "saveload:read", "saveload:write", "state", holds_model=True,
    ),
    Format(
        "vectors", ".kv", "only the vectors, in the same format",
        None, None, "saveload:write", "state",
    ),
    Format(
        "gensim", ".gensim", "for gensim's load(); needs gensim",
        is_pickle, "saveload:read", "gensim.export:write", "state", holds_model=True,
        needs="gensim",
    ),
    Format(
        "fasttext", "", "Facebook's .bin, for a FastText model",
        is_facebook, "facebook:read", "facebook:write", "facebook", holds_model=True,
    ),
    Format(
        "npz", ".npz", "NumPy's arrays of keys, vectors and counts",
        is_npz, "tables.npz:read", "tables.npz:write",
    ),
    Format(
        "parquet", ".parquet", "a table of the same; needs the tables extra",
        is_arrow, "tables.parquet:read", "tables.parquet:write", needs="pyarrow",
    ),
    Format(
        "csv", ".csv", "a table of keys and values; needs the tables extra",
        is_csv, "tables.csv:read", "tables.csv:write", is_text=True, needs="pyarrow",
    ),
    Format(
        "binary", ".bin", "word2vec's binary format",
        is_word2vec_binary, "word2vec.table:read", "word2vec.writer:write",
        variant={"binary": True},
    ),
    Format(
        "text", ".txt .vec -", "word2vec's text format; - is standard output",
        is_word2vec_text, "word2vec.table:read", "word2vec.writer:write", is_text=True,
    ),
    Format(
        "glove", ".glove", "the same without the header line",
        None, None, "word2vec.writer:write", is_text=True, variant={"header": False},
    ),
    Format(
        "projector", ".tsv", "for the Embedding Projector, with NAME.metadata.tsv",
        None, None, "projector:write", is_text=True, companion=".metadata.tsv",
    ),
)  # fmt: skip
BY_NAME = {row.name: row for row in TABLE}
#: What the command's help says of each format.
FORMATS = {row.name: (row.endings, row.about) for row in TABLE}


def input_format(start: bytes, name: str) -> Format:
    """Return the format of a file, given its first `START_BYTES` and its name."""
    if reason := _why_unreadable(start):
        raise ModelFileError(f"cannot load {name}: {reason}")
    for row in TABLE:
        if row.signature and row.signature(start):
            return row
    # A reader of text can name the line that is wrong with the file.
    named = _format_named(name)
    return named if named and named.is_text and named.reader else BY_NAME["text"]


def _why_unreadable(start: bytes) -> str | None:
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
        reason = _why_unreadable(start) or (
            f"it is damaged at its start, or was not written by {expected_writer}: "
            f"it begins {start[:16]!r}"
        )
    return ModelFileError(reason)


def output_format(target: File, chosen: str | None) -> Format:
    """Return the `chosen` format or that of the target's name, if it can be written here."""
    if chosen and chosen not in BY_NAME:
        cause = f"must be one of {list(BY_NAME)}, not {chosen!r}."
        raise ValueError(Message(cause, setting="format"))
    row = BY_NAME[chosen] if chosen else _format_named(name_of(target))
    if row is None:
        endings = ", ".join(row.endings.split()[0] for row in TABLE if row.endings)
        cause = f"The name of {name_of(target)} tells no format."
        raise ValueError(Message(cause, f"End it in one of {endings}, or pass {{format=}}."))
    if row.needs and not find_spec(row.needs):
        package = "'w2v[tables]'" if row.needs == "pyarrow" else row.needs
        raise ImportError(f"Writing the {row.name} format needs {row.needs}: pip install {package}")
    return row


def _format_named(name: str) -> Format | None:
    stem, ending, _ = _split_endings(name)
    return next((row for row in TABLE if (ending.lower() or stem) in row.endings.split()), None)


def _split_endings(name: str) -> tuple[str, str, str]:
    """Split "a.csv.gz" into "a", ".csv" and ".gz"."""
    name, compression = os.path.splitext(name) if has_archive_name(name) else (name, "")
    return *os.path.splitext(name), compression
