"""Corpora that would otherwise give a silently wrong model, or a misleading error."""

import logging
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.models.tools import (
    SMALL,
    STRATEGIES,
    Restartable,
    both_models,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    train,
    untrained,
    write,
)
from w2v import Doc2Vec, Word2Vec
from w2v.models.phrases import Phrases

pytestmark = strict_warnings


@pytest.mark.parametrize("wrap", [list, Restartable])
def test_a_missing_value_in_place_of_a_text_is_named(wrap):
    model, corpus = untrained("cbow", texts(), **STRATEGIES["racing"])
    with pytest.raises(TypeError, match="nan"):
        train(model, wrap([*corpus, float("nan")]))


@pytest.mark.parametrize("mode", ["cbow", "sg-hs", "dm-concat", "cbow-hs-ft"])
@pytest.mark.parametrize(
    "corpus, cause",
    [([], "0 tokens in 0"), ([[], []], "0 tokens in 2"), ([["a", "b"]], "min_count")],
)
def test_an_empty_vocabulary_fails_at_training_with_its_cause(mode, corpus, cause):
    model, corpus = untrained(mode, corpus, min_count=5)
    with pytest.raises(RuntimeError, match=cause):
        train(model, corpus)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_corpus_without_a_known_word_is_an_error_and_changes_nothing(strategy):
    model, _ = untrained("sg", texts(), **STRATEGIES[strategy])
    before = digest(model)
    for corpus in texts(prefix="other"), []:
        with pytest.raises(RuntimeError, match="no token of the vocabulary"):
            train(model, corpus)
    assert digest(model) == before


@both_models
@pytest.mark.parametrize("sentence", ["the cat sat", "吾輩は猫である名前はまだ無い"])
def test_unsplit_sentences_are_refused(mode, sentence):
    with pytest.raises((RuntimeError, ValueError), match="Split each"):
        make(mode, [[sentence]] * 9)


def test_only_training_needs_two_tokens_in_a_text():
    model = make("sg")
    model.build_vocab([["a"], ["b"]])
    assert train(model, [["a", "b"]] * 9) == (36, 36)


@pytest.mark.parametrize("kind", [list, iter, Restartable, pd.Series])
def test_sentences_that_are_strings_are_refused(kind):
    sentences = [" ".join(words) for words in texts(9)]
    for learn in Word2Vec, Phrases, make("sg", texts(), hs=1).score:
        with pytest.raises(TypeError, match=r"text\.split"):
            learn(kind(sentences))
    with pytest.raises(TypeError, match=r"text\.split"):
        Doc2Vec(kind(tagged(sentences)))


def test_a_string_without_spaces_is_a_text_of_characters():
    with pytest.warns(UserWarning, match="its characters"):
        assert set(make("sg", ["abc", "cab"]).wv.index_to_key) == set("abc")


def test_unsegmented_text_is_refused_although_a_heading_repeats(tmp_path):
    letters = np.random.default_rng(0).integers(0x4E00, 0x4F00, (300, 20))
    lines = [["".join(map(chr, row))] for row in letters] + [["chapter", "one"]] * 9
    with pytest.raises(ValueError, match="segmenter"):
        Word2Vec(corpus_file=write(tmp_path / "corpus", lines), tokenize=True)


@pytest.mark.parametrize("kind", [list, iter, Restartable])
def test_records_are_refused(kind):
    with pytest.raises(TypeError, match=r"the cat.*TextColumn"):
        make("sg", kind([{"id": 7, "text": "the cat"}] * 9))


@pytest.mark.parametrize(
    "corpus",
    [
        [["a", "b", None]] * 9,
        [["a", "b", float("nan")] for _ in range(9)],
        [["a", "b", pd.NA]] * 9,
        [[1, 2, -1]] * 9,
        np.array([[1, 2, -1]] * 9),
        np.array([[1, 2, np.nan]] * 9),
        np.array([["a", "b", "", ""]] * 9),
        pd.DataFrame([["a", "b"], ["a", None]] * 9).to_numpy(),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"max_vocab_size": 100}])
def test_padding_is_skipped_and_counted(corpus, settings):
    with pytest.warns(UserWarning, match="Skipped (9|18) tokens .*padding"):
        model = Word2Vec(corpus, min_count=1, sample=0, **settings)
    assert model.wv.index_to_key in (["a", "b"], ["b", "a"], [1, 2], [2, 1])


@pytest.mark.parametrize(
    "corpus",
    [
        [["new york", "boston"], ["new york"]] * 9,
        [[-3, -2, -1, 0]] * 9,
        np.array([[-3, -2, -1, 0]] * 9),
        [Counter("abca")] * 9,
        [[("a", 1), ("b", 2), 0.5, 1j]] * 9,
    ],
)
def test_unusual_but_sound_texts_get_no_warning(corpus):
    assert len(Word2Vec(corpus, min_count=1, sample=0).wv) > 1


def test_masked_entries_are_skipped():
    walks = np.ma.masked_equal([[1, 2, 3], [2, 1, -1]] * 9, -1)
    expected = digest(make("sg", [[1, 2, 3], [2, 1]] * 9))
    for corpus in walks, list(walks), iter(walks):
        assert digest(Word2Vec(corpus, vector_size=16, sg=1, **SMALL)) == expected
    assert Doc2Vec(tagged(walks), **SMALL).corpus_total_words == 45


def test_subsampling_is_blamed_only_when_it_is_the_cause(caplog):
    with caplog.at_level(logging.WARNING):
        model = Word2Vec([["a"] * 9], epochs=1, sample=1e-9)
    assert "subsampling" in caplog.messages[0]
    with pytest.raises(RuntimeError, match="no token of the vocabulary"):
        train(model, [["unknown"]])
    with pytest.raises(RuntimeError, match="subsampling"):
        Word2Vec([["a"] * 2000], epochs=1, sample=1e-15)
