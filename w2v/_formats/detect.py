"""The table of file formats, and how a file's start or name chooses one.

To add a format, write a module with `read(source, options)`, which returns `Vectors`, and
`write(vectors, target)`, and add a row to `TABLE`. Then `w2v.load`, `KeyedVectors.export` and the
command all have it.

The table names its readers and writers instead of importing them, because the command prints it in
its help, and must not import NumPy until it has limited the threads of BLAS.
"""

import os
import pkgutil
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Literal, NamedTuple

from w2v._formats import signatures
from w2v._formats.errors import ModelFileError
from w2v._io.archives import is_npz
from w2v._io.opening import File, has_archive_name, name_of, split_query
from w2v._system.messages import Message

_INSTALL = {
    "gensim": "gensim: pip install gensim",
    "pyarrow": "the extra `tables`: pip install 'w2v[tables]'",
}


class Format(NamedTuple):
    """A row of the table."""

    name: str
    endings: str
    """The endings of an output's name that choose this format, separated by spaces."""
    about: str
    signature: Callable[[bytes], object] | None
    """Tells whether a file that starts with these bytes is for `reader`."""
    reader: str | None
    """A function in this package, as "module:name". None if another row or none reads it."""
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
        signatures.is_native, "saveload:read", "saveload:write", "state", holds_model=True,
    ),
    Format(
        "vectors", ".kv", "only the vectors, in the same format",
        None, None, "saveload:write", "state",
    ),
    Format(
        "gensim", ".gensim", "for gensim's load(); needs gensim",
        signatures.is_pickle, "saveload:read", "gensim.export:write", "state", holds_model=True,
        needs="gensim",
    ),
    Format(
        "fasttext", "", "Facebook's .bin, for a FastText model",
        signatures.is_facebook, "facebook:read", "facebook:write", "facebook", holds_model=True,
    ),
    Format(
        "npz", ".npz", "NumPy's arrays of keys, vectors and counts",
        is_npz, "tables.npz:read", "tables.npz:write",
    ),
    Format(
        "parquet", ".parquet", "a table of the same; needs the tables extra",
        signatures.is_arrow, "tables.parquet:read", "tables.parquet:write", needs="pyarrow",
    ),
    Format(
        "csv", ".csv", "a table of keys and values; needs the tables extra",
        signatures.is_csv, "tables.csv:read", "tables.csv:write", is_text=True, needs="pyarrow",
    ),
    Format(
        "binary", ".bin", "word2vec's binary format",
        signatures.is_word2vec_binary, "word2vec.table:read", "word2vec.writer:write",
        variant={"binary": True},
    ),
    Format(
        "text", ".txt .vec -", "word2vec's text format; - is standard output",
        signatures.is_word2vec_text, "word2vec.table:read", "word2vec.writer:write", is_text=True,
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
    """Return the format of a file, given its first `signatures.START_BYTES` and its name."""
    if reason := signatures.why_unreadable(start):
        raise ModelFileError(f"cannot load {name}: {reason}")
    for row in TABLE:
        if row.signature and row.signature(start):
            return row
    # A reader of text can name the line that is wrong with the file.
    named = _format_named(name)
    return named if named and named.is_text and named.reader else BY_NAME["text"]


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
        raise ImportError(f"Writing the {row.name} format needs {_INSTALL[row.needs]}")
    return row


def _format_named(name: str) -> Format | None:
    stem, ending, _ = _split_endings(name)
    return next((row for row in TABLE if (ending.lower() or stem) in row.endings.split()), None)


def _split_endings(name: str) -> tuple[str, str, str]:
    """Split "a.csv.gz" into "a", ".csv" and ".gz"."""
    name, compression = os.path.splitext(name) if has_archive_name(name) else (name, "")
    return *os.path.splitext(name), compression
