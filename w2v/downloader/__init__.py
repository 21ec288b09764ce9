"""Download gensim-data's pretrained vectors and text8, as `gensim.downloader` does.

Attributes:
    BASE_DIR: The folder of downloads, which gensim shares: `GENSIM_DATA_DIR` as it was on import,
        or else `~/gensim-data`. It may be assigned.
    DOWNLOAD_BASE_URL: Where `NAME/NAME.gz` is fetched from. Assign it to use a mirror.
"""

import os
from typing import Any

from w2v.downloader import _cache, _catalogue

__all__ = ["BASE_DIR", "DOWNLOAD_BASE_URL", "info", "load"]

BASE_DIR = os.environ.get("GENSIM_DATA_DIR") or os.path.expanduser(f"~{os.sep}gensim-data")
base_dir = BASE_DIR  # Programs for gensim also read it under this older name.
DOWNLOAD_BASE_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"


def load(name: str, return_path: bool = False, *, progress: bool = True) -> Any:
    """Return a set of vectors or a corpus by its name, and download it the first time.

    The file is checked against a checksum that comes with w2v. No code is downloaded or run.

    Args:
        name: One that `info` lists, such as "glove-wiki-gigaword-50" or "text8".
        return_path: Return the file's path instead of opening it.
        progress: Show a download's progress on standard error.

    Returns:
        `KeyedVectors`, or for text8 a `Text8Corpus`, with its path as `fn`.

    Raises:
        ValueError: The name is not in the catalogue.
        OSError: The download failed, or the file does not match its checksum.
    """
    return _cache.open_download(name, return_path, BASE_DIR, DOWNLOAD_BASE_URL, progress)


def info(
    name: str | None = None, show_only_latest: bool = True, name_only: bool = False
) -> dict[str, Any]:
    """Describe one download, or all of them, without using the network.

    Args:
        name: The download to describe.
        show_only_latest: Has no effect, since each has one version.
        name_only: When describing them all, list only their names.

    Returns:
        Its description, size, checksum, licence and so on. Without a name, these for each of the
        "corpora" and the "models".

    Raises:
        ValueError: The name is not in the catalogue.

    Examples:
        >>> info("glove-twitter-25")["parameters"], info(name_only=True)["corpora"]
        ({'dimension': 25}, ['text8'])
    """
    if name is not None:
        return _catalogue.entry(name)
    return {
        kind: list(names) if name_only else {each: _catalogue.entry(each) for each in names}
        for kind, names in [("corpora", _catalogue.CORPORA), ("models", _catalogue.MODELS)]
    }
