"""Corpora that are iterators, or that hold them."""

import pytest

from tests.models.tools import (
    On,
    Restartable,
    both_models,
    digest,
    make,
    strict_warnings,
    suited,
    texts,
    train,
    untrained,
)

pytestmark = strict_warnings


class Rewinding:
    def __init__(self, items):
        self.items, self.passes = items, 0

    def __iter__(self):
        self.at = 0
        return self

    def __next__(self):
        if self.at == len(self.items):
            self.passes += 1
            raise StopIteration
        self.at += 1
        return self.items[self.at - 1]


class StartsAgainAtItsEnd(Rewinding):
    at = 0

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return super().__next__()
        except StopIteration:
            self.at = 0
            raise


class OneShot(Rewinding):
    at = 0

    def __iter__(self):
        return self


def lazily(mode, corpus):
    return suited(mode, [words if n < 3 else map(str, words) for n, words in enumerate(corpus)])


@both_models
@pytest.mark.parametrize("kind", [Rewinding, StartsAgainAtItsEnd])
def test_an_iterator_that_rewinds_is_read_every_epoch(mode, kind):
    corpus = kind(suited(mode, texts()))
    model = make(mode, corpus, epochs=3)
    assert corpus.passes == 4
    assert digest(model) == digest(make(mode, Restartable(corpus.items), epochs=3))
    corpus.items = corpus.items[:10]
    assert train(model, corpus, total_examples=10) == (600, 600)
    assert corpus.passes >= 7


def test_a_long_rewinding_iterator_is_not_rewound_within_a_pass():
    assert make("sg", Rewinding(texts(5000))).corpus_total_words == 100_000


def test_a_later_call_reads_what_a_rewinding_iterator_holds_by_then():
    model, corpus = make("sg"), Rewinding(texts())
    model.build_vocab(corpus)
    corpus.items = corpus.items[:10]
    assert train(model, corpus, total_examples=10) == (400, 400)


@both_models
def test_a_users_one_shot_iterator_is_still_read_once(mode):
    model, corpus = untrained(mode, texts())
    train(model, OneShot(corpus))
    assert digest(model) == digest(make(mode, OneShot(corpus))) == digest(make(mode, corpus))


@both_models
def test_texts_that_are_iterators_train_as_lists_do(mode):
    expected = digest(make(mode, texts()))
    model, corpus = make(mode), lazily(mode, texts())
    model.build_vocab(corpus)
    train(model, corpus)
    assert digest(model) == expected
    assert digest(make(mode, tuple(lazily(mode, texts())), callbacks=[On()])) == expected


def test_spent_texts_are_an_error():
    with pytest.raises(ValueError, match="its texts are iterators"):
        make("sg", Restartable([map(str, words) for words in texts()]))


@pytest.mark.parametrize("kind", [list, Restartable])
def test_a_new_corpus_is_not_paced_by_the_length_of_an_old_one(kind):
    model = make("sg", epochs=1)
    model.build_vocab(kind(texts(length=200)))
    train(model, kind(texts(length=20)), callbacks=[On()])
    assert model.min_alpha_yet_reached == pytest.approx(model.min_alpha)
