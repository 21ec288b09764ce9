"""Scoring after each epoch, stopping early, and warm starts."""

import numpy as np
import pytest

from tests.models.tools import (
    MODES,
    On,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    train,
    untrained,
)
from w2v import Doc2Vec, KeyedVectors, Word2Vec

pytestmark = strict_warnings
SCORES = [0.1, float("nan"), 0.5, 0.5, 0.2, 0.9]


def scripted(seen=None):
    """Give the next of SCORES, and note the weights that it was given for."""

    def score(model):
        if seen is not None:
            seen.append(digest(model))
        return SCORES[len(model.validation_history)]

    return score


@pytest.fixture
def pairs(tmp_path):
    rows = [(f"t0w{n}", f"t{n % 2}w{n + 1}", 9 - n % 2 * 8 - n / 99) for n in range(20)]
    (path := tmp_path / "pairs.csv").write_text("".join("{},{},{}\n".format(*row) for row in rows))
    return path


def test_rated_pairs_are_scored_after_each_epoch_and_change_no_weight(pairs):
    seen = []
    note = On(epoch_end=lambda m: seen.append(m.wv.evaluate_word_pairs(pairs, ",")[1][0]))
    model = make("sg", texts(), epochs=3, validation=pairs, callbacks=[note])
    assert model.validation_history == pytest.approx(seen) and seen[-1] > 0.5
    assert digest(model) == digest(make("sg", texts(), epochs=3))
    train(model, texts())
    assert model.validation_history == []


def test_analogies_and_several_files(tmp_path, pairs):
    questions = tmp_path / "questions"
    questions.write_text("".join(f"t0w0 t0w1 t1w{a} t1w{b}\n" for a in range(9) for b in range(9)))
    model, corpus = untrained("sg", texts())
    train(model, corpus, validation=[str(questions), pairs])
    accuracy = model.wv.evaluate_word_analogies(questions)[0]
    spearman = model.wv.evaluate_word_pairs(pairs, ",")[1][0]
    assert accuracy > 0 and model.validation_history[-1] == pytest.approx((accuracy + spearman) / 2)


def test_histories_are_scored_by_hit_rate():
    model = make("cbow", [text[:-1] for text in texts()], validation=iter(texts()))
    assert (
        model.validation_history[-1] == model.evaluate_next_item(texts())["model"]["hit_rate"] > 0
    )


@pytest.mark.parametrize("mode", MODES)
def test_patience_stops_and_keeps_the_best_epoch(mode):
    seen = []
    model = make(mode, texts(), epochs=6, validation=scripted(seen), patience=2)
    assert model.validation_history == pytest.approx(SCORES[:5], nan_ok=True)
    assert model.stopped_early and digest(model) == seen[2] != seen[4]


def test_the_best_epoch_is_kept_even_if_patience_lasts():
    seen = []
    model = make("sg", texts(), epochs=5, validation=scripted(seen), patience=9)
    assert not model.stopped_early and digest(model) == seen[2]


@pytest.mark.parametrize("stop_after", [4, 5])
@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
def test_a_checkpoint_carries_the_scores_and_the_best_weights(tmp_path, mode, stop_after):
    run = {"epochs": 6, "validation": scripted(), "patience": 2, "checkpoint": tmp_path / "run"}
    stop = On(epoch_end=lambda m: len(m.validation_history) == stop_after and m.stop_training())
    make(mode, texts(), **run, callbacks=[stop])
    resumed, whole = make(mode, texts(), **run, resume=True), make(mode, texts(), **run)
    assert digest(resumed) == digest(whole) and len(resumed.validation_history) == 5


def test_the_history_is_saved_and_shown(tmp_path, capsys):
    make("sg", texts(), validation=lambda model: 0.25, progress=True).save(tmp_path / "model")
    assert Word2Vec.load(tmp_path / "model").validation_history == [0.25, 0.25]
    assert "validation 0.2500" in capsys.readouterr().err


def test_mistakes_come_before_any_training(tmp_path, pairs):
    began = On(train_begin=lambda _: pytest.fail("training began"))
    for error, cause, mode, settings in [
        (ValueError, "patience needs", "sg", {"patience": 1}),
        (ValueError, "patience must", "sg", {"patience": 0, "validation": pairs}),
        (FileNotFoundError, "nowhere", "sg", {"validation": tmp_path / "nowhere"}),
        (TypeError, "validation must", "sg", {"validation": 3}),
        (ValueError, "empty", "sg", {"validation": []}),
        (ValueError, "known item", "sg", {"validation": [[1, 2]]}),
        (ValueError, "dbow_words", "dbow", {"validation": pairs}),
    ]:
        with pytest.raises(error, match=cause):
            make(mode, texts(), **settings, callbacks=[began])
    with pytest.raises(ValueError, match="words that the corpus has"):
        make("sg", texts(prefix="other"), validation=pairs, callbacks=[began])
    with pytest.raises(TypeError, match="must return a number"):
        make("sg", texts(), validation=lambda model: None)


