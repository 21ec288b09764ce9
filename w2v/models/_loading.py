"""Open a model or vectors in any format, which the file's first bytes tell."""

import os
from typing import Any

import numpy as np

from w2v._formats import facebook
from w2v._formats.contents import ReadOptions, Vectors, index_keys
from w2v._formats.detect import BY_NAME, START_BYTES, input_format
from w2v._io.decoding import check_codec
from w2v._io.opening import File, NamedBytes, is_path, is_url, local_path, name_of, open_binary
from w2v._io.table_files import is_collection
from w2v._system.checks import whole_number
from w2v._system.messages import warn
from w2v.models.fasttext import model_from, vectors_from
from w2v.models.keyedvectors import KeyedVectors


def load(
    path: File,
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
        ValueError: The file is damaged or in none of these formats, `limit` is below 1, or
            `encoding` or `errors` is unknown.
        EOFError: The file holds fewer rows than its header says.

    Examples:
        >>> wv = KeyedVectors(2)
        >>> wv["cat"] = [0.5, 1]
        >>> wv.save_word2vec_format("vectors.bin", binary=True)
        >>> load("vectors.bin")["cat"].tolist()
        [0.5, 1.0]
    """
    limit = None if limit is None else whole_number("limit", limit, 1)
    try:
        check_codec(encoding, errors)
    except LookupError as error:
        raise ValueError(*error.args) from None
    options = ReadOptions(mmap, limit, encoding, errors, allow_pickle)
    contents, name = _read(path, options), name_of(path)
    if isinstance(contents, Vectors):
        return _keyed_vectors(contents, name)
    if not isinstance(contents, facebook.Contents):
        return contents
    if contents.header.model == facebook.SUPERVISED:
        warn(f"{name} is a supervised model, so only its word vectors were loaded.")
        return vectors_from(contents, encoding, name)
    return model_from(contents, encoding, name)


def _read(source: File, options: ReadOptions) -> object:
    if is_collection(source):  # Spark saves vectors as a folder of Parquet files.
        return BY_NAME["parquet"].read(source, options)
    name = name_of(source)
    is_file = is_path(source) and os.path.isfile(local_path(source))
    with open_binary(source, keep_npz=True) as file:
        start = file.read(START_BYTES)
        if not (is_file and file.seekable()):
            options = options._replace(mmap=None)
        if not is_file and not is_url(source):  # A pipe cannot be opened again.
            source = NamedBytes(start + file.read(), name)
    return input_format(start, name).read(source, options)


def _keyed_vectors(vectors: Vectors, name: str) -> KeyedVectors:
    index, matrix, counts = index_keys(name, *vectors)
    wv = KeyedVectors(matrix.shape[1], dtype=matrix.dtype)
    wv.index_to_key, wv.key_to_index = list(index), index
    wv.vectors, wv.next_index = matrix, len(index)
    # A file without counts has its most frequent keys first, and falling counts keep that order.
    wv.expandos["count"] = np.arange(len(wv), 0, -1, dtype=np.int64) if counts is None else counts
    wv.add_lifecycle_event("loaded", fname=name)
    return wv
