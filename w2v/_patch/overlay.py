"""Lay w2v's classes over an installed gensim.

gensim's own modules are never edited, because its other classes inherit from those in them and
find them there by name. Copies that hold w2v's classes take their place for later imports.
"""

import sys
from contextlib import suppress
from functools import wraps
from importlib import import_module
from types import ModuleType

from w2v._system.messages import warn
from w2v.downloader._cache import open_download
from w2v.downloader._catalogue import CORPORA, MODELS

_MODULES = ("word2vec", "doc2vec", "fasttext", "keyedvectors", "phrases")


def install() -> None:
    """Replace, for later imports, what w2v implements of `gensim.models`."""
    models = import_module("gensim.models")
    if hasattr(models.word2vec, "__wrapped__"):
        return
    with suppress(ImportError):
        # gensim imports this module lazily, and it too must inherit from gensim's own classes.
        import_module("gensim.models.poincare")
    pairs = [(getattr(models, name), import_module(f"w2v.models.{name}")) for name in _MODULES]
    replaced: dict[int, object] = {}  # This maps the id of gensim's object to w2v's object.
    for theirs, ours in pairs:
        for name, value in vars(theirs).items():
            if _is_from("gensim.models.", value) and _is_from("w2v.", getattr(ours, name, None)):
                replaced[id(value)] = getattr(ours, name)

    for name, value in list(vars(models).items()):
        setattr(models, name, replaced.get(id(value), value))
    for name, (theirs, _) in zip(_MODULES, pairs, strict=True):
        copy = ModuleType(theirs.__name__)
        vars(copy).update((key, replaced.get(id(v), v)) for key, v in vars(theirs).items())
        vars(copy)["__wrapped__"] = theirs
        sys.modules[theirs.__name__] = copy
        setattr(models, name, copy)
    _warn_of_earlier_imports(replaced)
    _share_downloads(import_module("gensim.downloader"))


def _share_downloads(theirs: ModuleType) -> None:
    """Let w2v fetch what it has a checksum for, into gensim's folder, and gensim the rest."""
    their_load = theirs.load

    @wraps(their_load)
    def load(name: str, return_path: bool = False) -> object:
        if name not in CORPORA | MODELS:
            return their_load(name, return_path)
        return open_download(name, return_path, theirs.BASE_DIR, theirs.DOWNLOAD_BASE_URL, True)

    vars(theirs)["load"] = load


def _is_from(prefix: str, value: object) -> bool:
    """Tell whether `value` is a public class or function that is defined under `prefix`."""
    return (
        callable(value)
        and str(getattr(value, "__module__", "")).startswith(prefix)
        and not getattr(value, "__name__", "_").startswith("_")
    )


def _warn_of_earlier_imports(replaced: dict[int, object]) -> None:
    early = [
        name
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name.partition(".")[0] not in ("gensim", "__mp_main__")
        and not replaced.keys().isdisjoint(map(id, list(vars(module).values())))
    ]
    if early:
        warn(
            f"{', '.join(early[:5])} imported gensim's classes before patch_gensim() and will "
            "keep them. Call patch_gensim() first"
        )
