"""Starting from vectors that were trained elsewhere."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

import w2v
from w2v._io.opening import is_path
from w2v._system.messages import Message
from w2v._training.weights import check_finite
from w2v._vocab.words import NULL_WORD, adopt_tree
from w2v.models.keyedvectors import KeyedVectors, check_readable, start_from


class Pretrained(NamedTuple):
    """What `init` holds."""

    wv: KeyedVectors
    model: Any
    """The model that the vectors belong to, or None."""

    @classmethod
    def open(cls, init: Any, vector_size: int, needs_words: bool) -> "Pretrained":
        """Load it if it is a file, and refuse it if it cannot serve."""
        loaded = w2v.load(init) if is_path(init) or hasattr(init, "read") else init
        wv = getattr(loaded, "wv", loaded)
        if not hasattr(wv, "key_to_index"):
            cause = f"must be a model, vectors or their file, not {type(loaded).__name__}."
            raise TypeError(Message(cause, setting="init"))
        if wv.vector_size != vector_size:
            cause = f"has vectors of size {wv.vector_size}, but the model's are of {vector_size}."
            raise ValueError(Message(cause, f"Pass {{vector_size={wv.vector_size}}}.", "init"))
        if not len(wv):
            raise ValueError(Message("has no vectors.", setting="init"))
        if needs_words:
            check_readable(wv)
        check_finite("init", np.asarray(wv.vectors), 1)
        return cls(wv, None if loaded is wv else loaded)

    def words(self) -> list[Any]:
        """Return its keys, less reserved rows and the padding word."""
        return [key for key in self.wv.index_to_key if key is not None and key != NULL_WORD]

    def digest(self) -> str:
        """Digest its keys and vectors."""
        digest = hashlib.sha256(np.ascontiguousarray(self.wv.vectors).data)
        digest.update("\n".join(map(str, self.words())).encode(errors="surrogatepass"))
        return digest.hexdigest()

    def copy_into(
        self, vector_sets: list[KeyedVectors], outputs: dict[str, np.ndarray], freeze: bool
    ) -> np.ndarray:
        """Overwrite a new model's words, its named documents and its output weights, by name.

        Return the new row of each word, or -1.
        """
        wv, *documents = vector_sets
        rows = start_from(wv, self.wv, freeze)
        if not (wv.expandos["count"][rows[rows >= 0]].any() or getattr(wv, "bucket", 0)):
            cause = f"has no key that the corpus has: its first is {self.words()[0]!r:.40}."
            raise ValueError(Message(cause, "Prepare the corpus as its own was.", "init"))
        if documents and hasattr(self.model, "dv"):  # A line's number means nothing in new text.
            named = [tag for tag in self.model.dv.key_to_index if tag in documents[0].key_to_index]
            start_from(documents[0], self.model.dv.vectors_for_all(named), freeze)
        for name, weights in outputs.items():
            trained = getattr(self.model, name, None)
            if trained is None or trained.shape[1] != weights.shape[1]:
                continue
            if name == "syn1neg":
                weights[rows[rows >= 0]] = trained[rows >= 0]
            elif "point" in self.wv.expandos and (rows >= 0).all():
                adopt_tree(wv, self.wv)
                weights[: len(trained)] = trained
        return rows
