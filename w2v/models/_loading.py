"""Open a model or vectors in any format, which the file's first bytes tell."""

import os
import re
from typing import Any

from w2v._formats.facebook import is_facebook, is_supervised
from w2v._formats.native.container import is_native
from w2v._formats.saveload import SaveLoad
from w2v._formats.tables.columns import column_format, read_columns
from w2v._formats.word2vec.lines import count_values, parse_header
from w2v._io.opening import NamedBytes, is_path, is_url, local_path, name_of, open_binary
from w2v._io.table_files import is_collection
from w2v._system.checks import whole_number
from w2v._system.messages import Message, warn
from w2v.models.fasttext import load_facebook_model, load_facebook_vectors
from w2v.models.keyedvectors import KeyedVectors

_HEAD_BYTES = 1 << 16
_PICKLE_OR_POINTER = re.compile(rb"\x80[\x02-\x05]|ccopy_reg\n|version https://git-lfs")
_NPY_MAGIC = b"\x93NUMPY"


def load(
    path: Any,
    mmap: str | None = None,
    *,
    limit: int | None = None,
    encoding: str = "utf8",
    errors: str = "strict",
    allow_pickle: bool = False,
) -> Any:
    """Return the model, phrases or `KeyedVectors` in a file, whose contents tell its format.

    It may be a file of w2v, gensim, fastText, word2vec or GloVe, or whatever
    `KeyedVectors.export` writes, or a table of vectors from another program.

    Args:
        path: A path, a URL or an open binary file, compressed or not.
        mmap: "r" maps the matrices of an uncompressed local model instead of reading them, and
            "c" maps them copy-on-write. Any other file is read.
        limit: Read only this many rows of a file of vectors. A saved model is read whole.
        encoding: The encoding of the keys in a file of vectors, or in fastText's .bin.
        errors: What to do with bytes that are not valid in it, as in `bytes.decode`.
        allow_pickle: Also import and run whatever the file names. Only for files you trust.

    Raises:
        ValueError: The file is damaged, or in none of these formats.
        EOFError: It holds fewer rows than its header says.

    Examples:
        >>> wv = KeyedVectors(2)
        >>> wv["cat"] = [0.5, 1]
        >>> wv.save_word2vec_format("vectors.bin", binary=True)
        >>> load("vectors.bin")["cat"].tolist()
        [0.5, 1.0]
    """
    limit = None if limit is None else whole_number("limit", limit, 0)
    if is_collection(path):  # Spark saves vectors as a folder of Parquet files.
        return _load_table(path, "arrow", limit, encoding, errors)
    is_file = is_path(path) and os.path.isfile(local_path(path))
    with open_binary(path, keep_npz=True) as file:
        head = file.read(_HEAD_BYTES)
        mmap = mmap if is_file and file.seekable() else None
        if not is_file and not is_url(path):  # A pipe cannot be opened again.
            path = NamedBytes(head + file.read(), name_of(path))

    if is_native(head) or _PICKLE_OR_POINTER.match(head):
        return SaveLoad.load(path, mmap, allow_pickle=allow_pickle)
    if head.startswith(_NPY_MAGIC):
        raise ValueError(
            f"{name_of(path)} is a NumPy array, and has no keys. If it lies beside a gensim model, "
            "open the model. Otherwise save it with np.savez(path, keys=..., vectors=...)."
        )
    if is_facebook(head) and is_supervised(head):
        words = load_facebook_vectors(path, encoding, mmap=mmap)
        warn(f"{name_of(path)} is a supervised model, so only its word vectors were loaded.")
        return words
    if is_facebook(head):
        return load_facebook_model(path, encoding, mmap=mmap)
    if kind := column_format(head, path):
        return _load_table(path, kind, limit, encoding, errors)
    try:
        return KeyedVectors.load_word2vec_format(
            path, binary=_is_word2vec_binary(head), encoding=encoding, errors=errors, limit=limit
        )
    except ValueError as error:
        # Its remedy names arguments that only it has. The command's remedy suits `load` too.
        if isinstance(error, UnicodeDecodeError):
            error.reason = _general(error.reason)
        error.args = tuple(map(_general, error.args))
        raise


def _load_table(path: Any, kind: str, limit: int | None, encoding: str, errors: str) -> Any:
    index, vectors, counts = read_columns(path, kind, limit, encoding, errors)
    loaded = KeyedVectors(vectors.shape[1], dtype=vectors.dtype)
    loaded._fill(index, vectors)
    loaded.expandos |= {} if counts is None else {"count": counts}
    return loaded


def _general(text: Any) -> Any:
    return Message(text.cause, text.shell, text.setting) if isinstance(text, Message) else text


def _is_word2vec_binary(head: bytes) -> bool:
    first_line, _, rest = head.partition(b"\n")
    header = parse_header(first_line)
    if header is None or count_values(rest.lstrip().partition(b"\n")[0]) >= min(header[1], 2):
        return False
    first_vector = rest.partition(b" ")[2][: 4 * header[1]]
    return re.search(rb"[^\t\n\r -~]", first_vector) is not None
