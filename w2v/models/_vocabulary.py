"""The methods of a model that build its vocabulary and size its weights."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from w2v._system.memory import check_fits
from w2v.models._base import NULL_WORD, ModelBase
from w2v.models._input import Census, count_corpus
from w2v.models.keyedvectors import KeyedVectors
from w2v.training.settings import real_number
from w2v.training.team import running_workers
from w2v.training.weights import initial_vectors
from w2v.vocab import huffman
from w2v.vocab import selection as vocabulary
from w2v.vocab.selection import Counted, CountedMapping, TrimRule

logger = logging.getLogger("w2v.models.word2vec")

_ALWAYS = np.uint32(2**32 - 1)  # the `sample_int` of a word that subsampling never drops


class VocabularyBuilder(ModelBase):
    """Counting, trimming and everything else that comes before training."""

    raw_vocab: dict[Any, int] | None

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **kwargs: Any,
    ) -> None:
        """Count a corpus, choose the vocabulary and make the initial weights.

        With `update`, new words are appended and old ones keep what they have learned.
        `trim_rule(word, count, min_count)` may return `RULE_KEEP` or `RULE_DISCARD` to overrule
        `min_count`. `keep_raw_vocab` leaves all counts in `raw_vocab`. Other keywords go to
        `prepare_vocab`. `progress_per` is accepted for gensim's sake and has no effect.
        """
        with self._session.cluster.failing_together():
            self._check_update(update)
            if self._overrides("scan_vocab", "prepare_vocab"):
                self.corpus_total_words, self.corpus_count = self.scan_vocab(
                    corpus_iterable, corpus_file, progress_per=progress_per, trim_rule=trim_rule
                )
                self.prepare_vocab(
                    update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, **kwargs
                )
            else:
                # The same, without a Python object for each word that is about to be dropped.
                census = self._scan(corpus_iterable, corpus_file, trim_rule)
                self.corpus_total_words, self.corpus_count = census.words, census.texts
                self._choose_words(census.counted, update, trim_rule, **kwargs)
                self.raw_vocab = _as_mapping(census.counted) if keep_raw_vocab else defaultdict(int)
                del census  # its table of every distinct word is not to add to the weights' peak
            self.prepare_weights(update=update)
        if not self._tagged:  # as in gensim
            self.add_lifecycle_event("build_vocab", update=update, trim_rule=str(trim_rule))

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """Do as `build_vocab`, from a mapping of words to their counts."""
        self._check_update(update)
        self._session.forget_cache()
        self.corpus_count = corpus_count or 0
        self.raw_vocab = defaultdict(int, word_freq)
        self.prepare_vocab(update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule)
        self.prepare_weights(update=update)

    def scan_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus into `raw_vocab`, and return how many tokens and texts it has."""
        census = self._scan(corpus_iterable, corpus_file, trim_rule)
        self.raw_vocab = _as_mapping(census.counted)
        return census.words, census.texts

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from `raw_vocab`, and report how much of the corpus stays.

        `min_count` and `sample` replace the model's. A `dry_run` only reports.
        """
        self._check_update(update)
        counted = CountedMapping(self.raw_vocab or {})
        report = self._choose_words(counted, update, trim_rule, min_count, sample, dry_run)
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = defaultdict(int)
        return report

    def _check_update(self, update: bool) -> None:
        self._check_settings()
        if update and not len(self.wv):
            raise RuntimeError(
                "There is no vocabulary to update yet. Call build_vocab without update=True first."
            )

    def _scan(self, iterable: Any, corpus_file: Any, trim_rule: TrimRule | None) -> Census:
        return count_corpus(self, iterable, corpus_file, trim_rule)

    def _choose_words(
        self,
        counted: Counted,
        update: bool,
        trim_rule: TrimRule | None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        min_count = self.min_count if min_count is None else min_count
        sample = (self.sample or 0) if sample is None else sample
        real_number("sample", sample, 0)
        most = None if self.max_final_vocab is None else int(self.max_final_vocab)
        least = vocabulary.least_count(counted.counts, min_count, most)
        kept = vocabulary.retained(counted, least, trim_rule)
        counts = counted.counts[kept]
        survival = vocabulary.survival(counts, sample)
        report = {
            "drop_unique": len(counted.counts) - len(kept),
            "retain_total": int(counts.sum()),
            "downsample_unique": int((survival < 1).sum()),
            "downsample_total": int((survival * counts).sum()),
            "num_retained_words": len(kept),
        }
        for message in (
            f"a count of at least {least} keeps {len(kept)} of {len(counted.counts)} words",
            f"they are {report['retain_total']} of {counted.counts.sum()} tokens",
            f"subsampling leaves about {report['downsample_total']} of them",
        ):
            self.add_lifecycle_event("prepare_vocab", msg=message)
        if dry_run:
            return report
        self.min_count, self.sample, self.effective_min_count = min_count, sample, least
        thresholds = (survival * int(_ALWAYS)).astype(np.uint32)
        if update:
            self._add_words(counted, kept, thresholds)
        else:
            self._set_words(counted, kept, thresholds)
        if self.negative:
            self.make_cum_table()
        return report

    def _set_words(self, counted: Counted, kept: np.ndarray, thresholds: np.ndarray) -> None:
        counts = counted.counts[kept]
        order = vocabulary.frequency_order(counts) if self.sorted_vocab else slice(None)
        words = counted.words(kept[order])
        self.wv.index_to_key = words
        self.wv.key_to_index = dict(zip(words, range(len(words)), strict=True))
        self.wv.expandos = {"count": counts[order].copy(), "sample_int": thresholds[order].copy()}
        if self.null_word and words:
            # gensim sorts the null word too: it comes before the other words seen once.
            self._insert_null_word(int((counts > 1).sum()) if self.sorted_vocab else len(words))
        if self.hs:
            self.create_binary_tree()

    def _add_words(self, counted: Counted, kept: np.ndarray, thresholds: np.ndarray) -> None:
        wv, words, old_size = self.wv, counted.words(), len(self.wv)
        self._complete_vocabulary()
        wv.index_to_key = wv.index_to_key + [
            words[i] for i in kept.tolist() if words[i] not in wv.key_to_index
        ]
        wv.key_to_index.update(
            zip(wv.index_to_key[old_size:], range(old_size, len(wv)), strict=True)
        )
        rows = np.fromiter((wv.key_to_index.get(word, -1) for word in words), np.int64, len(words))
        wv.expandos = {name: _lengthened(column, len(wv)) for name, column in wv.expandos.items()}
        wv.expandos["count"][rows[rows >= 0]] += counted.counts[rows >= 0]
        wv.expandos["sample_int"][rows[kept]] = thresholds
        if self.hs:
            self._extend_tree(old_size)

    def add_null_word(self) -> None:
        """Add the word that pads a concatenated window, unless it is there."""
        self._insert_null_word(len(self.wv))

    def _insert_null_word(self, row: int) -> None:
        wv = self.wv
        if NULL_WORD not in wv.key_to_index:
            wv.index_to_key.insert(row, NULL_WORD)
            wv.key_to_index.update(zip(wv.index_to_key[row:], range(row, len(wv)), strict=True))
            wv.expandos = {
                name: np.insert(column, row, name == "count")
                for name, column in wv.expandos.items()
            }

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Make `cum_table`, the running sum of the weights by which negatives are drawn."""
        counts = self.wv.expandos.get("count", np.zeros(0, np.int64))
        self.cum_table = vocabulary.cumulative_noise(counts, self.ns_exponent, domain)

    def create_binary_tree(self) -> None:
        """Give each word its Huffman `code` and its path of inner nodes, `point`."""
        attributes = self.wv.expandos
        counts = attributes.get("count", np.zeros(0, np.int64))
        attributes["point"], attributes["code"] = huffman.huffman_paths(counts).split()

    def _complete_vocabulary(self) -> None:
        """Make what is missing because an objective was switched on, or `wv` given more keys."""
        attributes = self.wv.expandos
        if len(self.wv) and not attributes["count"].all():
            # A key that was added by hand has only zeros, so subsampling would always drop it.
            added = (attributes["count"] == 0) & (attributes["sample_int"] == 0)
            if added.any():
                attributes["sample_int"] = np.where(added, _ALWAYS, attributes["sample_int"])
        if self.negative and (self.cum_table is None or len(self.cum_table) != len(self.wv)):
            self.make_cum_table()
        if self.hs and "point" not in self.wv.expandos:
            self.create_binary_tree()
        if self.hs and len(self.wv) and np.isscalar(self.wv.expandos["point"][-1]):
            self._extend_tree(sum(not np.isscalar(path) for path in self.wv.expandos["point"]))
        for owner, attribute in self._matrices().values():
            old = getattr(owner, attribute, None)
            if owner is self and (old is None or len(old) < len(self.wv)):
                weights = np.zeros((len(self.wv), self.layer1_size), np.float32)
                if old is not None:
                    weights[: len(old)] = old
                setattr(self, attribute, weights)

    def _extend_tree(self, old_size: int) -> None:
        attributes = self.wv.expandos
        old = attributes["point"][:old_size], attributes["code"][:old_size]
        attributes["point"], attributes["code"] = huffman.graft(*old, attributes["count"])

    def prepare_weights(self, update: bool = False) -> None:
        """Make the initial weights, or with `update` only those of the new words."""
        if update:
            self.update_weights()
        else:
            self.init_weights()

    def init_weights(self) -> None:
        """Forget all training, and keep the vocabulary."""
        self._resize_weights(0)

    def update_weights(self) -> None:
        """Give initial weights to the words that have none yet."""
        if not len(self.wv.vectors):
            raise RuntimeError("There are no weights to update yet. Call build_vocab first.")
        self._resize_weights(len(self.wv.vectors))

    def _resize_weights(self, kept_rows: int) -> None:
        wv, rows = self.wv, len(self.wv)
        outputs = [name for owner, name in self._matrices().values() if owner is self]
        check_fits(
            4 * rows * (self.vector_size + len(outputs) * self.layer1_size),
            f"The weights of {rows:,} words with vector_size={self.vector_size}",
            "Raise min_count, set max_final_vocab or lower vector_size.",
        )
        vectors = np.empty((rows, self.vector_size), np.float32)
        if kept_rows:
            vectors[:kept_rows] = wv.vectors
            grow_locks(wv, kept_rows)
        wv.vectors = self._initial_vectors(vectors, self.seed, kept_rows)
        for name in outputs:
            # Zeros are not touched until a worker trains them, so they land in its memory.
            weights = np.zeros((rows, self.layer1_size), np.float32)
            if kept_rows:
                weights[:kept_rows] = getattr(self, name)[:kept_rows]
            setattr(self, name, weights)

    def _initial_vectors(self, out: np.ndarray, seed: int | None, first_row: int) -> np.ndarray:
        cluster = self._session.cluster
        if seed is None and cluster.size > 1:
            seed = cluster.broadcast(int(self.random.randint(2**31)))
        rows, size = out.shape
        return initial_vectors(rows, size, seed, running_workers(self.workers), out, first_row)

    def reset_from(self, other_model: "VocabularyBuilder") -> None:
        """Take a copy of another model's vocabulary, and start from fresh weights."""
        self._session.forget_cache()
        self.wv = copy_keys(other_model.wv, self.vector_size)
        self.cum_table = other_model.cum_table
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        if self.null_word and NULL_WORD not in self.wv.key_to_index:
            self.add_null_word()
            self.wv.expandos.pop("point", None)
        self._complete_vocabulary()
        self.init_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Estimate the bytes that the model takes, by part and in "total"."""
        words, report = vocab_size or len(self.wv), report or {}
        report["vocab"] = words * (700 if self.hs else 500)
        report["vectors"] = words * self.vector_size * 4
        for owner, name in self._matrices().values():
            if owner is self:
                report[name] = words * self.layer1_size * 4
        report["total"] = sum(report.values())
        return report

    def _restore(self) -> None:
        super()._restore()
        wv = getattr(self, "wv", None)
        if self.negative and getattr(self, "cum_table", None) is None and wv:
            self.make_cum_table()


def new_vectors(size: int, mapfile_path: str | None = None) -> KeyedVectors:
    """Make empty vectors that training may change freely."""
    vectors = KeyedVectors(size, mapfile_path=mapfile_path)
    vectors.vectors_lockf = np.ones(1, np.float32)
    return vectors


def copy_keys(other: KeyedVectors, size: int, mapfile_path: str | None = None) -> KeyedVectors:
    """Make vectors with another's keys and attributes, and no rows yet."""
    vectors = new_vectors(size, mapfile_path)
    vectors.index_to_key, vectors.key_to_index = list(other.index_to_key), dict(other.key_to_index)
    vectors.expandos = {name: column.copy() for name, column in other.expandos.items()}
    return vectors


def grow_locks(vectors: KeyedVectors, old_rows: int) -> None:
    """Leave new rows unlocked where each row has a lock, instead of repeating the old ones'."""
    locks = getattr(vectors, "vectors_lockf", ())
    if len(locks) == old_rows > 1:
        vectors.vectors_lockf = np.append(locks, np.ones(len(vectors) - old_rows, np.float32))


def _lengthened(column: np.ndarray, length: int) -> np.ndarray:
    longer = np.zeros(length, column.dtype)
    longer[: len(column)] = column
    return longer


def _as_mapping(counted: Counted) -> dict[Any, int]:
    return defaultdict(int, zip(counted.words(), counted.counts.tolist(), strict=True))
