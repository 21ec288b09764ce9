"""An inferred vector is a function of the model, the tokens and the seed."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.models.tools import (
    DOCUMENT_MODES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    train,
    untrained,
    w2v_threads,
    write,
)
from w2v import Doc2Vec
from w2v.models.doc2vec import TaggedLineDocument

pytestmark = strict_warnings
UNSEEN = texts(300, 30, seed=1)  # several batches


@pytest.fixture(scope="module", params=DOCUMENT_MODES)
def model(request):
    model = make(request.param, texts(), epochs=10, alpha=0.05, sample=0.01, window=1)
    model.workers = 2
    return model


def singly(model, documents, **settings):
    return np.array([model.infer_vector(words, **settings) for words in documents])


def test_trained_documents_are_found_again(model):
    nearest = model.dv.most_similar_batch(model.infer_vectors(texts()), topn=5)
    # Chance is 0.025, and the fifty documents of a topic are much alike.
    assert np.mean([tag in dict(found) for tag, found in enumerate(nearest)]) > 0.15


@pytest.mark.parametrize("model", ["dbow", "dbow-words", "dbow-hs", "dm", "dm-sum"], indirect=True)
def test_new_documents_land_among_their_topic(model):
    inferred = model.infer_vectors(UNSEEN)
    centres = np.array([model.dv.vectors[topic::4].mean(axis=0) for topic in range(4)])
    chosen = ((inferred - inferred.mean(axis=0)) @ (centres - centres.mean(axis=0)).T).argmax(1)
    assert (chosen == np.arange(300) % 4).mean() > 0.9


def test_order_and_threads_change_nothing_and_the_model_is_untouched(model):
    before = digest(model), model.random.get_state()[2]
    expected = singly(model, UNSEEN[:100])
    assert np.array_equal(singly(model, UNSEEN[99::-1])[::-1], expected)
    with ThreadPoolExecutor(6) as pool:
        assert np.array_equal(list(pool.map(model.infer_vector, UNSEEN[:100])), expected)
    assert (digest(model), model.random.get_state()[2]) == before


def test_a_batch_equals_single_calls(model, tmp_path):
    documents = [*UNSEEN, UNSEEN[0] * 400]
    settings = {"alpha": 0.03, "min_alpha": 0.01, "epochs": 2}
    expected, path = singly(model, documents, **settings), write(tmp_path / "new", documents)
    for given in (
        documents,
        iter(documents),
        Restartable(tagged(documents)),
        path,
        str(path),
        TaggedLineDocument(path),
    ):
        assert np.array_equal(model.infer_vectors(given, **settings), expected)
    assert np.array_equal(model.infer_vectors(corpus_file=path, **settings), expected)
    assert not w2v_threads()


def test_another_process_gives_the_same_bytes(tmp_path):
    model = make("dm", texts())
    model.save(tmp_path / "model")
    script = (
        "import sys, w2v; model = w2v.Doc2Vec.load(sys.argv[1], mmap='r');"
        "print(model.infer_vector(sys.argv[2:]).tobytes().hex())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "model", *UNSEEN[0]],
        env=os.environ | {"PYTHONHASHSEED": "77"},
        text=True,
    )
    assert printed.strip() == model.infer_vector(UNSEEN[0]).tobytes().hex()


def test_inference_follows_every_change_to_the_model(tmp_path):
    model = make("dm", texts())
    changes = [
        lambda: train(model, tagged(texts())),
        lambda: setattr(model, "seed", 2),
        lambda: setattr(model, "epochs", 7),
        lambda: setattr(model, "syn1neg", model.syn1neg.astype(float) * 2),
        lambda: model.syn1neg.__imul__(2),
        lambda: model.wv.vectors.__imul__(2),
        lambda: model.build_vocab(tagged(texts(prefix="new"), str), update=True),
    ]
    for change in changes:
        before = model.infer_vector(UNSEEN[0])
        change()
        model.save(tmp_path / "model")
        expected = Doc2Vec.load(tmp_path / "model").infer_vector(UNSEEN[0])
        assert np.array_equal(model.infer_vector(UNSEEN[0]), expected)
        assert not np.array_equal(before, expected)


def test_documents_without_a_known_word_keep_their_rows_and_are_counted(tmp_path):
    model, documents = make("dm", texts()), [UNSEEN[0], [], ["?"], UNSEEN[1], []]
    with pytest.warns(UserWarning, match="no known word"):
        expected = singly(model, documents)
    for given in (documents, write(tmp_path / "new", documents)):
        with pytest.warns(UserWarning, match="3 of 5 documents"):
            assert np.array_equal(model.infer_vectors(given), expected)
    assert model.infer_vectors([]).shape == (0, 16)


def test_mistakes():
    model = make("dm", texts())
    with pytest.raises(TypeError, match="split"):
        model.infer_vector("a string")
    with pytest.raises(TypeError):
        model.infer_vectors(["a string", "another"])
    with pytest.raises(RuntimeError, match="build_vocab"):
        Doc2Vec().infer_vector(["a"])
    with pytest.raises(ValueError, match="epochs"):
        model.infer_vector(UNSEEN[0], epochs=-1)
    model.syn1neg[:] = np.nan
    with pytest.raises(FloatingPointError):
        model.infer_vector(UNSEEN[0])


def test_a_model_that_could_only_give_random_vectors_says_so(tmp_path):
    model, corpus = untrained("dm", texts())
    with pytest.warns(UserWarning, match="not been trained"):
        model.infer_vector(UNSEEN[0])
    train(model, corpus, callbacks=[On(epoch_end=lambda model: model.infer_vector(UNSEEN[0]))])
    model.save(tmp_path / "model", ignore=["syn1neg"])
    with pytest.raises(RuntimeError, match="syn1neg"):
        Doc2Vec.load(tmp_path / "model").infer_vector(UNSEEN[0])


def test_an_error_in_the_documents_reaches_the_caller():
    def documents():
        yield from UNSEEN * 3
        raise KeyError("broken")

    with pytest.raises(KeyError, match="broken"):
        make("dm", texts(), workers=2).infer_vectors(documents())
    assert not w2v_threads()


def test_similarity_of_unseen_documents():
    model = make("dbow", texts(), epochs=20)
    same, other = (model.similarity_unseen_docs(UNSEEN[0], UNSEEN[i]) for i in (4, 5))
    assert model.similarity_unseen_docs(UNSEEN[0], UNSEEN[0]) == pytest.approx(1)
    assert same > other + 0.2
