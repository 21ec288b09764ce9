"""A model's weight matrices, which live in attributes that users may replace at any time."""

import secrets
import sys
from typing import Any, NamedTuple

import numpy as np

from w2v._io.spill import mapped_matrix
from w2v._system.cluster import Cluster
from w2v._system.memory import check_fits
from w2v._training.config import Config
from w2v._training.weights import Weights, check_finite, initial_vectors
from w2v._training.workers import running_workers
from w2v._vocab.documents import set_tags
from w2v._vocab.tags import TagSummary
from w2v.models.keyedvectors import KeyedVectors

_DOCUMENT_SEED = 7919  # This is gensim's offset, so that documents start unlike words.


class MatrixRef(NamedTuple):
    """The attribute that holds a matrix."""

    owner: Any
    attribute: str

    def get(self) -> Weights:
        """Return the matrix as it is."""
        return getattr(*self)

    def for_training(self) -> Weights:
        """Return the matrix, after replacing it by a copy if the kernels cannot write to it."""
        weights = np.require(self.get(), np.float32, ("C_CONTIGUOUS", "WRITEABLE", "ALIGNED"))
        if weights is not self.get():
            setattr(*self, weights)
        return weights

    def for_reading(self) -> Weights:
        """Return the matrix, or a copy if the kernels cannot read it."""
        return np.require(self.get(), np.float32, ("C_CONTIGUOUS", "ALIGNED"))

    def rate_multipliers(self) -> Weights | None:
        """Return the factors of the rows' learning rates, gensim's `lockf`, unless all are 1."""
        multipliers = getattr(self.owner, f"{self.attribute}_lockf", 1)
        multipliers = np.ascontiguousarray(multipliers, np.float32).ravel()
        return multipliers if (multipliers != 1).any() else None


def check_weights(matrices: dict[str, MatrixRef], epoch_words: int, threads: int) -> None:
    """Refuse weights that are not finite, unless a pass over them would dwarf the training."""
    for matrix in matrices.values():
        if len(matrix.get()) <= 100 * epoch_words:
            check_finite(matrix.attribute, matrix.get(), threads)


def new_vectors(size: int, mapfile_path: str | None = None) -> KeyedVectors:
    """Make empty vectors that training may change freely."""
    vectors = KeyedVectors(size, mapfile_path=mapfile_path)
    vectors.vectors_lockf = np.ones(1, np.float32)
    return vectors


def resize_words(matrix: MatrixRef, kept_rows: int, config: Config) -> None:
    """Give every word after the first `kept_rows` an initial vector."""
    vectors = np.empty((len(matrix.owner), config.vector_size), np.float32)
    if kept_rows:
        vectors[:kept_rows] = matrix.get()
        _move_multipliers(matrix, np.arange(kept_rows))
    setattr(*matrix, _randomised(vectors, config.seed, kept_rows, config))


def resize_documents(
    dv: KeyedVectors, tags: TagSummary | None, update: bool, config: Config
) -> np.ndarray:
    """Give `dv` these tags and their initial vectors, and return whether each row is new."""
    row_bytes = 0 if dv.mapfile_path else 4 * dv.vector_size
    moves = np.arange(0) if tags is None else set_tags(dv, tags, update, row_bytes)
    shape = len(dv), dv.vector_size
    check_fits(len(dv) * row_bytes, f"The vectors of {len(dv):,} documents", "Set {dv_mapfile}.")
    if dv.mapfile_path and len(dv):
        if sys.platform == "win32" and isinstance(dv.vectors, np.memmap):
            # Windows replaces no file that is mapped, so the old rows first move out of it.
            old = mapped_matrix(dv.mapfile_path, dv.vectors.shape, named=False)
            old[:], dv.vectors = dv.vectors, old
        # Several ranks cannot train in one file, so the others map unnamed ones.
        vectors = mapped_matrix(dv.mapfile_path, shape, named=Cluster(config.comm).rank == 0)
    else:
        vectors = np.empty(shape, np.float32)
    _randomised(vectors, None if config.seed is None else config.seed + _DOCUMENT_SEED, 0, config)
    if len(moves):
        vectors[moves] = dv.vectors
        _move_multipliers(MatrixRef(dv, "vectors"), moves)
    dv.vectors, is_new = vectors, np.ones(len(dv), bool)
    is_new[moves] = False
    return is_new


def agreed_seed(seed: int | None, config: Config) -> int:
    """Return the seed, or for None a random one that all ranks share, as they must start alike."""
    if seed is None:
        return Cluster(config.comm).broadcast(secrets.randbits(128))
    return int(seed)


def _randomised(out: Weights, seed: int | None, first_row: int, config: Config) -> Weights:
    rows, size = out.shape
    seed = agreed_seed(seed, config)
    return initial_vectors(rows, size, seed, running_workers(config.threads), out, first_row)


def _move_multipliers(matrix: MatrixRef, moves: np.ndarray) -> None:
    """If each row has its own rate multiplier, move the old ones and give new rows 1."""
    name = f"{matrix.attribute}_lockf"
    if len(old := getattr(matrix.owner, name, ())) == len(moves) > 1:
        multipliers = np.ones(len(matrix.owner), np.float32)
        multipliers[moves] = old
        setattr(matrix.owner, name, multipliers)
