"""scikit-learn transformers from texts to vectors. They need the extra `sklearn`."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from types import MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._formats.functions import KeptFunction, restored
from w2v._io.opening import StrPath, is_path
from w2v._system.checks import needs_extra
from w2v.corpus._text.files import TextRules, Tokenizer
from w2v.models._loading import load
from w2v.models.automatic import train
from w2v.models.doc2vec import TaggedDocument
from w2v.models.keyedvectors import KeyedVectors
from w2v.models.word2vec import Word2Vec

with needs_extra("sklearn", "w2v.sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted

__all__ = ["Doc2VecTransformer", "Word2VecTransformer"]

_SHARED = ("vector_size", "window", "min_count", "alpha", "sample", "negative", "epochs", "workers")

Texts = Iterable[str | Iterable[Hashable]]
_Tokens = list[list[Hashable]]
_Matrix = NDArray[np.floating]


class _TextTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Tokenizes texts and scales their vectors. A subclass gives `_fit_vectors` and `_rows`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = self.workers != 1
        return tags

    def fit_transform(self, X: Texts, y: object = None, **fit_params: object) -> _Matrix:
        """Fit to the texts `X`, which may be an iterator, and return their rows. `y` is ignored."""
        tokens = self._tokens(X)
        self._fit_vectors(tokens)
        rows = self._rows(tokens)
        self._fit_scaler(rows)
        return self._scaled(rows)

    def transform(self, X: Texts) -> _Matrix:
        """Return a matrix with a row for each of the texts `X`."""
        check_is_fitted(self)
        return self._scaled(self._rows(self._tokens(X)))

    def _fit(self, X: Texts | None) -> None:
        tokens = self._tokens(X)
        self._fit_vectors(tokens)
        self._fit_scaler(self._rows(tokens) if self.standardize else None)

    def _fit_scaler(self, rows: _Matrix | None) -> None:
        """Fit the scaling, without which a regularised classifier would ignore these vectors."""
        known = np.zeros(0) if rows is None else rows[rows.any(axis=1)]
        wanted = self.standardize and not getattr(self, "post_normalize", False)
        self.scaler_ = None
        if wanted and len(known) > 1:
            self.scaler_ = StandardScaler().set_output(transform="default").fit(known)

    def _scaled(self, rows: _Matrix) -> _Matrix:
        """Scale the rows. A text with no known word stays at zero, which is then the average."""
        if self.scaler_ is not None:
            rows = self.scaler_.transform(rows) * rows.any(axis=1, keepdims=True)
        return rows

    def __sklearn_clone__(self) -> BaseEstimator:
        # A segmenter's method, such as jieba.lcut, cannot be copied, so clones share it.
        plain = copy.copy(self).set_params(tokenize=True)
        return BaseEstimator.__sklearn_clone__(plain).set_params(tokenize=self.tokenize)

    def __getstate__(self) -> dict[str, Any]:
        is_method = isinstance(self.tokenize, MethodType)
        kept = {"tokenize": KeptFunction(self.tokenize)} if is_method else {}
        return super().__getstate__() | kept

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "standardize" not in state:  # The pickle is older than this setting.
            state = state | {"standardize": False}
            if "_n_features_out" in state:
                state["scaler_"] = None
        super().__setstate__(state | {"tokenize": restored(state["tokenize"], "tokenize")})

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments unchanged, as `clone` requires."""
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def _settings(self, *own: str) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in (*_SHARED, "seed", *own)}
        if twice := sorted(named.keys() & (self.settings or {})):
            raise ValueError(f"Pass {twice[0]} as an argument of its own, not in settings.")
        given = {name: value for name, value in named.items() if value is not None}
        return given | {"seed": self.seed} | dict(self.settings or {})

    def _tokens(self, texts: Any) -> _Tokens:
        if hasattr(texts, "nnz"):
            raise ValueError("X is a sparse matrix. Pass the texts themselves.")
        if getattr(texts, "shape", ())[1:] == (1,):  # The texts are a table of one column.
            texts = np.asarray(texts)[:, 0]
        is_table = hasattr(texts, "columns") or isinstance(texts, Mapping)
        if is_path(texts) or is_table or not isinstance(texts, Iterable):
            raise ValueError(
                f"X must be a list or one column of texts, not {type(texts).__name__}."
            )
        if hasattr(texts, "to_pylist"):  # Iterating over an Arrow column gives Arrow's scalars.
            texts = texts.to_pylist()
        rules = TextRules(lower=self.lower, tokenize=self.tokenize)
        tokens = []
        for number, text in enumerate(texts):
            if isinstance(text, str):
                text = rules.words(text)
            elif isinstance(text, bytes) or not isinstance(text, Iterable):
                raise ValueError(
                    f"Text {number} is {text!r:.40}, not a string or a list of tokens. "
                    "Decode bytes, and replace missing texts with ''."
                )
            tokens.append(text if isinstance(text, list) else list(getattr(text, "words", text)))
        if not tokens:
            raise ValueError("X holds no texts.")
        return tokens


