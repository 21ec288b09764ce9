"""Everything before training equals gensim's, and so do the answers of a trained model."""

import warnings

import numpy as np
import pytest

import w2v
from tests.models.tools import make, strict_warnings, tagged, texts, write
from w2v.models.doc2vec import TaggedDocument

gensim = pytest.importorskip("gensim.models")
pytestmark = strict_warnings
CORPUS = [*texts(120, 12, words=60), [], ["once"]]
MORE = texts(60, 12, topics=6, words=60, seed=1)


def rule(word, count, least):
    return {"0": 1, "7": 2}.get(word[-1], 0)


def both(name, **settings):
    return [getattr(package, name)(vector_size=7, **settings) for package in (w2v, gensim)]


def assert_same(ours, theirs, paths=True):
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert ours.wv.key_to_index == theirs.wv.key_to_index
    for name in ("corpus_count", "corpus_total_words", "effective_min_count", "layer1_size"):
        assert getattr(ours, name) == getattr(theirs, name), name
    for name in ("count", "sample_int"):
        np.testing.assert_array_equal(ours.wv.expandos[name], theirs.wv.expandos[name], strict=True)
    np.testing.assert_array_equal(ours.wv.vectors, theirs.wv.vectors, strict=True)
    np.testing.assert_array_equal(ours.cum_table, theirs.cum_table, strict=True)
    for name in ("syn1", "syn1neg"):
        np.testing.assert_array_equal(getattr(ours, name, 0), getattr(theirs, name, 0), strict=True)
    for name in ("code", "point") if ours.hs and paths else ():
        for mine, other in zip(ours.wv.expandos[name], theirs.wv.expandos[name], strict=True):
            np.testing.assert_array_equal(mine, other, strict=True)
    assert ours.estimate_memory() == theirs.estimate_memory()


SETTINGS = [
    {},
    {"min_count": 0, "seed": 42, "hs": 1},
    {"min_count": 1, "sorted_vocab": 0, "hs": 1, "negative": 0},
    {"min_count": 1, "null_word": 1, "hs": 1},
    {"null_word": 1, "sorted_vocab": 0},
    {"sample": 0, "ns_exponent": -0.5},
    {"sample": 1e-5, "ns_exponent": 0},
    {"sample": 3},
    {"min_count": 1, "max_final_vocab": 50},
    {"min_count": 2, "max_final_vocab": 10_000},
    {"min_count": 1, "max_vocab_size": 100},
]


@pytest.mark.parametrize("trim_rule", [None, rule])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("kind", ["list", "file"])
def test_words(tmp_path, kind, settings, trim_rule):
    path = str(write(tmp_path / "corpus", CORPUS))
    given = {"corpus_iterable": CORPUS} if kind == "list" else {"corpus_file": path}
    ours, theirs = models = both("Word2Vec", **settings)
    for model in models:
        model.build_vocab(**given, trim_rule=trim_rule, keep_raw_vocab=True)
    assert_same(*models)
    assert list(ours.raw_vocab.items()) == list(theirs.raw_vocab.items())


@pytest.mark.parametrize("trim_rule", [None, rule])
@pytest.mark.parametrize("settings", [s for s in SETTINGS if "null_word" not in s], ids=str)
def test_updates(settings, trim_rule):
    models = both("Word2Vec", **settings)
    for model in models:
        model.build_vocab(CORPUS)
        model.build_vocab(MORE, update=True, trim_rule=trim_rule)
    assert_same(*models, paths=False)  # gensim builds a new tree, and loses what the old one held


def test_counts_given_as_a_mapping():
    models = both("Word2Vec", hs=1, min_count=3)
    for model in models:
        model.build_vocab_from_freq({"a": 5, "b": 2, "c": 5, "d0": 9, "e": 900}, corpus_count=7)
    assert_same(*models)
    for model in models:
        model.build_vocab_from_freq({"b": 4, "a": 1, "f7": 1, "g": 1}, trim_rule=rule, update=True)
    assert_same(*models, paths=False)


@pytest.mark.parametrize("update", [False, True])
def test_the_steps_one_by_one(update):
    models, reports = both("Word2Vec"), []
    for model in models:
        if update:
            model.build_vocab(MORE)
        report = [model.scan_vocab(CORPUS), model.prepare_vocab(update, min_count=3, sample=0.01)]
        model.prepare_weights(update)
        reports.append(report)
    assert reports[0] == reports[1]
    assert models[0].wv.index_to_key == models[1].wv.index_to_key
    assert np.array_equal(models[0].wv.vectors, models[1].wv.vectors)


def test_a_dry_run_changes_nothing():
    model = make("cbow")
    model.scan_vocab(CORPUS)
    report = model.prepare_vocab(min_count=5, dry_run=True)
    assert not len(model.wv) and model.min_count == 1
    assert report == model.prepare_vocab(min_count=5)


