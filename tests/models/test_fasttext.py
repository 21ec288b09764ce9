"""What n-grams add to a model. The other files here hold it to Word2Vec's contract."""

import copy
import io
import pickle
import threading
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.tools import On, digest, make, strict_warnings, texts, train, untrained
from w2v import FastText, KeyedVectors
from w2v._training.weights import initial_vectors
from w2v.models.fasttext import FastTextKeyedVectors, ft_ngram_hashes, save_facebook_model

pytestmark = strict_warnings
UNSEEN = ["t0w1x", "zebra", "日本語", "x", ""]


@pytest.fixture
def model():
    return make("sg-ft", texts(), bucket=5000)


def reloaded(thing):
    thing.save(file := io.BytesIO())
    return type(thing).load(io.BytesIO(file.getvalue()))


def answers(wv):
    return wv[[*wv.index_to_key, *UNSEEN]]


def plain_hashes(word, shortest, longest, bucket):
    word = f"<{word}>"
    for start in range(len(word)):
        for stop in range(start + max(1, shortest), min(start + longest, len(word)) + 1):
            if (start, stop) not in ((0, 1), (len(word) - 1, len(word))):
                code = 2166136261
                for byte in np.frombuffer(word[start:stop].encode(), np.int8).tolist():
                    code = (code ^ byte) * 16777619 % 2**32
                yield code % bucket


@pytest.mark.parametrize(
    "arguments, buckets",
    [
        (("cat", 3, 6, 2_000_000), [916747, 1988973, 1428137, 289031, 1127995, 351106]),
        (("é", 1, 2, 2_000_000), [36627, 1043777, 1996781]),
        (("日本", 3, 6, 2_000_000), [758587, 1313759, 196157]),
        (("🚑x", 2, 3, 1000), [891, 537, 823, 843, 91]),
    ],
)
def test_the_hashes_are_facebooks(arguments, buckets):
    assert ft_ngram_hashes(*arguments) == buckets


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=9), st.integers(0, 4), st.integers(0, 7), st.integers(1, 2**31 - 1))
def test_any_word_is_cut_and_hashed_as_in_plain_python(word, shortest, longest, bucket):
    arguments = word, shortest, longest, bucket
    assert ft_ngram_hashes(*arguments) == list(plain_hashes(*arguments))


def test_a_vector_is_the_mean_of_its_rows(model):
    wv = model.wv
    found, rows = answers(wv), wv.vectors_ngrams
    for row, word in enumerate([*wv.index_to_key, *UNSEEN[:-1]]):
        parts = [*wv.vectors_vocab[row : row + 1], *rows[ft_ngram_hashes(word, 3, 6, 5000)]]
        assert found[row] == pytest.approx(np.mean(parts, axis=0), abs=1e-6)
    assert wv.buckets_word[7].tolist() == ft_ngram_hashes(wv.index_to_key[7], 3, 6, 5000)
    assert not found[-1].any() and "zebra" in wv and not wv.has_index_for("zebra")
    assert np.array_equal(wv[3], wv.vectors[3]) and np.array_equal(wv[12345], wv["12345"])


@pytest.mark.parametrize("mode", ["sg-ft", "cbow-ft", "cbow-hs-ft"])
def test_a_misspelt_word_finds_its_topic(mode):
    draw = np.random.default_rng(0)
    names = {w: "".join(draw.choice(list("abcdefghijklm"), 8)) for t in texts() for w in t}
    topics = {name: word[1] for word, name in names.items()}
    wv = make(mode, [[names[w] for w in text] for text in texts()], epochs=10, alpha=0.05).wv
    for name, topic in topics.items():
        assert {topics[near] for near, _ in wv.most_similar(f"{name[:-1]}z", topn=3)} == {topic}


