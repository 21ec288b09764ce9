"""Small corpora and every training mode, for the tests of the models."""

import hashlib
import threading

import numpy as np
import pytest

from w2v import Doc2Vec, FastText, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.doc2vec import TaggedDocument

HS = {"hs": 1, "negative": 0}
WORD_MODES = {
    "sg": {"sg": 1},
    "cbow": {},
    "cbow-sum": {"cbow_mean": 0},
    "sg-hs": {"sg": 1, **HS},
    "cbow-hs": HS,
    "sg-both": {"sg": 1, "hs": 1},
    "sg-classic": {"sg": 1, "shared_negatives": False},
}
DOCUMENT_MODES = {
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dbow-hs": {"dm": 0, **HS},
    "dm": {},
    "dm-sum": {"dm_mean": 0},
    "dm-hs": HS,
    "dm-concat": {"dm_concat": 1},
}
SUBWORD_MODES = {
    f"{name}-ft": WORD_MODES[name] for name in ("sg", "cbow", "cbow-sum", "cbow-hs", "sg-both")
}
MODES = {**WORD_MODES, **DOCUMENT_MODES, **SUBWORD_MODES}

STRATEGIES = {
    "alone": {"workers": 1},
    "racing": {"workers": 2, "batch_words": 100},
    "rounds": {"workers": 4, "deterministic": True},
}


class Unreadable:
    def __iter__(self):
        raise AssertionError("the corpus was read")


both_models = pytest.mark.parametrize("mode", ["sg", "dm"])
SMALL = {"min_count": 1, "sample": 0, "workers": 1, "epochs": 2}

# Any warning that a test does not expect is a failure.
strict_warnings = pytest.mark.filterwarnings("error::UserWarning")


def texts(count=200, length=20, topics=4, words=25, seed=0, prefix="t"):
    """Text i draws on the words of topic i % topics, the first of them most often."""
    chances = 1 / np.arange(2, words + 2)
    draws = np.random.default_rng(seed).choice(words, (count, length), p=chances / chances.sum())
    return [[f"{prefix}{i % topics}w{w}" for w in row] for i, row in enumerate(draws.tolist())]


def tagged(corpus, tag=lambda number: number):
    return [TaggedDocument(words, [tag(number)]) for number, words in enumerate(corpus)]


def suited(mode, corpus):
    return tagged(corpus) if mode in DOCUMENT_MODES else corpus


def write(path, corpus):
    path.write_text("".join(" ".join(words) + "\n" for words in corpus), encoding="utf-8")
    return path


def make(mode, corpus=None, **settings):
    """A small model of that mode: trained if there is a corpus, which is tagged if need be."""
    kind = Doc2Vec if mode in DOCUMENT_MODES else FastText if mode in SUBWORD_MODES else Word2Vec
    if corpus and isinstance(corpus, list) and isinstance(corpus[0], list):
        corpus = suited(mode, corpus)
    small = {"vector_size": 16, "min_count": 1, "sample": 0, "workers": 1, "epochs": 2}
    return kind(corpus, **small | MODES[mode] | settings)


def untrained(mode, corpus, **settings):
    """The model with its vocabulary and initial weights, and the corpus as it takes it."""
    model, corpus = make(mode, **settings), suited(mode, corpus)
    model.build_vocab(corpus)
    return model, corpus


def train(model, corpus=None, **settings):
    length = {"total_examples": model.corpus_count, "epochs": model.epochs}
    return model.train(corpus, **length | settings)


def weights(model):
    found = {name: getattr(model, name, None) for name in ("syn1", "syn1neg")}
    found |= {name: getattr(model, name).vectors for name in ("wv", "dv") if hasattr(model, name)}
    return {name: array for name, array in found.items() if array is not None}


def digest(model):
    return {name: hashlib.sha256(a.tobytes()).hexdigest() for name, a in weights(model).items()}


def topic_accuracy(vectors, topics):
    """The share of rows whose nearest neighbour is of the same topic."""
    centred = vectors - vectors.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    nearest = (unit @ unit.T - 2 * np.eye(len(unit))).argmax(axis=1)
    return (np.asarray(topics)[nearest] == topics).mean()


def w2v_threads():
    """Return w2v's threads, apart from those that an earlier search may have left for a moment."""
    return [t for t in threading.enumerate() if t.name.startswith("w2v") and not t.daemon]


class Restartable:
    """A user's own corpus class."""

    def __init__(self, items):
        self.items, self.passes = items, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.items)


class On(CallbackAny2Vec):
    """A callback made of functions: `On(epoch_end=print)`."""

    def __init__(self, **hooks):
        vars(self).update({f"on_{event}": hook for event, hook in hooks.items()})
