"""A run needs only a parameters, a corpus, a config and hooks: no model."""

import copy
import inspect
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest

from w2v import Doc2Vec, Word2Vec
from w2v._training.architecture import Architecture
from w2v._training.checkpoint import Position
from w2v._training.config import SETTINGS, Config
from w2v._training.parameters import TARGETS, WORDS, Parameters
from w2v._training.run import Hooks, Run
from w2v._training.weights import initial_vectors
from w2v._vocab.tables import VocabTables
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus
from w2v.corpus._source import Reader, Source

TEXTS = np.random.default_rng(0).integers(10, size=(400, 10)) + np.arange(400)[:, None] % 3 * 10
CONFIG = Config(vector_size=8, sg=1, epochs=3, workers=1, compute_loss=True)


def new_network():
    tables = VocabTables(np.full(30, 100), np.full(30, 2**32 - 1, np.uint32), np.ones(30), None)
    weights = {WORDS: initial_vectors(30, 8, 1), TARGETS: np.zeros((30, 8), np.float32)}
    return Parameters(Architecture.of(CONFIG), tables, weights)


def execute(parameters, hooks, position, config=CONFIG):
    corpus = open_corpus(TEXTS, None, ReadOptions())
    corpus.bind({word: word for word in range(30)}, None, Length())
    return Run(parameters, corpus, config, hooks).execute(position)


class Recorder(Hooks):
    def __init__(self, stop_after=None):
        self.events, self.saved, self.stop_after = [], [], stop_after

    def notify(self, event):
        self.events.append(event)

    def should_stop(self):
        return self.events.count("on_epoch_end") == self.stop_after

    def save(self, position, is_last):
        self.saved.append(copy.deepcopy(position))


def test_it_trains_every_token_and_tells_its_hooks():
    hooks, position = Recorder(), Position(seed=1)
    totals = execute(new_network(), hooks, position)
    assert totals.raw_words == totals.trained_words == 3 * TEXTS.size
    assert hooks.events == ["on_train_begin", *["on_epoch_begin", "on_epoch_end"] * 3]
    assert position.losses[-1] < position.losses[0] and not hooks.saved


def test_a_saved_position_and_the_weights_are_enough_to_go_on():
    whole, parts, hooks = new_network(), new_network(), Recorder(stop_after=1)
    execute(whole, Hooks(), Position(seed=1))
    execute(parts, hooks, Position(seed=1), replace(CONFIG, checkpoint="unused"))
    assert [position.epoch for position in hooks.saved] == [1]
    execute(parts, Hooks(), hooks.saved[0])
    assert np.array_equal(whole.weights[WORDS], parts.weights[WORDS])


def test_hooks_may_change_the_rate():
    parameters = new_network()

    class Freeze(Hooks):
        def notify(self, event):
            return parameters, replace(CONFIG, alpha=0, min_alpha=0)

    execute(parameters, Freeze(), Position(seed=1))
    assert not parameters.weights[TARGETS].any()


def test_the_config_is_frozen_and_its_errors_name_the_setting():
    with pytest.raises(FrozenInstanceError):
        CONFIG.window = 3
    with pytest.raises(ValueError, match="negative must be") as raised:
        Config(negative=-1)
    assert raised.value.args[0].setting == "negative"


def test_the_constructors_have_the_configs_defaults():
    parameters = {**inspect.signature(Doc2Vec).parameters, **inspect.signature(Word2Vec).parameters}
    defaults = {name: p.default for name, p in parameters.items() if name in SETTINGS}
    assert defaults == {name: SETTINGS[name].default for name in defaults}
    assert len(defaults) > 30


def test_a_source_that_only_yields_its_texts_trains_as_a_list_does():
    class Rows(Source):
        def texts(self):
            return iter(TEXTS.tolist())

    class Table(Reader):
        def _source(self, tagged):
            return Rows(tagged)

    assert list(Table()) == TEXTS.tolist()
    own, listed = (Word2Vec(corpus, workers=1).wv.vectors for corpus in (Table(), TEXTS.tolist()))
    assert np.array_equal(own, listed)
