"""What is particular to Doc2Vec: tags, their rows and their files."""

import copy
import os

import numpy as np
import pytest

from tests.models.tools import (
    STRATEGIES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    topic_accuracy,
    train,
    untrained,
    write,
)
from w2v import Doc2Vec, KeyedVectors
from w2v.models.doc2vec import TaggedDocument
from w2v.utils import RULE_DISCARD

pytestmark = strict_warnings


@pytest.mark.slow
@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("mode", ["dbow", "dm-hs", "dm-concat"])
def test_a_document_update_appends_rows_and_keeps_the_old(tmp_path, mode, mapped):
    path = tmp_path / "rows" if mapped else None
    old = tagged(texts(40), lambda i: i // 2 if i % 2 else f"old{i}")
    model = make(mode, old, dv_mapfile=path, vector_size=8)
    before = {tag: model.dv[tag].copy() for tag in model.dv.index_to_key}
    words = list(model.wv.index_to_key)
    new = tagged(texts(20_000, 2, prefix="new"), lambda i: 20 + i // 2 if i % 2 else f"new{i}")
    model.build_vocab(new, update=True)
    assert len(model.dv) == len(model.dv.vectors) == 20_040
    assert model.wv.index_to_key[: len(words)] == words and len(model.wv) == len(words) + 100
    start = model.dv["new19998"].copy(), model.dv[10_019].copy()
    train(model, new, epochs=2, end_alpha=0.02)
    assert all(np.array_equal(model.dv[tag], vector) for tag, vector in before.items())
    assert (model.dv["new19998"] != start[0]).any() and (model.dv[10_019] != start[1]).any()
    assert model.dv.get_vecattr("old2", "word_count") == 20
    assert isinstance(model.dv.vectors, np.memmap) == mapped


@pytest.mark.parametrize("strategy", [{}, {"workers": 4, "deterministic": True}], ids=str)
def test_dv_mapfile_holds_the_trained_vectors(tmp_path, strategy):
    model = make("dm", texts(), dv_mapfile=tmp_path / "rows", **strategy)
    assert digest(model) == digest(make("dm", texts(), **strategy))
    assert (tmp_path / "rows").read_bytes() == model.dv.vectors.tobytes()
    assert os.listdir(tmp_path) == ["rows"]


@pytest.mark.parametrize("way", ["load", "deepcopy"])
def test_a_copy_never_writes_to_the_originals_mapfile(tmp_path, way):
    model = make("dm", texts(), dv_mapfile=tmp_path / "rows")
    model.save(tmp_path / "model")
    other = Doc2Vec.load(tmp_path / "model") if way == "load" else copy.deepcopy(model)
    other.build_vocab(more := tagged(texts(), str), update=True)
    train(other, more)
    assert (tmp_path / "rows").read_bytes() == model.dv.vectors.tobytes()


def test_doc2vec_honours_all_its_arguments():
    table = KeyedVectors(16)
    model = make(
        "dm",
        texts(),
        dm_mean=0,
        dv=table,
        comment="note",
        trim_rule=lambda word, count, least: RULE_DISCARD if word == "t0w0" else None,
    )
    assert model.dv is table and len(table) == 200 and "t0w0" not in model.wv
    assert str(model) == 'Doc2Vec<"note",dm/s,d16,n5,w5>'
    assert digest(make("dm-sum", texts())) != digest(make("dm", texts()))
    assert digest(make("dm", texts(), seed=None)) != digest(make("dm", texts(), seed=None))


def test_a_tag_that_many_documents_share_is_trained_by_all_workers(monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    corpus = [TaggedDocument(words, [i, f"topic{i % 4}"]) for i, words in enumerate(texts(800))]
    model = make("dbow", corpus, workers=4, batch_words=500, epochs=5)
    for topic, words in enumerate(texts(4, seed=1)):
        scores = model.dv[[f"topic{i}" for i in range(4)]] @ model.infer_vector(words)
        assert scores.argmax() == topic


@pytest.mark.parametrize("mode", ["dm", "dbow"])
def test_documents_that_cannot_be_trained_are_zero(mode):
    model = make(mode, tagged([*texts(), ["rare"], []], lambda i: 2 * i), min_count=2)
    assert np.flatnonzero(model.dv.vectors.any(axis=1)).tolist() == list(range(0, 400, 2))
    model.build_vocab(more := tagged([*texts(3), []], "new{}".format), update=True)
    train(model, more)
    assert model.dv[["new0", "new1", "new2", "new3"]].any(axis=1).tolist() == [1, 1, 1, 0]
    with pytest.warns(UserWarning, match="no known word"):
        assert not model.infer_vector(["unknown"]).any()


def test_the_words_of_plain_dbow_are_not_answers(tmp_path):
    make("dbow", texts()).save(tmp_path / "model")
    model = Doc2Vec.load(tmp_path / "model")
    for use in (
        lambda: model.wv.most_similar("t0w0"),
        lambda: model.wv.similarity("t0w0", "t0w1"),
        lambda: model.save_word2vec_format(tmp_path / "words.txt"),
        lambda: model.wv.export(tmp_path / "words.npz"),
        lambda: make("sg", texts(), init=model),
    ):
        with pytest.raises(RuntimeError, match="dbow_words"):
            use()
    assert model.wv.vectors.shape == (100, 16) and "t0w0" in model.wv
    assert make("dbow-words", texts(), epochs=9).wv.most_similar("t0w0")[0][0].startswith("t0")


def test_a_doc2vec_subclass_gets_whole_documents():
    seen = []

    class Spy(Doc2Vec):
        def _do_train_job(self, job, alpha, inits):
            seen.extend(job)
            return super()._do_train_job(job, alpha, inits)

    corpus = tagged(texts())
    model = Spy(corpus, vector_size=16, sample=0, workers=1, epochs=10, batch_words=500)
    assert seen == corpus * 10
    assert topic_accuracy(model.dv.vectors, np.arange(200) % 4) > 0.9


def test_doc2vec_writes_words_and_documents_to_one_file(tmp_path):
    model = make("dm", corpus_file=write(tmp_path / "corpus", texts(10)))
    model.save_word2vec_format(tmp_path / "both", doctag_vec=True)
    both = KeyedVectors.load_word2vec_format(tmp_path / "both")
    assert len(both) == len(model.wv) + 10
    assert np.array_equal(both["*dt_3"], model[3]) and np.array_equal(both["t0w0"], model["t0w0"])


def test_doc2vec_refuses_plain_lists():
    model, _ = untrained("dm", texts(), **STRATEGIES["racing"])
    for call in (Doc2Vec, lambda corpus: train(model, Restartable(corpus))):
        with pytest.raises((TypeError, AttributeError), match="TaggedDocument"):
            call(texts())


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", ["dbow", "dbow-words", "dm", "dm-concat"])
def test_documents_train_without_a_window(mode, strategy):
    model, corpus = untrained(mode, texts(), window=0, **STRATEGIES[strategy])
    before = digest(model)
    train(model, corpus)
    assert digest(model)["dv"] != before["dv"] and digest(model)["wv"] == before["wv"]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_documents_without_tags_train_words_if_the_mode_has_any(strategy):
    corpus = [TaggedDocument(words, []) for words in texts()]
    model = make("dm", corpus, **STRATEGIES[strategy])
    assert model.syn1neg.any() and model.dv.vectors.shape == (0, 16)
    with pytest.raises(RuntimeError, match="no tags"):
        make("dbow", corpus)


@pytest.mark.parametrize("mode", ["dbow", "dm-concat"])
def test_modes_that_need_tags_refuse_to_score_or_predict_from_words(mode):
    model = make(mode, texts(), hs=1)
    with pytest.raises(RuntimeError, match="score has no tags"):
        model.score(texts(1))
    with pytest.raises(RuntimeError, match="predict_output_word has no tags"):
        model.predict_output_word(["t0w0"])


def test_a_tag_that_is_a_string_is_one_tag():
    documents = [TaggedDocument(words, f"doc{i}") for i, words in enumerate(texts(30))]
    assert digest(make("dm", documents)) == digest(make("dm", tagged(texts(30), "doc{}".format)))


def test_documents_may_hold_their_tags_in_an_iterator():
    documents = [TaggedDocument(words, iter([n])) for n, words in enumerate(texts())]
    assert digest(make("dm", documents, callbacks=[On()])) == digest(make("dm", texts()))


def test_sg_is_refused_with_the_setting_for_documents():
    with pytest.raises(TypeError, match="dm=0"):
        Doc2Vec(sg=1)
