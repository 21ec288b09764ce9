"""NumPy's .npz, with the arrays `keys`, `vectors`, and perhaps `key_types` and `counts`."""

import io
import zipfile
import zlib
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from w2v._formats.tables.keys import COUNT, KEY, KEY_TYPE, VECTOR
from w2v._io.archives import broken
from w2v._io.opening import open_binary
from w2v._system.memory import check_fits

_ARRAYS = {KEY: "keys", KEY_TYPE: "key_types", COUNT: "counts", VECTOR: "vectors"}


def write_npz(file: BinaryIO, columns: dict[str, Any], compressed: bool) -> None:
    """Write the columns, to a `compressed` file or a plain one."""
    if isinstance(keys := columns[KEY], list):
        size = 4 * len(keys) * max(map(len, keys))
        check_fits(size, "The keys, each as wide as the longest,", "Export to .parquet instead.")
    # A gzip file says that it can seek, but cannot go back as zipfile then would.
    stream: Any = SimpleNamespace(write=file.write, flush=file.flush, read=None)
    with zipfile.ZipFile(stream if compressed else file, "w") as archive:
        for name, values in columns.items():
            member = zipfile.ZipInfo(f"{_ARRAYS[name]}.npy")
            if isinstance(values, list):  # NumPy pads every string to the longest.
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as array:
                np.save(array, np.asarray(values), allow_pickle=False)


def read_npz(source: Any, name: str, limit: int | None) -> dict[str, Any]:
    """Return the first `limit` rows of the columns."""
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
    lists = {column: values[:limit].tolist() for column, values in columns.items()}
    return {**lists, VECTOR: vectors if limit is None else vectors[:limit].copy()}
