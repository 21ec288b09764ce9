"""A run needs only parameters, a corpus and a config: no model."""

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
from w2v._training.run import Event, Run
from w2v._training.weights import initial_vectors
from w2v._vocab.tables import VocabTables
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus

TEXTS = np.random.default_rng(0).integers(10, size=(400, 10)) + np.arange(400)[:, None] % 3 * 10
CONFIG = Config(vector_size=8, sg=1, epochs=3, workers=1, compute_loss=True)


def new_parameters():
    tables = VocabTables(np.full(30, 100), np.full(30, 2**32 - 1, np.uint32), np.ones(30), None)
    weights = {WORDS: initial_vectors(30, 8, 1), TARGETS: np.zeros((30, 8), np.float32)}
    return Parameters(Architecture.of(CONFIG), tables, weights)


def new_run(parameters, position, config=CONFIG, **options):
    corpus = open_corpus(TEXTS, None, ReadOptions())
    corpus.bind({word: word for word in range(30)}, None, Length())
    return Run(parameters, corpus, config, position, **options)


def test_it_trains_every_token_and_yields_around_each_epoch():
    run = new_run(new_parameters(), Position(seed=1))
    assert list(run.events()) == [Event.EPOCH_BEGIN, Event.EPOCH_END] * 3
    assert run.totals().raw_words == run.totals().trained_words == 3 * TEXTS.size
    assert run.position.losses[-1] < run.position.losses[0]


def test_a_saved_position_and_the_weights_are_enough_to_go_on():
    whole, parts, position = new_parameters(), new_parameters(), Position(seed=1)
    list(new_run(whole, Position(seed=1)).events())
    config = replace(CONFIG, checkpoint="unused")
    run = new_run(parts, position, config, stop_requested=lambda: position.epoch == 1)
    saved = [copy.deepcopy(position) for event in run.events() if event is Event.CHECKPOINT]
    assert [each.epoch for each in saved] == [1]
    list(new_run(parts, saved[0]).events())
    assert np.array_equal(whole.weights[WORDS], parts.weights[WORDS])


def test_the_learning_rate_may_be_changed_at_an_event():
    parameters = new_parameters()
    run = new_run(parameters, Position(seed=1))
    for _ in run.events():
        run.continue_with(parameters, replace(CONFIG, alpha=0, min_alpha=0))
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
