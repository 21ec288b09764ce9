"""Graphs with planted communities, and how well node vectors recover them."""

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
