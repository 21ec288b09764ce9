"""Open a path, URL, pipe or file object for reading, unpacking it if it is compressed."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, BinaryIO

#: The module that packs and unpacks each kind of compressed file.
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
if sys.version_info < (3, 14):
    COMPRESSORS[".zst"] = "backports.zstd"
_SIGNATURE_BYTES = 10
_BUFFER_BYTES = 1 << 16
_SIGNATURE = re.compile(
    rb"(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")


class BrokenInputError(OSError, EOFError):
    """An archive is cut or damaged, or a stream broke off."""


def is_path(source: object) -> bool:
    """Tell a path or URL from a file object."""
    return isinstance(source, str | bytes | os.PathLike)


def is_url(source: Any) -> bool:
    """Tell whether `source` is a URL, which smart_open reads."""
    return isinstance(source, str) and _URL.match(source) is not None


def local_path(source: Any) -> str:
    """Return a path as a string, with a leading ~ expanded."""
    return os.path.expanduser(os.fsdecode(source))


def name_of(source: Any) -> str:
    """Name a source for messages, leaving out a URL's password and query."""
    if is_url(source):
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", source)
    name = source if is_path(source) else getattr(source, "name", None)
    return os.fsdecode(name) if name is not None and is_path(name) else "the stream"


def compression_of(head: bytes) -> str | None:
    """Name the compression that a file's first bytes show. Names lie, and pipes have none."""
    return f".{match.lastgroup}" if (match := _SIGNATURE.match(head)) else None


def has_archive_name(name: str) -> bool:
    """Tell whether a name ends as those of compressed files do."""
    return name.lower().endswith(tuple(COMPRESSORS))


@contextmanager
def open_binary(source: Any) -> Iterator[BinaryIO]:
    """Yield a buffered stream of the unpacked bytes of `source`.

    An uncompressed local file comes back as `open(path, "rb")` gives it; anything else may not be
    seekable. A file object is read from where it stands, and is left open.
    """
    name = name_of(source)
    with ExitStack() as stack:
        stream = stack.enter_context(_open_named(source)) if is_path(source) else source
        if not hasattr(stream, "read"):
            raise TypeError(f"Expected a path, a URL or an open file, not {type(source).__name__}.")
        head = io.BufferedReader(_GuardedReader(stream, name), 1).read(_SIGNATURE_BYTES)
        compression = compression_of(head)
        if is_path(source) and has_archive_name(name) and _is_cut_signature(head):
            raise BrokenInputError(f"{name} is cut short: it holds only {len(head)} bytes.")
        buffered = isinstance(stream, io.BufferedReader | io.BytesIO) and not is_url(source)
        if buffered and not compression and stream.seekable():
            stream.seek(-len(head), os.SEEK_CUR)
            yield stream
            return
        stream = _GuardedReader(stream, name, head)
        if compression:
            unpacked = stack.enter_context(_unpack(io.BufferedReader(stream), compression))
            stream = _GuardedReader(unpacked, name)
        yield io.BufferedReader(stream, _BUFFER_BYTES)


def _open_named(source: Any) -> Any:
    if is_url(source):
        return import_module("smart_open").open(source, "rb", compression="disable")
    return open(local_path(source), "rb")


def _is_cut_signature(head: bytes) -> bool:
    starts = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f")
    return len(head) < _SIGNATURE_BYTES and any(head[: len(s)] == s[: len(head)] for s in starts)


def _unpack(stream: BinaryIO, compression: str) -> Any:
    module = import_module(COMPRESSORS[compression])
    if decompressor := {".bz2": "BZ2Decompressor", ".xz": "LZMADecompressor"}.get(compression):
        return _JoinedArchives(stream, getattr(module, decompressor))
    return module.open(stream)


class _JoinedArchives(io.RawIOBase):
    """Unpack archives that follow one another, as parallel compressors write them.

    `bz2.open` and `lzma.open` take a damaged later archive, or padding, for the end of the file.
    """

    def __init__(self, stream: BinaryIO, new_decompressor: Callable[[], Any]) -> None:
        self._stream, self._new_decompressor = stream, new_decompressor
        self._decompressor = new_decompressor()

    def read(self, size: int = -1) -> bytes:
        while size:
            packed = b""
            if self._decompressor.eof:
                packed = self._decompressor.unused_data.lstrip(b"\0")
                while not packed and (more := self._stream.read(_BUFFER_BYTES)):
                    packed = more.lstrip(b"\0")
                if not packed:
                    break
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (
                packed := self._stream.read(_BUFFER_BYTES)
            ):
                raise EOFError("the archive has no end")
            if data := self._decompressor.decompress(packed, size):
                return data
        return b""


class _GuardedReader(io.RawIOBase):
    """Give back `head`, then the rest of a stream, turning its failures into one clear error."""

    def __init__(self, stream: Any, name: str, head: bytes = b"") -> None:
        self.name = name
        self._stream = stream
        self._head = io.BytesIO(head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except (BrokenInputError, MemoryError, io.UnsupportedOperation):
            raise
        except Exception as error:  # Each decompressor and transport has types of its own.
            if getattr(self._stream, "closed", False) and isinstance(error, ValueError):
                raise
            raise BrokenInputError(
                f"{self.name} is cut short or damaged ({error}). Fetch or copy it again."
            ) from error
        if isinstance(data, str):
            raise TypeError(f"{self.name} is open as text. Open it with mode 'rb'.")
        if data is None:
            raise BlockingIOError(f"{self.name} does not wait for data. Open it in blocking mode.")
        return data
