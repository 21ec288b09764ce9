"""Callbacks, and stopping or interrupting a run."""

import _thread
import copy
import gc
import io
import threading

import numpy as np
import pytest

from tests.models.tools import (
    STRATEGIES,
    On,
    Restartable,
    Unreadable,
    digest,
    make,
    strict_warnings,
    suited,
    texts,
    train,
    untrained,
    w2v_threads,
)
from w2v import Word2Vec

pytestmark = strict_warnings


@pytest.fixture
def no_collections():
    """Python drops an interrupt that lands in a collector's callback, and Hypothesis has one."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("mode", ["cbow", "dm", "sg-ft"])
def test_callbacks_run_in_order_on_the_calling_thread_and_change_nothing(mode):
    events = []

    def note(event):
        return lambda model: events.append((event, threading.get_ident()))

    names = ["train_begin", "epoch_begin", "epoch_end", "train_end"]
    model = make(mode, texts(), callbacks=[On(**{name: note(name) for name in names})])
    expected = ["train_begin", *["epoch_begin", "epoch_end"] * 2, "train_end"]
    assert events == [(event, threading.get_ident()) for event in expected]
    assert digest(model) == digest(make(mode, texts()))


@pytest.mark.parametrize("mode", ["cbow", "dm", "sg-ft"])
def test_a_callback_may_query_save_and_copy(mode):
    copies = []

    def use(model):
        vectors = getattr(model, "dv", model.wv)
        vectors.fill_norms()
        assert vectors.norms == pytest.approx(np.linalg.norm(vectors.vectors, axis=1))
        model.save(file := io.BytesIO())
        copies.extend([type(model).load(io.BytesIO(file.getvalue())), copy.deepcopy(model)])

    model = make(mode, texts(), callbacks=[On(epoch_end=use)])
    assert [digest(each) == digest(model) for each in copies] == [False, False, True, True]


def test_a_callback_may_replace_weights_and_steer_the_rate():
    def freeze(model):
        model.wv.vectors = np.full_like(model.wv.vectors, 0.01)
        model.alpha = model.min_alpha = 0

    def replace(model):
        model.wv.vectors = np.full_like(model.wv.vectors, 0.01)

    for hook, trained in [(freeze, False), (replace, True)]:
        model = make("sg", texts(), callbacks=[On(epoch_begin=hook)])
        assert (model.wv.vectors != np.float32(0.01)).any() == trained


@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
def test_a_callback_stops_training_early(mode):
    model, corpus = untrained(mode, texts(), epochs=5, compute_loss=True)
    ended = []
    stop = On(epoch_end=lambda model: model.stop_training(), train_end=ended.append)
    assert train(model, corpus, callbacks=[stop]) == (4000, 4000)
    assert model.stopped_early and len(model.loss_history) == 1 and ended == [model]
    assert train(model, corpus) == (20_000, 20_000) and not model.stopped_early


@pytest.mark.parametrize(
    "strategy", [{}, {"workers": 2}, {"workers": 4, "deterministic": True}], ids=str
)
def test_training_can_be_stopped_within_an_endless_epoch(strategy):
    model, corpus = untrained("sg", texts(), batch_words=100, **strategy)

    class Endless:
        def __iter__(self):
            yield from corpus * 20
            model.stop_training()
            while True:
                yield from corpus

    trained, offered = train(model, Endless())
    assert model.stopped_early and trained == offered > 0 and model.syn1neg.any()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
def test_an_error_on_a_later_pass_reaches_the_caller(mode, strategy):
    class Failing(Restartable):
        def __iter__(self):
            yield from super().__iter__()
            if self.passes == 3:
                raise KeyError("the database went away")

    with pytest.raises(KeyError, match="went away"):
        make(mode, Failing(suited(mode, texts())), **STRATEGIES[strategy])


@pytest.mark.parametrize("event", ["train_begin", "epoch_begin", "epoch_end", "train_end"])
def test_an_error_in_a_callback_reaches_the_caller_and_training_can_go_on(event):
    model, corpus = untrained("sg", texts(), **STRATEGIES["racing"])
    with pytest.raises(ZeroDivisionError):
        train(model, corpus, callbacks=[On(**{event: lambda model: 1 / 0})])
    assert train(model, corpus) == (8000, 8000)


def test_an_error_on_a_worker_thread_reaches_the_caller():
    class Failing(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            raise LookupError("in a job")

    with pytest.raises(LookupError, match="in a job"):
        Failing(texts(), **STRATEGIES["racing"])


@pytest.mark.parametrize("callbacks", [On(), [print], [On]], ids=["bare", "function", "class"])
def test_what_is_not_a_list_of_callbacks_is_refused_before_any_work(callbacks):
    with pytest.raises(TypeError, match="callbacks"):
        Word2Vec(Unreadable(), callbacks=callbacks)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("wrap", [list, Restartable])
@pytest.mark.usefixtures("no_collections")
def test_ctrl_c_stops_a_long_job_and_the_model_can_be_saved(tmp_path, strategy, wrap):
    heavy = {"vector_size": 512, "window": 200, "negative": 200, "alpha": 1e-4}
    text = [f"w{i // 500}" for i in range(200_000)]  # minutes of work
    model, corpus = untrained("sg", [text], **STRATEGIES[strategy] | heavy)
    before = model.wv.vectors.copy()
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        train(model, wrap(corpus), callbacks=[On(epoch_begin=lambda model: timer.start())])
    timer.join()
    assert not w2v_threads()
    assert (model.wv.vectors != before).any(axis=1).mean() < 0.1
    model.save(tmp_path / "model")
    assert digest(Word2Vec.load(tmp_path / "model")) == digest(model)


def test_a_rule_and_callbacks_of_the_constructor_serve_later_calls():
    epochs = []
    model = make(
        "sg", trim_rule=lambda word, *_: word == "t0w0", callbacks=[On(epoch_end=epochs.append)]
    )
    model.build_vocab(texts())
    train(model, texts())
    assert "t0w0" not in model.wv and len(epochs) == 2
