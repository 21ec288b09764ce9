"""Rotating a table into the space of another."""

import numpy as np
import pytest

from w2v import FastText, KeyedVectors

RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(30, 8)).astype("f4")
ROTATION = np.linalg.qr(RANDOM.normal(size=(8, 8)))[0].astype("f4")


def table_of(keys, vectors):
    table = KeyedVectors(vectors.shape[1])
    table.add_vectors(list(keys), vectors)
    return table


@pytest.mark.parametrize("spelled", [int, str])
def test_a_rotation_is_undone_for_every_key_and_the_original_is_left(spelled):
    reference = table_of(map(spelled, range(119, 99, -1)), VECTORS[19::-1])
    turned = table_of(range(100, 130), 3 * VECTORS @ ROTATION)
    aligned = turned.aligned_to(reference)
    assert aligned.index_to_key == turned.index_to_key
    assert np.allclose(aligned.vectors, 3 * VECTORS, atol=1e-4)
    assert np.array_equal(turned.vectors, 3 * VECTORS @ ROTATION)


def test_unseen_words_are_rotated_too():
    texts = RANDOM.choice([f"word{n}" for n in range(30)], (50, 9)).tolist()
    wv = FastText(texts, vector_size=8, bucket=300, sample=0).wv
    aligned = wv.aligned_to(table_of(wv.index_to_key, wv.vectors @ ROTATION))
    words = ["word3", "unseen"]
    assert np.allclose(aligned[words], wv[words] @ ROTATION, atol=1e-5)


def test_tables_that_do_not_fix_a_rotation_are_refused():
    table = table_of(range(30), VECTORS)
    with pytest.raises(ValueError, match="share 7 keys"):
        table.aligned_to(table_of(range(23, 53), VECTORS))
    with pytest.raises(ValueError, match="sizes 8 and 4"):
        table.aligned_to(table_of(range(30), VECTORS[:, :4]))
