"""Every class, through every way of saving it, and to and from gensim."""

import copy
import gc
import io
import json
import pickle
import subprocess
import sys
import weakref
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest

from tests.formats.saved import assert_same, from_bytes, to_bytes
from w2v import Doc2Vec, KeyedVectors, Word2Vec, cpu_budget
from w2v.utils import SaveLoad

gensim = pytest.importorskip("gensim")

GENSIM38 = Path(__file__).with_name("gensim38")
KINDS = ["KeyedVectors", "Word2Vec", "Doc2Vec", "Phrases", "FrozenPhrases"]
WORDS = np.random.default_rng(0).zipf(1.5, (60, 8)) % 25
SENTENCES = [["new", "york", *(f"w{n}" for n in row)] for row in WORDS]


def corpus_for(kind):
    if kind != "Doc2Vec":
        return SENTENCES
    tagged = gensim.models.doc2vec.TaggedDocument
    return [tagged(words, [n % 3, f"tag{n % 5}"]) for n, words in enumerate(SENTENCES)]


def make(package, kind):
    if kind.endswith("Phrases"):
        phrases = import_module(f"{package}.models.phrases").Phrases(SENTENCES, 2, 0.2)
        return phrases if kind == "Phrases" else phrases.freeze()
    if kind == "KeyedVectors":
        return make(package, "Word2Vec").wv
    cls = getattr(import_module(f"{package}.models.{kind.lower()}"), kind)
    return cls(corpus_for(kind), vector_size=8, min_count=1, sample=0, hs=1, workers=1, epochs=2)


def train(model):
    corpus = corpus_for(type(model).__name__)
    model.train(corpus, total_examples=len(corpus), epochs=1)


def answers(value):
    """Return what a user can see of an object, in a form that both libraries share."""
    kind = type(value).__name__
    if kind.endswith("Phrases"):
        return [value[words] for words in SENTENCES], value.threshold, value.scoring.__name__
    if kind == "KeyedVectors":
        expandos = {name: [np.asarray(v).tolist() for v in c] for name, c in value.expandos.items()}
        return value.index_to_key, value.key_to_index, value.vectors.tolist(), expandos
    weights = [array.tolist() for array in (value.syn1, value.syn1neg, value.cum_table)]
    settings = value.window, value.corpus_count, value.random.get_state()[1].tolist()
    return answers(value.wv), kind == "Doc2Vec" and answers(value.dv), weights, settings


def through_joblib(value):
    file = io.BytesIO()
    joblib.dump(value, file)
    file.seek(0)
    return joblib.load(file)


