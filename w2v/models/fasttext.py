"""FastText: word vectors made of character n-grams, so that unseen words have them too."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from w2v._formats.facebook import read_facebook
from w2v._io.opening import name_of
from w2v._system.checks import whole_number
from w2v._system.messages import Message, warn
from w2v._training.config import Config
from w2v._training.parameters import SUBWORDS, Parameters
from w2v._vocab import huffman, words
from w2v._vocab._encoder import encode_tokens
from w2v._vocab.counts import TrimRule
from w2v._vocab.subwords import Bags, Hasher
from w2v.models import _facebook
from w2v.models._warm_start import Pretrained
from w2v.models._weights import MatrixRef, agreed_seed
from w2v.models.keyedvectors import REAL, KeyedVectors, prep_vectors
from w2v.models.word2vec import FAST_VERSION, MAX_WORDS_IN_BATCH, Word2Vec
from w2v.vectors import _keys as table
from w2v.vectors._cosine import unit_vector
from w2v.vectors._keys import KEY_TYPES, Key
from w2v.vectors._ngrams import NgramTable, as_matrix, compose, own_rows

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "REAL",
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]

NGRAM_SETTINGS = ("min_n", "max_n", "bucket")


class FastTextKeyedVectors(KeyedVectors):
    """Word vectors that also answer for unknown words, from their character n-grams.

    A known word's vector is the mean of its own row and its n-grams' rows. An unknown word's is the
    mean of its n-grams' rows, or zeros if it is too short to have any. So `in` is always true, and
    `has_index_for` tells whether a word is known.

    Args:
        vector_size: The dimensions of each vector.
        min_n: The fewest characters in an n-gram.
        max_n: The most. With 0, or fewer than `min_n`, there are no n-grams and `bucket` is 0.
        bucket: How many rows the n-grams are hashed to.
        count: The rows to reserve for `add_vector`.
        dtype: The type of `vectors_vocab`.

    Attributes:
        vectors_vocab_lockf: The factors of their updates in training, repeated if they are few.
        vectors_ngrams_lockf: The same for the buckets.

    Examples:
        >>> wv = FastText([["walking", "talking"]] * 9, vector_size=8).wv
        >>> wv["stalking"].shape, "stalking" in wv, wv.has_index_for("stalking")
        ((8,), True, False)
    """

    _transient = (*KeyedVectors._transient, "buckets_word", "_latest_bags")
    _transient += ("_vectors_assigned", "_parts_replaced")
    _vectors_assigned = _parts_replaced = False
    _latest_bags: tuple[list[Any], Hasher, np.ndarray, Bags] | None = None
    _encoding = "utf-8"
    _odd_keys: Mapping[Any, bytes | None] = {}
    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        Config(min_n=min_n, max_n=max_n, bucket=bucket)  # checks them
        self.min_n, self.max_n = int(min_n), int(max_n)
        self.bucket = int(bucket) if max_n >= max(min_n, 1) else 0
        self.vectors_vocab = self.vectors
        self.vectors_vocab_lockf = np.ones(1, np.float32)
        self.vectors_ngrams_lockf = np.ones(1, np.float32)
        self._ngrams = NgramTable.untrained(vector_size, None)

    # The rows. Programs replace the three matrices one after another, in any order, as they do to
    # rotate them. So replacing a part leaves `vectors` as it is until the next query, and a
    # `vectors` that was assigned overrules the parts that are replaced after it.

    @property  # type: ignore[override]
    def vectors(self) -> np.ndarray:
        """The known words' vectors, composed when they are first needed after a change."""
        state, revision = vars(self), self._revision
        if (vectors := state.get("vectors")) is not None:
            return vectors
        if self.bucket:
            vectors = self._composed(slice(len(self.vectors_vocab)))
        else:
            vectors = np.require(self.vectors_vocab, requirements=["ALIGNED"])
        state["vectors"] = vectors
        if self._revision is not revision:  # Another thread has trained the rows meanwhile.
            state.pop("vectors", None)
        return vectors

    @vectors.setter
    def vectors(self, vectors: np.ndarray) -> None:
        is_new = vectors is not vars(self).get("vectors")
        vars(self)["vectors"] = vectors = as_matrix(vectors)
        if is_new and hasattr(self, "_ngrams") and vectors.shape == (len(self), self.vector_size):
            self._agree(range(len(self)))
            self._vectors_assigned, self._parts_replaced = True, False

    @property
    def vectors_vocab(self) -> np.ndarray:
        """The known words' own rows. Set it to None to save memory until they are next needed."""
        if vars(self)["vectors_vocab"] is None:
            vars(self)["vectors_vocab"] = np.zeros((len(self), self.vector_size), np.float32)
            self._agree(range(len(self)))
        return vars(self)["vectors_vocab"]

    @vectors_vocab.setter
    def vectors_vocab(self, rows: np.ndarray | None) -> None:
        old = vars(self).get("vectors_vocab")
        is_replacement = rows is None or (old is not None and np.shape(rows) == old.shape)
        self._replace_part("vectors_vocab", rows, is_replacement)

    @property
    def vectors_ngrams(self) -> np.ndarray:
        """A row for every bucket, which may be written to or replaced.

        Until this is first read, only the rows that the vocabulary uses take memory.
        """
        self._ngrams.make_whole(self.bucket)
        return self._ngrams.rows

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: np.ndarray) -> None:
        ngrams = NgramTable.of_rows(rows, self._ngrams.seed)
        self._replace_part(
            "_ngrams", ngrams, tuple(np.shape(rows)) == (self.bucket, self.vector_size)
        )

    def _rotate(self, rotation: np.ndarray) -> None:
        super()._rotate(rotation)
        if self.bucket:
            self.vectors_ngrams = self.vectors_ngrams @ rotation
        if self.vectors_vocab is not None:
            self.vectors_vocab = self.vectors_vocab @ rotation

    def _replace_part(self, name: str, value: Any, keeps_shape: bool) -> None:
        state = vars(self)
        is_whole = state.get("vectors_vocab") is None or len(state["vectors_vocab"]) == len(self)
        if not (keeps_shape and is_whole and self.bucket):
            state[name] = value
            self._weights_changed()
            return
        state["vectors"], state[name] = self.vectors, value
        if state["vectors_vocab"] is None:
            return
        if self._vectors_assigned:
            self._agree(range(len(self)))
            self._vectors_assigned = True
        else:
            self._parts_replaced = True

    def _before_reading(self) -> None:
        if self._parts_replaced:
            self._weights_changed()

    @cached_property
    def buckets_word(self) -> list[np.ndarray]:
        """The buckets of each known word's n-grams."""
        offsets, buckets = self._hasher().ngrams(self.index_to_key)
        return [buckets[start:stop] for start, stop in pairwise(offsets.tolist())]

    def adjust_vectors(self) -> None:
        """Bring `vectors` up to date, after writing into `vectors_vocab` or `vectors_ngrams`."""
        self._weights_changed()

    def recalc_char_ngram_buckets(self) -> None:
        """Bring `buckets_word` up to date, after changing `index_to_key` by hand."""
        vars(self).pop("buckets_word", None)

    def _weights_changed(self) -> None:
        super()._weights_changed()
        self._vectors_assigned = self._parts_replaced = False
        if vars(self)["vectors_vocab"] is not None:
            vars(self).pop("vectors", None)

    def _hasher(self) -> Hasher:
        return Hasher(self.min_n, self.max_n, self.bucket, self._encoding, self._odd_keys)

    def _composed(self, rows: Any) -> np.ndarray:
        keys = self._keys(rows)
        return compose(keys, self.vectors_vocab[rows], self._hasher(), self._ngrams)

    def _keys(self, rows: Any) -> list[Any]:
        keys = self.index_to_key
        return keys[rows] if isinstance(rows, slice) else [keys[row] for row in rows]

    def _rows(self, rows: slice | np.ndarray) -> np.ndarray:
        """Compose only what is asked for, so that a mapped file is not read whole."""
        wanted = len(range(len(self))[rows] if isinstance(rows, slice) else rows)
        if "vectors" in vars(self) or 2 * wanted > len(self):
            return self.vectors[rows]
        return self._composed(rows)

    def _bags(self) -> Bags:
        keys, hasher, counts = list(self.index_to_key), self._hasher(), words.counts_of(self)
        last = self._latest_bags
        if not (last and last[:2] == (keys, hasher) and np.array_equal(last[2], counts)):
            last = keys, hasher, counts.copy(), Bags.of(hasher.ngrams(keys), counts)
        self._latest_bags = last
        return last[3]

    def _own_rows_for(self, hasher: Hasher) -> np.ndarray:
        """Return the own rows with which a program that hashes otherwise gets the same vectors."""
        ours, theirs = self._hasher().bracketed, hasher.bracketed
        rows = [row for row, key in enumerate(self.index_to_key) if ours(key) != theirs(key)]
        own = np.array(self.vectors_vocab) if rows else self.vectors_vocab
        if rows:
            own[rows] = own_rows(self._keys(rows), self._composed(rows), hasher, self._ngrams)
        return own

    # Looking up

    def __contains__(self, key: Key) -> bool:
        return bool(self.bucket) or self.has_index_for(key)

    def get_vector(self, word: Key, norm: bool = False) -> np.ndarray:
        """Return the vector of any `word`, read-only, and at unit length if `norm` is true.

        Raises:
            KeyError: The word is unknown, and there are no n-grams.
        """
        self._before_reading()
        row = self.get_index(word, -1 if self.bucket else None)
        if row < 0:
            vector = compose([word], None, self._hasher(), self._ngrams)[0]
        else:
            vector = self._rows(slice(row, row + 1))[0]
        if norm:
            vector = unit_vector(vector)
        vector.setflags(write=False)
        return vector

    def get_sentence_vector(self, sentence: Iterable[Key]) -> np.ndarray:
        """Return the mean of the unit vectors of the tokens in `sentence`.

        Raises:
            TypeError: It is a string.
            ValueError: It has none.
        """
        return self.get_mean_vector(sentence)

    def pruned(self, words: int | None = None, ngrams: int | None = None) -> "FastTextKeyedVectors":
        """Return a smaller copy. The words that it still knows keep their vectors.

        Args:
            words: Know only this many first words, which are usually the commonest.
            ngrams: Keep only this many buckets: those that most words share. The rest become zeros.
        """
        self._before_reading()
        kept = slice(None if words is None else whole_number("words", words, 0))
        small = FastTextKeyedVectors(self.vector_size, self.min_n, self.max_n, self.bucket)
        small._encoding, small._odd_keys = self._encoding, self._odd_keys
        small.index_to_key = keys = list(self.index_to_key[kept])
        small.key_to_index = {key: row for row, key in enumerate(keys)}
        small.expandos = {name: column[kept].copy() for name, column in self.expandos.items()}
        small.vectors_vocab = np.array(self.vectors_vocab[kept])
        if ngrams is None:
            small._ngrams = self._ngrams.copy()
        else:
            bags = Bags.of(self._hasher().ngrams(self.index_to_key), np.ones(len(self)))
            used = bags.used[: whole_number("ngrams", ngrams, 0)]
            small._ngrams = NgramTable(self._ngrams.take(used), used)
            small.vectors = np.array(self._rows(kept))
        return small

    # Editing. The base class changes `vectors`, and the words' own rows are then made to agree.

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "index_to_key":
            self.recalc_char_ngram_buckets()

    def _agree(self, rows: Sequence[int]) -> None:
        self._vectors_assigned = False
        vectors, own = self.vectors, vars(self)["vectors_vocab"]
        if own is None:
            return
        if len(own) != len(vectors):
            own = words.lengthened(own[: len(vectors)], len(vectors))
        vars(self)["vectors_vocab"] = own = table.writable(own) if self.bucket else vectors
        self.recalc_char_ngram_buckets()
        rows = np.compress((self._composed(rows) != vectors[rows]).any(axis=1), rows).tolist()
        if rows and self.bucket:
            own[rows] = own_rows(self._keys(rows), vectors[rows], self._hasher(), self._ngrams)

    def _start_from(self, other: KeyedVectors, freeze: bool) -> np.ndarray:
        """Also take the n-grams of `other`, or if it has none, estimate them from its words."""
        rows = encode_tokens(other.index_to_key, self.key_to_index)
        found, shared = rows >= 0, rows[rows >= 0]
        if self.bucket and isinstance(other, FastTextKeyedVectors) and other.bucket:
            self._encoding, self._odd_keys = other._encoding, other._odd_keys
            self._ngrams, own = other._ngrams.copy(), other.vectors_vocab[found]
        else:
            keys, vectors, hasher = self._keys(shared), other.vectors[found], self._hasher()
            self._ngrams = NgramTable.of_words(hasher.ngrams(keys), vectors, self._ngrams.seed)
            own = own_rows(keys, vectors, hasher, self._ngrams)
        self.vectors_vocab[shared] = own
        if freeze:
            # A new word's own row must then do the moving for its n-grams too.
            parts = np.diff(self._hasher().ngrams(self.index_to_key).offsets) + 1
            self.vectors_vocab_lockf = parts.astype(np.float32)
            self.vectors_vocab_lockf[shared] = 0
            self.vectors_ngrams_lockf = np.zeros(1, np.float32)
        self.recalc_char_ngram_buckets()
        self._weights_changed()
        return rows

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Return the row in which `key` now has its `vector`, as `KeyedVectors` does."""
        self._agree([row := super().add_vector(key, vector)])
        return row

    def add_vectors(
        self,
        keys: Sequence[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Give `keys` the vectors in `weights`, with the `extras` and `replace` of `KeyedVectors`.

        Their own rows change to suit. The n-grams stay as they are, and so does every other word.
        """
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        super().add_vectors(keys, weights, extras, replace)
        self._agree([self.get_index(key) for key in keys])

    def unit_normalize_all(self) -> None:
        """Scale every known word's vector to unit length. Training cannot sensibly go on after."""
        super().unit_normalize_all()
        self._agree(range(len(self)))

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        *,
        errors: str | None = None,
    ) -> None:
        """Take the vectors of the words that are also in the word2vec file `fname`.

        `lockf` holds their own rows only: `vectors_ngrams_lockf` holds the n-grams. `binary`,
        `encoding`, `unicode_errors` and `errors` are `load_word2vec_format`'s.
        """
        self.vectors_lockf = self.vectors_vocab_lockf
        super().intersect_word2vec_format(
            fname, lockf, binary, encoding, unicode_errors, errors=errors
        )
        self.vectors_vocab_lockf = self.vectors_lockf
        self._agree(range(len(self)))

    def resize_vectors(self, seed: int = 0) -> None:
        """Give each key an own row and attributes. `seed` draws new rows, and the first n-grams."""
        shape, own = (len(self), self.vector_size), self.vectors_vocab
        if not len(own):
            self._ngrams = NgramTable.untrained(self.vector_size, seed + 1)
        self.vectors_vocab = prep_vectors(shape, own, seed, own.dtype)
        self._weights_changed()
        self.allocate_vecattrs()
        self.recalc_char_ngram_buckets()

    def sort_by_descending_frequency(self) -> None:
        """Put the words in order of falling "count", with their own rows."""
        vars(self)["vectors_vocab"] = self.vectors_vocab  # They follow from the old order.
        super().sort_by_descending_frequency()

    def _reorder(self, order: np.ndarray) -> None:
        for name in ("vectors_vocab", "vectors_vocab_lockf"):
            if len(rows := vars(self)[name]) == len(order):
                vars(self)[name] = rows[order]
        self._weights_changed()

    # Files

    def init_post_load(self, fb_vectors: np.ndarray) -> None:
        """Take `fb_vectors`, as fastText keeps them: the words' own rows, then every bucket's.

        Raises:
            ValueError: It has another shape.
        """
        if fb_vectors.shape != (shape := (len(self) + self.bucket, self.vector_size)):
            raise ValueError(f"fb_vectors must have the shape {shape}, not {fb_vectors.shape}")
        own, ngrams = np.split(fb_vectors, [len(self)])
        vars(self).update(vectors_vocab=own, _ngrams=NgramTable(ngrams, None, self._ngrams.seed))
        self._weights_changed()

    @classmethod
    def load(cls, fname_or_handle: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Return the vectors saved in `fname_or_handle`, with the arguments of `SaveLoad.load`."""
        return super().load(fname_or_handle, *args, **kwargs)

    # Such a file has no n-grams.
    load_word2vec_format = KeyedVectors.load_word2vec_format  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        # With `vectors`, a loaded file answers at once, and can be mapped.
        self._before_reading()
        ngrams = self._ngrams.packed()
        stored = {"rows": ngrams.rows, "buckets": ngrams.buckets, "seed": ngrams.seed}
        return {**super().__getstate__(), "vectors": self.vectors, "_ngrams": stored}

    def _restore(self) -> None:
        super()._restore()
        state = vars(self)
        rows, stored = state.pop("vectors_ngrams", None), state.get("_ngrams")  # gensim's, or ours
        if rows is not None and len(rows):
            stored = {"rows": rows}
        self._ngrams = (
            NgramTable(**stored) if stored else NgramTable.untrained(self.vector_size, None)
        )
        if state.get("vectors") is None:
            state.pop("vectors", None)
        for name in ("vectors_vocab_lockf", "vectors_ngrams_lockf"):
            state.setdefault(name, np.ones(1, np.float32))
        self.recalc_char_ngram_buckets()

    def _gensim_state(self) -> dict[str, Any]:
        self._before_reading()
        hasher = Hasher(self.min_n, self.max_n, self.bucket)
        offsets, buckets = hasher.ngrams(self.index_to_key)
        return {
            **super().__getstate__(),
            "vectors": self.vectors,
            "vectors_vocab": self._own_rows_for(hasher),
            "vectors_ngrams": self._ngrams.whole(self.bucket),
            "buckets_word": np.split(buckets, offsets[1:-1]),
        }


def _of_vectors(name: str) -> Any:
    """Make a setting that the model's vectors keep."""
    return property(lambda model: getattr(model.wv, name), doc=f"The same as `wv.{name}`.")


class FastText(Word2Vec):
    """Learns vectors for words and their character n-grams, so that `wv` answers for any word.

    Every other argument is `Word2Vec`'s, and so are the methods and the errors: `sentences`,
    `corpus_file`, `sg`, `hs`, `vector_size`, `alpha`, `window`, `min_count`, `max_vocab_size`,
    `sample`, `seed`, `workers`, `min_alpha`, `negative`, `ns_exponent`, `cbow_mean`, `hashfxn`,
    `epochs`, `null_word`, `sorted_vocab`, `trim_rule`, `batch_words`, `callbacks`,
    `max_final_vocab` and `shrink_windows`.

    Args:
        word_ngrams: Must be 1.
        min_n: The fewest characters in an n-gram, counting the brackets put round a word.
        max_n: The most. With 0 there are no n-grams.
        bucket: How many rows the n-grams are hashed to. Only those in use take memory.
        **settings: The other keywords of `Word2Vec`, such as `validation` and `init`.

    Raises:
        NotImplementedError: `word_ngrams` is not 1.

    Examples:
        >>> model = FastText([["cats", "purr"], ["dogs", "bark"]] * 9, vector_size=64)
        >>> model.wv.most_similar("barks", topn=1)[0][0]
        'bark'
    """

    wv: FastTextKeyedVectors
    word_ngrams = 1
    callbacks = ()
    min_n, max_n, bucket = map(_of_vectors, NGRAM_SETTINGS)

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: Any = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int | None = None,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **settings: Any,
    ) -> None:
        own = ("self", "settings", "word_ngrams", "min_n", "max_n", "bucket", "__class__", "own")
        shared = {name: value for name, value in locals().items() if name not in own}
        if word_ngrams != 1:
            cause = f"must be 1, not {word_ngrams!r}: only classifiers use n-grams of words."
            raise NotImplementedError(Message(cause, setting="word_ngrams"))
        size = whole_number("vector_size", vector_size, 1)
        self.wv = FastTextKeyedVectors(size, min_n, max_n, bucket)
        self.wv = self._new_words()
        super().__init__(**shared, **settings)
        self.wv.vectors  # noqa: B018 - composed now, so that processes forked later share them

    def create_binary_tree(self) -> None:
        """Give each word its Huffman `code` and `point`, in the tree that fastText builds."""
        words.build_tree(self.wv, huffman.facebook_paths)

    def _pretrained(self) -> Pretrained | None:
        pretrained = super()._pretrained()
        if pretrained and self.bucket and getattr(pretrained.wv, "bucket", 0):
            theirs = {name: getattr(pretrained.wv, name) for name in NGRAM_SETTINGS}
            if any(value != getattr(self, name) for name, value in theirs.items()):
                remedy = "Pass {{min_n={min_n}}}, {{max_n={max_n}}} and {{bucket={bucket}}}."
                cause = "has other n-grams than the model's."
                raise ValueError(Message(cause, remedy.format(**theirs), "init"))
        return pretrained

    def init_weights(self) -> None:
        """Forget all training, and keep the vocabulary."""
        super().init_weights()
        seed = agreed_seed(self.seed, self._config()) + 1  # gensim's
        self.wv._ngrams = NgramTable.untrained(self.vector_size, seed)
        self.wv._weights_changed()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes of each part, with the `vocab_size` and `report` of `Word2Vec`'s.

        They are counted as gensim counts them, with every bucket: an upper bound.
        """
        report = super().estimate_memory(vocab_size, report)
        report["syn0_vocab"] = report.pop("vectors")
        if self.bucket:
            ngrams = self.wv._hasher().ngrams(self.wv.index_to_key)
            report["syn0_ngrams"] = self.bucket * self.vector_size * 4
            report["buckets_word"] = 64 + 100 * len(self.wv) + ngrams.buckets.nbytes
        del report["total"]
        return report | {"total": sum(report.values())}

    @classmethod
    def load_fasttext_format(cls, model_file: Any, encoding: str = "utf8") -> "FastText":
        """Deprecated: returns `load_facebook_model(model_file, encoding)`."""
        warn("use load_facebook_model or load_facebook_vectors instead", DeprecationWarning)
        return load_facebook_model(model_file, encoding)

    def load_binary_data(self, encoding: str = "utf8") -> None:
        """Deprecated: becomes `load_facebook_model(self.file_name, encoding)`."""
        vars(self).update(vars(self.load_fasttext_format(self.file_name, encoding)))

    def _restore(self) -> None:
        super()._restore()
        ngrams = getattr(self.wv, "_ngrams", None)
        if ngrams and ngrams.buckets is None and isinstance(self.seed, int):
            ngrams.seed = self.seed + 1  # so that the rows which gensim never trained are not saved

    # The model as the layers below see it

    def _config(self, **call: Any) -> Config:
        subwords = {name: getattr(self, name) for name in NGRAM_SETTINGS}
        return super()._config(**call, **subwords, subwords=True)

    def _new_words(self) -> FastTextKeyedVectors:
        vectors = FastTextKeyedVectors(self.wv.vector_size, self.min_n, self.max_n, self.bucket)
        vectors.vectors_lockf = np.ones(1, np.float32)
        return vectors

    def _word_rows(self) -> MatrixRef:
        return MatrixRef(self.wv, "vectors_vocab")

    def _matrices(self) -> dict[str, MatrixRef]:
        if not len(used := self.wv._bags().used):
            return super()._matrices()
        locks = np.ravel(self.wv.vectors_ngrams_lockf)
        lent = SimpleNamespace(
            used_ngrams=self.wv._ngrams.lend(used),
            used_ngrams_lockf=locks[used % len(locks)] if len(locks) > 1 else locks,
        )
        return {**super()._matrices(), SUBWORDS: MatrixRef(lent, "used_ngrams")}

    def _parameters(self, frozen: bool = False) -> Parameters:
        parameters = super()._parameters(frozen)
        if SUBWORDS in parameters.weights:
            parameters.bags = self.wv._bags()[:2]
        return parameters

    def _weights_changed(self) -> None:
        self.wv._ngrams.collect()
        super()._weights_changed()


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the buckets, of `num_buckets`, of the n-grams of `minn` to `maxn` letters in `word`.

    Examples:
        >>> ft_ngram_hashes("aaaa", 3, 3, 1000)
        [365, 330, 330, 963]
    """
    return Hasher(minn, maxn, num_buckets).ngrams([word]).buckets.tolist()


