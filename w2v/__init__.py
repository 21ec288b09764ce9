"""Fast word2vec, doc2vec, fastText and node2vec with gensim's API."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that the command line can limit BLAS before numpy starts.
_MODULE_OF = {
    "Doc2Vec": "w2v.models.doc2vec",
    "Events": "w2v.corpus._events.events",
    "FastText": "w2v.models.fasttext",
    "KeyedVectors": "w2v.models.keyedvectors",
    "Node2Vec": "w2v.models.node2vec",
    "Phrases": "w2v.models.phrases",
    "TaggedFiles": "w2v.corpus._tables.tagged_files",
    "TextColumn": "w2v.corpus._tables.column",
    "Trial": "w2v._tuning.search",
    "Tuned": "w2v._tuning.search",
    "VectorIndex": "w2v.models.keyedvectors",
    "Walks": "w2v.corpus._graphs.walks",
    "Word2Vec": "w2v.models.word2vec",
    "cpu_budget": "w2v._system.cpu_budget",
    "load": "w2v.models._loading",
    "patch_gensim": "w2v._patch",
    "train": "w2v.models.automatic",
    "tune": "w2v._tuning.search",
}
_SUBMODULES = ("downloader", "matutils", "models", "parsing", "test", "utils")
# dir() does not list these modules, since a tool that walks it would need their extras.
_ON_REQUEST = ("plot", "sklearn", "spark")
__all__ = list(_MODULE_OF)
# Results of `tune` that release 0.1 pickled look for `Tuned` and `Trial` in `w2v.tuning.search`.
sys.modules["w2v.tuning"] = sys.modules["w2v.tuning.search"] = sys.modules[__name__]

if TYPE_CHECKING:  # Type checkers take `import X as X` for a public name.
    from w2v._patch import patch_gensim as patch_gensim
    from w2v._system.cpu_budget import cpu_budget as cpu_budget
    from w2v._tuning.search import Trial as Trial
    from w2v._tuning.search import Tuned as Tuned
    from w2v._tuning.search import tune as tune
    from w2v.corpus._events.events import Events as Events
    from w2v.corpus._graphs.walks import Walks as Walks
    from w2v.corpus._tables.column import TextColumn as TextColumn
    from w2v.corpus._tables.tagged_files import TaggedFiles as TaggedFiles
    from w2v.models._loading import load as load
    from w2v.models.automatic import train as train
    from w2v.models.doc2vec import Doc2Vec as Doc2Vec
    from w2v.models.fasttext import FastText as FastText
    from w2v.models.keyedvectors import KeyedVectors as KeyedVectors
    from w2v.models.keyedvectors import VectorIndex as VectorIndex
    from w2v.models.node2vec import Node2Vec as Node2Vec
    from w2v.models.phrases import Phrases as Phrases
    from w2v.models.word2vec import Word2Vec as Word2Vec


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(_MODULE_OF[name]), name)
    if name in _SUBMODULES or name in _ON_REQUEST:
        return import_module(f"w2v.{name}")
    raise AttributeError(f"module 'w2v' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF, *_SUBMODULES})
