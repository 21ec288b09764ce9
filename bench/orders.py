"""Quality of repeatable training on corpora in awkward orders, beside gensim with one worker.

Words belong to planted topics. A score is the share of a word's five nearest neighbours that have
its topic, as the mean of three seeds. Under mpirun, the ranks train together instead.
"""

import argparse
import os

import numpy as np

from w2v import Word2Vec

MODES = {"sg": {"sg": 1}, "cbow": {"epochs": 6}, "sg-hs": {"sg": 1, "hs": 1, "negative": 0}}
SMALL = {"vector_size": 32, "min_count": 1, "epochs": 3}


def topical(random, words, topics, texts, signal=0.35, prefix=""):
    """Texts of 20 words named "topic/rank", and their topics. `signal` of a text is on topic."""
    topic, shape = random.integers(topics, size=texts), (texts, 20)
    weights = 1 / np.arange(1, words // topics + 1)
    ranks = random.choice(len(weights), shape, p=weights / weights.sum())
    others = random.integers(topics, size=shape)
    chosen = np.where(random.random(shape) < signal, topic[:, None], others)
    names = np.array([f"{prefix}{i % topics}/{i // topics}" for i in range(words)], object)
    return names[ranks * topics + chosen].tolist(), topic


def shuffled(random, parts):
    return topical(random, 100 * parts, parts, 750 * parts)[0]


def by_topic(random, parts):
    texts, topics = topical(random, 100 * parts, parts, 750 * parts, signal=0.6)
    return [texts[i] for i in np.argsort(topics, kind="stable")]


def chapters(random, parts):
    """Each has a vocabulary of its own."""
    return [t for n in range(parts) for t in topical(random, 100, 5, 1500, prefix=f"{n}-")[0]]


def boilerplate(random, parts):
    texts = shuffled(random, parts)
    return texts[: 375 * parts] + [list("abcdefghij")] * 150 * parts + texts[375 * parts :]


def bursts(random, parts):
    """The same few words come back, many times at once."""
    texts = shuffled(random, parts)
    for at in range(len(texts), 0, -500):
        texts[at:at] = [list("abcdef") * 2] * random.integers(300)
    return texts


ORDERS = {order.__name__: order for order in (shuffled, by_topic, chapters, boilerplate, bursts)}


def purity(vectors, topics):
    unit, topics = vectors / np.linalg.norm(vectors, axis=1)[:, None], np.asarray(topics)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -2)
    return (topics[np.argpartition(-cosines, 5, axis=1)[:, :5]] == topics[:, None]).mean()


def score(model, order, mode, parts=20, seeds=3, **arguments):
    scores = []
    for seed in range(seeds):
        texts = ORDERS[order](np.random.default_rng(seed), parts)
        wv = model(texts, seed=seed, **SMALL | MODES[mode] | arguments).wv
        words = [word for word in wv.index_to_key if "/" in word]
        scores.append(purity(wv[words], [word.split("/")[0] for word in words]))
    return np.mean(scores)


def main():
    import gensim.models

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--orders", nargs="+", choices=ORDERS, default=list(ORDERS))
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 8, 16])
    options, comm = parser.parse_args(), None
    if {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"} & os.environ.keys():
        from mpi4py.MPI import COMM_WORLD as comm
    for order in options.orders:
        ours = {
            count: score(
                Word2Vec, order, options.mode, workers=count, deterministic=True, comm=comm
            )
            for count in options.workers
        }
        if comm is None or comm.rank == 0:
            theirs = score(gensim.models.Word2Vec, order, options.mode, workers=1)
            cells = ", ".join(f"workers={count} {value:.3f}" for count, value in ours.items())
            print(f"{order}: gensim {theirs:.3f}, {cells}", flush=True)


if __name__ == "__main__":
    main()
