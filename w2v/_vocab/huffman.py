"""The Huffman tree of hierarchical softmax, as each word's path from the root."""

import heapq
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Paths(NamedTuple):
    """Word i passes `nodes[offsets[i]:offsets[i + 1]]`, and leaves each by one of `bits`."""

    offsets: NDArray[np.int64]
    nodes: NDArray[np.uint32]
    bits: NDArray[np.uint8]

    @classmethod
    def join(cls, points: np.ndarray, codes: np.ndarray) -> "Paths":
        """Gather the per-word arrays that a model keeps."""
        offsets = np.cumsum([0, *map(len, points)], dtype=np.int64)
        nodes, bits = np.concatenate(list(points)), np.concatenate(list(codes))
        return cls(offsets, nodes.astype(np.uint32), bits.astype(np.uint8))

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the per-word arrays that a model keeps: points, then codes."""
        edges, count = self.offsets.tolist(), len(self.offsets) - 1
        points, codes = (
            np.fromiter((flat[start:stop] for start, stop in pairwise(edges)), object, count)
            for flat in (self.nodes, self.bits)
        )
        return points, codes

    @property
    def steps(self) -> NDArray[np.uint32]:
        """Twice each node plus the label that it is trained on: the opposite of the bit."""
        return (2 * self.nodes + (1 - self.bits)).astype(np.uint32)


class _Subtree(float):
    """Compares by count alone, as gensim's heap does, so that ties give the same tree."""

    __slots__ = ("number",)
    number: int


def _subtree(count: float, number: int) -> _Subtree:
    subtree = _Subtree(count)
    subtree.number = number
    return subtree


def huffman_paths(counts: NDArray[np.int64]) -> Paths:
    """Build the tree. Inner nodes are numbered as they are made, so the root is the last."""
    size = len(counts)
    heap = [_subtree(count, word) for word, count in enumerate(counts.tolist())]
    heapq.heapify(heap)
    children = []
    for number in range(size, 2 * size - 1):
        left, right = heapq.heappop(heap), heapq.heappop(heap)
        children += [left.number, right.number]
        heapq.heappush(heap, _subtree(left + right, number))
    return _paths(children, size)


def facebook_paths(counts: NDArray[np.int64]) -> Paths:
    """Build fastText's tree, which breaks ties otherwise and trains on the opposite labels."""
    size, weights = len(counts), np.maximum(counts, 1).tolist()
    words, children = np.argsort(-counts, kind="stable").tolist(), []
    node = size  # Nodes are made lightest first, so they need no heap.
    for _ in range(size - 1):
        for _ in range(2):
            if words and (node == len(weights) or weights[words[-1]] < weights[node]):
                children.append(words.pop())
            else:
                children.append(node)
                node += 1
        weights.append(weights[children[-2]] + weights[children[-1]])
    paths = _paths(children, size)
    return paths._replace(bits=paths.bits ^ np.uint8(1))


def _paths(children: list[int], size: int) -> Paths:
    # A child's index in the list is twice its parent plus its bit. The root has none.
    slots = np.full(max(0, 2 * size - 1), -1)
    slots[children] = np.arange(len(children))

    levels, depths = [], np.zeros(size, np.int64)
    words, slot = np.arange(size), slots[:size]
    while (climbing := slot >= 0).any():
        words, slot = words[climbing], slot[climbing]
        levels.append((words, slot))
        depths[words] += 1
        slot = slots[size + slot // 2]
    offsets = np.concatenate([[0], depths.cumsum()])
    flat = np.empty(offsets[-1], np.uint32)
    for height, (words, slot) in enumerate(levels):
        flat[offsets[words + 1] - 1 - height] = slot
    return Paths(offsets, flat // 2, (flat % 2).astype(np.uint8))


def graft(
    points: np.ndarray, codes: np.ndarray, counts: NDArray[np.int64]
) -> tuple[np.ndarray, np.ndarray]:
    """Extend the paths of the first words to all of `counts`.

    A new tree would give every trained node another meaning. Instead, one rare and shallow word
    shares its place with a subtree of the new words, and every other path stays as it is.
    """
    old = len(points)
    if old == len(counts):
        return points, codes
    rare = np.flatnonzero(counts[:old] <= np.median(counts[:old]))
    host = min(rare.tolist(), key=lambda word: len(points[word]))
    subtree = huffman_paths(np.append(counts[old:], counts[host]))
    trunk = points[host].astype(np.uint32), codes[host].astype(np.uint8)
    branches = subtree._replace(nodes=subtree.nodes + np.uint32(old - 1)).split()
    grown = []
    for kept, start, ends in zip((points, codes), trunk, branches, strict=True):
        paths = np.fromiter((np.concatenate([start, end]) for end in ends), object, len(ends))
        grown.append(np.concatenate([kept, paths[:-1]]))
        grown[-1][host] = paths[-1]
    return grown[0], grown[1]
