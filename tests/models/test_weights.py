"""Weights that users lock, assign, map or extend by an update."""

import copy

import numpy as np
import pytest

from tests.models.tools import (
    DOCUMENT_MODES,
    SMALL,
    digest,
    make,
    strict_warnings,
    suited,
    texts,
    train,
    untrained,
    write,
)
from w2v import Word2Vec
from w2v._vocab import seen_words
from w2v.corpus import _reading as reading
from w2v.models.doc2vec import TaggedDocument

pytestmark = strict_warnings


@pytest.mark.parametrize(
    "strategy", [{}, {"workers": 4}, {"workers": 4, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("mode", ["sg", "cbow-hs", "dbow-words", "dm", "dm-concat"])
def test_locked_rows_stay_and_the_others_move(mode, strategy, monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    model, corpus = untrained(mode, texts(), batch_words=100, **strategy)
    tables = [model.wv, model.dv] if mode in DOCUMENT_MODES else [model.wv]
    for every, table in enumerate(tables, 2):
        table.vectors_lockf = (np.arange(len(table)) % every > 0).astype(np.float32)
    before = [table.vectors.copy() for table in tables]
    train(model, corpus)
    for table, start in zip(tables, before, strict=True):
        assert ((table.vectors != start).any(axis=1) == table.vectors_lockf).all()


def test_new_words_are_unlocked_after_an_update():
    model = make("sg", texts())
    old = model.wv.vectors.copy()
    model.wv.vectors_lockf = np.zeros(len(old), np.float32)
    more = texts() + texts(prefix="new")
    model.build_vocab(more, update=True)
    before = model.wv.vectors.copy()
    train(model, more)
    assert np.array_equal(model.wv.vectors[: len(old)], old)
    assert (model.wv.vectors != before)[len(old) :].any(axis=1).all()


@pytest.mark.parametrize("mode", ["sg-hs", "cbow-hs", "cbow-hs-ft"])
def test_an_update_keeps_what_hierarchical_softmax_learned(mode):
    old, new = texts(), texts(prefix="new")
    model = make(mode, old, epochs=10)
    learned = model.score(old).sum()
    model.build_vocab(new, update=True)
    assert model.score(old).sum() == pytest.approx(learned, 0.02)
    unlearned = model.score(new).sum()
    train(model, new)
    assert model.score(new).sum() > 0.7 * unlearned
    codes = [model.wv.get_vecattr(word, "code") for word in model.wv.index_to_key]
    assert sum(0.5 ** len(code) for code in codes) == 1  # still one whole tree


@pytest.mark.parametrize("mode", ["sg", "cbow-hs", "dm", "dm-concat", "cbow-hs-ft"])
def test_reset_from_trains_as_a_fresh_model_and_leaves_the_other_alone(mode):
    other = make("dbow" if mode in DOCUMENT_MODES else "cbow", texts(), vector_size=8)
    before, keys = digest(other), list(other.wv.index_to_key)
    model = make(mode)
    model.reset_from(other)
    train(model, suited(mode, texts()))
    assert digest(model) == digest(make(mode, texts()))
    assert digest(other) == before and other.wv.index_to_key == keys


def test_a_table_of_negatives_that_is_edited_in_place_is_used():
    model = make("sg", texts())
    other = copy.deepcopy(model)
    model.cum_table[:] = other.cum_table = untrained("sg", texts(), ns_exponent=0)[0].cum_table
    for each in (model, other):
        train(each, texts())
    assert digest(model) == digest(other)


def test_an_objective_can_be_switched_on_after_training():
    model = make("sg", texts())
    model.hs = 1
    train(model, texts())
    assert model.syn1.any() and np.isfinite(model.score(texts(2))).all()


@pytest.mark.parametrize("mode", ["sg-both", "sg-both-ft"])
def test_a_key_added_by_hand_is_trained(mode):
    model = make(mode, texts())
    model.wv.add_vectors(["extra"], np.full((1, 16), 0.01))
    assert train(model, [["extra", *words] for words in texts()]) == (8400, 8400)
    assert (model.wv["extra"] != np.float32(0.01)).all()


@pytest.mark.parametrize("mode", ["sg-both", "dm", "sg-both-ft"])
def test_a_mapped_model_trains_a_copy(tmp_path, mode):
    model, corpus = untrained(mode, texts())
    model.save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    mapped = type(model).load(tmp_path / "model", mmap="r")
    for each in (model, mapped):
        train(each, corpus)
    assert digest(mapped) == digest(model) and (tmp_path / "model").read_bytes() == saved


@pytest.mark.parametrize("change", [np.float64, np.asfortranarray])
def test_assigned_weights_are_converted(change):
    model, corpus = untrained("sg", texts())
    model.wv.vectors, model.syn1neg = change(model.wv.vectors), change(model.syn1neg)
    model.wv.vectors_lockf = np.ones(len(model.wv))
    train(model, corpus)
    assert digest(model) == digest(make("sg", texts()))


def test_weights_that_cannot_be_trained_are_refused():
    model, corpus = untrained("sg", texts())
    model.wv.vectors[7, 3] = np.nan
    with pytest.raises(ValueError, match="Row 7 of vectors"):
        train(model, corpus)
    model.wv.vectors = np.zeros((len(model.wv), 8), np.float32)
    with pytest.raises(ValueError, match="do not fit"):
        train(model, corpus)


def test_vectors_from_a_file_cannot_stand_in_for_a_vocabulary(tmp_path):
    model = make("sg", texts())
    model.wv.save_word2vec_format(tmp_path / "vectors")
    model.wv = type(model.wv).load_word2vec_format(tmp_path / "vectors")
    with pytest.raises(ValueError, match="intersect_word2vec_format"):
        train(model, texts())


def test_a_model_too_large_for_memory_is_refused_before_allocating(monkeypatch):
    monkeypatch.setattr("w2v._system.memory.memory_limit", lambda: 10**6)
    with pytest.raises(MemoryError, match="min_count"):
        make("cbow", texts(), vector_size=10_000)
    with pytest.raises(MemoryError, match="integer tag"):
        make("dm", [TaggedDocument(["a"], [10**12])])


def test_updating_an_emptied_vocabulary_blames_min_count():
    model = Word2Vec()
    model.build_vocab([["a", "b"]])
    with pytest.raises(RuntimeError, match="min_count"):
        model.build_vocab([["a"] * 9], update=True)


@pytest.mark.parametrize("form", ["list", "generator", "file", "matrix"])
def test_a_small_update_builds_no_table_of_the_vocabulary(form, tmp_path, monkeypatch):
    model, key = Word2Vec(**SMALL), int if form == "matrix" else str
    model.build_vocab_from_freq({key(n): 5000 - n for n in range(5000)})
    text = [[key(n) for n in range(10, 30)]]
    forms = {"list": list, "generator": iter, "matrix": np.array}

    def update():
        before = model.syn1neg.copy()
        given = {"corpus_file": write(tmp_path / "c", text)} if form == "file" else {}
        train(model, None if given else forms[form](text), **given, total_words=20)
        return set(np.flatnonzero((before != model.syn1neg).any(axis=1)))

    for module in reading, seen_words:
        monkeypatch.setattr(module, "frozen_table", None)
    assert update() >= set(range(10, 30))
    model.wv.key_to_index[key(10)] = 4999  # An edit in place is seen.
    assert 4999 in update()
