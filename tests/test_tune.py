"""The search for settings. Trials are ended by a count, since the machine's pace varies."""

import sys
import threading

import numpy as np
import pytest

import w2v
from w2v import Doc2Vec, FastText, Node2Vec, Word2Vec
from w2v.models import _validation
from w2v.models.doc2vec import TaggedDocument

TEXTS = (
    np.random.default_rng(0).integers(9, size=(150, 6)) + np.arange(150)[:, None] % 9 * 9
).tolist()
SMALL = {"vector_size": 8, "min_count": 1, "workers": 1}


def for_models(count, score):
    """Score so many models, and then press Ctrl-C."""
    seen = []

    def validation(model):
        if model not in seen:
            seen.append(model)
        if len(seen) > count:
            raise KeyboardInterrupt
        return score(model)

    return validation


def search(kind, corpus, count, score, **fixed):
    return w2v.tune(kind, corpus, validation=for_models(count, score), seconds=600, **SMALL | fixed)


def test_it_starts_from_the_defaults_and_returns_the_best_so_far_on_ctrl_c():
    passes = []

    class Corpus:
        def __iter__(self):
            passes.append(1)
            return iter(TEXTS)

    result = search(Word2Vec, Corpus(), 12, lambda model: -abs(model.window - 9), epochs=4)
    defaults = {"sg": 0, "alpha": 0.025, "window": 5, "sample": 1e-3, "negative": 5}
    assert result.trials[0].settings == defaults | {"ns_exponent": 0.75}
    complete = [trial for trial in result.trials if trial.state == "complete"]
    assert result.score == max(trial.score for trial in complete) > result.trials[0].score
    assert "pruned" in {trial.state for trial in result.trials}
    assert len(passes) == 1 and result.held_out_score is None
    again = Word2Vec(TEXTS, **SMALL, **result.settings, epochs=4)
    assert np.array_equal(again.wv.vectors, result.model.wv.vectors)
    result.model.build_vocab([["other"]])
    assert result.model.wv.index_to_key == ["other"]


def test_fasttext_is_searched_with_its_ngrams():
    texts = [[f"word{item}" for item in text] for text in TEXTS]
    fixed = {"max_n": 4, "epochs": 2, "init": FastText(texts, max_n=4, **SMALL)}
    result = search(FastText, texts, 4, lambda model: model.wv.similarity("word1", "x1"), **fixed)
    again = FastText(texts, **SMALL, **result.settings, **fixed)
    assert np.array_equal(again.wv["unseen1"], result.model.wv["unseen1"])
    assert result.score == again.wv.similarity("word1", "x1")


def test_a_quarter_of_the_validation_is_never_searched_by(monkeypatch):
    asked, original = [], _validation._Histories.__call__

    def spy(self, model):
        asked.append({id(history) for history in self.histories})
        if len(asked) > 12:
            raise KeyboardInterrupt
        return original(self, model)

    monkeypatch.setattr(_validation._Histories, "__call__", spy)
    result = w2v.tune(Word2Vec, TEXTS, validation=TEXTS[:100], seconds=600, epochs=2, **SMALL)
    searched, held_out = sorted({frozenset(part) for part in asked}, key=len, reverse=True)
    assert (len(searched), len(held_out), len(searched | held_out)) == (75, 25, 100)
    unseen = [history for history in TEXTS if id(history) in held_out]
    found = result.model.evaluate_next_item(unseen)
    assert result.held_out_score == (found["model"]["hit_rate"] + found["cosine"]["hit_rate"]) / 2


def test_a_trial_that_diverges_has_failed_and_the_search_goes_on():
    class Fragile(Word2Vec):
        def train(self, *arguments, **keywords):
            return super().train(*arguments, **keywords, start_alpha=None if self.sg else 1e4)

    result = search(Fragile, TEXTS, 2, lambda model: 1, sample=0, epochs=2)
    assert result.trials[0].state == "failed" and result.settings["sg"] == 1


def test_time_running_out_stops_a_trial_in_its_course(monkeypatch):
    stopped, first_reading = threading.Event(), iter([0])

    def clock():  # It stands just before the deadline until the timer has gone off.
        return next(first_reading, 601 if stopped.is_set() else 599.9)

    class Slow(Word2Vec):
        def stop_training(self):
            super().stop_training()
            stopped.set()

    monkeypatch.setattr("w2v.tuning.search.monotonic", clock)
    with pytest.warns(UserWarning, match="seconds were too few"):
        result = search(Slow, TEXTS, 1, lambda model: stopped.wait(600))
    assert [trial.state for trial in result.trials] == ["stopped"] and result.model.stopped_early


def test_documents_graphs_and_files(tmp_path):
    documents = [TaggedDocument(text, [n]) for n, text in enumerate(TEXTS)]
    result = search(Doc2Vec, iter(documents), 2, lambda m: m.dbow, dbow_words=1, epochs=2, sample=0)
    assert result.settings["dm"] == 0 and len(result.model.dv) == 150
    edges = iter([(n, (n + step) % 20) for n in range(20) for step in (1, 5)])
    result = search(Node2Vec, edges, 8, lambda m: m.q, num_walks=2, walk_length=9, epochs=1)
    assert result.model.q == result.settings["q"] > 1
    (path := tmp_path / "corpus").write_text("a b c d\n" * 50)
    assert len(search(Word2Vec, path, 1, lambda m: 0, test=lambda m: 7, sample=0).model.wv) == 4


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(ValueError, match="checkpoint is for a single run"):
        search(Word2Vec, TEXTS, 1, len, checkpoint="run")
    with pytest.raises(TypeError, match="class such as Word2Vec"):
        search(Word2Vec(), TEXTS, 1, len)
    with pytest.raises(TimeoutError, match="seconds"):
        w2v.tune(Word2Vec, TEXTS, validation=len, seconds=0)
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match="extra `tune`"):
        search(Word2Vec, TEXTS, 1, len)