WAYS = {
    "save": lambda value: from_bytes(to_bytes(value)),
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    "pickle, then load": lambda value: from_bytes(pickle.dumps(value)),
    "joblib": through_joblib,
    "deepcopy": copy.deepcopy,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_is_the_same_and_trains_the_same(kind, way):
    original = make("w2v", kind)
    copied = WAYS[way](original)
    assert_same(copied, original)
    if kind.endswith("2Vec"):
        train(original)
        train(copied)
    assert answers(copied) == answers(original)


def test_keys_keep_their_types():
    keys = ["1", 1, np.int64(2), np.str_("b"), b"b", ("a", 1), 0.5]
    model = Word2Vec([keys], vector_size=2, min_count=1, workers=1)
    loaded = from_bytes(to_bytes(model))
    assert_same(loaded.wv, model.wv)
    assert len(loaded.wv) == len(keys)


def test_document_vectors_in_a_map_file_are_saved_whole(tmp_path):
    model = Doc2Vec(corpus_for("Doc2Vec"), vector_size=8, dv_mapfile=str(tmp_path / "rows"))
    model.save(tmp_path / "model")
    saved = np.array(model.dv.vectors)
    model.dv.vectors[:] = 0
    assert np.array_equal(Doc2Vec.load(tmp_path / "model", mmap="r").dv.vectors, saved)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("model", {}),
        ("model", {"sep_limit": 0}),
        ("model.gz", {"sep_limit": 0}),
        ("model", {"pickle_protocol": 2}),
        ("model", {"pickle_protocol": 5}),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_gensims_files_load(tmp_path, kind, name, options):
    theirs = make("gensim", kind)
    theirs.save(str(tmp_path / name), **options)
    ours = SaveLoad.load(tmp_path / name)
    assert type(ours).__module__.startswith("w2v.") and type(ours).__name__ == kind
    assert answers(ours) == answers(theirs) == answers(from_bytes(to_bytes(ours)))
    if kind.endswith("2Vec"):
        train(ours)
        assert not np.array_equal(ours.wv.vectors, theirs.wv.vectors)


def test_gensims_unusual_values_load():
    keys = [np.int32(1), np.str_("a"), (b"", 2)]
    theirs = gensim.models.Word2Vec(vector_size=2, min_count=1, seed=None)
    theirs.build_vocab([keys])
    theirs.extra = {
        "set": {1},
        "fortran": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
    }
    ours = from_bytes(to_bytes(theirs, pickle_protocol=2))
    assert_same(ours.wv.index_to_key, theirs.wv.index_to_key)
    assert_same(ours.extra, theirs.extra)
    assert ours.random.rand() == theirs.random.rand()


def test_side_files_are_mapped_missed_and_checked(tmp_path):
    path, side = tmp_path / "kv", tmp_path / "kv.vectors.npy"
    theirs = make("gensim", "KeyedVectors")
    theirs.save(str(path), separately=["vectors"])
    mapped = KeyedVectors.load(path, mmap="r").vectors
    assert isinstance(mapped, np.memmap) and np.array_equal(mapped, theirs.vectors)
    del mapped
    with pytest.raises(ValueError, match="load by name"):
        from_bytes(path.read_bytes())
    side.write_bytes(side.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"cut short.*kv\.vectors\.npy"):
        KeyedVectors.load(path)
    np.save(side, np.array([print]))
    with pytest.raises(ValueError, match="pickled objects"):
        KeyedVectors.load(path)
    np.save(side, np.zeros((0, 2), [("f0", "<f4", (0,))]))
    with pytest.raises(ValueError, match="no size"):
        KeyedVectors.load(path)
    side.unlink()
    with pytest.raises(FileNotFoundError, match=r"must stay beside.*kv\.vectors\.npy"):
        KeyedVectors.load(path)


def test_a_deleted_model_frees_its_vectors_at_once(tmp_path):
    make("gensim", "KeyedVectors").save(str(tmp_path / "kv"))
    gc.disable()
    try:
        vectors = weakref.ref(KeyedVectors.load(tmp_path / "kv").vectors)
        assert vectors() is None
    finally:
        gc.enable()


def test_a_cut_gensim_file_is_reported():
    data = to_bytes(make("gensim", "Word2Vec"))
    for length in range(2, len(data), 97):
        with pytest.raises(ValueError, match="cut short"):
            from_bytes(data[:length])


def test_gensims_other_models_are_named():
    with pytest.raises(ValueError, match="TfidfModel, which w2v does not read"):
        from_bytes(to_bytes(gensim.models.TfidfModel()))


class Holder:
    def __init__(self, held):
        self.held = held


def test_a_trusted_gensim_file_keeps_a_users_objects(tmp_path):
    theirs = make("gensim", "Word2Vec")
    theirs.extra = Holder(theirs.wv)
    theirs.save(str(tmp_path / "model"), sep_limit=0)
    with pytest.raises(ValueError, match="Holder"):
        Word2Vec.load(tmp_path / "model")
    ours = Word2Vec.load(tmp_path / "model", allow_pickle=True)
    assert ours.extra.held is ours.wv and answers(ours) == answers(theirs)


def test_a_gensim_38_model_loads_and_trains():
    recorded = json.loads((GENSIM38 / "answers.json").read_text())
    model = Word2Vec.load(GENSIM38 / "word2vec")
    assert recorded == {
        "keys": model.wv.index_to_key,
        "counts": model.wv.expandos["count"].tolist(),
        "codes": [code.tolist() for code in model.wv.expandos["code"]],
        "vectors": model.wv.vectors.tolist(),
        "syn1": model.syn1.tolist(),
        "syn1neg": model.syn1neg.tolist(),
    }
    assert (model.epochs, model.min_count, model.sample) == (3, 1, 0)
    assert model.train([["the", "sea"]], total_examples=1, epochs=1) == (2, 2)


def test_gensim_is_not_needed_to_load_its_files(tmp_path):
    for kind in KINDS:
        make("gensim", kind).save(str(tmp_path / f"4-{kind}"), sep_limit=0)
    code = (
        "import sys; sys.modules['gensim'] = None; from w2v.utils import SaveLoad\n"
        "print(*(type(SaveLoad.load(path)).__name__ for path in sys.argv[1:]))"
    )
    paths = [GENSIM38 / "word2vec", *(tmp_path / f"4-{kind}" for kind in KINDS)]
    output = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    assert output.split() == ["Word2Vec", *KINDS]


def test_gensim_is_given_a_real_number_of_workers():
    assert Word2Vec().to_gensim().workers == cpu_budget()[0]


@pytest.mark.parametrize("kind", KINDS)
def test_to_gensim(tmp_path, kind):
    ours = make("w2v", kind)
    before = answers(ours)
    theirs = ours.to_gensim()
    assert type(theirs) is type(make("gensim", kind))
    assert answers(theirs) == before
    theirs.save(str(tmp_path / "model"))
    assert b"w2v." not in (tmp_path / "model").read_bytes()
    assert answers(type(theirs).load(str(tmp_path / "model"))) == before
    if kind.endswith("2Vec"):
        train(theirs)
        assert answers(theirs) != before
    elif kind == "Phrases":
        theirs.add_vocab(SENTENCES)
    assert answers(ours) == before


@pytest.mark.parametrize(
    "name",
    [f"old_w2v_models/w2v_{version}.mdl" for version in ("0.13.4", "1.0.1", "2.3.0", "3.2.0")]
    + ["word2vec_old_sep"],
)
def test_older_gensims_models_load_and_train(name):
    path = import_module("gensim.test.utils").datapath(name)
    theirs, ours = gensim.models.Word2Vec.load(path), from_bytes(to_bytes(Word2Vec.load(path)))
    assert (ours.wv.index_to_key, ours.epochs) == (theirs.wv.index_to_key, theirs.epochs)
    assert np.array_equal(ours.wv.vectors, theirs.wv.vectors)
    assert np.array_equal(ours.syn1neg, theirs.syn1neg)
    texts = [[*ours.wv.index_to_key, "unseen"]] * 200
    ours.sample = 0
    ours.build_vocab(texts, update=True)
    ours.train(texts, total_examples=len(texts), epochs=1)
    assert "unseen" in ours.wv and not np.array_equal(ours.wv.vectors[0], theirs.wv.vectors[0])


@pytest.mark.parametrize("name", ["phrases-no-scoring.pkl", "phrases-scoring-str.pkl"])
def test_older_gensims_phrases_score(name):
    path = import_module("gensim.test.utils").datapath(name)
    assert SaveLoad.load(path).export_phrases() == gensim.models.Phrases.load(path).export_phrases()
