"""Writing a file so that its name holds either the old contents or all of the new."""

import errno
import io
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from typing import IO, Any, BinaryIO, TypeAlias

from w2v._io.opening import is_path, is_url, name_of

Target: TypeAlias = str | bytes | os.PathLike | IO[Any]

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_FULL = {errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)}
_BUFFER_BYTES = 1 << 20


@contextmanager
def atomic_write(target: Target) -> Iterator[BinaryIO]:
    """Give a binary file whose contents replace `target` once the block ends without an error.

    A name ending in .gz, .bz2, .xz or .zst is compressed. Open files, pipes and devices cannot
    be replaced, so they are written in place; open files are left open.
    """
    name = _location(target)
    try:
        if name is None:
            file = _binary_side(target)
            yield file
            if hasattr(file, "flush"):
                file.flush()
        else:
            with _open(name) as raw, _compressed(raw, name) as file:
                yield file
    except OSError as error:
        if error.errno not in _FULL:
            raise
        kept = "; the previous file is unchanged" if name and _is_replaced(name) else ""
        raise OSError(
            error.errno,
            f"no room to write {name_of(target)} ({error.strerror}){kept}. "
            "Free some space or write to another disk",
        ) from error


def check_writable(target: Target) -> None:
    """Raise now what `atomic_write(target)` would raise on opening, and change nothing.

    A URL is not contacted: only its scheme is checked.
    """
    name = _location(target)
    if name is None:
        _binary_side(target)
        return
    with _compressed(io.BytesIO(), name):
        pass
    if is_url(name):
        _check_scheme(name)
    elif _descriptor(name) is not None:
        with _open(name):
            pass
    elif _is_stream(name):
        _check_permission(name)  # Opening a pipe would wait for its reader, then hang up on it.
    else:
        _Draft(name).close()


def _location(target: Any) -> str | None:
    """Return the path or URL that `target` names, or None for an open file."""
    if not is_path(target):
        return None
    name = os.fsdecode(target)
    if not name:
        raise FileNotFoundError(errno.ENOENT, "cannot write a file whose name is empty")
    return os.path.expanduser(name.removeprefix("file://"))


def _binary_side(file: Any) -> BinaryIO:
    if not hasattr(file, "write"):
        raise TypeError(f"expected a path, a URL or an open binary file, not {type(file).__name__}")
    if isinstance(file, io.TextIOBase):
        if not hasattr(file, "buffer"):
            raise TypeError("this file takes only text: open it with mode 'wb', or use io.BytesIO")
        file.flush()
        file = file.buffer
    if isinstance(file, io.IOBase) and not file.writable():
        raise io.UnsupportedOperation("this file is not open for writing: open it with mode 'wb'")
    return file


def _descriptor(name: str) -> int | None:
    match = _DESCRIPTOR.fullmatch(name)
    return int(match[1]) if match else _STANDARD_STREAMS.get(name)


def _is_stream(name: str) -> bool:
    try:
        mode = os.stat(name).st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _is_replaced(name: str) -> bool:
    return _descriptor(name) is None and os.path.isfile(name)


def _check_permission(name: str) -> None:
    if os.path.exists(name) and not os.access(name, os.W_OK):
        raise PermissionError(errno.EACCES, "cannot write over a read-only file", name)


def _check_scheme(url: str) -> None:
    from smart_open.transport import get_transport

    scheme = url.partition(":")[0].lower()
    if scheme in ("http", "https"):
        raise ValueError(f"cannot write to {name_of(url)} over HTTP: save to a path and upload it")
    get_transport(scheme)


def _open(name: str) -> AbstractContextManager[BinaryIO]:
    if is_url(name):
        import smart_open

        _check_scheme(name)
        # Object stores show an upload only when it is complete, and drop it on an exception.
        return smart_open.open(name, "wb", compression="disable")  # type: ignore[return-value]
    descriptor = _descriptor(name)
    if descriptor is not None:
        # Opening the name again would empty a file that the shell is appending to.
        if sys.stdout is not None:
            sys.stdout.flush()
        return open(descriptor, "wb", closefd=False)
    return open(name, "wb") if _is_stream(name) else _replace(name)


def _compressed(raw: BinaryIO, name: str) -> AbstractContextManager[Any]:
    """Wrap `raw` in the compressor that `name` asks for. Closing the wrapper leaves `raw` open."""
    suffix = os.path.splitext(name)[1].lower()
    if suffix == ".gz":
        import gzip

        return gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0)
    if suffix in (".bz2", ".xz"):
        return import_module("bz2" if suffix == ".bz2" else "lzma").open(raw, "wb")
    if suffix != ".zst":
        return nullcontext(raw)
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return zstd.open(raw, "wb")