class Word2VecTransformer(_TextTransformer):
    """Turns each text into the mean of its words' vectors, which `fit` trains or is given.

    A text is a string or a list of tokens. `vector_size`, `window`, `min_count`, `sg`, `alpha`,
    `sample`, `negative`, `epochs`, `seed` and `workers` are `Word2Vec`'s, and `w2v.train` chooses
    those that are None. `pre_normalize` and `post_normalize` are those of
    `KeyedVectors.mean_vectors`.

    Args:
        vectors: `KeyedVectors`, a model or a file to use instead of training. `clone` copies an
            object, so give a large one as a file.
        standardize: Give each feature mean 0 and variance 1 over the texts of `fit`, as a linear
            classifier needs. `post_normalize` replaces this.
        lower: Lower the case of texts that are strings.
        tokenize: True drops their punctuation, and False splits them only at white space. A
            function is given each of them, and returns its tokens.
        settings: Any other keywords of `w2v.train`.

    Attributes:
        wv_: The vectors, after `fit`.

    Examples:
        >>> texts = ["Cats purr.", "Dogs bark."] * 9
        >>> Word2VecTransformer(vector_size=8).fit_transform(texts).shape
        (18, 8)
    """

    def __init__(
        self,
        vectors: KeyedVectors | Word2Vec | StrPath | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int | None = None,
        sg: int | None = None,
        alpha: float | None = None,
        sample: float | None = None,
        negative: int = 5,
        epochs: int | None = None,
        seed: int | None = 1,
        workers: int | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        standardize: bool = True,
        lower: bool = True,
        tokenize: Tokenizer = True,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Texts | None, y: object = None) -> "Word2VecTransformer":
        """Fit to the texts `X`, and return self. `y` is ignored.

        If vectors were given, only the scaling is fitted, and with `X=None` there is none.

        Raises:
            ValueError: `X` is empty, or is not texts.
            TypeError: `vectors` holds no vectors.
        """
        if X is None and self.vectors is not None:
            self._fit_vectors([])
            self._fit_scaler(None)
        else:
            self._fit(X)
        return self

    def _fit_vectors(self, tokens: _Tokens) -> None:
        if self.vectors is None:
            source = train(tokens, **self._settings("sg"))
        else:
            source = load(self.vectors, "r") if is_path(self.vectors) else self.vectors
        if not isinstance(wv := getattr(source, "wv", source), KeyedVectors):
            raise TypeError(f"vectors must be KeyedVectors or a model, not {type(wv).__name__}.")
        self.wv_, self._n_features_out = wv, wv.vector_size

    def _rows(self, tokens: _Tokens) -> _Matrix:
        scaling = {"pre_normalize": self.pre_normalize, "post_normalize": self.post_normalize}
        return self.wv_.mean_vectors(tokens, **scaling)


class Doc2VecTransformer(_TextTransformer):
    """Turns each text into the vector that a `Doc2Vec`, which `fit` trains, infers for it.

    The texts of `fit` are inferred too, so that a classifier learns on what it will later see.
    `vector_size`, `window`, `min_count`, `dm`, `dbow_words`, `alpha`, `sample`, `negative`,
    `epochs`, `seed` and `workers` are `Doc2Vec`'s, and `w2v.train` chooses those that are None.
    Texts, `standardize`, `lower`, `tokenize` and `settings` are as for `Word2VecTransformer`.

    Attributes:
        model_: The model, after `fit`. Each text's tag is its position in `X`.

    Examples:
        >>> texts = [["cats", "purr"], ["dogs", "bark"]] * 9
        >>> Doc2VecTransformer(vector_size=8, sample=0).fit(texts).transform(["Cats bark."]).shape
        (1, 8)
    """

    def __init__(
        self,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int | None = None,
        dm: int | None = None,
        dbow_words: int | None = None,
        alpha: float | None = None,
        sample: float | None = None,
        negative: int = 5,
        epochs: int | None = None,
        seed: int | None = 1,
        workers: int | None = None,
        standardize: bool = True,
        lower: bool = True,
        tokenize: Tokenizer = True,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Texts, y: object = None) -> "Doc2VecTransformer":
        """Train on the texts `X`, and return self. `y` is ignored.

        Raises:
            ValueError: `X` is empty, or is not texts.
        """
        self._fit(X)
        return self

    def _fit_vectors(self, tokens: _Tokens) -> None:
        documents = [TaggedDocument(words, [tag]) for tag, words in enumerate(tokens)]
        self.model_ = train(documents, **self._settings("dm", "dbow_words"))
        self._n_features_out = self.model_.vector_size

    def _rows(self, tokens: _Tokens) -> _Matrix:
        return self.model_.infer_vectors(tokens)
