"""Mean vectors and padded ids of many texts."""

import numpy as np
import pyarrow as pa
import pytest

import w2v
from tests.optional import Optional

gensim = Optional("gensim")

TEXTS = [["b", "a", "b"], ["what", "c"], ["zero", "a"]]


def table(library=w2v, keys=("a", "b", "c", "zero"), dtype=np.float32):
    wv = library.KeyedVectors(5, dtype=dtype)
    wv.add_vectors(
        list(keys), np.random.default_rng(1).standard_normal((4, 5)) * [[1], [9], [1], [0]]
    )
    return wv


@pytest.mark.parametrize("pre", [False, True])
@pytest.mark.parametrize("post", [False, True])
def test_means_are_those_of_a_loop(pre, post):
    scaling, wv = {"pre_normalize": pre, "post_normalize": post}, table()
    before, found = wv.vectors.copy(), wv.mean_vectors(iter(TEXTS), **scaling)
    expected = np.array([wv.get_mean_vector(text, **scaling) for text in TEXTS])
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    theirs = [table(gensim.models).get_mean_vector(text, **scaling) for text in TEXTS[:2]]
    np.testing.assert_allclose(found[:2], theirs, atol=1e-6)
    np.testing.assert_array_equal(wv.vectors, before)


@pytest.mark.parametrize("texts", [[[], ["what"]], [[], []]])
def test_a_text_without_known_words_is_zero_and_counted(texts):
    with pytest.warns(UserWarning, match="2 of 2 texts have no known word"):
        assert table(dtype=np.float16).mean_vectors(texts).tolist() == [[0] * 5] * 2


def test_an_unknown_item_id_is_not_taken_for_a_row():
    wv = table(keys=[70, 80, 90, 95])
    np.testing.assert_array_equal(wv.mean_vectors([[80, 0]], pre_normalize=False)[0], wv[80])
    assert wv.encode_texts(np.array([[80, 0]])).tolist() == [[3, 1]]


def test_documents_numbered_by_their_rows_are_known():
    wv = table(keys=range(4))
    wv.key_to_index.clear()
    assert wv.encode_texts([[3, 4]]).tolist() == [[5, 1]]


def test_ids_look_up_the_embedding_matrix():
    wv = table()
    rows = wv.embedding_matrix()[wv.encode_texts([*TEXTS, []])]
    np.testing.assert_array_equal(rows[0], wv[TEXTS[0]])
    np.testing.assert_allclose(rows[1], [wv.vectors.mean(axis=0), wv["c"], np.zeros(5)], atol=1e-6)
    assert not rows[3].any()
    assert wv.encode_texts(TEXTS, 1).tolist() == [[3], [1], [5]]
    assert wv.encode_texts(TEXTS[:1], 4).tolist() == [[3, 2, 3, 0]]


@pytest.mark.parametrize("method", ["mean_vectors", "encode_texts"])
def test_mistakes_get_their_cause(method):
    call = getattr(table(), method)
    with pytest.raises(KeyError, match="'what', in text 1"):
        call(TEXTS, ignore_missing=False)
    with pytest.raises(ValueError, match="no texts"):
        call([])
    with pytest.raises(TypeError, match="split"):
        call(["a b"])
    with pytest.raises(TypeError, match="not one str"):
        call("a b")
    with pytest.raises(ValueError, match="no vectors"):
        getattr(w2v.KeyedVectors(5), method)(TEXTS)


def test_a_column_of_arrow_is_read_as_its_lists():
    wv, column = table(), pa.chunked_array([TEXTS])
    np.testing.assert_array_equal(wv.mean_vectors(column), wv.mean_vectors(TEXTS))
    np.testing.assert_array_equal(wv.encode_texts(column), wv.encode_texts(TEXTS))
