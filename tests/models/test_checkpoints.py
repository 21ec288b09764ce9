"""A run that is killed or stopped, and resumed, ends as an unbroken one does."""

import itertools
import multiprocessing
import os
import signal

import numpy as np
import pytest

from tests.models.tools import (
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    suited,
    tagged,
    texts,
    train,
    untrained,
    write,
)
from w2v import Doc2Vec, Word2Vec
from w2v._formats.saveload import SaveLoad

pytestmark = strict_warnings
STRATEGIES = {"alone": {"workers": 1}, "rounds": {"workers": 4, "deterministic": True}}
RUN = {"epochs": 3, "batch_words": 700, "sample": 0.01, "compute_loss": True}
SAVE = SaveLoad.save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint"


def position(path):
    state = SaveLoad.load(path).checkpoint_state["positions"][0]
    return state["epoch"], state["jobs"]


def after_each_save(monkeypatch, action):
    def save(model, path):
        SAVE(model, path)
        action(model.checkpoint_state["positions"][0])

    monkeypatch.setattr(SaveLoad, "save", save)


def assert_same_run(resumed, unbroken):
    assert digest(resumed) == digest(unbroken)
    assert resumed.loss_history == pytest.approx(unbroken.loss_history, 1e-9)
    assert resumed.get_latest_training_loss() == pytest.approx(unbroken.get_latest_training_loss())
    assert resumed.min_alpha_yet_reached == unbroken.min_alpha_yet_reached


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
@pytest.mark.parametrize("inside", [False, True], ids=["between epochs", "inside one"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "mode, kind",
    [
        ("sg", "file"),
        ("cbow-hs", "iterable"),
        ("dbow-words", "list"),
        ("dm", "file"),
        ("sg-ft", "file"),
    ],
)
def test_a_killed_run_resumes_to_the_same_bytes(path, monkeypatch, mode, kind, strategy, inside):
    def run(**more):
        given = {
            "file": {"corpus_file": write(path.with_name("corpus"), texts())},
            "iterable": {"corpus": Restartable(suited(mode, texts()))},
            "list": {"corpus": texts()},
        }[kind]
        return make(mode, **given, **RUN, **STRATEGIES[strategy], **more)

    def die(at):
        if at["epoch"] == 1 and (at["jobs"] > 0) == inside:
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        after_each_save(monkeypatch, die)
        run(checkpoint=path, checkpoint_interval=0 if inside else 600, resume=True)

    child = multiprocessing.get_context("fork").Process(target=doomed)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert position(path)[0] == 1 and (position(path)[1] > 0) == inside
    assert_same_run(run(checkpoint=path, resume=True), run())
    assert sorted(os.listdir(path.parent)) == ["checkpoint", "corpus"]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", ["sg-both", "dm-concat", "cbow-ft"])
@pytest.mark.parametrize("kind", ["one-shot", "uncounted"])
def test_a_run_may_break_at_every_checkpoint(path, monkeypatch, mode, kind, strategy):
    def run(**more):
        model, corpus = untrained(mode, texts(), **RUN | {"epochs": 2}, **STRATEGIES[strategy])
        corpus = iter(corpus) if kind == "one-shot" else Restartable(corpus + corpus[:50])
        return model, train(model, corpus, **more)

    unbroken, counts = run()
    after_each_save(monkeypatch, lambda at: 1 / 0)
    for breaks in itertools.count():
        assert breaks < 100, "it makes no progress"
        try:
            resumed, resumed_counts = run(checkpoint=path, checkpoint_interval=0, resume=True)
            break
        except ZeroDivisionError:
            pass
    assert breaks > 2 and resumed_counts == counts
    assert_same_run(resumed, unbroken)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_stopped_run_goes_on_in_the_same_model_or_from_the_loaded_checkpoint(path, strategy):
    settings = RUN | STRATEGIES[strategy]
    model, corpus = untrained("dm", texts(), **settings)
    stop = On(epoch_end=lambda model: model.stop_training())
    train(model, corpus, checkpoint=path, callbacks=[stop])
    loaded = Doc2Vec.load(path)
    assert model.stopped_early and digest(loaded) == digest(model)
    for each in (model, loaded):
        train(each, corpus, checkpoint=path, resume=True)
        assert_same_run(each, make("dm", texts(), **settings))
        assert not hasattr(each, "checkpoint_state") and not each.stopped_early


def test_racing_workers_resume_with_each_token_once(path, monkeypatch):
    model, corpus = untrained("sg", texts(), workers=2, batch_words=100)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        after_each_save(patch, lambda at: 1 / (at["epoch"] != 1))
        train(model, corpus, checkpoint=path, checkpoint_interval=0)
    model, corpus = untrained("sg", texts(), workers=1, batch_words=333)
    assert train(model, corpus, checkpoint=path, resume=True) == (8000, 8000)


def test_a_rate_that_callbacks_steer_is_resumed(path):
    def run(last, **more):
        def steer(model):
            model.alpha /= 2
            if len(model.loss_history) == last:
                model.stop_training()

        return make("sg", texts(), **RUN, callbacks=[On(epoch_end=steer)], **more)

    run(1, checkpoint=path)
    assert_same_run(run(0, checkpoint=path, resume=True), run(0))


def test_mapped_documents_are_resumed_into_their_file(path):
    more = {"checkpoint": path, "dv_mapfile": path.with_name("rows")}
    make("dm", texts(), callbacks=[On(epoch_end=lambda model: model.stop_training())], **more)
    model = make("dm", texts(), resume=True, **more)
    assert digest(model) == digest(make("dm", texts()))
    assert np.array_equal(np.fromfile(more["dv_mapfile"], np.float32), model.dv.vectors.ravel())


def test_a_finished_run_is_not_trained_again(path, caplog):
    model = make("sg", texts(), checkpoint=path)
    assert digest(make("sg", texts(), checkpoint=path, resume=True)) == digest(model)
    assert "finished run" in caplog.text
    written = path.read_bytes()
    train(model, texts())  # the constructor's checkpoint served its own training only
    assert path.read_bytes() == written


@pytest.mark.parametrize(
    "change",
    [
        {"window": 4},
        {"vector_size": 8},
        {"epochs": 3},
        {"alpha": 0.01},
        {"seed": 2},
        {"sample": 0.1},
        {"negative": 3},
        {"dm_concat": 1},
        {"dm": 0},
        {"dm_mean": 0},
        {"workers": 3},
        {"deterministic": False},
    ],
    ids=str,
)
def test_a_changed_setting_is_refused_by_name(path, change):
    settings = {"checkpoint": path, "resume": True, "workers": 2, "deterministic": True}
    make("dm", texts(20), **settings)
    written = path.read_bytes()
    with pytest.raises(ValueError, match=f"{next(iter(change))} was .* and is now"):
        make("dm", texts(20), **settings | change)
    assert path.read_bytes() == written


@pytest.mark.parametrize("change", [{"min_n": 2}, {"max_n": 4}, {"bucket": 99}], ids=str)
def test_other_ngrams_are_refused_by_name(path, change):
    make("sg-ft", texts(20), checkpoint=path)
    with pytest.raises(ValueError, match=f"{next(iter(change))} was .* and is now"):
        make("sg-ft", texts(20), checkpoint=path, resume=True, **change)


@pytest.mark.parametrize("callbacks", [[], [On()]], ids=["encoded", "read each epoch"])
@pytest.mark.parametrize("change", ["a word", "the order", "a boundary", "the tags"])
def test_a_changed_corpus_is_refused(path, change, callbacks):
    corpus = texts()
    make("dm", corpus, checkpoint=path)
    if change == "a word":
        corpus[-1][-1] = "other"
    elif change == "the order":
        corpus[-1].reverse()
    elif change == "a boundary":
        corpus[-2].append(corpus[-1].pop(0))
    documents = tagged(corpus, lambda i: 199 - i if change == "the tags" else i)
    with pytest.raises(ValueError, match="corpus has changed"):
        make("dm", documents, checkpoint=path, resume=True, callbacks=callbacks)


def test_an_iterable_with_other_counts_is_refused(path):
    make("sg", Restartable(texts()), checkpoint=path)
    with pytest.raises(ValueError, match="corpus has changed"):
        make("sg", Restartable(texts(199)), checkpoint=path, resume=True)


def test_other_files_are_not_resumed_from(path):
    make("sg", texts()).save(path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        make("sg", texts(), checkpoint=path, resume=True)
    path.unlink()
    make("dm", texts(), checkpoint=path)
    with pytest.raises(ValueError, match="model was 'Doc2Vec'"):
        make("sg", texts(), checkpoint=path, resume=True)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        make("dm", texts(), checkpoint=path, resume=True)


def test_only_a_finished_checkpoint_is_replaced(path):
    stop = On(epoch_end=lambda model: model.stop_training())
    for write_it, cause in [
        (lambda: make("sg", texts()).save(path), "not a checkpoint"),
        (lambda: path.write_text("cat dog 7"), "not a checkpoint"),
        (lambda: make("sg", texts(), checkpoint=path, callbacks=[stop]), "unfinished.*resume"),
    ]:
        write_it()
        before = path.read_bytes()
        with pytest.raises(FileExistsError, match=cause):
            make("sg", texts(), checkpoint=path)
        assert path.read_bytes() == before
        path.unlink()
    make("sg", texts(), checkpoint=path)
    assert digest(make("cbow", texts(), checkpoint=path)) == digest(Word2Vec.load(path))


def test_a_checkpoint_does_not_replace_the_start(path):
    make("sg", texts(), checkpoint=path)
    with pytest.raises(ValueError, match="checkpoint names"):
        make("sg", texts(), init=path, checkpoint=path)


@pytest.mark.parametrize("changed", ["init", "freeze", "validation"])
def test_a_run_with_another_start_or_test_is_not_resumed(path, changed):
    first = {"init": make("sg", texts()).wv, "freeze": True, "validation": texts(9, seed=1)}
    other = {"init": make("cbow", texts()).wv, "freeze": False, "validation": texts(9, seed=2)}
    make("sg", texts(), checkpoint=path, **first)
    make("sg", texts(), checkpoint=path, resume=True, **first)
    with pytest.raises(ValueError, match=f"another {changed}"):
        make("sg", texts(), checkpoint=path, resume=True, **first | {changed: other[changed]})


def test_a_checkpoint_that_could_not_be_written_fails_before_training(path):
    corpus = Restartable(texts())
    with pytest.raises(FileNotFoundError):
        Word2Vec(corpus, checkpoint=path / "no" / "folder")
    assert corpus.passes == 0
    model, began = untrained("sg", texts())[0], []
    model.hook = lambda: None
    with pytest.raises(Exception, match="hook"):
        train(model, texts(), checkpoint=path, callbacks=[On(train_begin=began.append)])
    assert not began


def test_divergence_leaves_the_last_good_checkpoint(path):
    def spoil(model):
        model.alpha = 1000

    with pytest.raises(FloatingPointError):
        make("sg", texts(), checkpoint=path, callbacks=[On(epoch_end=spoil)])
    assert position(path) == (1, 0) and np.abs(Word2Vec.load(path).wv.vectors).max() < 10
