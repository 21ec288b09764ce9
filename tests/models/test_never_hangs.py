"""Bad input, bad settings and interruptions end in a clear error, with every thread joined."""

import _thread
import gc
import threading
import warnings

import numpy as np
import pytest

from tests.models.tools import (
    MODES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    suited,
    texts,
    train,
    untrained,
    w2v_threads,
    weights,
)
from w2v import Doc2Vec, Word2Vec
from w2v.models.doc2vec import TaggedDocument

pytestmark = strict_warnings
TEAMS = {
    "alone": {"workers": 1},
    "racing": {"workers": 2, "batch_words": 100},
    "rounds": {"workers": 4, "deterministic": True},
}


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    assert not w2v_threads()


class Unreadable:
    def __iter__(self):
        raise AssertionError("the corpus was read")


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
def test_an_error_on_a_later_pass_reaches_the_caller(mode, team):
    class Failing(Restartable):
        def __iter__(self):
            yield from super().__iter__()
            if self.passes == 3:
                raise KeyError("the database went away")

    with pytest.raises(KeyError, match="went away"):
        make(mode, Failing(suited(mode, texts())), **TEAMS[team])


@pytest.mark.parametrize("wrap", [list, Restartable])
def test_a_missing_value_in_place_of_a_text_is_named(wrap):
    model, corpus = untrained("cbow", texts(), **TEAMS["racing"])
    with pytest.raises(TypeError, match="nan"):
        train(model, wrap([*corpus, float("nan")]))


def test_doc2vec_refuses_plain_lists():
    model, _ = untrained("dm", texts(), **TEAMS["racing"])
    for call in (Doc2Vec, lambda corpus: train(model, Restartable(corpus))):
        with pytest.raises((TypeError, AttributeError), match="TaggedDocument"):
            call(texts())


@pytest.mark.parametrize("event", ["train_begin", "epoch_begin", "epoch_end", "train_end"])
def test_an_error_in_a_callback_reaches_the_caller_and_training_can_go_on(event):
    model, corpus = untrained("sg", texts(), **TEAMS["racing"])
    with pytest.raises(ZeroDivisionError):
        train(model, corpus, callbacks=[On(**{event: lambda model: 1 / 0})])
    assert train(model, corpus) == (8000, 8000)


