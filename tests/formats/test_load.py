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
    if kind == "gensim":
        pytest.importorskip("gensim")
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


@pytest.mark.parametrize("module", [b"names", b"functions"])
def test_a_placeholder_that_an_earlier_release_pickled_still_opens(model, module):
    state = pickle.dumps({"_name": "scorers:mine", "_pickled": None}, 2)[2:-1]
    scorer = pickle.loads(b"\x80\x02cw2v.storage.%s\nUnloaded\n)\x81" % module + state + b"b.")
    with pytest.raises(RuntimeError, match="scorers:mine was not loaded"):
        scorer()


def test_pickles_name_the_base_class_in_its_public_module():
    data = pickle.dumps(w2v.utils.SaveLoad(), 2)
    assert b"w2v.utils\nSaveLoad" in data
    earlier = data.replace(b"w2v.utils", b"w2v._formats.saveload")
    assert type(pickle.loads(data)) is type(pickle.loads(earlier)) is w2v.utils.SaveLoad


@pytest.mark.parametrize("kind", ["model", "text"])
@pytest.mark.parametrize("option", [{"encoding": "utf9"}, {"encoding": "hex"}, {"errors": "skip"}])
def test_an_unknown_encoding_or_error_handler_is_refused(model, kind, option, tmp_path):
    WRITERS[kind](model, path := tmp_path / "file")
    (value,) = option.values()
    with pytest.raises(ValueError, match=f"{value}.*Give encoding and errors"):
        w2v.load(path, **option)


@pytest.mark.parametrize("name", ["a.txt", "a.bin", "a.npz", "a.kv"])
def test_a_limit_of_no_rows_is_refused_in_every_format(model, name, tmp_path):
    model.wv.export(path := tmp_path / name)
    with pytest.raises(ValueError, match="limit must be a whole number of at least 1"):
        w2v.load(path, limit=0)


@pytest.mark.parametrize("data", [b"3 2\n", b"0 2\na 1 2\n"])
def test_a_limit_of_no_rows_is_never_advised(data):
    with pytest.raises((EOFError, ValueError), match=r"(Fetch it again|Correct the header)$"):
        w2v.load(io.BytesIO(data))


def test_a_result_of_tune_that_an_earlier_release_pickled_still_opens(model):
    trials = [w2v.Trial({"window": 5}, score=0.1), w2v.Trial({"window": 3}, score=0.2)]
    result = w2v.Tuned(model, {"window": 3}, 0.2, None, trials, trials[1])
    del result.best
    loaded = pickle.loads(pickle.dumps(result, 2).replace(b"w2v._tuning.", b"w2v.tuning."))
    assert loaded.best == trials[1] and loaded.model.wv.index_to_key == model.wv.index_to_key
