"""The transformers among scikit-learn's own tools."""

import pickle
import random
from unittest import SkipTest

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import w2v
from w2v.sklearn import Doc2VecTransformer, Word2VecTransformer

TOPICS = [["Cat,", "dog", "horse", "goat."], ["Paris", "rome!", "oslo", "bern"]]
LABELS = [number % 2 for number in range(120)]
TEXTS = [" ".join(random.Random(n).choices(TOPICS[topic], k=20)) for n, topic in enumerate(LABELS)]
SMALL = {"vector_size": 8, "sample": 0, "workers": 1}
both = pytest.mark.parametrize("kind", [Word2VecTransformer, Doc2VecTransformer])


@both
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_grid_search_learns_to_classify(kind):
    vectors = kind(epochs=20, **SMALL, **({"dm": 0} if kind is Doc2VecTransformer else {}))
    pipeline = Pipeline([("vectors", vectors), ("classes", LogisticRegression())])
    search = GridSearchCV(pipeline, {"vectors__vector_size": [4, 6]}, cv=2, error_score="raise")
    assert search.fit(TEXTS, LABELS).best_score_ > 0.95
    size = search.best_params_["vectors__vector_size"]
    assert search.best_estimator_[0].transform(TEXTS).shape == (120, size)
    assert pickle.loads(pickle.dumps(search)).predict(["A DOG, a cat.", "Oslo"]).tolist() == [0, 1]


@both
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass(kind):
    """They feed matrices of numbers, which are given here as rows of tokens."""

    class OfNumbers(kind):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.two_d_array = tags.no_validation = True
            return tags

        def _tokens(self, texts):
            if hasattr(texts, "nnz"):
                return super()._tokens(texts)
            rows = np.asarray(texts, np.float32)
            return super()._tokens([2 * list(map(str, row)) for row in rows])

    OfNumbers.__qualname__ = "OfNumbers"
    globals()["OfNumbers"] = OfNumbers  # For pickle.
    passed = set()
    for estimator in (kind(), OfNumbers(min_count=1, epochs=1, **SMALL)):
        for instance, check in estimator_checks_generator(estimator):
            try:
                check(instance)
            except SkipTest:  # That of the array API, which needs SciPy set up for it.
                continue
            except AssertionError as error:  # Some end by asking that all rows be of one length.
                if "number of features" not in str(error):
                    raise
            passed.add(getattr(check, "func", check).__name__)
    assert {"check_transformer_general", "check_estimators_pickle", "check_set_params"} <= passed


@pytest.mark.slow
@both
def test_every_form_of_the_texts_gives_the_same_rows(kind):
    expected = kind(**SMALL).fit(TEXTS).transform(TEXTS)
    frame = pd.DataFrame({"text": TEXTS}, index=range(5, 125))
    for texts in (iter(TEXTS), list(map(w2v.utils.simple_preprocess, TEXTS)), frame["text"], frame):
        np.testing.assert_array_equal(kind(**SMALL).fit_transform(texts), expected)
    columns = make_column_transformer((kind(**SMALL), "text")).set_output(transform="pandas")
    found = columns.fit_transform(frame)
    assert found.index.equals(frame.index)
    np.testing.assert_array_equal(found, expected)


def test_given_vectors_are_used_as_they_are(tmp_path):
    wv = w2v.KeyedVectors(2)
    wv[["Cat", "cat"]] = [[2, 0], [0, 2]]
    wv.export(tmp_path / "vectors.npz")
    for vectors in (wv, tmp_path / "vectors.npz"):
        cased = clone(Word2VecTransformer(vectors, lower=False, pre_normalize=False))
        assert cased.fit_transform(["Cat!"]).tolist() == [[2, 0]]


@both
def test_mistakes_get_their_cause(kind):
    with pytest.raises(NotFittedError):
        kind().transform(TEXTS)
    wide = pd.DataFrame({"a": TEXTS, "b": TEXTS})
    for texts, cause in [
        ([], "no texts"),
        ("a", "not str"),
        (["a", None], "Text 1"),
        (wide, "one"),
    ]:
        with pytest.raises(ValueError, match=cause):
            kind().fit(texts)
    with pytest.raises(ValueError, match="window as an argument"):
        kind(settings={"window": 2}).fit(TEXTS)


def test_a_column_of_arrow_gives_the_rows_of_its_list():
    fitted = Word2VecTransformer(**SMALL).fit(TEXTS)
    for texts in (TEXTS, [["dog"], ["oslo", "bern"]]):
        np.testing.assert_array_equal(fitted.transform(pa.array(texts)), fitted.transform(texts))
