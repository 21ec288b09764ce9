"""FastText: word vectors made of character n-grams, so that unseen words have them too."""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from w2v._formats import facebook
from w2v._io.opening import File, name_of
from w2v._system.checks import whole_number
from w2v._system.messages import Message, warn
from w2v._training.config import Config
from w2v._training.parameters import SUBWORDS, Parameters
from w2v._vocab import huffman, words
from w2v._vocab.counts import TrimRule
from w2v._vocab.subwords import Hasher
from w2v.models._facebook import load_facebook_vectors, model_from, save_facebook_model
from w2v.models._fasttext_vectors import (
    FastTextKeyedVectors,
    ft_ngram_hashes,
    ngram_table,
    reset_ngrams,
    training_bags,
)
from w2v.models._warm_start import Pretrained
from w2v.models._weights import MatrixRef, agreed_seed
from w2v.models.keyedvectors import REAL
from w2v.models.word2vec import FAST_VERSION, MAX_WORDS_IN_BATCH, Word2Vec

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
        max_n: The most characters. With 0 there are no n-grams.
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
        if word_ngrams != 1:
            cause = f"must be 1, not {word_ngrams!r}: only classifiers use n-grams of words."
            raise NotImplementedError(Message(cause, setting="word_ngrams"))
        size = whole_number("vector_size", vector_size, 1)
        self.wv = FastTextKeyedVectors(size, min_n, max_n, bucket)
        self.wv = self._new_words()
        super().__init__(
            sentences=sentences,
            corpus_file=corpus_file,
            sg=sg,
            hs=hs,
            vector_size=vector_size,
            alpha=alpha,
            window=window,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            sample=sample,
            seed=seed,
            workers=workers,
            min_alpha=min_alpha,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            hashfxn=hashfxn,
            epochs=epochs,
            null_word=null_word,
            sorted_vocab=sorted_vocab,
            trim_rule=trim_rule,
            batch_words=batch_words,
            callbacks=callbacks,
            max_final_vocab=max_final_vocab,
            shrink_windows=shrink_windows,
            **settings,
        )
        # The vectors are composed now, so that processes forked later share them.
        self.wv.vectors  # noqa: B018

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
        # gensim draws the n-grams from the seed after that of the words.
        reset_ngrams(self.wv, agreed_seed(self.seed, self._config()) + 1)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes of each part, with the `vocab_size` and `report` of `Word2Vec`'s.

        They are counted as gensim counts them, with every bucket: an upper bound.
        """
        report = super().estimate_memory(vocab_size, report)
        report["syn0_vocab"] = report.pop("vectors")
        if self.bucket:
            ngrams = Hasher(self.min_n, self.max_n, self.bucket).ngrams(self.wv.index_to_key)
            report["syn0_ngrams"] = self.bucket * self.vector_size * 4
            report["buckets_word"] = 64 + 100 * len(self.wv) + ngrams.buckets.nbytes
        del report["total"]
        return report | {"total": sum(report.values())}

    @classmethod
    def load_fasttext_format(cls, model_file: File, encoding: str = "utf8") -> "FastText":
        """Deprecated: returns `load_facebook_model(model_file, encoding)`."""
        warn("use load_facebook_model or load_facebook_vectors instead", DeprecationWarning)
        return load_facebook_model(model_file, encoding)

    def load_binary_data(self, encoding: str = "utf8") -> None:
        """Deprecated: becomes `load_facebook_model(self.file_name, encoding)`."""
        vars(self).update(vars(self.load_fasttext_format(self.file_name, encoding)))

    def _restore(self) -> None:
        super()._restore()
        if isinstance(self.wv, FastTextKeyedVectors) and isinstance(self.seed, int):
            # With gensim's seed, the rows that it never trained are recognised and not saved again.
            ngrams = ngram_table(self.wv)
            if ngrams.buckets is None:
                ngrams.seed = self.seed + 1

    # These methods give training the rows of n-grams, beside those of words.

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
        used = training_bags(self.wv).used
        if not len(used):
            return super()._matrices()
        multipliers = np.ravel(self.wv.vectors_ngrams_lockf)
        if len(multipliers) > 1:
            multipliers = multipliers[used % len(multipliers)]
        rows = ngram_table(self.wv).lend(used)
        lent = SimpleNamespace(used_ngrams=rows, used_ngrams_lockf=multipliers)
        return {**super()._matrices(), SUBWORDS: MatrixRef(lent, "used_ngrams")}

    def _parameters(self, frozen: bool = False) -> Parameters:
        parameters = super()._parameters(frozen)
        if SUBWORDS in parameters.weights:
            bags = training_bags(self.wv)
            parameters.subword_lists = bags.offsets, bags.rows
        return parameters

    def _weights_changed(self) -> None:
        ngram_table(self.wv).collect()
        super()._weights_changed()


def load_facebook_model(
    path: File, encoding: str = "utf-8", *, mmap: str | None = None
) -> FastText:
    """Return the model in a .bin file of Facebook's fastText, which can be trained further.

    `path`, `encoding`, `mmap` and the errors are those of `load_facebook_vectors`. A supervised
    model is a `NotImplementedError` too.

    Examples:
        >>> save_facebook_model(FastText([["cats", "purr"]] * 9, bucket=100), "model.bin")
        >>> load_facebook_model("model.bin", mmap="r").wv["cat"].shape
        (100,)
    """
    contents = facebook.read_parts(path, mmap, outputs=True, allow_supervised=False)
    return model_from(FastText, contents, encoding, name_of(path))