@contextmanager
def _replace(name: str) -> Iterator[BinaryIO]:
    draft = _Draft(name)
    try:
        draft.remove_abandoned()
        yield draft.file
        draft.publish()
    finally:
        draft.close()


class _Draft:
    """The next contents of a file, beside it: nameless on Linux, hidden elsewhere."""

    def __init__(self, name: str) -> None:
        if os.path.isdir(name) or name.endswith(("/", os.sep)):
            raise IsADirectoryError(errno.EISDIR, "expected a file's name, not a folder's", name)
        _check_permission(name)
        self.final = os.path.realpath(name)  # Write through a symbolic link, as open() does.
        self.folder, base = os.path.split(self.final)
        self.prefix = f".{base[:48]}.w2v-draft-"
        self.path = os.path.join(self.folder, self.prefix + os.urandom(6).hex())
        self.named = False
        with suppress(FileNotFoundError):
            os.stat(name)  # Reports a name that is too long now, not after the work.
        try:
            self.file = self._create_nameless() or self._create_named()
        except OSError as error:
            reason = f"cannot create a file in {self.folder} ({error.strerror})"
            raise OSError(error.errno, reason, name) from None

    def _create_nameless(self) -> BinaryIO | None:
        try:
            descriptor = os.open(self.folder, os.O_TMPFILE | os.O_RDWR, 0o666)
        except (AttributeError, OSError):  # Not Linux, or a file system such as NFS.
            return None
        return self._adopt(descriptor)

    def _create_named(self) -> BinaryIO:
        flags = os.O_CREAT | os.O_EXCL | os.O_RDWR | getattr(os, "O_BINARY", 0)
        descriptor = os.open(self.path, flags, 0o666)
        self.named = True
        return self._adopt(descriptor)

    def _adopt(self, descriptor: int) -> BinaryIO:
        _lock(descriptor)
        if sys.platform != "win32":
            with suppress(OSError):
                old = os.stat(self.final)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
                os.fchown(descriptor, old.st_uid, old.st_gid)
        return open(descriptor, "w+b", _BUFFER_BYTES)

    def publish(self) -> None:
        """Put the draft on the disk, then give it the final name."""
        self._sync()
        if not self.named:
            self._give_name()
        if sys.platform == "win32":  # Windows renames no open file.
            self.file.close()
        os.replace(self.path, self.final)
        self.named = False
        with suppress(OSError), _opened(self.folder) as folder:
            os.fsync(folder)

    def _sync(self) -> None:
        self.file.flush()
        try:
            os.fsync(self.file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some mounts cannot sync.
                raise

    def _give_name(self) -> None:
        try:
            # Only with a folder's descriptor does Python ask the kernel to follow the link.
            with _opened("/proc/self/fd") as descriptors:
                self.named = True
                os.link(str(self.file.fileno()), self.path, src_dir_fd=descriptors)
        except OSError:  # No /proc, or no hard links.
            with self.file as nameless:
                self.file = self._create_named()
                nameless.seek(0)
                shutil.copyfileobj(nameless, self.file, _BUFFER_BYTES)
            self._sync()

    def remove_abandoned(self) -> None:
        """Delete the named drafts of this file that killed processes left."""
        try:
            drafts = [name for name in os.listdir(self.folder) if name.startswith(self.prefix)]
        except OSError:
            return
        for path in {os.path.join(self.folder, name) for name in drafts} - {self.path}:
            with suppress(OSError):
                if _is_abandoned(path):
                    os.unlink(path)

    def close(self) -> None:
        """Let go of the draft; one that was not published disappears."""
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self.file.close()
        if self.named:
            with suppress(OSError):
                os.unlink(self.path)


@contextmanager
def _opened(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    """Try for the lock that marks a draft as in use; it ends with its process."""
    if sys.platform == "win32":
        return True  # Windows itself refuses to delete a file that is open.
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _is_abandoned(path: str) -> bool:
    with open(path, "r+b") as file:
        status = os.fstat(file.fileno())
        # An empty draft may be so new that its writer has not locked it yet.
        settled = status.st_size > 0 or time.time() - status.st_mtime > 60
        return settled and _lock(file.fileno())
