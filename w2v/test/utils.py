"""The toy corpus and the file helpers that gensim's tutorials use.

Attributes:
    common_texts: Nine tiny texts: the index terms of the titles in Deerwester and others,
        "Indexing by latent semantic analysis" (1990).
    lee_corpus_list: `list(LeeCorpus())`, read when it is first asked for.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from w2v._io.decoding import text_lines
from w2v.utils import simple_preprocess

__all__ = ["LeeCorpus", "common_texts", "datapath", "get_tmpfile", "temporary_file"]

_TITLES = """human interface computer
    survey user computer system response time
    eps user interface system
    system human system eps
    user response time
    trees
    graph trees
    graph minors trees
    graph minors survey"""
common_texts = [title.split() for title in _TITLES.splitlines()]


def datapath(fname: str | os.PathLike[str]) -> str:
    """Return the path of `fname` among the sample files that gensim installs.

    w2v has no copy of them. An absolute path comes back as it is.

    Raises:
        FileNotFoundError: gensim is not installed.
    """
    if os.path.isabs(fname):
        return os.fspath(fname)
    # A gensim that does not import still has its files, though w2v may be answering for its name.
    packages = [*(getattr(find_spec("gensim"), "submodule_search_locations", None) or ())]
    for package in packages + [os.path.join(folder, "gensim") for folder in sys.path]:
        if os.path.isdir(samples := os.path.join(package, "test", "test_data")):
            return os.path.join(os.path.abspath(samples), fname)
    raise FileNotFoundError(
        f"{os.fspath(fname)!r} would be among gensim's sample files, but gensim is not installed. "
        "Run `pip install gensim`, or give the path of a file of your own."
    )


def get_tmpfile(suffix: str) -> str:
    """Return the path for a file named `suffix` in a new temporary folder, which is not removed."""
    return os.path.join(tempfile.mkdtemp(), suffix)


@contextmanager
def temporary_file(name: str = "") -> Iterator[str]:
    """Yield the path for a file called `name`, in a folder that ends with the `with` block.

    Examples:
        >>> from w2v import Word2Vec
        >>> with temporary_file("toy.model") as path:
        ...     Word2Vec(common_texts, min_count=1).save(path)
        ...     len(Word2Vec.load(path).wv)
        12
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield os.path.join(folder, name)


class LeeCorpus:
    """The 300 news items of Michael Lee's background corpus, as token lists. It needs gensim."""

    def __iter__(self) -> Iterator[list[str]]:
        return map(simple_preprocess, text_lines(datapath("lee_background.cor")))


def __getattr__(name: str) -> list[list[str]]:
    if name != "lee_corpus_list":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, list(LeeCorpus()))