def test_every_query_takes_unknown_words(model):
    wv, word = model.wv, "t0w1x"
    assert wv.most_similar_batch([word])[0][0][0] == wv.most_similar(word)[0][0]
    assert wv.most_similar_cosmul([word, "t0w2"], ["zebra"])[0][0].startswith("t0")
    assert wv.doesnt_match([word, "t0w2", "t0w3", "t1w1x"]) == "t1w1x"
    assert wv.distances(word, ["zebra"])[0] == pytest.approx(wv.distance(word, "zebra"), abs=1e-6)
    assert 0 < wv.wmdistance([word], ["t0w2x"]) < wv.wmdistance([word], ["t1w2x"])
    assert wv.rank(word, "t0w1") < wv.rank(word, "t1w2x")
    assert wv.vectors_for_all([word, "t0w1"]).index_to_key == [word, "t0w1"]
    assert wv.vectors_for_all([word, "t0w1"], allow_inference=False).index_to_key == ["t0w1"]
    assert wv.get_sentence_vector([word] * 2) == pytest.approx(wv.get_vector(word, True), abs=1e-6)
    assert model.predict_output_word([word])[0][0].startswith("t0")


def test_an_index_takes_unknown_words(model):
    pytest.importorskip("faiss")
    wv, word = model.wv, "t0w1x"
    assert wv.most_similar(word, indexer=wv.build_index())[0][0] == wv.most_similar(word)[0][0]


def test_searches_and_means_of_texts_take_unknown_words(model):
    wv, word = model.wv, "t0w1x"
    best = [key for key, _ in wv.most_similar(word, topn=3)]
    assert wv.most_similar(word, exclude=best[:1])[0][0] == best[1]
    assert wv.most_similar(word, among=["t1w0", best[2]])[0][0] == best[2]
    text = [word, "t1w0", "zebra"]
    wv.adjust_vectors()
    assert wv.mean_vectors([text])[0] == pytest.approx(wv.get_sentence_vector(text), abs=1e-6)
    assert "vectors" not in vars(wv)  # A mapped file is not read whole for a few words.
    ids = wv.encode_texts([text])[0]
    assert ids[0] == 1 and np.array_equal(wv.embedding_matrix()[ids[1]], wv["t1w0"])
    assert all(key.startswith("t0") for key, _ in model.recommend([["t0w1", "zebra"]])[0])


def test_validation_scores_the_vectors_of_that_moment(tmp_path):
    rows = [f"t0w{n}\tt{n % 2}w{n + 1}\t{9 - n % 2 * 8 - n / 99}\n" for n in range(20)]
    (pairs := tmp_path / "pairs.tsv").write_text("".join(rows))
    scores = []

    def score_afresh(model):
        model.wv.adjust_vectors()
        scores.append(model.wv.evaluate_word_pairs(pairs)[1][0])

    make("sg-ft", texts(), epochs=3, callbacks=[On(epoch_end=score_afresh)])
    assert make("sg-ft", texts(), epochs=3, validation=pairs).validation_history == pytest.approx(
        scores
    )
    assert len(set(scores)) > 1


@pytest.mark.parametrize("whole", [False, True])
def test_patience_brings_back_the_best_ngrams(whole):
    seen = []

    def score(model):
        assert not whole or len(model.wv.vectors_ngrams) == 5000
        seen.append(answers(model.wv))
        return -len(seen)

    wv = make("sg-ft", texts(), bucket=5000, epochs=5, validation=score, patience=2).wv
    assert len(seen) == 3 and np.array_equal(answers(reloaded(wv)), seen[0])


@pytest.mark.parametrize("none", [{"max_n": 0}, {"min_n": 4, "max_n": 3}, {"bucket": 0}], ids=str)
def test_without_ngrams_it_is_word2vec(none):
    wv = make("sg-ft", texts(), **none).wv
    assert wv.bucket == 0 and wv.vectors is wv.vectors_vocab and "zebra" not in wv
    assert np.array_equal(wv.vectors, make("sg", texts()).wv.vectors)
    with pytest.raises(KeyError, match="zebra"):
        wv["zebra"]


def test_words_too_short_for_any_ngram_train():
    wv = make("sg-ft", texts(), min_n=20, max_n=20).wv
    assert np.array_equal(wv.vectors, make("sg", texts()).wv.vectors)


