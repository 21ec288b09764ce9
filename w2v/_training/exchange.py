"""What ranks send each other while they train."""

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._system.cluster import Cluster
from w2v._training.barrier import Together
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v.corpus._corpus import Corpus

_MESSAGE_FLOATS = 1 << 20  # exchanged at a time, so that packing and sending stay in cache


def pool_samples(worker: _inner.Worker, cluster: Cluster) -> None:
    """Give the worker the curvature of all ranks' pairs.

    Each rank's own would damp the directions of its own subject, and so favour the other ranks.
    """
    own, count = worker.samples, _inner.SAMPLE_COUNT
    pooled = np.zeros((count, own.shape[1]), np.float32)
    if len(own):
        slots = np.arange(cluster.rank, count, cluster.size)
        pooled[slots] = own[slots * len(own) // count]
    worker.samples = pooled[cluster.allreduce(pooled).any(axis=1)]


def merge_ranks(
    replicas: _inner.Replicas,
    sampled: _inner.Worker,
    every_row: bool,
    cluster: Cluster,
    threads: int,
    together: Together,
) -> None:
    """Merge the rows that are due over all ranks' replicas, with the curvature of `sampled`."""

    def merge(rows: NDArray[np.int64]) -> None:
        def own(thread: int) -> slice:
            return slice(len(rows) * thread // threads, len(rows) * (thread + 1) // threads)

        changes = np.empty((len(rows), replicas.size), np.float32)
        sizes = np.empty((len(rows), 3), np.float32)
        together(lambda t: replicas.collect(rows[own(t)], sampled, changes[own(t)], sizes[own(t)]))
        if not (has_changed := cluster.allreduce(sizes).any(axis=1)).all():
            rows, changes, sizes = rows[has_changed], changes[has_changed], sizes[has_changed]
        steps = np.empty(changes.shape, np.int16)
        together(lambda t: _inner.to_steps(changes[own(t)], sizes[own(t)], steps[own(t)]))
        cluster.allreduce(steps)
        together(lambda t: replicas.apply(rows[own(t)], steps[own(t)], sizes[own(t)]))

    cluster.allreduce(replicas.uses)
    due, step = replicas.due(0, 1, every_row), max(1, _MESSAGE_FLOATS // replicas.size)
    for start in range(0, len(due), step):
        merge(due[start : start + step])


def has_shared_tags(parameters: Parameters, corpus: Corpus) -> bool:
    """Whether any tag is on the texts of several ranks."""
    mine = corpus.tag_uses(len(parameters.weights[DOCUMENTS])) > 0
    return bool(corpus.options.cluster.allreduce(mine.astype(np.int32)).max() > 1)


def gather_documents(vectors: np.ndarray, uses: np.ndarray, cluster: Cluster) -> None:
    """Give every rank the documents' vectors that just one rank trains. Rounds merge the rest."""
    step = max(1, _MESSAGE_FLOATS // vectors.shape[1])
    for start in range(0, len(vectors), step):
        block, mine = vectors[start : start + step], uses[start : start + step, None] > 0
        owners = cluster.allreduce(mine.astype(np.int32))
        np.copyto(block, cluster.allreduce(block * mine), where=owners == 1)
