"""What a model knows that belongs to this process, and so is never saved."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2v._io.opening import is_path
from w2v._system.cluster import Cluster
from w2v.corpus.encoded import EncodedCorpus
from w2v.corpus.sources import Source
from w2v.corpus.tags import TagSummary
from w2v.training.inference import Inference
from w2v.training.network import VocabTables

logger = logging.getLogger("w2v.models.word2vec")

_CALL_SETTINGS = ("progress", "checkpoint", "checkpoint_interval", "resume")


@dataclass
class Kept:
    """A corpus that need not, or cannot, be read again."""

    given: Any
    source: Source
    corpus: EncodedCorpus | None

    def is_of(self, given: Any) -> bool:
        """Whether the caller has passed the same corpus again."""
        if is_path(given) and is_path(self.given):
            return given == self.given
        return given is self.given


@dataclass
class Session:
    """The settings of the current call, and what one call leaves for the next."""

    cluster: Cluster = field(default_factory=Cluster)
    progress: bool = False
    checkpoint: Any = None
    checkpoint_interval: float = 600.0
    resume: bool = False
    constructing: bool = False
    has_callbacks: bool = False
    stop_requested: bool = False
    kept: Kept | None = None
    measured: tuple[int, int, int] | None = None
    """The id of the iterable that was last counted, its texts and its tokens."""
    scanned_tags: TagSummary | None = None
    """Tags that have been counted but have no rows yet."""
    new_documents: np.ndarray | None = None
    """For each document row, whether it was made since the last training."""
    vocab: tuple[tuple[Any, ...], Any, VocabTables] | None = None
    """Tables for the kernels, after their source arrays and a copy of `cum_table`."""
    inference: tuple[tuple[Any, ...], list[Any], Inference] | None = None
    """The latest one, after the settings and the arrays that it was made from."""

    @property
    def shows_progress(self) -> bool:
        """Whether this rank is the one to show it."""
        return self.progress and self.cluster.rank == 0

    def forget_cache(self) -> None:
        """Drop a corpus that can be read again, since it may lack the words of a new vocabulary."""
        if self.kept and self.kept.source.rereadable:
            self.kept = None

    def finish_constructing(self) -> None:
        """Let go of what served only the constructor's own training."""
        if self.kept and self.kept.corpus:
            self.kept.corpus.close()  # a traceback that someone keeps must not keep a disk full
        self.constructing, self.kept = False, None
        self.checkpoint, self.resume = None, False

    @contextmanager
    def training(self, has_callbacks: bool, keywords: Mapping[str, Any]) -> Iterator["Session"]:
        """Take on the settings among these keywords for one call of `train`."""
        if unknown := sorted(keywords.keys() - {*_CALL_SETTINGS, "comm"}):
            logger.warning("train() ignores these keywords: %s", ", ".join(unknown))
        changes = {name: keywords[name] for name in _CALL_SETTINGS if name in keywords}
        if "comm" in keywords:
            changes["cluster"] = Cluster(keywords["comm"])
        before = {name: getattr(self, name) for name in changes}
        # A request made during the constructor's vocabulary pass counts; a stale one does not.
        self.stop_requested &= self.constructing
        vars(self).update(changes, has_callbacks=has_callbacks)
        try:
            yield self
        finally:
            vars(self).update(before, has_callbacks=False)
