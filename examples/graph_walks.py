"""Embed a graph's nodes from random walks, as DeepWalk does, and recover its communities."""

import numpy as np

from w2v import Word2Vec

NODES, DEGREE, COMMUNITIES = 500, 10, 5
rng = np.random.default_rng(0)

# Each node has links to ten others, four in five of them within its own community.
community = np.arange(NODES) % COMMUNITIES
anywhere = rng.integers(NODES, size=(NODES, DEGREE))
at_home = anywhere - community[anywhere] + community[:, None]
links = np.where(rng.random((NODES, DEGREE)) < 0.8, at_home, anywhere)

walks = np.empty((10 * NODES, 30), dtype=np.int64)
walks[:, 0] = np.tile(np.arange(NODES), 10)
for step in range(1, walks.shape[1]):
    walks[:, step] = links[walks[:, step - 1], rng.integers(DEGREE, size=len(walks))]

# A 2-D array of integers is a corpus as it stands: there is no need to make strings of it.
model = Word2Vec(walks, sg=1, vector_size=32, min_count=1, sample=0)

nearest = [model.wv.most_similar(node, topn=1)[0][0] for node in range(NODES)]
print(f"nearest node in the same community: {np.mean(community[nearest] == community):.0%}")
print(f"by chance: {1 / COMMUNITIES:.0%}")
