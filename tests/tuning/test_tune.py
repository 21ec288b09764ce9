"""The search for settings. Trials are ended by a count, since the machine's pace varies."""

import itertools
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import w2v
from w2v import Doc2Vec, FastText, Node2Vec, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec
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


def test_it_starts_from_the_chosen_settings_and_returns_the_best_so_far_on_ctrl_c():
    passes = []

    class Corpus:
        def __iter__(self):
            passes.append(1)
            return iter(TEXTS)

    result = search(Word2Vec, Corpus(), 12, lambda model: -abs(model.window - 9), epochs=4)
    chosen = w2v.train(TEXTS, epochs=4, **SMALL).chosen_settings
    assert result.trials[0].settings == chosen | {"window": 5, "negative": 5, "ns_exponent": 0.75}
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


def tuned_on_ratings(tmp_path, ratings, **fixed):
    """Search among eight models, on pairs of words whose ratings the function gives."""

    class Counted(Word2Vec):
        def train(self, *arguments, **keywords):
            if next(trials) == 8:
                raise KeyboardInterrupt
            return super().train(*arguments, **keywords)

    trials, texts = itertools.count(), [[f"w{item}" for item in text] for text in TEXTS]
    pairs = [(a, b) for a in range(81) for b in range(a) if a // 9 == b // 9 or (a + b) % 9 == 0]
    (path := tmp_path / "pairs").write_text(
        "".join(f"w{a} w{b} {ratings(a, b)}\n" for a, b in pairs)
    )
    return w2v.tune(Counted, texts, validation=path, seconds=600, **SMALL, **fixed)


def test_a_winner_by_chance_is_not_returned(tmp_path):
    random = np.random.default_rng(0)
    result = tuned_on_ratings(tmp_path, lambda a, b: random.random(), epochs=20)
    assert result.best.score > result.trials[0].score == result.score
    assert result.settings == result.trials[0].settings


def test_a_winner_that_is_better_on_the_held_out_items_is_returned(tmp_path):
    result = tuned_on_ratings(tmp_path, lambda a, b: int(a // 9 == b // 9), defaults="gensim")
    assert result.settings == result.best.settings
    assert result.held_out_score > result.trials[0].held_out_score + 0.2


def test_the_training_log_is_refused_as_the_validation():
    frame = pd.DataFrame([(user, item) for user, text in enumerate(TEXTS) for item in text])
    events = w2v.Events(frame, by=0, item=1)
    with pytest.raises(ValueError, match="without_last"):
        w2v.tune(Word2Vec, events, validation=events, seconds=600, **SMALL)


def test_a_trial_that_diverges_has_failed_and_the_search_goes_on():
    class Fragile(Word2Vec):
        def train(self, *arguments, **keywords):
            return super().train(
                *arguments, **keywords, start_alpha=1e4 if self.chosen_settings else None
            )

    result = search(Fragile, TEXTS, 2, lambda model: 1, sample=0, epochs=2)
    assert result.trials[0].state == "failed" and result.best.state == "complete"


def test_time_running_out_stops_a_trial_in_its_course(monkeypatch):
    stopped, first_reading = threading.Event(), iter([0])

    def clock():  # It stands just before the deadline until the timer has gone off.
        return next(first_reading, 601 if stopped.is_set() else 599.9)

    class Slow(Word2Vec):
        def stop_training(self):
            super().stop_training()
            stopped.set()

    monkeypatch.setattr("w2v._tuning.search.monotonic", clock)
    with pytest.warns(UserWarning, match="seconds were too few"):
        result = search(Slow, TEXTS, 1, lambda model: stopped.wait(600))
    assert [trial.state for trial in result.trials] == ["stopped"] and result.model.stopped_early


def test_epochs_are_limited_so_that_several_trials_fit(monkeypatch):
    class Clock(CallbackAny2Vec):
        now = 0

        def on_epoch_end(self, model):
            Clock.now += 100

    class Timed(Word2Vec):
        def train(self, *arguments, callbacks, **keywords):
            return super().train(*arguments, callbacks=[*callbacks, Clock()], **keywords)

    monkeypatch.setattr("w2v._tuning.search.monotonic", lambda: Clock.now)
    result = w2v.tune(
        Timed, TEXTS, validation=lambda _: 1, seconds=3000, defaults="gensim", **SMALL
    )
    assert isinstance(result, w2v.Tuned) and isinstance(result.best, w2v.Trial)
    assert max(trial.settings["epochs"] for trial in result.trials) == 5
    assert len(result.trials) > 6 and Clock.now <= 3100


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
    with pytest.raises(RuntimeError, match="vocabulary is empty"):
        w2v.tune(Word2Vec, TEXTS, validation=TEXTS, seconds=600, min_count=999)
    with pytest.raises(TypeError, match="validation is needed"):
        w2v.tune(Word2Vec, TEXTS, validation=None, seconds=600)
    with pytest.raises(TimeoutError, match="seconds"):
        w2v.tune(Word2Vec, TEXTS, validation=len, seconds=0)
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match="extra `tune`"):
        search(Word2Vec, TEXTS, 1, len)
