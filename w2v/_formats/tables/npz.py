"""NumPy's .npz, with the arrays `keys`, `vectors`, and perhaps `key_types` and `counts`."""

import io
import zipfile
import zlib
from types import SimpleNamespace
from typing import BinaryIO, cast

import numpy as np

from w2v._formats.contents import ReadOptions, Vectors
from w2v._formats.tables.columns import COUNT, KEY, KEY_TYPE, VECTOR, from_columns, to_columns
from w2v._io.archives import broken
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, has_archive_name, name_of, open_binary
from w2v._system.memory import check_fits

_ARRAYS = {KEY: "keys", KEY_TYPE: "key_types", COUNT: "counts", VECTOR: "vectors"}


def write(vectors: Vectors, target: File) -> None:
    """Write an archive that `np.load` reads without pickle."""
    columns = to_columns(vectors, name_of(target))
    if isinstance(keys := columns[KEY], list):
        size = 4 * len(keys) * max(map(len, keys))
        check_fits(size, "The keys, each as wide as the longest,", "Export to .parquet instead.")
    with atomic_write(target) as file:
        # A gzip file says that it can seek, but cannot go back as zipfile then would.
        stream = cast(BinaryIO, SimpleNamespace(write=file.write, flush=file.flush, read=None))
        with zipfile.ZipFile(stream if has_archive_name(name_of(target)) else file, "w") as archive:
            for name, values in columns.items():
                member = zipfile.ZipInfo(f"{_ARRAYS[name]}.npy")
                if isinstance(values, list):  # NumPy pads every string to the longest.
                    member.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(member, "w", force_zip64=True) as array:
                    np.save(array, np.asarray(values), allow_pickle=False)


def read(source: File, options: ReadOptions) -> Vectors:
    """Read the arrays, after checking the whole archive."""
    name, limit = name_of(source), options.limit
    with open_binary(source, keep_npz=True) as file:
        try:
            whole = file if file.seekable() else io.BytesIO(file.read())
            with np.load(whole, allow_pickle=False) as arrays:
                # NumPy stops where an array's header says, which may be short of the checksum.
                if arrays.zip.testzip() or any(x.comment for x in arrays.zip.infolist()):
                    raise zipfile.BadZipFile("a checksum or its list of arrays is wrong")
                names = arrays.files
                columns = {ours: arrays[own] for ours, own in _ARRAYS.items() if own in names}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise broken(name, error) from error
        except ValueError as error:
            if "pickle" not in str(error):
                raise broken(name, error) from error
            raise ValueError(
                f"{name} holds pickled objects, which could run code. Save its keys as an array of "
                "strings, as with keys.astype(str)."
            ) from None
    if KEY not in columns or VECTOR not in columns:
        raise ValueError(f"{name} needs the arrays 'keys' and 'vectors', but has {names!r:.200}.")
    vectors = columns.pop(VECTOR)
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu":
        raise ValueError(f"{name}: 'vectors' must be a matrix of numbers.")
    for column, values in columns.items():
        if values.shape != vectors.shape[:1]:
            raise ValueError(
                f"{name} has {len(vectors):,} vectors, but its {_ARRAYS[column]!r} have the shape "
                f"{values.shape}."
            )
    labels = {column: values[:limit].tolist() for column, values in columns.items()}
    return from_columns(labels, vectors if limit is None else vectors[:limit].copy(), name)