@pytest.mark.parametrize("bad", [{"min_n": -1}, {"max_n": 2.5}, {"bucket": 2**31}], ids=str)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        FastText(**bad)
    with pytest.raises(NotImplementedError, match="word_ngrams"):
        FastText(word_ngrams=2)


# Only the buckets in use are stored


def test_unused_buckets_take_no_memory_and_no_room_in_a_file(monkeypatch):
    tracemalloc.start()
    model = make("sg-ft", texts(), bucket=2**31 - 1)
    assert reloaded(model).wv["zebra"].all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    monkeypatch.setattr("w2v._system.memory.memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="bucket"):
        model.wv.vectors_ngrams  # noqa: B018


@pytest.mark.parametrize("size", [1, 7, 16])
def test_untrained_buckets_start_as_in_gensim(size):
    wv = untrained("sg-ft", texts(9), vector_size=size, bucket=999, seed=4)[0].wv
    assert np.array_equal(wv.vectors_ngrams, initial_vectors(999, size, 5))


@pytest.mark.parametrize("seed", [1, None])
def test_answers_are_the_same_however_the_buckets_are_stored(seed):
    model = make("sg-ft", texts(), bucket=50_000, seed=seed)
    before = answers(model.wv)
    copies = [reloaded(model), pickle.loads(pickle.dumps(model))]
    model.save(small := io.BytesIO())
    assert model.wv.vectors_ngrams.shape == (50_000, 16)
    model.save(whole := io.BytesIO())
    assert whole.tell() < 1.1 * small.tell() < 200_000
    for each in (*copies, model, reloaded(model)):
        each.wv.adjust_vectors()
        assert np.array_equal(answers(each.wv), before)


@pytest.mark.parametrize("team", [{}, {"workers": 3, "deterministic": True}], ids=str)
def test_reading_vectors_ngrams_changes_no_training(tmp_path, team):
    settings = {"bucket": 5000, "epochs": 3, **team}
    plain = digest(make("sg-ft", texts(), **settings))
    read = On(epoch_end=lambda model: model.wv.vectors_ngrams)
    assert digest(make("sg-ft", texts(), callbacks=[read], **settings)) == plain
    stop = On(epoch_end=lambda model: model.stop_training())
    make("sg-ft", texts(), callbacks=[stop], checkpoint=tmp_path / "run", **settings)
    model, corpus = untrained("sg-ft", texts(), **settings)
    held = model.wv.vectors_ngrams
    train(model, corpus, checkpoint=tmp_path / "run", resume=True)
    assert digest(model) == plain and model.wv.vectors_ngrams is held


def test_what_is_written_into_vectors_ngrams_is_used_trained_and_saved(model):
    wv, held = model.wv, model.wv.vectors_ngrams
    held[ft_ngram_hashes("zebra", 3, 6, 5000)] = 1
    held[wv.buckets_word[0]] = 0.25
    wv.vectors_vocab[0] = 0.25
    wv.adjust_vectors()
    assert (wv.vectors[0] == 0.25).all() and (wv["zebra"] > 0.5).all()
    loaded = reloaded(model)
    for each in (model, loaded):
        train(each, texts(), start_alpha=1e-6, end_alpha=0)
    assert wv.vectors[0] == pytest.approx(0.25, abs=0.05)
    assert (held[wv.buckets_word[0]] != 0.25).any()
    assert np.array_equal(answers(loaded.wv), answers(wv))
    wv.vectors_ngrams = np.zeros((5000, 16))
    assert not wv["zebra"].any()
    wv.vectors_ngrams = np.zeros((10, 16))
    with pytest.raises(ValueError, match="do not match vector_size and bucket"):
        wv["zebra"]


def test_an_update_keeps_every_bucket(model):
    before = copy.deepcopy(model).wv
    more = [["zebra", "zebras", *text] for text in texts(50)]
    model.build_vocab(more, update=True)
    assert np.array_equal(model.wv.vectors[: len(before)], before.vectors)
    train(model, more, start_alpha=1e-30, end_alpha=0)
    assert np.array_equal(copy.deepcopy(model.wv).vectors_ngrams, before.vectors_ngrams)
    train(model, more, start_alpha=0.025)
    assert (model.wv["zebrafish"] != before["zebrafish"]).all()


@pytest.mark.parametrize("team", [{}, {"workers": 4, "deterministic": True}], ids=str)
def test_locks_hold_own_rows_and_buckets(team):
    model, corpus = untrained("cbow-ft", texts(), bucket=5000, batch_words=100, **team)
    wv, before = model.wv, copy.deepcopy(model.wv)
    wv.vectors_vocab_lockf = (np.arange(len(wv)) % 2).astype(np.float32)
    wv.vectors_ngrams_lockf = np.array([0, 1, 1], np.float32)
    train(model, corpus)
    assert ((wv.vectors_vocab != before.vectors_vocab).any(axis=1) == wv.vectors_vocab_lockf).all()
    moved = np.flatnonzero((wv.vectors_ngrams != before.vectors_ngrams).any(axis=1))
    assert {*moved} == {bucket for bucket in np.concatenate(wv.buckets_word) if bucket % 3}


def test_a_callback_sees_current_vectors():
    seen = []
    look = On(epoch_end=lambda model: seen.append((model.wv["t0w0"], model.wv.vectors.copy())))
    wv = make("sg-ft", texts(), callbacks=[look]).wv
    assert np.array_equal(seen[1][0], wv["t0w0"]) and np.array_equal(seen[1][1], wv.vectors)
    assert (seen[0][1] != seen[1][1]).any(axis=1).all()


def test_a_saved_file_maps_its_finished_vectors(model, tmp_path):
    model.save(tmp_path / "model")
    wv = FastText.load(tmp_path / "model", mmap="r").wv
    assert isinstance(wv.vectors, np.memmap) and np.array_equal(answers(wv), answers(model.wv))


# Warm starts

NEW = [[*text[:10], "new"] for text in texts()[::4]]  # Of the four topics, only the first.


@pytest.mark.parametrize("form", ["model", "mapped", "facebook"])
def test_a_warm_start_takes_the_ngrams_too(model, tmp_path, form):
    save_facebook_model(model, tmp_path / "facebook")
    model.save(tmp_path / "saved")
    forms = {"model": model, "mapped": FastText.load(tmp_path / "saved", mmap="r")}
    init, before = forms.get(form, tmp_path / form), answers(model.wv)
    new, corpus = untrained("sg-ft", NEW, init=init, bucket=5000, seed=7)
    assert np.array_equal(new.wv[[*model.wv.index_to_key, *UNSEEN]], before)
    train(new, corpus)
    assert (new.wv["t0w1x"] != model.wv["t0w1x"]).all()
    assert np.array_equal(answers(model.wv), before)
    with pytest.raises(ValueError, match=r"other n-grams.*bucket=5000"):
        make("sg-ft", map(pytest.fail, ["the corpus was read"]), init=init)


@pytest.mark.parametrize("max_n", [6, 0])
@pytest.mark.parametrize("mode", ["sg-ft", "cbow-ft"])
@pytest.mark.parametrize("source", ["sg", "sg-ft"])
def test_frozen_vectors_stay_and_new_and_unseen_words_join_them(source, mode, max_n):
    old = make(source, texts(), epochs=10).wv
    wv = make(mode, NEW, init=old, freeze=True, epochs=20, max_n=max_n).wv
    assert wv[old.index_to_key] == pytest.approx(old.vectors, abs=1e-5)
    assert np.linalg.norm(wv["new"]) > 0.2
    assert mode != "sg-ft" or wv.most_similar("new")[0][0].startswith("t0")
    assert not max_n or wv.most_similar("t2w1x")[0][0].startswith("t2")


# Editing


def intersect(wv):
    other = KeyedVectors(16)
    other["t0w3"] = np.ones(16)
    other.save_word2vec_format(file := io.BytesIO())
    wv.intersect_word2vec_format(io.BytesIO(file.getvalue()))


def sort(wv):
    wv.expandos["count"] = np.arange(len(wv))
    wv.sort_by_descending_frequency()


EDITS = {
    "add": lambda wv: wv.add_vectors(["new", "t0w1"], np.ones((2, 16))),
    "replace": lambda wv: wv.__setitem__("t0w1", np.ones(16)),
    "assign": lambda wv: setattr(wv, "vectors", wv.vectors + 1),
    "normalise": lambda wv: wv.unit_normalize_all(),
    "intersect": intersect,
    "sort": sort,
}


@pytest.mark.parametrize("max_n", [6, 0])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_does_what_it_does_to_plain_vectors_and_lasts(tmp_path, edit, max_n):
    make("sg-ft", texts(), max_n=max_n).wv.save(tmp_path / "wv")
    wv = FastTextKeyedVectors.load(tmp_path / "wv", mmap="r")
    plain = wv.vectors_for_all(wv.index_to_key, copy_vecattrs=True)
    for each in (wv, plain):
        EDITS[edit](each)
    assert wv.index_to_key == plain.index_to_key and np.array_equal(wv.vectors, plain.vectors)
    wv = reloaded(wv)
    wv.adjust_vectors()
    assert wv.vectors == pytest.approx(plain.vectors, abs=1e-5)


def test_reserved_rows_are_filled():
    wv = FastTextKeyedVectors(2, 3, 6, 100, count=2)
    assert wv.add_vector("first", [1, 2]) == 0
    wv.adjust_vectors()
    assert wv.vectors == pytest.approx(np.array([[1, 2], [0, 0]]))


def test_pruning_keeps_the_words_and_the_commonest_buckets(model):
    wv = model.wv
    fewer = wv.pruned(words=10)
    assert len(fewer) == 10 and np.array_equal(fewer[UNSEEN], wv[UNSEEN])
    small = reloaded(wv.pruned(50, ngrams=40))
    small.adjust_vectors()
    assert small.vectors == pytest.approx(wv.vectors[:50], abs=1e-6)
    assert small.vectors_ngrams.any(axis=1).sum() == 40
    assert small.most_similar("t2w1x")[0][0].startswith("t2")
    before = answers(fewer)
    train(model, texts())
    assert np.array_equal(answers(fewer), before)


@pytest.mark.parametrize(
    "order", list(permutations(["vectors", "vectors_vocab", "vectors_ngrams"]))
)
def test_rotating_the_matrices_in_turn_rotates_every_word(order, tmp_path):
    wv = make("sg-ft", texts(), bucket=500).wv
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0].astype("f4")
    words = [*wv.index_to_key, "unseen"]
    expected = wv[words] @ rotation
    for name in order:
        setattr(wv, name, getattr(wv, name) @ rotation)
    wv.save(tmp_path / "vectors")
    for table in wv, type(wv).load(tmp_path / "vectors"):
        assert np.allclose(table[words], expected, atol=1e-6)


class RowsOnly:
    """A compressed matrix, as compress-fasttext has them."""

    def __init__(self, matrix):
        self.shape, self.dtype, self._matrix = matrix.shape, matrix.dtype, matrix

    def __getitem__(self, row):
        return self._matrix[int(row)]


@pytest.mark.parametrize("wrap", [np.array, RowsOnly])
def test_a_table_may_be_put_together_without_the_words_own_rows(wrap):
    trained = make("sg-ft", texts(), bucket=200).wv
    wv = type(trained)(16, 3, 6, 200)
    wv.vectors_vocab = None
    wv.vectors, wv.key_to_index = trained.vectors, trained.key_to_index
    wv.vectors_ngrams, wv.index_to_key = wrap(trained.vectors_ngrams), trained.index_to_key
    assert np.allclose(wv[["t0w0", "unseen"]], trained[["t0w0", "unseen"]], atol=1e-7)


def test_a_search_during_training_leaves_no_stale_vectors():
    model, corpus = untrained("sg-ft", texts(2000), epochs=5)
    thread = threading.Thread(target=train, args=(model, corpus))
    thread.start()
    while thread.is_alive():
        model.wv.most_similar("t0w0")
    assert digest(model) == digest(make("sg-ft", texts(2000), epochs=5))
