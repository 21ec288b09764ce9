"""Stand in for a gensim that is not installed."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from w2v._formats.saveload import GENSIM_VERSION

#: The modules that gensim and w2v both have, by what follows the package's name.
_PACKAGES = ("", ".models", ".parsing", ".test")
_MODELS = ("callbacks", "doc2vec", "fasttext", "keyedvectors", "phrases", "word2vec")
_PARSING = (".parsing.porter", ".parsing.preprocessing")
_HELPERS = (".downloader", ".matutils", *_PARSING, ".test.utils", ".utils")
_MODULES = (*_PACKAGES, *_HELPERS, *(f".models.{name}" for name in _MODELS))
_BASE_MODEL = "gensim.models.basemodel"


def install() -> None:
    """Answer for gensim in imports and in `importlib.metadata`, here and in worker processes."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    # Workers that multiprocessing and joblib spawn inherit sys.path, but not sys.meta_path.
    folder = str(Path(__file__).with_name("path"))
    if folder not in sys.path:
        sys.path.insert(0, folder)
    for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
        del sys.modules[name]  # A failed import of the real gensim may have left modules.
    sys.modules["gensim"] = gensim = Alias("gensim")
    vars(gensim).update(__version__=GENSIM_VERSION, __spec__=_spec("gensim"), __path__=[])


class Alias(ModuleType):
    """A module under gensim's name that shows the contents of w2v's."""

    def __getattr__(self, name: str) -> object:
        if f"{self.__name__}.{name}".removeprefix("gensim") in _MODULES:
            return import_module(f"{self.__name__}.{name}")
        ours = import_module(self.__name__.replace("gensim", "w2v", 1))
        if (name.startswith("__") and name != "__all__") or not hasattr(ours, name):
            raise AttributeError(_missing(f"{self.__name__}.{name}"))
        return getattr(ours, name)

    def __dir__(self) -> list[str]:
        return dir(import_module(self.__name__.replace("gensim", "w2v", 1)))


class BaseTopicModel:
    """An empty class, which spec2vec imports only to annotate its Word2Vec arguments."""


class _Finder(metadata.DistributionFinder):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "gensim":
            return None
        if name != _BASE_MODEL and name.removeprefix("gensim") not in _MODULES:
            # Given the module's name, `from gensim.models import X` would replace the message.
            raise ModuleNotFoundError(_missing(name))
        return _spec(name)

    def find_distributions(self, context: object = None) -> Iterator[metadata.Distribution]:
        if str(getattr(context, "name", None)).lower() == "gensim":
            yield _Distribution()


class _Loader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name) if spec.name == _BASE_MODEL else Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == _BASE_MODEL:
            vars(module)["BaseTopicModel"] = BaseTopicModel
        elif module.__name__ == "gensim.downloader":  # Programs assign to its settings.
            sys.modules[module.__name__] = import_module("w2v.downloader")


class _Distribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        fields = f"Name: gensim\nVersion: {GENSIM_VERSION}\nSummary: w2v, standing in for gensim\n"
        return f"Metadata-Version: 2.1\n{fields}" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).with_name("path") / path


def _spec(name: str) -> ModuleSpec:
    return ModuleSpec(name, _Loader(), is_package=name.removeprefix("gensim") in _PACKAGES)


def _missing(name: str) -> str:
    return f"w2v is standing in for gensim and has no {name}. To use both: pip install gensim"
