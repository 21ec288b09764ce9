"""Unit vectors in clusters, at four bits for two values: faiss's IVF-PQ with fast scan.

The index is held as plain arrays, so that w2v's own files can store and map it.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2v._system.checks import needs_extra
from w2v._system.cpu_budget import cpu_budget
from w2v.vectors._cosine import unit_rows

BLOCK = 32  # faiss packs the codes of so many rows together, at a multiple of so many bytes.
ROWS_A_CLUSTER = 40  # This many rows are sampled to place each centre.
ROWS_AT_ONCE = 1 << 16

Result = TypeVar("Result")


class Codes(NamedTuple):
    """The clusters' centres, the 16 choices for each pair of values, and each cluster's rows."""

    centres: np.ndarray
    codebook: np.ndarray
    lists: np.ndarray  # faiss's inverted lists follow `padding` bytes, which align their contents.
    padding: int


def quantize(vectors: np.ndarray, rows: np.ndarray, generator: np.random.Generator) -> Codes:
    """Return the codes of these rows."""
    faiss = _faiss()
    clusters = max(1, min(int(2 * len(rows) ** 0.5), len(rows) // ROWS_A_CLUSTER))
    size = max(16, ROWS_A_CLUSTER * clusters)
    sample = _even(unit_rows(vectors[generator.choice(rows, size, replace=size > len(rows))]))
    index = _empty_index(sample.shape[1], clusters)
    index.cp.niter, index.pq.cp.niter, index.pq.cp.max_points_per_centroid = 8, 12, 512
    # With a higher minimum, faiss prints warnings about small samples.
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
    _on_all_cores(partial(index.train, sample))

    # The last block of a cluster is filled up with code 0, so make that the least likely.
    codebook = faiss.vector_to_array(index.pq.centroids).reshape(-1, 16, 2)
    order = np.argsort(-np.square(codebook).sum(2))
    codebook = np.take_along_axis(codebook, order[..., np.newaxis], 1)
    faiss.copy_array_to_vector(codebook.ravel(), index.pq.centroids)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = rows[start : start + ROWS_AT_ONCE]
        _on_all_cores(partial(index.add_with_ids, _even(unit_rows(vectors[part])), part))
    return Codes(index.quantizer.reconstruct_n(0, clusters), codebook, *_mappable_lists(index))


def _mappable_lists(index: Any) -> tuple[np.ndarray, int]:
    """Write the packed blocks as faiss's plain lists, the only kind that it reads in place."""
    faiss, packed = _faiss(), index.invlists
    plain = faiss.ArrayInvertedLists(index.nlist, index.code_size)
    for cluster in range(index.nlist):
        if count := packed.list_size(cluster):
            rows = np.full(count + -count % BLOCK, -1, np.int64)
            rows[:count] = faiss.rev_swig_ptr(packed.get_ids(cluster), count)
            plain.add_entries(cluster, len(rows), faiss.swig_ptr(rows), packed.get_codes(cluster))
    writer = faiss.VectorIOWriter()
    faiss.write_InvertedLists(plain, writer)
    written = faiss.vector_to_array(writer.data)
    padding = -len(written) % BLOCK
    # A saved file puts its widest matrix first, where it is aligned.
    return np.pad(written, (padding, 0)).view(np.uint64).reshape(-1, BLOCK // 8), padding


class Searcher:
    """Finds likely neighbours in `Codes`, which it reads in place."""

    def __init__(self, codes: Codes) -> None:
        faiss = _faiss()
        clusters, size = codes.centres.shape
        if codes.codebook.shape != (size / 2, 16, 2):
            raise ValueError("the index is damaged: build it again with build_index()")
        self._index = index = _empty_index(size, clusters)
        index.quantizer.add(codes.centres)
        faiss.copy_array_to_vector(np.array(codes.codebook).ravel(), index.pq.centroids)
        index.is_trained = True
        _on_all_cores(index.precompute_table)
        self._bytes = _aligned(np.asarray(codes.lists).view(np.uint8).ravel())[codes.padding :]
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self._bytes), len(self._bytes))
        lists = faiss.read_InvertedLists(reader, 0)
        lists.thisown = False
        index.replace_invlists(lists, True)  # The index frees the lists.
        index.ntotal = lists.compute_ntotal()

    def candidates(self, units: np.ndarray, count: int, probes: int) -> np.ndarray:
        """Return `count` rows, or -1, for each unit vector, from its `probes` nearest clusters."""
        faiss = _faiss()
        settings = faiss.SearchParametersIVF()
        settings.nprobe = min(probes, self._index.nlist)
        search = partial(self._index.search, _even(units), count, params=settings)
        if len(units) > 1:
            return _on_all_cores(search)[1]
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            return search()[1]
        finally:
            faiss.omp_set_num_threads(threads)


def _faiss() -> Any:
    with needs_extra("index", "An index"):
        import faiss
    return faiss


def _empty_index(size: int, clusters: int) -> Any:
    # Distances from a centre keep apart vectors that all point much the same way, as rare words do.
    return _faiss().index_factory(size, f"IVF{clusters},PQ{size // 2}x4fsr")


def _on_all_cores(call: Callable[[], Result]) -> Result:
    """Call faiss from a new thread, whose end also ends OpenMP's threads, which hang a fork."""
    limit = _faiss().omp_set_num_threads
    with ThreadPoolExecutor(1, initializer=limit, initargs=(cpu_budget().count,)) as thread:
        return thread.submit(call).result()


def _even(units: np.ndarray) -> np.ndarray:
    """Add a column of zeros if the size is odd, since values are coded in pairs."""
    return np.pad(units, ((0, 0), (0, 1))) if units.shape[1] % 2 else units


def _aligned(data: np.ndarray) -> np.ndarray:
    if not data.ctypes.data % BLOCK:
        return data
    room = np.empty(len(data) + BLOCK, np.uint8)
    copy = room[-room.ctypes.data % BLOCK :][: len(data)]
    copy[:] = data
    return copy