def test_a_large_matrix_starts_the_same_on_many_threads(monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    models = [package.Word2Vec(vector_size=3333, workers=3) for package in (w2v, gensim)]
    for model in models:
        model.build_vocab_from_freq({f"w{i}": 5 + i for i in range(1001)})
    assert_same(*models)


TAGS = {
    "numbers": lambda i: [i],
    "numpy": lambda i: [np.int64(i // 2)],
    "names": lambda i: [f"d{i}"],
    "mixed": lambda i: [2 * i, f"topic{i % 4}"] if i % 3 else ["third"],
}


@pytest.mark.parametrize("settings", [{}, {"dm": 0, "hs": 1, "seed": 9}, {"min_count": 1}], ids=str)
@pytest.mark.parametrize("tags", [*TAGS, "file"])
def test_documents(tmp_path, tags, settings):
    if tags == "file":
        given = {"corpus_file": str(write(tmp_path / "corpus", CORPUS))}
    else:
        documents = [TaggedDocument(words, TAGS[tags](i)) for i, words in enumerate(CORPUS)]
        given = {"corpus_iterable": documents}
    ours, theirs = models = both("Doc2Vec", workers=3, **settings)
    for model in models:
        model.build_vocab(**given, trim_rule=rule)
    assert_same(*models)
    assert ours.dv.index_to_key == theirs.dv.index_to_key
    assert ours.dv.key_to_index == theirs.dv.key_to_index
    np.testing.assert_equal(ours.dv.expandos, theirs.dv.expandos)
    np.testing.assert_array_equal(ours.dv.vectors, theirs.dv.vectors, strict=True)
    assert str(ours) == str(theirs)


@pytest.mark.parametrize("settings", [{"min_count": 1}, {"max_vocab_size": 100}], ids=str)
def test_concatenation(settings):
    models = both("Doc2Vec", dm_concat=1, window=3, **settings)
    for model in models:
        model.build_vocab(tagged(CORPUS))
    assert_same(*models)


@pytest.mark.parametrize("mode", ["sg-hs", "cbow-hs", "sg-both"])
def test_score(mode):
    model = make(mode, texts(), sample=1e-2, epochs=3)
    unseen = [*texts(10, seed=1), ["t0w0", "?", "t0w1"], ["t0w0"], [], ["?"]]
    expected = model.to_gensim().score(unseen, len(unseen))
    scores = model.score(unseen)
    assert scores.dtype == expected.dtype
    assert scores == pytest.approx(expected, rel=0.05)  # gensim reads a coarse, biased table
    assert np.array_equal(model.score(unseen, total_sentences=3), scores[:3])


@pytest.mark.parametrize("mode", ["sg-hs", "cbow-hs"])
def test_scores_are_true_log_probabilities(mode):
    model = make(mode, texts(), epochs=5)
    wv, text = model.wv, texts(1, 12, seed=1)[0]
    expected = 0
    for at, word in enumerate(text):
        inputs = wv[text[max(0, at - 5) : at] + text[at + 1 : at + 6]]
        inputs = inputs if model.sg else inputs.mean(axis=0)
        dots = inputs @ model.syn1[wv.get_vecattr(word, "point")].T
        expected -= np.logaddexp(0, dots * (2.0 * wv.get_vecattr(word, "code") - 1)).sum()
    assert model.score([text]) == pytest.approx([expected], 1e-4)


@pytest.mark.parametrize("mode", ["sg", "cbow", "cbow-sum"])
def test_predict_output_word(mode):
    model = make(mode, texts(), epochs=5)
    theirs = model.to_gensim()
    for context in (["t1w0", "t1w3", "?"], [0, 5]):
        expected = dict(theirs.predict_output_word(context, topn=5))
        assert dict(model.predict_output_word(context, topn=5)) == pytest.approx(expected, 1e-4)
    assert model.predict_output_word(["?"]) is None


def test_each_query_names_the_objective_that_it_needs():
    with pytest.raises(RuntimeError, match="hs=1"):
        make("sg", texts()).score(texts())
    with pytest.raises(RuntimeError, match="negative"):
        make("sg-hs", texts()).predict_output_word(["t0w0"])


@pytest.mark.parametrize("name", ["Word2Vec", "Doc2Vec"])
def test_lifecycle_events(name):
    warnings.filterwarnings("ignore", ".*still random")
    corpus = tagged(CORPUS) if name == "Doc2Vec" else CORPUS
    ours, theirs = (getattr(package, name)(corpus, epochs=1) for package in (w2v, gensim))
    assert [e["event"] for e in ours.lifecycle_events] == [
        e["event"] for e in theirs.lifecycle_events
    ]
    for mine, other in zip(ours.lifecycle_events, theirs.lifecycle_events, strict=True):
        assert mine.keys() >= other.keys()
    ours.lifecycle_events = None
    ours.train(corpus, total_examples=len(corpus), epochs=1)
    assert ours.lifecycle_events is None and ours.train_count == 2
