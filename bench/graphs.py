"""Quality on a small vocabulary, where shared negatives and private rows have the most to lose.

Trains on random walks over a graph with planted communities, and scores how often a node's
vector lies nearest to the centre of its own community. With W2V_INTERLEAVE=1 in the environment,
more workers than cores are simulated.
"""

import argparse
import json

import numpy as np


def planted_walks(nodes, communities, walks, length, seed=0):
    """Return walks as lists of node names. Node i is in community i % communities."""
    random = np.random.default_rng(seed)
    sources = np.arange(nodes).repeat(5)
    own = (
        random.integers(0, nodes // communities, len(sources)) * communities + sources % communities
    )
    targets = np.where(random.random(len(sources)) < 0.42, own, random.integers(0, nodes, len(own)))
    sources, targets = np.append(sources, targets), np.append(targets, sources)
    neighbours, degrees = targets[sources.argsort(kind="stable")], np.bincount(sources)
    firsts = degrees.cumsum() - degrees
    steps = [np.concatenate([random.permutation(nodes) for _ in range(walks)])]
    for _ in range(length - 1):
        steps.append(neighbours[firsts[steps[-1]] + random.integers(0, degrees[steps[-1]])])
    return np.transpose(steps).astype(str).tolist()


def node_accuracy(model, communities):
    vectors = model.wv[[str(node) for node in range(len(model.wv))]]
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    member = np.arange(len(vectors))[:, None] % communities == np.arange(communities)
    # The mean cosine to each community's other members.
    nearness = (vectors @ (vectors.T @ member) - member) / (member.sum(axis=0) - member)
    return member[np.arange(len(vectors)), nearness.argmax(axis=1)].mean()


def mean_accuracy(word2vec, walks, communities, seeds=3, **arguments):
    models = (word2vec(walks, seed=seed, min_count=1, **arguments) for seed in range(seeds))
    return np.mean([node_accuracy(model, communities) for model in models])


def main():
    import gensim.models
    from train import MODES

    import w2v

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="+", choices=list(MODES)[:4])
    parser.add_argument("--workers", type=int, nargs="+", default=[2])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", type=json.loads, default={}, help="arguments for both, as JSON")
    parser.add_argument("--only-w2v", type=json.loads, default={}, help="arguments for w2v alone")
    options = parser.parse_args()
    task = planted_walks(2000, 20, 10, 40), 20, options.seeds
    for mode in options.modes:
        arguments = MODES[mode][1] | options.set
        theirs = mean_accuracy(gensim.models.Word2Vec, *task, workers=2, **arguments)
        ours = {
            workers: mean_accuracy(
                w2v.Word2Vec, *task, workers=workers, **arguments, **options.only_w2v
            )
            for workers in options.workers
        }
        scores = ", ".join(f"{workers} workers {score:.3f}" for workers, score in ours.items())
        print(f"{mode}: gensim {theirs:.3f}; w2v {scores}", flush=True)


if __name__ == "__main__":
    main()
