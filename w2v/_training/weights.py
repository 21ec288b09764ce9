"""Making weight matrices, and checking users' own."""

import numpy as np
from numpy.typing import NDArray

from w2v._system.threads import run_threads

Weights = NDArray[np.float32]

# This many floats are handled at a time, so that several passes over them stay in cache.
_BLOCK = 1 << 16
# A thread is worth starting for this many floats.
_SHARE = 1 << 20


def initial_vectors(
    rows: int,
    size: int,
    seed: int | None,
    workers: int = 1,
    out: Weights | None = None,
    first_row: int = 0,
) -> Weights:
    """Return gensim's initial vectors for the seed, leaving `out[:first_row]` as it is.

    Each thread jumps the generator to its own share. That gives the same values for any worker
    count, and spreads the pages over the memory of the cores that will train them.
    """
    vectors = np.empty((rows, size), np.float32) if out is None else out
    flat, first = vectors.reshape(-1), first_row * size
    sequence = np.random.SeedSequence(seed)
    threads = max(1, min(workers, (flat.size - first) // _SHARE))

    def fill(thread: int) -> None:
        start, stop = (first + (flat.size - first) * t // threads for t in (thread, thread + 1))
        generator = np.random.Generator(np.random.PCG64(sequence).advance(start // 2))
        # One step of the generator yields two floats, so an odd start skips the first.
        generator.random(start % 2, np.float32)
        for at in range(start, stop, _BLOCK):
            block = flat[at : min(at + _BLOCK, stop)]
            generator.random(dtype=np.float32, out=block)
            block *= 2
            block -= 1
            block /= size

    run_threads(threads, fill)
    return vectors


def check_finite(name: str, weights: Weights, workers: int) -> None:
    """Refuse weights with a NaN or an infinity, which training would spread to every row."""
    flat = weights.reshape(-1)
    threads = max(1, min(workers, flat.size // _SHARE))

    def check(thread: int) -> None:
        for at in range(thread * _SHARE, flat.size, threads * _SHARE):
            finite = np.isfinite(flat[at : at + _SHARE])
            if not finite.all():
                row = (at + int(finite.argmin())) // weights.shape[1]
                raise ValueError(
                    f"Row {row} of {name} holds a NaN or an infinity. "
                    f"Replace it before training, for instance with numpy.nan_to_num."
                )

    run_threads(threads, check)


def is_initial(rows: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Return whether each row lies within the narrow range that initial vectors are drawn from."""
    return np.all(np.abs(rows) <= np.float32(1) / rows.shape[1], axis=1)
