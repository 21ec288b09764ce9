"""The folder of downloads, laid out so that gensim can share it."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from w2v._io import urls
from w2v._io.atomic import atomic_write
from w2v._io.opening import StrPath, local_path
from w2v._system.progress import open_display
from w2v.corpus.readers import Text8Corpus
from w2v.downloader._catalogue import BINARY, CORPORA, entry
from w2v.models._loading import load

TIMEOUT = 60.0  # The server may stay silent for this many seconds.
_CHUNK_BYTES = 1 << 18

# gensim takes any folder here for a finished download, and calls the `load_data` in it.
_FOR_GENSIM = '''"""Written by w2v, so that gensim's downloader can open this file too."""
import os
from gensim.models import KeyedVectors, word2vec


def load_data():
    path = os.path.join(os.path.dirname(__file__), {file_name!r})
    return {call}
'''


def open_download(name: str, return_path: bool, folder: StrPath, host: str, progress: bool) -> Any:
    """Return a download's contents or its path, first fetching it if `folder` lacks it."""
    facts = entry(name)
    path = Path(local_path(folder), name, facts["file_name"])
    if path.exists():
        _check_kept(path, facts)
    else:
        _fetch(f"{host.rstrip('/')}/{name}/{path.name}", path, facts, progress)
    _write_loader(path)
    if return_path:
        return str(path)
    if name not in CORPORA:
        return load(path)
    corpus: Any = Text8Corpus(str(path))
    corpus.fn = corpus.fname  # gensim's downloader gives the path this name.
    return corpus


def _check_kept(path: Path, facts: dict[str, Any]) -> None:
    try:
        with open(path, "rb") as file:
            for _ in _checked_chunks(file.read, facts):
                pass
    except ValueError as error:
        raise OSError(
            f"{path} is damaged, or is another file: {error}. "
            "Delete it to download it again, or open it as it is with w2v.load."
        ) from None


def _fetch(url: str, path: Path, facts: dict[str, Any], progress: bool) -> None:
    """Make the download's own folder only once the whole file has passed its check."""
    name, base = path.parent.name, path.parent.parent
    staged = base / f".{name}.download-{os.urandom(6).hex()}"
    try:
        base.mkdir(parents=True, exist_ok=True)
        with (
            atomic_write(staged) as file,
            urls.download(url, timeout=TIMEOUT) as stream,
            open_display(progress) as display,
        ):
            display.phase(name, facts["file_size"], "bytes")
            for chunk in _checked_chunks(stream.read, facts):
                file.write(chunk)
                display.update(file.tell())
    except Exception as error:  # Each layer of the transport has types of its own.
        raise OSError(
            f"Could not download {name} ({error}). Try again, or fetch "
            f"{urls.without_secrets(url)} yourself and put it at {path}. "
            "GENSIM_DATA_DIR chooses another folder."
        ) from error
    path.parent.mkdir(exist_ok=True)
    try:
        os.replace(staged, path)
    except PermissionError:  # On Windows, another process that finished first may hold it open.
        if not path.exists():
            raise
        staged.unlink()


def _checked_chunks(read: Callable[[int], bytes], facts: dict[str, Any]) -> Iterator[bytes]:
    """Yield all that `read` gives, and raise ValueError unless that is the catalogue's file."""
    digest, size, expected = hashlib.md5(usedforsecurity=False), 0, facts["file_size"]
    while chunk := read(_CHUNK_BYTES):
        if (size := size + len(chunk)) > expected:
            raise ValueError(f"it is longer than the catalogue's {expected:,} bytes")
        digest.update(chunk)
        yield chunk
    if size < expected:
        raise ValueError(f"it ended after {size:,} of {expected:,} bytes")
    if digest.hexdigest() != facts["checksum"]:
        raise ValueError("its checksum is wrong")


def _write_loader(path: Path) -> None:
    """Give gensim its loader, also for a file that was copied into the folder by hand."""
    name = path.parent.name
    call = f"KeyedVectors.load_word2vec_format(path, binary={name in BINARY})"
    if name in CORPORA:
        call = "type('Text8', (word2vec.Text8Corpus,), {'fn': path})(path)"
    # The loader may be there already, or the folder may be read-only. w2v itself needs none.
    with suppress(OSError), open(path.with_name("__init__.py"), "x") as file:
        file.write(_FOR_GENSIM.format(file_name=path.name, call=call))
