"""Write a file so that its name holds either the old contents or all of the new."""

import errno
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, cast

from w2v._io.opening import COMPRESSORS, File, is_path, is_url, local_path, name_of
from w2v._io.uploads import check_upload, upload
from w2v._io.urls import without_file_scheme

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)|/dev/std(out|err)")
_FULL = {errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)}
# These are Windows' codes for denied access, a sharing violation and a mapped file.
_IN_USE = {5, 32, 1224}
_BUFFER_BYTES = 1 << 20


@contextmanager
def atomic_write(target: File) -> Iterator[BinaryIO]:
    """Give a binary file whose contents replace `target` once the block ends without an error.

    A name ending in .gz, .bz2, .xz or .zst is compressed. Open files, pipes and devices cannot
    be replaced, so they are written in place. Open files are left open.
    """
    name = _checked_name(os.fsdecode(target)) if is_path(target) else ""
    try:
        with _open(name) if name else _borrow(target) as raw, _compressed(raw, name) as file:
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


def check_writable(target: File) -> None:
    """Raise now what `atomic_write(target)` would raise on opening, and leave `target` as it is."""
    if not is_path(target):
        _binary_file(target)
        return
    name = _checked_name(os.fsdecode(target))
    if _DESCRIPTOR.fullmatch(name):
        with _open(name):
            return
    if not (is_url(name) or _is_device(name)):  # Opening a pipe would hang up on its reader.
        with _draft_of(name):
            pass


def _checked_name(name: str) -> str:
    """Return a URL or a plain path, or raise an error if nothing can be written under `name`."""
    name = local_path(without_file_scheme(name))
    if not name:
        raise FileNotFoundError(errno.ENOENT, "cannot write a file whose name is empty")
    if is_url(name):
        check_upload(name)
    elif os.path.isdir(name) or name.endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "expected a file's name, not a folder's", name)
    elif not _DESCRIPTOR.fullmatch(name):
        # Windows reports a name that is too long as missing.
        if sys.platform == "win32" and len(os.path.basename(name)) > 255:
            raise OSError(errno.ENAMETOOLONG, "the file's name is too long", name)
        with suppress(FileNotFoundError):
            os.stat(name)  # This also reports a name that is too long, before any work is done.
            if not os.access(name, os.W_OK):  # Renaming would ignore the file's permissions.
                raise PermissionError(errno.EACCES, "cannot write over a read-only file", name)
    return name


def _is_device(name: str) -> bool:
    return os.path.exists(name) and not os.path.isfile(name)


def _binary_file(file: object) -> BinaryIO:
    """Return the user's open file, or the binary file beneath it if it is open as text."""
    if isinstance(file, io.TextIOBase) and hasattr(file, "buffer"):
        file.flush()
        file = file.buffer
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise TypeError(f"expected a path, a URL or a file in mode 'wb', not {type(file).__name__}")
    if isinstance(file, io.IOBase) and not file.writable():
        raise io.UnsupportedOperation("this file is not open for writing: open it with mode 'wb'")
    return cast(BinaryIO, file)


@contextmanager
def _borrow(target: object) -> Iterator[BinaryIO]:
    """Give the user's open file, and flush it afterwards without closing it."""
    yield (file := _binary_file(target))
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


def _compressed(raw: BinaryIO, name: str) -> AbstractContextManager[BinaryIO]:
    """Wrap `raw` in the compressor that `name` asks for. Closing the wrapper leaves `raw` open."""
    module = COMPRESSORS.get(os.path.splitext(name)[1].lower())
    if module == "gzip":  # Without a name or a time, the same contents give the same bytes.
        return import_module(module).GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0)
    return import_module(module).open(raw, "wb") if module else nullcontext(raw)


@contextmanager
def _draft_of(name: str) -> Iterator[BinaryIO]:
    """Give a new file beside `name`, which is deleted afterwards unless it has been renamed."""
    final = Path(os.path.realpath(name))
    # tempfile would make a file that only its owner can read, whatever the umask.
    draft = final.with_name(f".{final.name[:48]}.w2v-draft-{os.urandom(6).hex()}")
    opener = partial(os.open, mode=final.stat().st_mode & 0o777 if final.exists() else 0o666)
    try:
        file = open(draft, "x+b", _BUFFER_BYTES, opener=opener)  # noqa: SIM115
    except OSError as error:
        reason = f"cannot create a file in {final.parent} ({error.strerror})"
        raise OSError(error.errno, reason, name) from None
    try:
        with file:
            yield file
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _replace(name: str) -> Iterator[BinaryIO]:
    """Write a draft beside the file, put it on the disk, and only then give it the file's name."""
    final = Path(os.path.realpath(name))  # Write through a symbolic link, as open() does.
    with _draft_of(name) as draft:
        yield draft
        _sync(draft)
        draft.close()  # Windows renames no open file.
        with suppress(OSError, AttributeError):  # The file may be new, and Windows has no chown.
            shutil.copymode(final, draft.name)
            os.chown(draft.name, final.stat().st_uid, final.stat().st_gid)
        os.replace(draft.name, final)
    with suppress(OSError):  # Until the folder is synced, a power cut could undo the renaming.
        folder = os.open(final.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _sync(file: BinaryIO) -> None:
    file.flush()
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some mounts cannot sync.
            raise