def test_an_error_on_a_worker_thread_reaches_the_caller():
    class Failing(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            raise LookupError("in a job")

    with pytest.raises(LookupError, match="in a job"):
        Failing(texts(), **TEAMS["racing"])


@pytest.mark.parametrize("dtype", [str, object])
def test_a_matrix_of_tokens_trains_as_its_lists(dtype):
    model = Word2Vec(np.array(texts(), dtype), workers=1)
    assert digest(model) == digest(Word2Vec(texts(), workers=1))
    assert type(model.wv.index_to_key[0]) is str


@pytest.mark.parametrize(
    "setting",
    [
        {"window": 0},
        {"window": float("inf")},
        {"vector_size": 2.5},
        {"negative": -1},
        {"negative": 0},
        {"vector_size": 0},
        {"vector_size": 2**21},
        {"sample": -1e-3},
        {"alpha": float("nan")},
        {"min_alpha": -0.1},
        {"epochs": 0},
        {"workers": 0},
        {"workers": -2},
        {"batch_words": 0},
        {"queue_factor": 0},
        {"memory_budget": -1},
        {"max_final_vocab": -1},
        {"seed": -1},
        {"checkpoint_interval": -1},
        {"resume": True},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_before_any_work(setting):
    with pytest.raises(ValueError, match=f"(?i){next(iter(setting))}"):
        Word2Vec(Unreadable(), **setting)


@pytest.mark.parametrize(
    "setting",
    [{"window": "wide"}, {"alpha": None}, {"comm": 4}, {"checkpoint_interval": None}],
    ids=str,
)
def test_a_setting_of_the_wrong_type_is_named(setting):
    with pytest.raises(TypeError, match=next(iter(setting))):
        Word2Vec(Unreadable(), **setting)


@pytest.mark.parametrize("callbacks", [On(), [print], [On]], ids=["bare", "function", "class"])
def test_what_is_not_a_list_of_callbacks_is_refused_before_any_work(callbacks):
    with pytest.raises(TypeError, match="callbacks"):
        Word2Vec(Unreadable(), callbacks=callbacks)


def test_settings_that_gensim_truncates_are_truncated():
    model = Word2Vec(window=2.5, negative=3.9, workers="2")
    assert (model.window, model.negative, model.workers) == (2, 3, 2)


def test_train_says_what_it_lacks():
    model, corpus = untrained("cbow", texts())
    with pytest.raises(RuntimeError, match="build_vocab"):
        train(make("cbow"), corpus)
    with pytest.raises(ValueError, match="total_examples"):
        model.train(corpus, epochs=1)
    with pytest.raises(ValueError, match="epochs"):
        model.train(corpus, total_examples=200)
    with pytest.raises(TypeError, match="corpus_file"):
        train(model, "corpus.txt")


@pytest.mark.parametrize("mode", ["cbow", "sg-hs", "dm-concat", "cbow-hs-ft"])
@pytest.mark.parametrize(
    "corpus, cause",
    [([], "0 tokens in 0"), ([[], []], "0 tokens in 2"), ([["a", "b"]], "min_count")],
)
def test_an_empty_vocabulary_fails_at_training_with_its_cause(mode, corpus, cause):
    model, corpus = untrained(mode, corpus, min_count=5)
    with pytest.raises(RuntimeError, match=cause):
        train(model, corpus)


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("mode", MODES)
def test_a_vocabulary_of_one_word_trains(mode, team):
    warnings.filterwarnings("ignore", ".*still random")
    model = make(mode, [["a"] * 30] * 10, **TEAMS[team])
    assert all(np.isfinite(array).all() for array in weights(model).values())


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("mode", ["dbow", "dbow-words", "dm", "dm-concat"])
def test_documents_train_without_a_window(mode, team):
    model, corpus = untrained(mode, texts(), window=0, **TEAMS[team])
    before = digest(model)
    train(model, corpus)
    assert digest(model)["dv"] != before["dv"] and digest(model)["wv"] == before["wv"]


@pytest.mark.parametrize("team", TEAMS)
def test_documents_without_tags_train_words_if_the_mode_has_any(team):
    corpus = [TaggedDocument(words, []) for words in texts()]
    model = make("dm", corpus, **TEAMS[team])
    assert model.syn1neg.any() and model.dv.vectors.shape == (0, 16)
    with pytest.raises(RuntimeError, match="no tags"):
        make("dbow", corpus)


@pytest.mark.parametrize("mode", ["dbow", "dm-concat"])
def test_modes_that_need_tags_refuse_to_score_or_predict_from_words(mode):
    model = make(mode, texts(), hs=1)
    with pytest.raises(RuntimeError, match="score has no tags"):
        model.score(texts(1))
    with pytest.raises(RuntimeError, match="predict_output_word has no tags"):
        model.predict_output_word(["t0w0"])


@pytest.mark.parametrize("team", TEAMS)
def test_a_corpus_without_a_known_word_is_an_error_and_changes_nothing(team):
    model, _ = untrained("sg", texts(), **TEAMS[team])
    before = digest(model)
    for corpus in texts(prefix="other"), []:
        with pytest.raises(RuntimeError, match="no token of the vocabulary"):
            train(model, corpus)
    assert digest(model) == before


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


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("mode", MODES)
def test_divergence_is_caught_within_the_first_epoch(mode, team):
    ended = []
    with pytest.raises(FloatingPointError, match="alpha=100"):
        make(mode, texts(), alpha=100, callbacks=[On(epoch_end=ended.append)], **TEAMS[team])
    assert not ended


@pytest.fixture
def no_collections():
    """Python drops an interrupt that lands in a collector's callback, and Hypothesis has one."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("wrap", [list, Restartable])
@pytest.mark.usefixtures("no_collections")
def test_ctrl_c_stops_a_long_job_and_the_model_can_be_saved(tmp_path, team, wrap):
    heavy = {"vector_size": 512, "window": 200, "negative": 200, "alpha": 1e-4}
    text = [f"w{i // 500}" for i in range(200_000)]  # minutes of work
    model, corpus = untrained("sg", [text], **TEAMS[team] | heavy)
    before = model.wv.vectors.copy()
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        train(model, wrap(corpus), callbacks=[On(epoch_begin=lambda model: timer.start())])
    timer.join()
    assert not w2v_threads()
    assert (model.wv.vectors != before).any(axis=1).mean() < 0.1
    model.save(tmp_path / "model")
    assert digest(Word2Vec.load(tmp_path / "model")) == digest(model)