def load_facebook_vectors(
    path: Any, encoding: str = "utf-8", *, mmap: str | None = None
) -> FastTextKeyedVectors:
    """Return the word and n-gram vectors in a .bin file of Facebook's fastText, supervised or not.

    Args:
        path: A path, a URL or an open binary file, compressed or not.
        encoding: That of the text it was trained on. Bytes that it cannot decode become `\\xNN`.
        mmap: "r" maps the matrices read-only, so that only the rows in use are ever read; "c" maps
            them copy-on-write.

    Raises:
        ValueError: The file is cut, damaged or of another format.
        NotImplementedError: It is quantised.
        MemoryError: It would not fit.
    """
    contents = read_facebook(path, mmap, outputs=False)
    header = contents.header
    vectors = FastTextKeyedVectors(header.vector_size, header.min_n, header.max_n, header.bucket)
    _facebook.fill_vectors(vectors, contents, encoding)
    vectors.add_lifecycle_event("load_facebook_vectors", fname=name_of(path))
    return vectors


def load_facebook_model(path: Any, encoding: str = "utf-8", *, mmap: str | None = None) -> FastText:
    """Return the model in a .bin file of Facebook's fastText, which can be trained further.

    `path`, `encoding`, `mmap` and the errors are those of `load_facebook_vectors`. A supervised
    model is a `NotImplementedError` too.

    Examples:
        >>> save_facebook_model(FastText([["cats", "purr"]] * 9, bucket=100), "model.bin")
        >>> load_facebook_model("model.bin", mmap="r").wv["cat"].shape
        (100,)
    """
    contents = read_facebook(path, mmap, outputs=True)
    model = FastText(**_facebook.settings_of(contents.header))
    _facebook.fill_model(model, contents, encoding)
    model.add_lifecycle_event("load_facebook_model", fname=name_of(path))
    return model


def save_facebook_model(
    model: FastText | FastTextKeyedVectors,
    path: Any,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a .bin file from which Facebook's fastText gives the same vectors.

    Args:
        model: A model, or just its vectors.
        path: A path, a URL or an open binary file. A name such as "x.bin.gz" is compressed.
        encoding: That of the words in the file.
        lr_update_rate: Only recorded.
        word_ngrams: Only recorded.

    Raises:
        TypeError: The model is of another kind.
        ValueError: It has no vocabulary, or a word with a NUL.
    """
    vectors = getattr(model, "wv", model)
    if not isinstance(vectors, FastTextKeyedVectors):
        raise TypeError(f"fastText's format holds a FastText model, not {type(model).__name__}.")
    if not len(vectors) or len(vectors) != len(vectors.vectors_vocab):
        raise ValueError("There are no vectors to save yet. Call build_vocab first.")
    _facebook.write(model, vectors, path, encoding, lr_update_rate, word_ngrams)
