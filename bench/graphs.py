"""Node vectors, on generated graphs.

large   time and peak memory for a million nodes and 20 million edges, with hubs
sg ...  quality of a mode beside gensim on a small vocabulary, where shared negative samples and
        replicas have the most to lose. W2V_INTERLEAVE=1 simulates more workers than cores

Quality is how often a node's vector lies nearest to the centre of its own, planted, community.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from train import MODES
from trial import in_new_process, timed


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


def write_graph(path, nodes, edges, weighted, communities=20):
    """Half of the edges stay in a community. Degrees follow a power law, and none is 0."""
    random = np.random.default_rng(0)
    with open(path, "w") as file:
        for first in range(0, edges, 1 << 18):
            sources = np.arange(first, min(first + (1 << 18), edges)) % nodes
            targets = (random.random(len(sources)) ** 3 * nodes).astype(int)
            at_home = targets - targets % communities + sources % communities
            columns = [sources, np.where(random.random(len(sources)) < 0.5, at_home, targets)]
            columns += [random.integers(1, 1000, len(sources)) / 10] * weighted
            line = " ".join(["{}"] * len(columns)) + "\n"
            file.writelines(map(line.format, *(column.tolist() for column in columns)))


def large(options):
    import w2v

    settings = {"p": 0.25, "q": 0.25, "num_walks": 1, **options.set, **options.only_w2v}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        in_new_process(write_graph, path, 10**6, 2 * 10**7, options.weighted)
        model, figures = timed(w2v.Node2Vec, path, workers=options.workers[0], **settings)
    quality = node_accuracy(model, 20)
    print(f"{figures['seconds']:.0f} s, {figures['peak_mb']:.0f} MB, quality {quality:.3f}")


def compare_quality(mode, options):
    import gensim.models

    import w2v

    task = planted_walks(2000, 20, 10, 40), 20, options.seeds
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


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("modes", nargs="+", choices=["large", *list(MODES)[:4]])
    parser.add_argument("--workers", type=int, nargs="+", default=[2])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--weighted", action="store_true", help="in large")
    parser.add_argument("--set", type=json.loads, default={}, help="arguments for both, as JSON")
    parser.add_argument("--only-w2v", type=json.loads, default={}, help="arguments for w2v alone")
    options = parser.parse_args()
    for mode in options.modes:
        if mode == "large":
            large(options)
        else:
            compare_quality(mode, options)


if __name__ == "__main__":
    main()
