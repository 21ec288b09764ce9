"""Wherever gensim learns the topics planted in a corpus, so does w2v, at the same settings."""

import math
from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np
import pytest

import w2v.models
from w2v._vocab.selection import survival

gensim_models = pytest.importorskip("gensim.models")

pytestmark = pytest.mark.filterwarnings("ignore:PV-DBOW leaves")
TOPICS, TOKENS = 4, 12_000
# A model trains at most this much, rounded up to a whole epoch.
MAX_WORDS, MAX_PAIRS = 60_000, 2e6
SPELLINGS = "{:x}", "product_sku_{:07}", "https://example.com/items/{}.html"
MODES = [
    ("Word2Vec", {"sg": 1}),
    ("Word2Vec", {"sg": 1}),
    ("Word2Vec", {"sg": 1, "shrink_windows": False}),
    ("Word2Vec", {}),
    ("Word2Vec", {"cbow_mean": 0}),
    ("FastText", {"sg": 1, "bucket": 20_000}),
    ("FastText", {"sg": 1, "bucket": 20_000, "min_n": 1, "max_n": 3}),
    ("FastText", {"bucket": 20_000}),
    ("Doc2Vec", {"dm": 0}),
    ("Doc2Vec", {"dm": 0, "dbow_words": 1}),
    ("Doc2Vec", {"dm": 1}),
    ("Doc2Vec", {"dm": 1, "dm_concat": 1, "window": 2}),
]
SETTINGS = {
    "alpha": (0.01, 0.025, 0.025, 0.05, 0.1, 0.2),
    "negative": (0, 1, 5, 5, 16, 40),
    "hs": (0, 0, 0, 1),
    "ns_exponent": (-0.5, 0, 0.75, 0.75, 1, 1.5),
    "sample": (0, 1e-2, 1e-3, 2e-4),
    "window": (1, 2, 5, 5, 15),
    "vector_size": (8, 20, 50),
    "workers": (1, 2),
}


class Corpus(NamedTuple):
    """Word i and text i are on topic i % TOPICS."""

    words: int = 400
    skew: float = 1
    """The exponent of Zipf's law."""
    length: int = 20
    repeats: int = 1
    """How many times in a row one token in twenty stands."""
    spelling: str = SPELLINGS[0]
    dashes: int = 0
    """The length of a token that ends one text in twenty."""

    def make(self, random):
        """Return the texts, and the words' keys."""
        shape, weights = (TOKENS // self.length, self.length), np.arange(self.words // TOPICS) + 1.0
        weights **= -self.skew
        ranks = random.choice(len(weights), shape, p=weights / weights.sum())
        strays = random.integers(TOPICS, size=shape) * (random.random(shape) >= 0.7)
        ids = ranks * TOPICS + (np.arange(shape[0])[:, None] + strays) % TOPICS
        keys = [self.spelling.format(n) for n in random.choice(10**5, self.words, replace=False)]
        times = np.where(random.random(shape) < 0.05, self.repeats, 1)
        texts = [[keys[i] for i in row.repeat(n)] for row, n in zip(ids, times, strict=True)]
        for text in texts[::21] if self.dashes else ():
            text.append("-" * self.dashes)
        return texts, keys


def draw(seed):
    """Return a random model's name, its settings and a corpus."""
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    name, mode = MODES[seed % len(MODES)]
    settings = {setting: pick(*values) for setting, values in SETTINGS.items()} | mode
    settings["hs"] |= not settings["negative"]
    shape = pick(24, 100, 400, 1000), pick(0, 1, 1, 2), pick(4, 20, 100), pick(1, 1, 12)
    spelling = (pick(*SPELLINGS), pick(0, 0, 300)) if name == "FastText" else ()
    return name, settings, Corpus(*shape, *spelling)


def count_epochs(texts, sample, window=5, negative=5, hs=0, sg=0, dbow_words=0, **_):
    """Return enough epochs to make up for subsampling, but few enough for gensim to be quick."""
    counts = np.array([*Counter(chain(*texts)).values()])
    pairs = (window + 1 if sg or dbow_words else 1) * (1 + negative + 8 * hs)
    words = min(MAX_WORDS, MAX_PAIRS / pairs)
    return min(40, math.ceil(words / (counts @ survival(counts, sample))))


def score(models, name, settings, corpus, seed):
    """Return the share of common words' or texts' five nearest neighbours that are on topic."""
    texts, keys = corpus.make(np.random.default_rng(seed))
    epochs = count_epochs(texts, **settings)
    settings = {"min_count": 1, "epochs": epochs, "seed": seed, "batch_words": 1000} | settings
    if name == "Doc2Vec":
        documents = [models.doc2vec.TaggedDocument(text, [i]) for i, text in enumerate(texts)]
        vectors = models.Doc2Vec(documents, **settings).dv.vectors[:400]
        topics = np.arange(len(vectors)) % TOPICS
    else:
        wv = getattr(models, name)(texts, **settings).wv
        known = [i for i, key in enumerate(keys[:400]) if key in wv.key_to_index]
        vectors, topics = wv[[keys[i] for i in known]], np.array(known) % TOPICS
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argpartition(9 * np.eye(len(unit)) - unit @ unit.T, 5)[:, :5]
    return (topics[nearest] == topics[:, None]).mean()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_random_settings(seed):
    name, settings, corpus = draw(seed)
    theirs = score(gensim_models, name, settings | {"workers": 1}, corpus, seed)
    if corpus.spelling != SPELLINGS[0] and corpus.repeats > 1 and not settings.get("sg"):
        # Keys that are alike slow gensim's learning, which helps where a repeated word makes CBOW
        # overshoot. w2v learns such keys as fast as plain ones, so it is held to their score.
        plain = corpus._replace(spelling=SPELLINGS[0])
        theirs = min(theirs, score(gensim_models, name, settings | {"workers": 1}, plain, seed))
    try:
        ours = score(w2v.models, name, settings, corpus, seed)
    except FloatingPointError:
        ours = 1 / TOPICS  # as good as chance
    assert ours > theirs - 0.12, (name, settings, corpus)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "keys", [{"dashes": 1000}, *({"spelling": spelling} for spelling in SPELLINGS[1:])], ids=str
)
def test_long_or_similar_keys_do_fasttext_no_harm(keys, sg):
    settings = {"sg": sg, "sample": 0, "bucket": 20_000, "vector_size": 20, "workers": 1}
    plain, odd = (
        score(w2v.models, "FastText", settings, corpus, 0) for corpus in (Corpus(), Corpus(**keys))
    )
    assert odd > plain - 0.05 > 0.6


@pytest.mark.parametrize("shared", [True, False])
def test_outputs_that_are_nearly_always_negatives_stay_small(shared):
    """New words keep arriving, and each has its first large step away from the commonest ones."""
    texts = (100_000 ** np.random.default_rng(0).random((4000, 50))).astype(int).astype(str)
    settings = {"sg": 1, "ns_exponent": 1, "negative": 16, "sample": 1e-5, "min_count": 1}
    settings |= {"vector_size": 16, "alpha": 0.05, "epochs": 1, "workers": 1}
    model = w2v.models.Word2Vec(texts.tolist(), shared_negatives=shared, **settings)
    assert np.linalg.norm(model.syn1neg, axis=1).max() < 20
