"""`w2v.train` chooses a model, and the settings that are left out."""

import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import w2v
from tests.models.tools import On, Restartable, digest, strict_warnings, tagged, texts, write
from w2v import Doc2Vec, FastText, Node2Vec, Word2Vec
from w2v._training import defaults
from w2v.models.doc2vec import TaggedLineDocument

pytestmark = strict_warnings
SMALL = {"vector_size": 8, "workers": 1}
FRAME = pd.DataFrame({"text": map(" ".join, texts(40)), "id": range(40), "user": [1, 2] * 20})


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        (lambda path: path, {}, Word2Vec),
        (lambda path: [str(path)], {}, Word2Vec),
        (lambda path: path.open(), {}, Word2Vec),
        (lambda path: path, {"subwords": True, "bucket": 99}, FastText),
        (lambda path: path, {"dm": 1}, Doc2Vec),
        (TaggedLineDocument, {}, Doc2Vec),
        (lambda _: np.arange(60).reshape(6, 10) % 7, {}, Word2Vec),
        (lambda _: w2v.TextColumn(FRAME, "text"), {}, Word2Vec),
        (lambda _: w2v.TextColumn(FRAME, "text", tags="id"), {}, Doc2Vec),
        (lambda _: w2v.Events(FRAME, by="user", item="id"), {}, Word2Vec),
        (lambda _: w2v.Walks([(1, 2), (2, 3)]), {}, Node2Vec),
        (lambda _: nx.path_graph(3), {}, Node2Vec),
        (lambda _: [(1, 2), (2, 3)], {"q": 2}, Node2Vec),
    ],
)
def test_the_data_decides_the_class(tmp_path, data, settings, expected):
    model = w2v.train(data(write(tmp_path / "corpus", texts(40))), **SMALL, **settings)
    assert type(model) is expected and model.train_count == 1 and model.chosen_settings


@pytest.mark.parametrize("wrap", [list, iter, Restartable, pd.Series])
@pytest.mark.parametrize(("corpus", "kind"), [(texts(40), Word2Vec), (tagged(texts(40)), Doc2Vec)])
def test_it_is_the_class_with_the_chosen_settings_and_loses_no_text(wrap, corpus, kind):
    model = w2v.train(wrap(corpus), **SMALL)
    assert model.corpus_count == 40
    assert digest(model) == digest(kind(wrap(corpus), **SMALL, **model.chosen_settings))


def test_a_given_setting_wins_and_the_choice_is_logged_and_saved(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        w2v.train(texts(), sg=0, epochs=2, **SMALL).save(tmp_path / "model")
    model = w2v.load(tmp_path / "model")
    assert (model.sg, model.epochs, model.alpha) == (0, 2, 0.05)
    assert model.chosen_settings == {"alpha": 0.05, "sample": model.sample}
    assert str(model.chosen_settings) in caplog.text


def test_a_setting_of_one_architecture_is_not_left_idle():
    assert not w2v.train(texts(20), cbow_mean=0, **SMALL).sg
    assert w2v.train(tagged(texts(20)), dm_concat=1, **SMALL).dm


def test_gensims_defaults_can_be_had():
    model = w2v.train(texts(), defaults="gensim", **SMALL)
    assert digest(model) == digest(Word2Vec(texts(), **SMALL)) and not model.chosen_settings


@pytest.mark.parametrize("began_with", ["auto", "gensim"])
@pytest.mark.parametrize("name", ["run", "run.gz"])
def test_a_resumed_run_keeps_its_choice(tmp_path, monkeypatch, began_with, name):
    unbroken = w2v.train(texts(20), defaults=began_with, **SMALL)
    stop = On(epoch_end=lambda model: model.stop_training())
    w2v.train(texts(20), defaults=began_with, checkpoint=tmp_path / name, callbacks=[stop], **SMALL)
    monkeypatch.setattr(defaults, "_words", lambda size: {"alpha": 0.5})
    resumed = w2v.train(texts(20), checkpoint=tmp_path / name, resume=True, **SMALL)
    assert digest(resumed) == digest(unbroken)


def test_short_documents_are_found_from_their_words_and_the_words_are_trained():
    corpus = texts(400, length=8, topics=20, words=40)
    model = w2v.train(tagged(corpus), vector_size=32, workers=1)
    found = model.dv.most_similar_batch(list(model.infer_vectors(corpus)), topn=1)
    assert np.mean([best[0][0] == tag for tag, best in enumerate(found)]) > 0.9
    assert model.wv.most_similar("t3w0")[0][0].startswith("t3w")


def test_a_small_graph_is_trained_enough():
    graph = nx.karate_club_graph()
    wv, club = w2v.train(graph, workers=1).wv, nx.get_node_attributes(graph, "club")
    assert np.mean([club[wv.most_similar(node)[0][0]] == club[node] for node in graph]) > 0.85
    assert np.linalg.norm(wv.get_normed_vectors().mean(axis=0)) ** 2 < 0.5


@pytest.mark.parametrize("kind", ["words", "documents", "events", "graph"])
@pytest.mark.parametrize("length", [8, 800])
def test_more_data_gets_fewer_epochs_and_more_work(kind, length):
    tokens = 10 ** np.arange(4, 11, dtype=np.int64)
    sizes = [defaults.Size(int(n), n // length, 0, False) for n in tokens]
    chosen = [defaults.choose(kind, size, {}) for size in sizes]
    epochs = np.array([settings["epochs"] for settings in chosen])
    assert (np.diff(epochs) <= 0).all() and (np.diff(epochs * tokens) > 0).all()
    assert all(settings.keys() <= defaults.CHOSEN for settings in chosen)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="subwords are for words"):
        w2v.train(tagged(texts()), subwords=True)
    with pytest.raises(ValueError, match="'auto' or 'gensim'"):
        w2v.train(texts(), defaults="best")
    with pytest.raises(TypeError, match="TextColumn"):
        w2v.train(FRAME)
    with pytest.raises(TypeError, match="split"):
        w2v.train(FRAME["text"])
    with pytest.raises(FileNotFoundError):
        w2v.train("missing.txt")
