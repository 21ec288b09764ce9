"""Open the one file that a zip or tar archive holds."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO, TypeVar

#: Matches the start of an archive, and names its kind.
ARCHIVE = re.compile(rb"(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>(?s:.{257})ustar(?:\x0000|  \x00))")
SPREADSHEET = "a spreadsheet, save its sheet as CSV, or pass pandas.read_excel(file)."
_Member = TypeVar("_Member")


class BrokenInputError(OSError, EOFError):
    """An archive is cut or damaged, or a stream broke off."""


def broken(name: str, error: object) -> BrokenInputError:
    """Restate the failure of a decompressor or a transport."""
    return BrokenInputError(f"{name} is cut short or damaged ({error}). Fetch or copy it again.")


def is_npz(head: bytes) -> bool:
    """Tell NumPy's .npz from other zip archives, by the name of its first file."""
    end = 30 + int.from_bytes(head[26:28], "little")
    return head.startswith(b"PK\x03\x04") and head[30:end].endswith(b".npy")


def is_hidden(name: str) -> bool:
    """Tell whether a file or folder is one that systems leave beside the user's own."""
    return name.startswith(".") or name in ("Thumbs.db", "desktop.ini", "__MACOSX")


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Give the stream or, if it cannot seek, a temporary copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile(prefix="w2v-") as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


@contextmanager
def only_file(stream: IO[bytes], kind: str, name: str) -> Iterator[IO[bytes]]:
    """Give the file in an archive of this kind. Raises ValueError unless there is exactly one."""
    import tarfile
    import zipfile

    with ExitStack() as stack:
        # How many files an archive holds is known only at its end.
        stream = stack.enter_context(seekable(stream))
        try:
            if kind == "zip":
                zipped = stack.enter_context(zipfile.ZipFile(stream))
                files = [(item.filename, item) for item in zipped.infolist() if not item.is_dir()]
                file: IO[bytes] | None = zipped.open(_only(files, kind, name))
            else:
                tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))
                members = [(item.name, item) for item in tar if item.isfile()]
                stream.seek(tar.offset)  # tarfile takes a cut or damaged header for the end.
                if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("the archive has no end")
                file = tar.extractfile(_only(members, kind, name))
        except (zipfile.BadZipFile, tarfile.TarError, OSError, UnicodeError) as error:
            raise broken(f"{name}, a {kind} archive,", error) from error
        except RuntimeError as error:
            cause = "needs a password, or is packed in a way that Python cannot read"
            raise ValueError(f"{name} is a zip archive that {cause}. Unpack it first.") from error
        assert file is not None
        yield stack.enter_context(file)


def _only(files: list[tuple[str, _Member]], kind: str, name: str) -> _Member:
    """Given the paths and entries of an archive, return the one entry that is not hidden."""
    files = [(path, item) for path, item in files if not is_hidden(PurePosixPath(path).name)]
    if len(files) == 1:
        return files[0][1]
    if any(path.startswith("xl/workbook.") or path == "content.xml" for path, _ in files):
        raise ValueError(f"{name} is an Excel or OpenDocument file. If it is {SPREADSHEET}")
    if not files:
        raise ValueError(f"{name} is a {kind} archive that holds no file.")
    shown = ", ".join(repr(path) for path, _ in files[:3]) + (", ..." if len(files) > 3 else "")
    raise ValueError(
        f"{name} is a {kind} archive of {len(files):,} files ({shown}). "
        "Unpack it, and name the one that you want."
    )
