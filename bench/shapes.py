"""Quality beside gensim on generated data that is shaped unlike English prose.

Every word, and every document, belongs to a planted topic. A score is the share of their five
nearest neighbours that belong to the same one, as the mean over seeds. gensim has one worker.
More workers than cores are simulated, by interleaving them.
"""

import argparse
import os
from typing import NamedTuple

import numpy as np

TOPICS = 8


class Shape(NamedTuple):
    """A corpus, and how it is trained. `signal` is the share of a text's words on its topic."""

    words: int
    texts: int
    length: int
    signal: float
    settings: dict
    workers: int = 2


SG = {"sg": 1}
SHAPES = {
    "long-documents": Shape(8000, 160, 1200, 0.09, {"dm": 0, "epochs": 8}),
    "short-documents": Shape(800, 2400, 8, 0.6, {"dm": 1, "epochs": 30}),
    "rare-negatives": Shape(1200, 9000, 16, 0.48, SG | {"ns_exponent": -0.5}),
    "baskets": Shape(1200, 50_000, 3, 0.58, SG),
    "tiny-vocabulary": Shape(64, 10_000, 16, 0.16, SG | {"sample": 0}, 16),
    "wide-and-fast": Shape(1200, 3000, 24, 0.3, SG | {"window": 40, "alpha": 0.1, "sample": 0}, 8),
}


def topical_texts(shape, seed):
    """Texts of numbers with Zipf's frequencies. Word i and text i are on topic i % TOPICS."""
    random, size = np.random.default_rng(seed), (shape.texts, shape.length)
    ranks = ((shape.words // TOPICS + 1) ** random.random(size)).astype(int) - 1
    strays = random.integers(TOPICS, size=size) * (random.random(size) >= shape.signal)
    topics = (np.arange(shape.texts)[:, None] + strays) % TOPICS
    return np.arange(shape.words).astype(str).astype(object)[ranks * TOPICS + topics].tolist()


def neighbours_on_topic(vectors):
    topics = np.array([int(key) % TOPICS for key in vectors.index_to_key])
    unit = vectors.get_normed_vectors()
    nearest = np.argpartition(-unit @ unit.T + 9 * np.eye(len(unit), dtype=np.float32), 5)[:, :5]
    return (topics[nearest] == topics[:, None]).mean()


def score(models, shape, seeds=3, **arguments):
    """The mean score of a package's `models` on the shape."""
    scores = []
    for seed in range(seeds):
        texts = topical_texts(shape, seed)
        settings = {"vector_size": 32, "min_count": 1, "epochs": 3, "seed": seed}
        settings |= shape.settings | arguments
        if "dm" in settings:
            documents = [models.doc2vec.TaggedDocument(text, [i]) for i, text in enumerate(texts)]
            scores.append(neighbours_on_topic(models.Doc2Vec(documents, **settings).dv))
        else:
            scores.append(neighbours_on_topic(models.Word2Vec(texts, **settings).wv))
    return np.mean(scores)


def main():
    import gensim.models

    import w2v.models

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help=" ".join(SHAPES))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    os.environ["W2V_INTERLEAVE"] = "1"
    for name in options.shapes:
        shape = SHAPES[name]
        theirs = score(gensim.models, shape, options.seeds, workers=1)
        ours = score(w2v.models, shape, options.seeds, workers=shape.workers)
        print(f"{name}, {shape.workers} workers: w2v {ours:.3f}, gensim {theirs:.3f}", flush=True)


if __name__ == "__main__":
    main()
