"""FastText's vectors: a row for each known word, and rows for the buckets of character n-grams.

A word's vector is the mean of its own row and the rows of its n-grams, which are hashed to a fixed
number of buckets (Bojanowski et al. 2017, "Enriching Word Vectors with Subword Information"). The
functions after the class are all that a model or a file needs of the rows of n-grams.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from w2v._formats import facebook
from w2v._io.opening import File
from w2v._system.checks import whole_number
from w2v._training.config import Config
from w2v._vocab import words
from w2v._vocab._encoder import encode_tokens
from w2v._vocab.subwords import Bags, Hasher
from w2v.models.keyedvectors import KeyedVectors, prep_vectors
from w2v.vectors._cosine import unit_vector
from w2v.vectors._keys import KEY_TYPES, Key, writable
from w2v.vectors._ngrams import NgramTable, as_matrix, compose, own_rows

_Rows = slice | Sequence[int] | np.ndarray


class FastTextKeyedVectors(KeyedVectors):
    """Word vectors that also answer for unknown words, from their character n-grams.

    A known word's vector is the mean of its own row and its n-grams' rows. An unknown word's is the
    mean of its n-grams' rows, or zeros if it is too short to have any. So `in` is always true, and
    `has_index_for` tells whether a word is known.

    Args:
        vector_size: The dimensions of each vector.
        min_n: The fewest characters in an n-gram.
        max_n: The most characters. With 0, or fewer than `min_n`, there are no n-grams and
            `bucket` is 0.
        bucket: How many rows the n-grams are hashed to.
        count: The rows to reserve for `add_vector`.
        dtype: The type of `vectors_vocab`.

    Attributes:
        vectors_vocab_lockf: What training multiplies the updates of each word's own row by. A
            short array is repeated.
        vectors_ngrams_lockf: The same for the buckets.

    Examples:
        >>> wv = FastText([["walking", "talking"]] * 9, vector_size=8).wv
        >>> wv["stalking"].shape, "stalking" in wv, wv.has_index_for("stalking")
        ((8,), True, False)
    """

    __module__ = "w2v.models.fasttext"  # Pickles name the class in its public module.
    _transient = (*KeyedVectors._transient, "buckets_word", "_latest_bags")
    _transient += ("_vectors_assigned", "_parts_replaced")
    _vectors_assigned = _parts_replaced = False
    _latest_bags: tuple[list[Key], Hasher, np.ndarray, Bags] | None = None
    _encoding = "utf-8"
    #: The bytes of the keys that `_encoding` does not give back, and None for one without n-grams.
    _odd_keys: Mapping[Key, bytes | None] = {}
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
        Config(min_n=min_n, max_n=max_n, bucket=bucket)  # This checks the three settings.
        self.min_n, self.max_n = int(min_n), int(max_n)
        self.bucket = int(bucket) if max_n >= max(min_n, 1) else 0
        self.vectors_vocab = self.vectors
        self.vectors_vocab_lockf = np.ones(1, np.float32)
        self.vectors_ngrams_lockf = np.ones(1, np.float32)
        self._ngrams = NgramTable.untrained(vector_size, None)

    # `vectors` is composed of two parts, `vectors_vocab` and `vectors_ngrams`. Programs replace
    # the three matrices one after another, in any order, as they do to rotate them. So replacing a
    # part leaves `vectors` as it is until the next query (`_parts_replaced`), and a `vectors` that
    # was assigned overrules the parts that are replaced after it (`_vectors_assigned`).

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
            self._match_own_rows(range(len(self)))
            self._vectors_assigned, self._parts_replaced = True, False

    @property
    def vectors_vocab(self) -> np.ndarray:
        """The known words' own rows. Set it to None to save memory until they are next needed."""
        if vars(self)["vectors_vocab"] is None:
            vars(self)["vectors_vocab"] = np.zeros((len(self), self.vector_size), np.float32)
            self._match_own_rows(range(len(self)))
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
        keeps_shape = tuple(np.shape(rows)) == (self.bucket, self.vector_size)
        self._replace_part("_ngrams", ngrams, keeps_shape)

    def _rotate(self, rotation: np.ndarray) -> None:
        super()._rotate(rotation)
        if self.bucket:
            self.vectors_ngrams = self.vectors_ngrams @ rotation
        if self.vectors_vocab is not None:
            self.vectors_vocab = self.vectors_vocab @ rotation

    def _replace_part(
        self, name: str, value: np.ndarray | NgramTable | None, keeps_shape: bool
    ) -> None:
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
            self._match_own_rows(range(len(self)))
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

    def _composed(self, rows: _Rows) -> np.ndarray:
        keys = self._keys(rows)
        return compose(keys, self.vectors_vocab[rows], self._hasher(), self._ngrams)

    def _keys(self, rows: _Rows) -> list[Key]:
        keys = self.index_to_key
        return keys[rows] if isinstance(rows, slice) else [keys[row] for row in rows]

    def _rows(self, rows: slice | np.ndarray) -> np.ndarray:
        """Compose only what is asked for, so that a mapped file is not read whole."""
        wanted = len(range(len(self))[rows] if isinstance(rows, slice) else rows)
        if "vectors" in vars(self) or 2 * wanted > len(self):
            return self.vectors[rows]
        return self._composed(rows)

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

    # In editing, the base class changes `vectors`, and the words' own rows are then set to match.

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "index_to_key":
            self.recalc_char_ngram_buckets()

    def _match_own_rows(self, rows: Sequence[int]) -> None:
        """Set the own rows of these words so that composing gives what `vectors` now holds."""
        self._vectors_assigned = False
        vectors, own = self.vectors, vars(self)["vectors_vocab"]
        if own is None:
            return
        if len(own) != len(vectors):
            own = words.lengthened(own[: len(vectors)], len(vectors))
        vars(self)["vectors_vocab"] = own = writable(own) if self.bucket else vectors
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
            # The n-grams are frozen, so a new word's own row learns as fast as all its parts would.
            parts = np.diff(self._hasher().ngrams(self.index_to_key).offsets) + 1
            self.vectors_vocab_lockf = parts.astype(np.float32)
            self.vectors_vocab_lockf[shared] = 0
            self.vectors_ngrams_lockf = np.zeros(1, np.float32)
        self.recalc_char_ngram_buckets()
        self._weights_changed()
        return rows

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Return the row in which `key` now has its `vector`, as `KeyedVectors` does."""
        self._match_own_rows([row := super().add_vector(key, vector)])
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
        self._match_own_rows([self.get_index(key) for key in keys])

    def unit_normalize_all(self) -> None:
        """Scale every known word's vector to unit length. Training cannot sensibly go on after."""
        super().unit_normalize_all()
        self._match_own_rows(range(len(self)))

    def intersect_word2vec_format(
        self,
        fname: File,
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
        self._match_own_rows(range(len(self)))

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
        # Own rows that were dropped are worked out again now, while the order is still the old one.
        vars(self)["vectors_vocab"] = self.vectors_vocab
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
    def load(cls, fname_or_handle: File, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Return the vectors saved in `fname_or_handle`, with the arguments of `SaveLoad.load`."""
        return super().load(fname_or_handle, *args, **kwargs)

    # A word2vec file has no n-grams, so it loads as plain `KeyedVectors`.
    load_word2vec_format = KeyedVectors.load_word2vec_format  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        # `vectors` is saved too, so that a loaded file answers at once and can be mapped.
        self._before_reading()
        ngrams = self._ngrams.packed()
        stored = {"rows": ngrams.rows, "buckets": ngrams.buckets, "seed": ngrams.seed}
        return {**super().__getstate__(), "vectors": self.vectors, "_ngrams": stored}

    def _restore(self) -> None:
        super()._restore()
        state = vars(self)
        # gensim saves a row for every bucket, and w2v the arguments of an `NgramTable`.
        rows, stored = state.pop("vectors_ngrams", None), state.get("_ngrams")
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


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the buckets, of `num_buckets`, of the n-grams of `minn` to `maxn` letters in `word`.

    Examples:
        >>> ft_ngram_hashes("aaaa", 3, 3, 1000)
        [365, 330, 330, 963]
    """
    return Hasher(minn, maxn, num_buckets).ngrams([word]).buckets.tolist()


def training_bags(wv: FastTextKeyedVectors) -> Bags:
    """Return the buckets that the known words use. They are kept until the vocabulary changes."""
    keys, hasher, counts = list(wv.index_to_key), wv._hasher(), words.counts_of(wv)
    last = wv._latest_bags
    if not (last and last[:2] == (keys, hasher) and np.array_equal(last[2], counts)):
        last = keys, hasher, counts.copy(), Bags.of(hasher.ngrams(keys), counts)
    wv._latest_bags = last
    return last[3]


def ngram_table(wv: FastTextKeyedVectors) -> NgramTable:
    """Return the rows of n-grams for training, without making one for every bucket."""
    return wv._ngrams


def reset_ngrams(wv: FastTextKeyedVectors, seed: int) -> None:
    """Give every bucket an initial row, drawn from `seed`."""
    wv._ngrams = NgramTable.untrained(wv.vector_size, seed)
    wv.adjust_vectors()


def fill_from_facebook(
    wv: FastTextKeyedVectors, contents: facebook.Contents, encoding: str
) -> None:
    """Give empty vectors the words and the rows in a file of Facebook's fastText."""
    keys: list = [word.decode(encoding, "backslashreplace") for word in contents.words]
    wv.index_to_key, wv.next_index = keys, len(keys)
    wv.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
    wv.expandos = {"count": contents.counts}
    pairs = zip(keys, contents.words, strict=True)
    odd = {key: word for key, word in pairs if key.encode(encoding, "backslashreplace") != word}
    wv._encoding, wv._odd_keys = encoding, {**odd, facebook.END_OF_LINE: None}
    (ngram_rows,) = contents.ngram_blocks
    wv.vectors_vocab, wv._ngrams = contents.word_rows, NgramTable(ngram_rows)
    wv.adjust_vectors()


def to_facebook(wv: FastTextKeyedVectors, encoding: str = "utf-8") -> facebook.Contents:
    """Return the contents of a file of these vectors, with default settings and zero outputs."""
    if not len(wv) or len(wv) != len(wv.vectors_vocab):
        raise ValueError("There are no vectors to save yet. Call build_vocab first.")
    header = facebook.Header(
        vector_size=wv.vector_size,
        bucket=wv.bucket,
        min_n=wv.min_n,
        max_n=wv.max_n if wv.bucket else 0,  # fastText would divide by the zero buckets.
    )
    spellings = {**wv._odd_keys, facebook.END_OF_LINE: None}
    hasher = Hasher(wv.min_n, wv.max_n, wv.bucket, encoding, spellings)
    counts = np.asarray(wv.expandos.get("count", np.ones(len(wv))), np.int64)
    return facebook.Contents(
        header=header,
        words=list(map(hasher.spell, wv.index_to_key)),
        counts=counts,
        corpus_tokens=int(counts.sum()),
        word_rows=wv._own_rows_for(hasher),
        ngram_blocks=wv._ngrams.blocks(wv.bucket),
        outputs=np.zeros(wv.vectors_vocab.shape, np.float32),
    )
