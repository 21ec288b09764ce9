"""Open a path, URL, pipe or file object for reading, unpacking it if need be."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, TYPE_CHECKING, BinaryIO, Protocol, TypeAlias

from w2v._io import urls
from w2v._io.archives import ARCHIVE, BrokenInputError, broken, is_npz, only_file

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

    from _typeshed import WriteableBuffer
    from typing_extensions import TypeIs

StrPath: TypeAlias = str | bytes | os.PathLike
"""A path or a URL."""
File: TypeAlias = StrPath | IO
"""A path, a URL or an open file."""

#: The module that packs and unpacks each kind of compressed file.
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
if sys.version_info < (3, 14):
    COMPRESSORS[".zst"] = "backports.zstd"
_HEAD_BYTES = 265  # A tar archive's signature ends here.
_MOST_LAYERS = 4  # An archive can be made to hold itself.
_BUFFER_BYTES = 1 << 16
_SIGNATURE = re.compile(
    rb"(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def is_path(source: object) -> "TypeIs[StrPath]":
    """Tell a path or URL from a file object."""
    return isinstance(source, str | bytes | os.PathLike)


def is_url(source: object) -> bool:
    """Tell whether `source` is a URL, which smart_open reads."""
    return isinstance(source, str) and urls.URL.match(source) is not None


def local_path(source: StrPath) -> str:
    """Return a path as a string, with a leading ~ expanded."""
    return os.path.expanduser(os.fsdecode(source))


def name_of(source: object) -> str:
    """Name a source for messages, leaving out a URL's password and query."""
    name = source if is_path(source) else getattr(source, "name", None)
    if not is_path(name):
        return "the stream"
    name = os.fsdecode(name)
    return urls.without_secrets(name) if is_url(name) else name


def split_query(name: str) -> tuple[str, str]:
    """Return a path or a URL up to its query, and the query with its question mark."""
    address, mark, query = name.partition("?") if is_url(name) else (name, "", "")
    return address, mark + query


def exists(path_or_url: StrPath) -> bool:
    """Tell whether a file is there. A store that cannot say, as in an outage, raises its error."""
    if not is_url(path_or_url):
        return os.path.exists(local_path(path_or_url))
    try:
        with urls.download(str(path_or_url)) as file:
            file.read(1)
    except FileNotFoundError:
        return False
    return True


def is_packed(head: bytes) -> bool:
    """Tell a compressed file or an archive by its first bytes. Names lie, and pipes have none."""
    return bool(_SIGNATURE.match(head) or ARCHIVE.match(head))


def has_archive_name(name: str) -> bool:
    """Tell whether a name ends as those of compressed files do."""
    return name.lower().endswith(tuple(COMPRESSORS))


@contextmanager
def open_binary(source: File, keep_npz: bool = False) -> Iterator[BinaryIO]:
    """Yield a buffered stream of the unpacked bytes of `source`.

    A zip or tar archive stands for the one file in it, but with `keep_npz` NumPy's .npz stays
    whole. A plain local file comes back as `open(path, "rb")` gives it; anything else may not be
    seekable. A file object is read from where it stands, and is left open.

    Raises:
        FileNotFoundError: There is no such file, on whichever store.
        OSError: It is cut short or damaged.
        ValueError: It is an archive of several files.
    """
    name = name_of(source)
    with ExitStack() as stack:
        stream: _Readable
        if is_url(source):
            stream = _GuardedReader(stack.enter_context(urls.download(str(source))), name)
        elif is_path(source):
            stream = stack.enter_context(open(local_path(source), "rb"))
        elif hasattr(source, "read"):
            stream = source
        else:
            raise TypeError(f"Expected a path, a URL or an open file, not {type(source).__name__}.")
        head, file = _peek(stream, name)
        if is_path(source) and has_archive_name(name) and _is_cut_signature(head):
            raise BrokenInputError(f"{name} is cut short: it holds only {len(head)} bytes.")
        for _ in range(_MOST_LAYERS):
            if match := _SIGNATURE.match(head):
                stream = stack.enter_context(_unpack(file, f".{match.lastgroup}"))
            elif (match := ARCHIVE.match(head)) and not (keep_npz and is_npz(head)):
                stream = stack.enter_context(only_file(file, str(match.lastgroup), name))
            else:
                break
            head, file = _peek(_GuardedReader(stream, name), name)
        yield file


def _peek(stream: _Readable, name: str) -> tuple[bytes, BinaryIO]:
    """Return the first bytes of a stream, and a buffered stream that still starts with them."""
    head = io.BufferedReader(_GuardedReader(stream, name), 1).read(_HEAD_BYTES)
    if isinstance(stream, io.BufferedReader | io.BytesIO) and stream.seekable():
        stream.seek(-len(head), os.SEEK_CUR)
        return head, stream
    return head, io.BufferedReader(_GuardedReader(stream, name, head), _BUFFER_BYTES)


def _is_cut_signature(head: bytes) -> bool:
    """Tell whether a file ends within a compressor's signature. It would pass for plain text."""
    starts = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f")
    return len(head) < 10 and any(head[: len(s)] == s[: len(head)] for s in starts)


def _unpack(stream: BinaryIO, compression: str) -> io.RawIOBase:
    module = import_module(COMPRESSORS[compression])
    if decompressor := {".bz2": "BZ2Decompressor", ".xz": "LZMADecompressor"}.get(compression):
        return _JoinedArchives(stream, getattr(module, decompressor))
    if compression == ".zst":  # Large dumps are packed with the widest window.
        return module.open(stream, options={module.DecompressionParameter.window_log_max: 31})
    return module.open(stream)


class NamedBytes(io.BytesIO):
    """Bytes that came from a file, under its name, so that error messages can give it."""

    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data)
        self.name = name


class _JoinedArchives(io.RawIOBase):
    """Unpack archives that follow one another, as parallel compressors write them.

    `bz2.open` and `lzma.open` take a damaged later archive, or padding, for the end of the file.
    """

    def __init__(
        self, stream: BinaryIO, new_decompressor: Callable[[], "BZ2Decompressor | LZMADecompressor"]
    ) -> None:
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
            elif self._decompressor.needs_input:
                packed = self._stream.read(_BUFFER_BYTES)
                if not packed:
                    raise EOFError("the archive has no end")
            if data := self._decompressor.decompress(packed, size):
                return data
        return b""


class _GuardedReader(io.RawIOBase):
    """Give back `head`, then the rest of a stream, turning its failures into one clear error."""

    def __init__(self, stream: _Readable, name: str, head: bytes = b"") -> None:
        self.name = name
        self._stream = stream
        self._head = io.BytesIO(head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._head.read(len(view)) or self._read(len(view))
        view[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except (BrokenInputError, MemoryError, io.UnsupportedOperation):
            raise
        except Exception as error:  # Each decompressor and transport has types of its own.
            if getattr(self._stream, "closed", False) and isinstance(error, ValueError):
                raise
            raise broken(self.name, error) from error
        if isinstance(data, str):
            raise TypeError(f"{self.name} is open as text. Open it with mode 'rb'.")
        if data is None:
            raise BlockingIOError(f"{self.name} does not wait for data. Open it in blocking mode.")
        return data
