"""`w2v.load` tells every format by its contents."""

import gzip
import io
import pickle

import numpy as np
import pytest

import w2v

WRITERS = {
    "model": lambda model, path: model.save(path),
    "vectors": lambda model, path: model.wv.save(path),
    "gensim": lambda model, path: model.to_gensim().save(path),
    "text": lambda model, path: model.wv.save_word2vec_format(path),
    "binary": lambda model, path: model.wv.save_word2vec_format(path, binary=True),
    "glove": lambda model, path: model.wv.save_word2vec_format(path, write_header=False),
}


@pytest.fixture(scope="module")
def model():
    return w2v.Word2Vec([["a", "a", "a", "naïve", "naïve", "text"]], min_count=1, vector_size=6)


@pytest.mark.parametrize("kind", WRITERS)
def test_any_format_opens_under_any_name_packed_or_as_a_stream(model, kind, tmp_path):
    plain, packed = tmp_path / "plain", tmp_path / "packed.txt"
    WRITERS[kind](model, str(plain))
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    for source in (plain, packed, io.BytesIO(plain.read_bytes())):
        loaded = w2v.load(source, mmap="r")
        assert type(loaded) is (w2v.Word2Vec if kind in ("model", "gensim") else w2v.KeyedVectors)
        vectors = getattr(loaded, "wv", loaded)
        assert vectors.index_to_key == model.wv.index_to_key
        np.testing.assert_array_equal(vectors.vectors, model.wv.vectors)


def test_a_model_is_mapped_only_on_request(model, tmp_path):
    model.save(path := tmp_path / "model")
    assert w2v.load(path).wv.vectors.flags.writeable
    assert not w2v.load(path, mmap="r").wv.vectors.flags.writeable


def test_other_files_get_advice_that_load_can_follow(tmp_path):
    np.save(path := tmp_path / "model.wv.vectors.npy", np.ones((2, 2)))
    with pytest.raises(ValueError, match="NumPy array, and has no keys"):
        w2v.load(path)
    with pytest.raises(ValueError, match="looks like a binary file") as caught:
        w2v.load(io.BytesIO(bytes(range(256))))
    assert "binary=True" not in str(caught.value)
    with pytest.raises(UnicodeDecodeError, match=r"use errors='replace'\. This is row 1\.$"):
        w2v.load(io.BytesIO(b"1 2\ncaf\xe9 1 2\n"))


def test_pickles_name_fasttexts_classes_in_their_public_module():
    data = pickle.dumps(w2v.FastText([["cats", "purr"]] * 9, vector_size=4, bucket=50), 2)
    assert b"w2v.models.fasttext\nFastTextKeyedVectors" in data and b"w2v.models._" not in data


def test_a_placeholder_that_an_earlier_release_pickled_still_opens(model):
    state = pickle.dumps({"_name": "scorers:mine", "_pickled": None}, 2)[2:-1]
    scorer = pickle.loads(b"\x80\x02cw2v.storage.names\nUnloaded\n)\x81" + state + b"b.")
    with pytest.raises(RuntimeError, match="scorers:mine was not loaded"):
        scorer()