NEW = [[*text[:10], "new"] for text in texts()[::4]]  # Of the four topics, only the first.


@pytest.mark.parametrize("form", ["model", "vectors", "saved", "text"])
@pytest.mark.parametrize("mode", ["sg", "cbow-hs", "sg-both", "dm"])
def test_a_warm_start_goes_on_from_every_pretrained_word(tmp_path, mode, form):
    old = make(mode, texts())
    before = digest(old)
    old.save(tmp_path / "saved")
    old.wv.save_word2vec_format(tmp_path / "text")
    init = {"model": old, "vectors": old.wv}.get(form, tmp_path / form)
    model, corpus = untrained(mode, NEW, init=init, min_count=20)
    keys = old.wv.index_to_key
    assert set(model.wv.index_to_key) == {*keys, "new"}
    assert np.array_equal(model.wv[keys], old.wv.vectors)
    has_outputs = form in ("model", "saved")
    if model.negative:
        rows = [model.wv.get_index(key) for key in keys]
        assert np.array_equal(model.syn1neg[rows], old.syn1neg * has_outputs)
    if model.hs and has_outputs:
        assert np.array_equal(model.syn1[: len(keys)], old.syn1)
        assert np.array_equal(*(m.wv.get_vecattr(keys[0], "point") for m in (model, old)))
    train(model, corpus)
    moved = {key for key in keys if (model.wv[key] != old.wv[key]).any()}
    assert moved == {word for text in NEW for word in text} - {"new"}
    assert digest(old) == before
    model.save(tmp_path / "again")
    assert len(type(model).load(tmp_path / "again").wv) == len(keys) + 1


def test_words_that_the_corpus_lacks_are_never_noise():
    old = make("sg", texts())
    model = make("sg", NEW, init=old, ns_exponent=0)
    rows = (m.wv.get_index("t1w0") for m in (model, old))
    assert np.array_equal(model.syn1neg[next(rows)], old.syn1neg[next(rows)])


@pytest.mark.parametrize("mode", ["sg", "cbow", "dm-concat"])
def test_frozen_vectors_stay_and_new_words_join_them(mode):
    old = make("sg", texts(), epochs=10).wv
    model = make(mode, NEW, init=old, freeze=True, epochs=20)
    assert np.array_equal(model.wv[old.index_to_key], old.vectors)
    assert np.linalg.norm(model.wv["new"]) > 0.2
    assert mode != "sg" or model.wv.most_similar("new")[0][0].startswith("t0")


def test_named_documents_go_on_and_numbered_ones_start_afresh():
    documents = [*tagged(texts()[:9]), *tagged(texts()[9:], str)]
    old, model = make("dbow", documents), make("dbow")
    model = Doc2Vec(dm=0, vector_size=16, min_count=1, init=old)
    model.build_vocab(documents)
    assert np.array_equal(model.dv["5"], old.dv["5"]) and (model.dv[5] != old.dv[5]).any()


@pytest.mark.parametrize("corpus", [[["7", "8"]] * 9, [["other", "words"]] * 9])
def test_an_init_that_shares_no_key_is_refused(corpus):
    with pytest.raises(ValueError, match="init"):
        make("sg", corpus, init=make("sg", [[7, 8]] * 9))


def test_patience_needs_a_score_that_is_a_number():
    with pytest.raises(ValueError, match="NaN"):
        make("sg", texts(), epochs=9, validation=lambda _: float("nan"), patience=2)


def test_an_unfit_init_is_refused_before_the_corpus_is_read():
    broken = KeyedVectors(16)
    broken["a"] = np.full(16, np.nan)
    for error, cause, settings in [
        (ValueError, "size 16, but .* of 8.*vector_size=16", {"init": broken, "vector_size": 8}),
        (ValueError, "NaN", {"init": broken}),
        (ValueError, "no vectors", {"init": KeyedVectors(16)}),
        (TypeError, "init must be", {"init": {"a": [1]}}),
        (ValueError, "freeze needs", {"freeze": True}),
    ]:
        with pytest.raises(error, match=cause):
            make("sg", map(pytest.fail, ["the corpus was read"]), **settings)
