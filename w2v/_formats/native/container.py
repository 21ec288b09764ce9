"""Named arrays in a safetensors file, with a format version and checksums.

The safetensors package reads these files but is not used here: it can neither write to a stream
nor map an array, and a model may be larger than memory. docs/formats.md describes the layout.
"""

import json
import math
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from w2v import __version__
from w2v._formats.arrays import (
    MAP_INSTEAD,
    PIECE_BYTES,
    bytes_of,
    check_left,
    check_mappable,
    read_array,
)
from w2v._formats.errors import ModelFileError, cut_short, damaged, malformed_is_damaged
from w2v._formats.signatures import NATIVE
from w2v._system.memory import check_fits

FORMAT_VERSION = 1
#: The header's length and its signature.
START_BYTES = 8 + len(NATIVE)
CHECKSUMS = "__checksums__"

DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"{kind.upper()}{8 * n}": np.dtype(f"<{kind}{n}") for kind in "iu" for n in (1, 2, 4, 8)},
    **{f"F{8 * n}": np.dtype(f"<f{n}") for n in (2, 4, 8)},
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_MAX_HEADER_BYTES = 100_000_000  # This is safetensors' own limit.
# Checking a mapped matrix means reading it, which is what mapping is meant to avoid.
_CHECK_MAPPED_UP_TO = 16 << 20


class _Entry(NamedTuple):
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    size: int
    is_matrix: bool


def write_tensors(file: BinaryIO, tensors: dict[str, np.ndarray]) -> None:
    """Write the arrays in one pass, holding about a megabyte of them at a time."""
    # safetensors allows no padding; wider types first keeps every array aligned without it.
    names = sorted(tensors, key=lambda name: (-tensors[name].itemsize, -tensors[name].ndim))
    placeholder = np.empty(4 * (len(names) + 1), np.uint8)
    header = _header({**{name: tensors[name] for name in names}, CHECKSUMS: placeholder})
    _write(file, header)
    checksums = [zlib.crc32(header)]
    for name in names:
        checksum = 0
        for piece in _pieces(tensors[name]):
            checksum = zlib.crc32(piece, checksum)
            _write(file, piece)
        checksums.append(checksum)
    _write(file, np.array(checksums, "<u4").tobytes())


def _header(tensors: dict[str, np.ndarray]) -> bytes:
    metadata = {"format": "w2v", "version": str(FORMAT_VERSION), "writer": f"w2v {__version__}"}
    table: dict[str, object] = {"__metadata__": metadata}
    offset = 0
    for name, array in tensors.items():
        span = [offset, offset + array.nbytes]
        table[name] = dict(dtype=DTYPE_NAMES[array.dtype], shape=array.shape, data_offsets=span)
        offset = span[1]
    text = json.dumps(table, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % 64)
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError(f"cannot save {len(tensors):,} separate arrays: stack them into a few")
    return len(text).to_bytes(8, "little") + text


def _pieces(array: np.ndarray) -> Iterator[bytes]:
    """Yield copies, so that a checksum is of the bytes written even while threads train."""
    if array.nbytes <= PIECE_BYTES:
        yield array.tobytes()
        return
    rows = max(1, PIECE_BYTES * len(array) // array.nbytes)
    for start in range(0, len(array), rows):
        yield from _pieces(array[start] if rows == 1 else array[start : start + rows])


def _write(file: BinaryIO, data: bytes) -> None:
    """Write all of `data`, of which an unbuffered file may take only a part at a time."""
    while (count := file.write(data)) is not None and count < len(data):
        data = data[count:]


def read_tensors(file: BinaryIO, start: bytes, mmap: str | None) -> dict[str, np.ndarray]:
    """Read and check the arrays of a file whose first bytes, `start`, were already read.

    With a `mmap` mode, arrays of two or more dimensions are mapped instead.
    """
    if mmap:
        check_mappable(file)
    if len(start) < START_BYTES:
        raise cut_short("it ends inside the header")
    length = int.from_bytes(start[:8], "little")
    if not len(NATIVE) < length <= _MAX_HEADER_BYTES:
        raise damaged(f"a header of {length:,} bytes")
    header = start + file.read(8 + length - len(start))
    if len(header) < 8 + length:
        raise cut_short("it ends inside the header")
    with malformed_is_damaged():
        entries = _parse_header(header[8:])
    check_left(file, sum(entry.size for entry in entries), "its arrays")
    unmapped = sum(entry.size for entry in entries if not (mmap and entry.is_matrix))
    check_fits(unmapped, "The arrays that the file's header lists", MAP_INSTEAD)

    tensors: dict[str, np.ndarray] = {}
    found: list[int | None] = [zlib.crc32(header)]
    for entry in entries:
        mode = mmap if entry.is_matrix else None
        array = tensors[entry.name] = read_array(file, entry.dtype, entry.shape, mode, entry.name)
        is_checked = not mode or entry.size <= _CHECK_MAPPED_UP_TO
        found.append(zlib.crc32(bytes_of(array)) if is_checked else None)
    stated = tensors.pop(CHECKSUMS).view("<u4").tolist()
    for name, ours, theirs in zip(["the header", *tensors], found, stated, strict=False):
        if ours not in (theirs, None):
            raise damaged(f"the checksum of {name} does not match")
    return tensors


def _parse_header(text: bytes) -> list[_Entry]:
    table = json.loads(text)
    metadata = table.pop("__metadata__")
    version = int(metadata["version"])
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"the file has format version {version}, from {metadata.get('writer')}, and w2v "
            f"{__version__} reads up to version {FORMAT_VERSION}. Upgrade w2v to open it."
        )
    entries, offset = [], 0
    for name, fields in table.items():
        dtype, shape = DTYPES[fields["dtype"]], tuple(fields["shape"])
        if len(shape) > 32 or not all(type(n) is int and 0 <= n < 2**63 for n in shape):
            raise damaged(f"the shape of {name}")
        size = math.prod(shape) * dtype.itemsize
        if fields["data_offsets"] != [offset, offset + size]:
            raise damaged(f"the shape of {name} does not match its place")
        if not size:
            np.empty(shape, dtype)  # This refuses an empty array with an impossible shape.
        entries.append(_Entry(name, dtype, shape, size, is_matrix=len(shape) > 1))
        offset += size
    if entries[-1][:3] != (CHECKSUMS, DTYPES["U8"], (4 * len(entries),)):
        raise damaged("no checksums")
    return entries
