"""Writing a file so that its name holds either the old contents or all of the new."""

import errno
import glob
import io
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias

from w2v._io.opening import COMPRESSORS, is_path, is_url, local_path, name_of
from w2v._io.uploads import check_upload, upload

Target: TypeAlias = str | bytes | os.PathLike | IO[Any]

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)|/dev/std(out|err)")
_FULL = {errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)}
_IN_USE = {5, 32, 1224}  # Windows: access denied, a sharing violation, a mapped file.
_BUFFER_BYTES = 1 << 20


@contextmanager
def atomic_write(target: Target) -> Iterator[BinaryIO]:
    """Give a binary file whose contents replace `target` once the block ends without an error.

    A name ending in .gz, .bz2, .xz or .zst is compressed. Open files, pipes and devices cannot
    be replaced, so they are written in place; open files are left open.
    """
    name = _checked_name(target)
    try:
        with _open(name) if name else _binary_side(target) as raw, _compressed(raw, name) as file:
            yield file
    except OSError as error:
        if getattr(error, "winerror", None) in _IN_USE and error.filename2:
            cause = "Windows cannot replace a file that is open or mapped, so it is unchanged"
            remedy = "Close it, delete models that were loaded from it with mmap, or use a new name"
            raise PermissionError(errno.EACCES, f"{cause}. {remedy}", name) from error
        if error.errno not in _FULL:
            raise
        replaced = os.path.isfile(name) and not _DESCRIPTOR.fullmatch(name)
        kept = "; the previous file is unchanged" if replaced else ""
        cause = f"no room to write {name_of(target)} ({error.strerror}){kept}"
        raise OSError(error.errno, f"{cause}. Free some space or write to another disk") from error


def check_writable(target: Target) -> None:
    """Raise now what `atomic_write(target)` would raise on opening, and leave `target` as it is."""
    name = _checked_name(target)
    if not (is_url(name) or _is_device(name)):  # Opening a pipe would hang up on its reader.
        with suppress(GeneratorExit), atomic_write(target):
            raise GeneratorExit


def _checked_name(target: Any) -> str:
    """Return the path or URL that `target` names, or "" for an open file."""
    if not is_path(target):
        return ""
    name = local_path(os.fsdecode(target).removeprefix("file://"))
    if not name:
        raise FileNotFoundError(errno.ENOENT, "cannot write a file whose name is empty")
    if is_url(name):
        check_upload(name)
    elif os.path.isdir(name) or name.endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "expected a file's name, not a folder's", name)
    elif not _DESCRIPTOR.fullmatch(name):
        with suppress(FileNotFoundError):
            os.stat(name)  # Also reports a name that is too long now, not after the work.
            if not os.access(name, os.W_OK):
                raise PermissionError(errno.EACCES, "cannot write over a read-only file", name)
    return name


def _is_device(name: str) -> bool:
    return os.path.exists(name) and not os.path.isfile(name)


@contextmanager
def _binary_side(file: Any) -> Iterator[BinaryIO]:
    if isinstance(file, io.TextIOBase) and hasattr(file, "buffer"):
        file.flush()
        file = file.buffer
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise TypeError(f"expected a path, a URL or a file in mode 'wb', not {type(file).__name__}")
    if isinstance(file, io.IOBase) and not file.writable():
        raise io.UnsupportedOperation("this file is not open for writing: open it with mode 'wb'")
    yield file
    if hasattr(file, "flush"):
        file.flush()


def _open(name: str) -> AbstractContextManager[BinaryIO]:
    if is_url(name):
        return upload(name)
    if match := _DESCRIPTOR.fullmatch(name):
        # Opening the name again would empty a file that the shell is appending to.
        if sys.stdout is not None:
            sys.stdout.flush()
        return open(int(match[1] or {"out": 1, "err": 2}[match[2]]), "wb", closefd=False)
    return open(name, "wb") if _is_device(name) else _replace(name)


def _compressed(raw: BinaryIO, name: str) -> AbstractContextManager[Any]:
    """Wrap `raw` in the compressor that `name` asks for. Closing the wrapper leaves `raw` open."""
    module = COMPRESSORS.get(os.path.splitext(name)[1].lower())
    if module == "gzip":  # Without a name or a time, the same contents give the same bytes.
        return import_module(module).GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0)
    return import_module(module).open(raw, "wb") if module else nullcontext(raw)


@contextmanager
def _replace(name: str) -> Iterator[BinaryIO]:
    """Write a draft beside the file, put it on the disk, and only then give it the file's name."""
    final = Path(os.path.realpath(name))  # Write through a symbolic link, as open() does.
    prefix = f".{final.name[:48]}.w2v-draft-"
    draft = final.with_name(prefix + os.urandom(6).hex())
    _remove_abandoned(final.parent, prefix)
    file = _create(draft, name)
    try:
        with file:
            _lock(file)
            yield file
            _sync(file)
            if isinstance(file.name, int):
                _give_name(file, draft)
            with suppress(OSError, AttributeError):
                shutil.copymode(final, draft)
                os.chown(draft, final.stat().st_uid, final.stat().st_gid)
            if sys.platform == "win32":  # Windows renames no open file.
                file.close()
            os.replace(draft, final)
    finally:
        with suppress(OSError):
            draft.unlink()
    with suppress(OSError), _folder(final.parent) as folder:
        os.fsync(folder)


def _create(draft: Path, name: str) -> Any:
    """Open a draft that is as private as the file. On Linux it has no name for a kill to leave."""
    mode = os.stat(name).st_mode & 0o777 if os.path.exists(name) else 0o666
    with suppress(AttributeError, OSError):  # Not Linux, or a file system such as NFS.
        return open(os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, mode), "w+b", _BUFFER_BYTES)
    try:
        return open(draft, "x+b", _BUFFER_BYTES, opener=partial(os.open, mode=mode))
    except OSError as error:
        reason = f"cannot create a file in {draft.parent} ({error.strerror})"
        raise OSError(error.errno, reason, name) from None


def _give_name(file: BinaryIO, draft: Path) -> None:
    try:
        # Only with a folder's descriptor does Python ask the kernel to follow the link.
        with _folder("/proc/self/fd") as descriptors:
            os.link(str(file.fileno()), draft, src_dir_fd=descriptors)
    except OSError:  # No /proc, or no hard links.
        file.seek(0)
        with open(draft, "xb") as copy:
            _lock(copy)
            shutil.copyfileobj(file, copy, _BUFFER_BYTES)
            _sync(copy)


def _sync(file: BinaryIO) -> None:
    file.flush()
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some mounts cannot sync.
            raise


@contextmanager
def _folder(path: str | Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(file: BinaryIO) -> bool:
    """Try for the lock that marks a draft as in use; it ends with its process."""
    with suppress(OSError):
        if sys.platform != "win32":  # Windows itself refuses to delete a file that is open.
            fcntl = import_module("fcntl")
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete the named drafts that killed processes left."""
    for name in glob.glob(glob.escape(str(folder / prefix)) + "*"):
        with suppress(OSError):
            with open(name, "r+b") as file:
                # An empty draft may be so new that its writer has not locked it yet.
                settled = os.path.getsize(name) or time.time() - os.path.getmtime(name) > 60
                abandoned = settled and _lock(file)
            if abandoned:
                os.unlink(name)
