"""What MPI ranks send each other while they train. Every rank makes each call together."""

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._system.cluster import Cluster
from w2v._training.barrier import InParallel
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v._training.weights import Weights
from w2v.corpus._corpus import Corpus

# This many floats are exchanged at a time, so that packing and sending them stay in cache.
_MESSAGE_FLOATS = 1 << 20
# `ChangeNorms` in _core/replicas.pxi has this many floats.
_NORM_FLOATS = 3


def share_sample(worker: _inner.Worker, cluster: Cluster) -> None:
    """Have the worker estimate the curvature from pairs of all ranks.

    A rank's own pairs would damp the directions of its own subject, and so favour the other ranks.
    """
    own, count = worker.get_sample(), _inner.SAMPLE_COUNT
    combined = np.zeros((count, own.shape[1]), np.float32)
    if len(own):
        slots = np.arange(cluster.rank, count, cluster.size)
        combined[slots] = own[slots * len(own) // count]
    cluster.allreduce(combined)
    # The slots of a rank that has trained nothing are still zero.
    worker.set_sample(combined[combined.any(axis=1)])


def merge_ranks(
    replicas: _inner.Replicas,
    estimator: _inner.Worker,
    every_row: bool,
    cluster: Cluster,
    threads: int,
    in_parallel: InParallel,
) -> None:
    """Merge the rows that are due over all ranks' replicas, with the curvature of `estimator`."""

    def merge(rows: NDArray[np.int64]) -> None:
        def share(thread: int) -> slice:
            return slice(len(rows) * thread // threads, len(rows) * (thread + 1) // threads)

        def collect(thread: int) -> None:
            own = share(thread)
            replicas.collect_changes(rows[own], estimator, changes[own], norms[own])

        def quantize(thread: int) -> None:
            own = share(thread)
            _inner.quantize(changes[own], norms[own], quantized[own])

        def apply(thread: int) -> None:
            own = share(thread)
            replicas.apply_changes(rows[own], quantized[own], norms[own])

        changes = np.empty((len(rows), replicas.size), np.float32)
        norms = np.empty((len(rows), _NORM_FLOATS), np.float32)
        in_parallel(collect)
        has_changed = cluster.allreduce(norms).any(axis=1)
        if not has_changed.all():
            rows, changes, norms = rows[has_changed], changes[has_changed], norms[has_changed]
        quantized = np.empty(changes.shape, np.int16)
        in_parallel(quantize)
        cluster.allreduce(quantized)
        in_parallel(apply)

    cluster.allreduce(replicas.uses)
    due, step = replicas.due_rows(0, 1, every_row), max(1, _MESSAGE_FLOATS // replicas.size)
    for start in range(0, len(due), step):
        merge(due[start : start + step])


def has_shared_tags(parameters: Parameters, corpus: Corpus) -> bool:
    """Return whether any tag is on the texts of several ranks."""
    mine = corpus.tag_uses(len(parameters.weights[DOCUMENTS])) > 0
    return bool(corpus.options.cluster.allreduce(mine.astype(np.int32)).max() > 1)


def gather_documents(vectors: Weights, uses: NDArray[np.number], cluster: Cluster) -> None:
    """Give every rank the documents' vectors that just one rank trains. Rounds merge the rest."""
    step = max(1, _MESSAGE_FLOATS // vectors.shape[1])
    for start in range(0, len(vectors), step):
        block, mine = vectors[start : start + step], uses[start : start + step, None] > 0
        owners = cluster.allreduce(mine.astype(np.int32))
        np.copyto(block, cluster.allreduce(block * mine), where=owners == 1)
