"""`w2v.train`, which chooses a model and its settings from the data."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

from w2v._io.opening import exists, is_path
from w2v._system.messages import Message
from w2v._training.config import SETTINGS
from w2v._training.defaults import Kind, choose
from w2v.corpus._graphs.walks import Walks
from w2v.corpus._source import is_reader, yields_tags
from w2v.models._checkpoint import read_checkpoint
from w2v.models.doc2vec import Doc2Vec
from w2v.models.fasttext import FastText
from w2v.models.node2vec import WALK_DEFAULTS, Node2Vec
from w2v.models.word2vec import Word2Vec

_DOCUMENT_SETTINGS = {"dm", "dm_mean", "dv", "dv_mapfile"}
_DOCUMENT_SETTINGS |= {name for name, setting in SETTINGS.items() if setting.group == "documents"}
_SUBWORD_SETTINGS = {name for name, setting in SETTINGS.items() if setting.group == "subwords"}


def train(data: Any, *, subwords: bool = False, defaults: str = "auto", **settings: Any) -> Any:
    """Train the model that suits the data, and choose the settings that are not given.

    The choice goes by the kind of data and its size. It is logged, and kept in the model's
    `chosen_settings`.

    Args:
        data: A path, or several, an open file, token lists or a reader of them, for `Word2Vec`.
            Tagged documents, for `Doc2Vec`. `Events`, for a `Word2Vec` that recommends. `Walks`,
            a networkx graph or a sparse matrix, for `Node2Vec`.
        subwords: Train `FastText`, which has vectors for unseen words too.
        defaults: "gensim" leaves the settings that are not given at the class's own defaults.
        **settings: Any arguments of that class. One that only `Doc2Vec`, `FastText` or `Node2Vec`
            has, such as `dm`, `max_n` or `q`, asks for that class.

    Returns:
        The trained model.

    Raises:
        ValueError: Subwords were asked for with documents or a graph. The class's own errors
            come too.

    Examples:
        >>> model = train([["cats", "purr"], ["dogs", "bark"]] * 50, vector_size=8)
        >>> type(model).__name__, model.chosen_settings["sg"], model.wv["cats"].shape
        ('Word2Vec', 1, (8,))
    """
    has_tags = False
    if _is_graph(data) or settings.keys() & WALK_DEFAULTS.keys():
        model_class: type[Word2Vec] = Node2Vec
    else:
        data, has_tags = (data, False) if are_files(data) else _with_tags_known(data)
        model_class = Doc2Vec if has_tags or settings.keys() & _DOCUMENT_SETTINGS else Word2Vec
    if subwords or settings.keys() & _SUBWORD_SETTINGS:
        if model_class is not Word2Vec:
            cause = f"are for words, and cannot go with {model_class.__name__}."
            raise ValueError(Message(cause, setting="subwords"))
        model_class = FastText
    corpus = (None, data) if model_class is not Node2Vec and are_files(data) else (data,)
    return model_class(*corpus, **with_defaults(model_class, data, settings, defaults))


def with_defaults(
    model_class: type[Word2Vec], data: Any, settings: Mapping[str, Any], defaults: str = "auto"
) -> dict[str, Any]:
    """Return the keywords with which a model will choose its other settings, once it has counts."""
    if defaults not in ("auto", "gensim"):
        raise ValueError(Message(f"must be 'auto' or 'gensim', not {defaults!r}.", "", "defaults"))
    if defaults == "gensim":
        return dict(settings)
    if (earlier := _chosen_before(settings)) is not None:
        return {**settings, "_default_rule": lambda size: earlier}
    kind = _kind_of(model_class, data)
    return {**settings, "_default_rule": partial(choose, kind, given=settings)}


def are_files(data: object) -> bool:
    """Tell whether this is what `corpus_file` takes."""
    first = data[0] if isinstance(data, list | tuple) and data else None
    is_open_file = hasattr(data, "read") and hasattr(data, "readline")
    return is_path(data) or is_open_file or (is_path(first) and exists(first))


def _chosen_before(settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return what the run that is resumed chose, which another release's rule might not."""
    path = settings.get("checkpoint", "")
    if not (settings.get("resume") and path and is_path(path) and exists(path)):
        return None
    chosen = getattr(read_checkpoint(path), "chosen_settings", {})
    return {name: value for name, value in chosen.items() if name not in settings}


def _kind_of(model_class: type[Word2Vec], data: object) -> Kind:
    if issubclass(model_class, Doc2Vec):
        return "documents"
    if issubclass(model_class, Node2Vec) or isinstance(data, Walks):
        return "graph"
    return "events" if hasattr(data, "histories") else "words"


def _is_graph(data: object) -> bool:
    """Tell whether this is a graph. A list of edges is not, as it could be short texts."""
    return isinstance(data, Walks) or hasattr(data, "nnz") or hasattr(data, "is_directed")


def _with_tags_known(data: Any) -> tuple[Any, bool]:
    """Return the corpus, with nothing used up, and whether its first text has tags."""
    if is_reader(data):
        return data, yields_tags(data) or getattr(data, "tags", None) is not None
    if not isinstance(data, Iterable) and not hasattr(data, "__getitem__"):
        return data, False  # The model says what is wrong with it.
    texts = iter(data)
    first = list(islice(texts, 1))
    has_tags = any(hasattr(text, "words") and hasattr(text, "tags") for text in first)
    if isinstance(data, Iterator):
        return chain(first, texts), has_tags
    return (data if hasattr(data, "__getitem__") else _Begun(data, chain(first, texts))), has_tags


class _Begun:
    """A corpus whose first pass has been started, and is not started again."""

    def __init__(self, corpus: Iterable[Any], first_pass: Iterator[Any]) -> None:
        self._corpus, self._passes = corpus, [first_pass]

    def __iter__(self) -> Iterator[Any]:
        return self._passes.pop() if self._passes else iter(self._corpus)
