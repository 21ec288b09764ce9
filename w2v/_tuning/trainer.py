"""Building and training many models on one corpus, which is read only once."""

import copy
import threading
from contextlib import AbstractContextManager
from typing import Any

from w2v._io.opening import is_path
from w2v._tuning.space import Settings
from w2v.corpus._cache import CorpusCache, SharedCorpusCache
from w2v.corpus._graphs.walks import Walks
from w2v.models._loading import load
from w2v.models.automatic import are_files, with_defaults
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.node2vec import Node2Vec, read_graph
from w2v.models.word2vec import Word2Vec, set_corpus_cache


class Trainer:
    """Makes the models of a search. A graph is read at once, and any other corpus on first use.

    Attributes:
        fixed: The arguments that every model gets.
        template: A model with these arguments and no vocabulary.
    """

    def __init__(self, model_class: type[Word2Vec], corpus: Any, fixed: Settings) -> None:
        self.fixed = dict(fixed)
        self._corpus_file = self.fixed.pop("corpus_file", None)
        self._trim_rule = self.fixed.pop("trim_rule", None)
        self.template = template = model_class(**self.fixed)
        init = fixed.get("init", ())
        if is_path(init) or hasattr(init, "read"):
            self.fixed["init"] = load(init, "r")
        if isinstance(template, Node2Vec):
            corpus, walk_settings = read_graph(template, corpus)
            self.fixed |= walk_settings
        elif are_files(corpus) and self._corpus_file is None:
            corpus, self._corpus_file = None, corpus
        self._corpus = corpus
        self._cache = SharedCorpusCache()

    def holding_corpus(self) -> AbstractContextManager[None]:
        """Keep the encoded corpus during a `with` block."""
        return self._cache.hold()

    def build(self, settings: Settings, defaults: str = "gensim") -> Word2Vec:
        """Return a model with its vocabulary. `defaults` is as for `w2v.train`."""
        model_class = type(self.template)
        keywords = with_defaults(model_class, self._corpus, self.fixed | settings, defaults)
        model = model_class(**keywords)
        if not isinstance(model, Node2Vec):  # The walks differ from model to model.
            set_corpus_cache(model, self._cache)
        texts = self._texts(model)
        model.build_vocab(texts, corpus_file=self._corpus_file, trim_rule=self._trim_rule)
        return model

    def train(self, model: Word2Vec, callback: CallbackAny2Vec, seconds: float) -> None:
        """Train a model from `build`, and stop it, even within an epoch, after `seconds`."""
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), model.stop_training)
        timer.start()
        try:
            model.train(
                self._texts(model),
                corpus_file=self._corpus_file,
                total_examples=model.corpus_count,
                epochs=model.epochs,
                callbacks=[callback],
            )
        finally:
            timer.cancel()
            timer.join()
            set_corpus_cache(model, CorpusCache())

    def _texts(self, model: Word2Vec) -> Any:
        if not (isinstance(model, Node2Vec) and isinstance(self._corpus, Walks)):
            return self._corpus
        walks = copy.copy(self._corpus)  # The copy shares the graph.
        walks.p, walks.q = model.p, model.q
        return walks
