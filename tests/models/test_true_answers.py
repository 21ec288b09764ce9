"""Loss, callbacks, locks, updates and warnings mean what they say."""

import copy
import io
import math
import os
import threading
import warnings

import numpy as np
import pytest

from tests.models.tools import (
    DOCUMENT_MODES,
    MODES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    suited,
    tagged,
    texts,
    topic_accuracy,
    train,
    untrained,
    write,
)
from w2v import Doc2Vec, KeyedVectors, Word2Vec
from w2v.models.doc2vec import TaggedDocument
from w2v.utils import RULE_DISCARD

pytestmark = strict_warnings
FROZEN = {"alpha": 0, "min_alpha": 0}


@pytest.mark.parametrize(
    "team", [{}, {"workers": 4}, {"workers": 4, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("mode", MODES)
def test_the_loss_is_the_sum_over_every_pair(mode, team, monkeypatch):
    warnings.filterwarnings("ignore", ".*still random")
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    corpus = texts(400, 10, topics=40)
    settings = {"window": 2, "shrink_windows": False, "batch_words": 100, "compute_loss": True}
    model = make(mode, corpus, ns_exponent=0, **settings, **FROZEN, **team)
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
    "team", [{}, {"workers": 2}, {"workers": 4, "deterministic": True}], ids=str
)
def test_training_can_be_stopped_within_an_endless_epoch(team):
    model, corpus = untrained("sg", texts(), batch_words=100, **team)

    class Endless:
        def __iter__(self):
            yield from corpus * 20
            model.stop_training()
            while True:
                yield from corpus

    trained, offered = train(model, Endless())
    assert model.stopped_early and trained == offered > 0 and model.syn1neg.any()


@pytest.mark.parametrize(
    "team", [{}, {"workers": 4}, {"workers": 4, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("mode", ["sg", "cbow-hs", "dbow-words", "dm", "dm-concat"])
def test_locked_rows_stay_and_the_others_move(mode, team, monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    model, corpus = untrained(mode, texts(), batch_words=100, **team)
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


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("mode", ["dbow", "dm-hs", "dm-concat"])
def test_a_document_update_appends_rows_and_keeps_the_old(tmp_path, mode, mapped):
    path = tmp_path / "rows" if mapped else None
    old = tagged(texts(40), lambda i: i // 2 if i % 2 else f"old{i}")
    model = make(mode, old, dv_mapfile=path, vector_size=8)
    before = {tag: model.dv[tag].copy() for tag in model.dv.index_to_key}
    words = list(model.wv.index_to_key)
    new = tagged(texts(20_000, 2, prefix="new"), lambda i: 20 + i // 2 if i % 2 else f"new{i}")
    model.build_vocab(new, update=True)
    assert len(model.dv) == len(model.dv.vectors) == 20_040
    assert model.wv.index_to_key[: len(words)] == words and len(model.wv) == len(words) + 100
    start = model.dv["new19998"].copy(), model.dv[10_019].copy()
    train(model, new, epochs=2, end_alpha=0.02)
    assert all(np.array_equal(model.dv[tag], vector) for tag, vector in before.items())
    assert (model.dv["new19998"] != start[0]).any() and (model.dv[10_019] != start[1]).any()
    assert model.dv.get_vecattr("old2", "word_count") == 20
    assert isinstance(model.dv.vectors, np.memmap) == mapped


@pytest.mark.parametrize("team", [{}, {"workers": 4, "deterministic": True}], ids=str)
def test_dv_mapfile_holds_the_trained_vectors(tmp_path, team):
    model = make("dm", texts(), dv_mapfile=tmp_path / "rows", **team)
    assert digest(model) == digest(make("dm", texts(), **team))
    assert (tmp_path / "rows").read_bytes() == model.dv.vectors.tobytes()
    assert os.listdir(tmp_path) == ["rows"]


@pytest.mark.parametrize("way", ["load", "deepcopy"])
def test_a_copy_never_writes_to_the_originals_mapfile(tmp_path, way):
    model = make("dm", texts(), dv_mapfile=tmp_path / "rows")
    model.save(tmp_path / "model")
    other = Doc2Vec.load(tmp_path / "model") if way == "load" else copy.deepcopy(model)
    other.build_vocab(more := tagged(texts(), str), update=True)
    train(other, more)
    assert (tmp_path / "rows").read_bytes() == model.dv.vectors.tobytes()


def test_doc2vec_honours_all_its_arguments():
    table = KeyedVectors(16)
    model = make(
        "dm",
        texts(),
        dm_mean=0,
        dv=table,
        comment="note",
        trim_rule=lambda word, count, least: RULE_DISCARD if word == "t0w0" else None,
    )
    assert model.dv is table and len(table) == 200 and "t0w0" not in model.wv
    assert str(model) == 'Doc2Vec<"note",dm/s,d16,n5,w5>'
    assert digest(make("dm-sum", texts())) != digest(make("dm", texts()))
    assert digest(make("dm", texts(), seed=None)) != digest(make("dm", texts(), seed=None))


def test_a_tag_that_many_documents_share_is_trained_by_all_workers(monkeypatch):
    monkeypatch.setenv("W2V_INTERLEAVE", "1")
    corpus = [TaggedDocument(words, [i, f"topic{i % 4}"]) for i, words in enumerate(texts(800))]
    model = make("dbow", corpus, workers=4, batch_words=500, epochs=5)
    for topic, words in enumerate(texts(4, seed=1)):
        scores = model.dv[[f"topic{i}" for i in range(4)]] @ model.infer_vector(words)
        assert scores.argmax() == topic


@pytest.mark.parametrize("mode", ["dm", "dbow"])
def test_documents_that_cannot_be_trained_are_zero(mode):
    model = make(mode, tagged([*texts(), ["rare"], []], lambda i: 2 * i), min_count=2)
    assert np.flatnonzero(model.dv.vectors.any(axis=1)).tolist() == list(range(0, 400, 2))
    model.build_vocab(more := tagged([*texts(3), []], "new{}".format), update=True)
    train(model, more)
    assert model.dv[["new0", "new1", "new2", "new3"]].any(axis=1).tolist() == [1, 1, 1, 0]
    with pytest.warns(UserWarning, match="no known word"):
        assert not model.infer_vector(["unknown"]).any()


def test_a_word_that_always_stands_alone_is_zero():
    model = make("sg", [*texts(), ["alone"]])
    assert not model.wv["alone"].any() and model.wv.similarity("alone", "t0w0") == 0


def test_the_words_of_plain_dbow_are_not_answers(tmp_path):
    make("dbow", texts()).save(tmp_path / "model")
    model = Doc2Vec.load(tmp_path / "model")
    for use in (
        lambda: model.wv.most_similar("t0w0"),
        lambda: model.wv.similarity("t0w0", "t0w1"),
        lambda: model.save_word2vec_format(tmp_path / "words.txt"),
        lambda: model.wv.export(tmp_path / "words.npz"),
        lambda: make("sg", texts(), init=model),
    ):
        with pytest.raises(RuntimeError, match="dbow_words"):
            use()
    assert model.wv.vectors.shape == (100, 16) and "t0w0" in model.wv
    assert make("dbow-words", texts(), epochs=9).wv.most_similar("t0w0")[0][0].startswith("t0")


def test_a_warning_names_the_callers_line():
    with pytest.warns(UserWarning, match="200 tags take 9,951 rows") as caught:
        make("dm", tagged(texts(), lambda i: 50 * i))
    assert caught[0].filename.endswith("tools.py")


@pytest.mark.parametrize(
    "team", [{}, {"workers": 2}, {"workers": 3, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("wrap", [list, iter, Restartable])
def test_a_subclass_may_make_its_texts_in_do_train_job(wrap, team):
    walks, rates = texts(topics=4), []

    class Walker(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            rates.append(alpha)
            made = [walks[int(start)] for (start,) in sentences]
            return super()._do_train_job(made, alpha, inits)

    model = Walker(
        vector_size=16, sample=0, min_count=1, sg=1, batch_words=10, **{"workers": 1} | team
    )
    model.build_vocab(walks)
    starts = wrap([[str(i)] for i in range(200)])
    assert model.train(starts, total_examples=200, epochs=10)[0] == 40_000
    assert max(rates) == 0.025 and min(rates) < 0.003
    assert topic_accuracy(model.wv.vectors, [key[1] for key in model.wv.index_to_key]) > 0.9


def test_a_doc2vec_subclass_gets_whole_documents():
    seen = []

    class Spy(Doc2Vec):
        def _do_train_job(self, job, alpha, inits):
            seen.extend(job)
            return super()._do_train_job(job, alpha, inits)

    corpus = tagged(texts())
    model = Spy(corpus, vector_size=16, sample=0, workers=1, epochs=10, batch_words=500)
    assert seen == corpus * 10
    assert topic_accuracy(model.dv.vectors, np.arange(200) % 4) > 0.9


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


def test_doc2vec_writes_words_and_documents_to_one_file(tmp_path):
    model = make("dm", corpus_file=write(tmp_path / "corpus", texts(10)))
    model.save_word2vec_format(tmp_path / "both", doctag_vec=True)
    both = KeyedVectors.load_word2vec_format(tmp_path / "both")
    assert len(both) == len(model.wv) + 10
    assert np.array_equal(both["*dt_3"], model[3]) and np.array_equal(both["t0w0"], model["t0w0"])
