"""A user's iterable is read until it has repeated itself, and trains as if it were always read."""

import io
import random

import numpy as np
import pytest

from w2v import Doc2Vec, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.doc2vec import TaggedDocument

TEXTS = (np.random.default_rng(0).zipf(1.3, (1000, 10)) % 300).astype(str).tolist()
SMALL = {"vector_size": 8, "workers": 1, "batch_words": 700}


class Passes:
    """Yields what `change` makes of the texts for each pass, and notes which are read whole."""

    def __init__(self, change=lambda number, texts: texts):
        self.change, self.whole = change, []

    def __iter__(self):
        self.whole.append(False)
        yield from self.change(len(self.whole) - 1, TEXTS)
        self.whole[-1] = True


def tagged(number, texts):
    return [TaggedDocument(text, [at, f"group{at % 3}"]) for at, text in enumerate(texts)]


def shuffled(number, texts):
    return random.Random(number).sample(texts, len(texts))


def new_ending(number, texts):
    return [*texts[:-1], texts[number]]


def new_last_tag(number, texts):
    return [*tagged(number, texts), TaggedDocument(texts[0], [number])]


def later_reversed(number, texts):
    return texts if number < 4 else texts[::-1]


@pytest.mark.parametrize("memory_budget", [0, 2**30])
@pytest.mark.parametrize(
    ("model", "change", "whole"),
    [
        (Word2Vec, lambda number, texts: texts, "yy...."),
        (Doc2Vec, tagged, "yy...."),
        (Word2Vec, shuffled, "yyyyyy"),
        (Word2Vec, new_ending, "yyyyyy"),
        (Doc2Vec, new_last_tag, "yyyyyy"),
        (Word2Vec, later_reversed, "yy..yy"),
    ],
)
def test_the_model_is_that_of_reading_every_pass(model, change, whole, memory_budget):
    corpus, always = Passes(change), Passes(change)
    found = model(corpus, epochs=5, memory_budget=memory_budget, **SMALL)
    expected = model(always, epochs=5, cache_corpus=False, **SMALL)
    assert corpus.whole == [mark == "y" for mark in whole] and always.whole == [True] * 6
    np.testing.assert_array_equal(found.wv.vectors, expected.wv.vectors)


def test_the_vocabularys_pass_counts_in_a_later_call():
    corpus, model = Passes(), Word2Vec(**SMALL)
    model.build_vocab(corpus)
    model.train(corpus, total_examples=len(TEXTS), epochs=4)
    assert corpus.whole == [True, True, False, False, False]


def test_a_callback_could_change_the_texts():
    Word2Vec(corpus := Passes(), callbacks=[CallbackAny2Vec()], **SMALL)
    assert corpus.whole == [True] * 6


@pytest.mark.parametrize("epochs", range(1, 6))
def test_a_file_that_is_rewound_only_at_its_end_loses_nothing(epochs):
    class Lines:
        file = io.StringIO("".join(" ".join(text) + "\n" for text in TEXTS))

        def __iter__(self):
            for line in self.file:
                yield line.split()
            self.file.seek(0)

    found = Word2Vec(Lines(), epochs=epochs, **SMALL)
    assert list(Lines()) == TEXTS
    expected = Word2Vec(Lines(), epochs=epochs, cache_corpus=False, **SMALL)
    np.testing.assert_array_equal(found.wv.vectors, expected.wv.vectors)
