"""Embed a graph's nodes with node2vec, recover its communities, and predict missing links."""

import numpy as np

from w2v import Node2Vec

NODES, DEGREE, COMMUNITIES = 500, 10, 5
rng = np.random.default_rng(0)

# Each node has links to ten others, four in five of them within its own community.
community = np.arange(NODES) % COMMUNITIES
sources = np.arange(NODES).repeat(DEGREE)
anywhere = rng.integers(NODES, size=len(sources))
at_home = anywhere - community[anywhere] + community[sources]
targets = np.where(rng.random(len(sources)) < 0.8, at_home, anywhere)
hidden, edges = np.split(rng.permutation(np.column_stack([sources, targets])), [500])

# An edge-list file, a data frame, a SciPy matrix or a networkx graph would do as well.
model = Node2Vec(edges, vector_size=32, walk_length=30, q=0.5)

nearest = [model.wv.most_similar(node, topn=1)[0][0] for node in range(NODES)]
print(f"nearest node in the same community: {np.mean(community[nearest] == community):.0%}")
print(f"by chance: {1 / COMMUNITIES:.0%}")

# Edge vectors are features for a classifier. Their sum, the dot product, is a score already.
real = model.edge_vectors(hidden).sum(axis=1)
random = model.edge_vectors(rng.integers(NODES, size=hidden.shape)).sum(axis=1)
print(f"a hidden edge outscores a random pair: {np.mean(real[:, None] > random):.0%}")
