"""The loss that a model reports."""

import math
import warnings

import numpy as np
import pytest

from tests.models.tools import (
    MODES,
    On,
    digest,
    make,
    strict_warnings,
    texts,
    train,
    untrained,
)

pytestmark = strict_warnings

FROZEN = {"alpha": 0, "min_alpha": 0}


@pytest.mark.parametrize(
    "strategy", [{}, {"workers": 4}, {"workers": 4, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("mode", MODES)
def test_the_loss_is_the_sum_over_every_pair(mode, strategy, monkeypatch):
    warnings.filterwarnings("ignore", ".*still random")
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    corpus = texts(400, 10, topics=40)
    settings = {"window": 2, "shrink_windows": False, "batch_words": 100, "compute_loss": True}
    model = make(mode, corpus, ns_exponent=0, **settings, **FROZEN, **strategy)
    # Output weights stay zero, so each pair of an input and an output costs log 2.
    neighbours = np.array([2, 3, 4, 4, 4, 4, 4, 4, 3, 2])
    inputs = neighbours if mode.startswith("sg") else 1 + neighbours * (mode == "dbow-words")
    outputs = np.full((400, 10), model.negative + 1 if model.negative else 0)
    if model.hs:
        outputs += [[len(model.wv.get_vecattr(word, "code")) for word in text] for text in corpus]
    epoch = math.log(2) * (inputs * outputs).sum()
    close = 0.01 if model.negative else 1e-5  # a negative that is the word itself is left out
    assert model.get_latest_training_loss() == pytest.approx(2 * epoch, close)
    assert model.loss_history == pytest.approx([epoch / 4000] * 2, close)


def test_the_loss_is_cumulative_within_a_call_and_falls():
    seen = []
    note = On(epoch_end=lambda model: seen.append(model.get_latest_training_loss()))
    model = make("sg", texts(), epochs=4, compute_loss=True, callbacks=[note])
    assert model.loss_history == pytest.approx(np.diff([0, *seen]) / 4000)
    assert model.loss_history[-1] < 0.9 * model.loss_history[0]
    train(model, texts(), epochs=1)
    assert model.loss_history == [model.get_latest_training_loss() / 4000]


def test_a_badly_wrong_prediction_counts_in_full_past_the_reach_of_float32():
    model, corpus = untrained("cbow-hs", [["a", "b"] * 50] * 40, epochs=1, **FROZEN)
    model.wv.vectors[:], model.syn1[:] = 1, 1  # every score is 16: right for one word only
    train(model, corpus, compute_loss=True)
    assert model.get_latest_training_loss() == pytest.approx(2000 * 16, 1e-5)


@pytest.mark.parametrize("mode", ["sg", "dm-hs", "cbow-ft"])
def test_asking_for_the_loss_changes_no_weight(mode):
    plain, measured = make(mode, texts()), make(mode, texts(), compute_loss=True)
    assert digest(plain) == digest(measured)
    assert (plain.get_latest_training_loss(), plain.loss_history) == (0, [])


def test_progress_goes_to_standard_error_and_records_the_loss(capsys):
    model = make("cbow", texts(), progress=True)
    assert len(model.loss_history) == 2 and not capsys.readouterr().out


def test_a_callback_may_reset_the_running_loss():
    seen = []

    def note(model):
        seen.append(model.get_latest_training_loss())
        model.running_training_loss = 0

    model = make("sg", texts(), epochs=3, compute_loss=True, callbacks=[On(epoch_end=note)])
    assert seen == pytest.approx([4000 * loss for loss in model.loss_history])
