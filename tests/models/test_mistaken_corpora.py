"""Inputs and calls that would otherwise give a silently wrong model, or a misleading error."""

import logging
import threading
from collections import Counter

import numpy as np
import pandas as pd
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
from w2v._vocab import seen_words
from w2v.corpus import _reading as reading
from w2v.models.doc2vec import TaggedDocument, TaggedLineDocument
from w2v.models.phrases import Phrases
from w2v.models.word2vec import LineSentence, PathLineSentences

pytestmark = strict_warnings
both_models = pytest.mark.parametrize("mode", ["sg", "dm"])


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


def lazily(mode, corpus):
    return suited(mode, [words if n < 3 else map(str, words) for n, words in enumerate(corpus)])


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


@both_models
@pytest.mark.parametrize("sentence", ["the cat sat", "吾輩は猫である名前はまだ無い"])
def test_unsplit_sentences_are_refused(mode, sentence):
    with pytest.raises((RuntimeError, ValueError), match="Split each"):
        make(mode, [[sentence]] * 9)


def test_only_training_needs_two_tokens_in_a_text():
    model = make("sg")
    model.build_vocab([["a"], ["b"]])
    assert train(model, [["a", "b"]] * 9) == (36, 36)


@pytest.mark.parametrize("kind", [list, iter, Restartable, pd.Series])
def test_sentences_that_are_strings_are_refused(kind):
    sentences = [" ".join(words) for words in texts(9)]
    for learn in Word2Vec, Phrases, make("sg", texts(), hs=1).score:
        with pytest.raises(TypeError, match=r"text\.split"):
            learn(kind(sentences))
    with pytest.raises(TypeError, match=r"text\.split"):
        Doc2Vec(kind(tagged(sentences)))


def test_a_string_without_spaces_is_a_text_of_characters():
    with pytest.warns(UserWarning, match="its characters"):
        assert set(make("sg", ["abc", "cab"]).wv.index_to_key) == set("abc")


def test_a_tag_that_is_a_string_is_one_tag():
    documents = [TaggedDocument(words, f"doc{i}") for i, words in enumerate(texts(30))]
    assert digest(make("dm", documents)) == digest(make("dm", tagged(texts(30), "doc{}".format)))


def test_unsegmented_text_is_refused_although_a_heading_repeats(tmp_path):
    letters = np.random.default_rng(0).integers(0x4E00, 0x4F00, (300, 20))
    lines = [["".join(map(chr, row))] for row in letters] + [["chapter", "one"]] * 9
    with pytest.raises(ValueError, match="segmenter"):
        Word2Vec(corpus_file=write(tmp_path / "corpus", lines), tokenize=True)


@pytest.mark.parametrize("setting", ["lower", "tokenize"])
def test_preparing_text_is_refused_for_token_lists(setting):
    with pytest.raises(ValueError, match=f"{setting} is for text"):
        make("sg", texts(), **{setting: True})


@pytest.mark.parametrize("kind", [list, iter, Restartable])
def test_records_are_refused(kind):
    with pytest.raises(TypeError, match=r"the cat.*TextColumn"):
        make("sg", kind([{"id": 7, "text": "the cat"}] * 9))


@pytest.mark.parametrize(
    "corpus",
    [
        [["a", "b", None]] * 9,
        [["a", "b", float("nan")] for _ in range(9)],
        [["a", "b", pd.NA]] * 9,
        [[1, 2, -1]] * 9,
        np.array([[1, 2, -1]] * 9),
        np.array([[1, 2, np.nan]] * 9),
        np.array([["a", "b", "", ""]] * 9),
        pd.DataFrame([["a", "b"], ["a", None]] * 9).to_numpy(),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"max_vocab_size": 100}])
def test_padding_is_skipped_and_counted(corpus, settings):
    with pytest.warns(UserWarning, match="Skipped (9|18) tokens .*padding"):
        model = Word2Vec(corpus, min_count=1, sample=0, **settings)
    assert model.wv.index_to_key in (["a", "b"], ["b", "a"], [1, 2], [2, 1])


@pytest.mark.parametrize(
    "corpus",
    [
        [["new york", "boston"], ["new york"]] * 9,
        [[-3, -2, -1, 0]] * 9,
        np.array([[-3, -2, -1, 0]] * 9),
        [Counter("abca")] * 9,
        [[("a", 1), ("b", 2), 0.5, 1j]] * 9,
    ],
)
def test_unusual_but_sound_texts_get_no_warning(corpus):
    assert len(Word2Vec(corpus, min_count=1, sample=0).wv) > 1


def test_masked_entries_are_skipped():
    walks = np.ma.masked_equal([[1, 2, 3], [2, 1, -1]] * 9, -1)
    expected = digest(make("sg", [[1, 2, 3], [2, 1]] * 9))
    for corpus in walks, list(walks), iter(walks):
        assert digest(Word2Vec(corpus, vector_size=16, sg=1, **SMALL)) == expected
    assert Doc2Vec(tagged(walks), **SMALL).corpus_total_words == 45


SMALL = {"min_count": 1, "sample": 0, "workers": 1, "epochs": 2}


@both_models
@pytest.mark.parametrize("second", [train, Word2Vec.build_vocab])
def test_a_second_thread_is_refused_and_changes_nothing(mode, second):
    (model, corpus), errors = untrained(mode, texts()), []

    def intrude():
        try:
            second(model, corpus)
        except RuntimeError as error:
            errors.append(str(error))

    def meanwhile(_):
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()

    train(model, corpus, callbacks=[On(epoch_end=meanwhile)])
    assert len(errors) == 2 and "Another thread" in errors[0]
    assert digest(model) == digest(make(mode, texts()))


class OwnReader:
    def __init__(self, path):
        self.path = path

    def __iter__(self):
        return (line.split() for line in self.path.read_text().splitlines())


def test_no_output_may_replace_the_corpus(tmp_path):
    path = write(tmp_path / "corpus", texts())
    before, link = path.read_bytes(), tmp_path / ".link"
    link.symlink_to(path)
    with path.open("rb") as file:
        files = [{"corpus_file": given} for given in (path, [str(path)], tmp_path, file)]
        readers = [LineSentence(path), LineSentence(file), LineSentence(tmp_path), OwnReader(path)]
        readers.append(PathLineSentences(tmp_path))
        for given in files + [{"sentences": reader} for reader in readers]:
            with pytest.raises(FileExistsError, match=r"checkpoint names .* overwritten"):
                Word2Vec(**given, checkpoint=link)
    with pytest.raises(FileExistsError, match="checkpoint names"):
        train(make("sg", texts()), corpus_file=path, checkpoint=path)
    with pytest.raises(ValueError, match="dv_mapfile names"):
        Doc2Vec(TaggedLineDocument(path), dv_mapfile=str(path))
    assert path.read_bytes() == before


@pytest.mark.parametrize("by_reader", [False, True])
def test_a_model_prepares_later_files_as_it_did_its_corpus(tmp_path, by_reader):
    path, how = write(tmp_path / "corpus", texts()), {"lower": True, "tokenize": True}
    given = (
        {"corpus": TaggedLineDocument(path, **how)} if by_reader else {"corpus_file": path} | how
    )
    make("dbow", **given).save(tmp_path / "model")
    model, new = Doc2Vec.load(tmp_path / "model"), write(tmp_path / "new", [["T0W0,", "T0W1!"]])
    expected = model.infer_vector(["t0w0", "t0w1"])
    assert np.array_equal(model.infer_vectors(corpus_file=new), [expected])


def test_a_callback_may_reset_the_running_loss():
    seen = []

    def note(model):
        seen.append(model.get_latest_training_loss())
        model.running_training_loss = 0

    model = make("sg", texts(), epochs=3, compute_loss=True, callbacks=[On(epoch_end=note)])
    assert seen == pytest.approx([4000 * loss for loss in model.loss_history])


def test_subsampling_is_blamed_only_when_it_is_the_cause(caplog):
    with caplog.at_level(logging.WARNING):
        model = Word2Vec([["a"] * 9], epochs=1, sample=1e-9)
    assert "subsampling" in caplog.messages[0]
    with pytest.raises(RuntimeError, match="no token of the vocabulary"):
        train(model, [["unknown"]])
    with pytest.raises(RuntimeError, match="subsampling"):
        Word2Vec([["a"] * 2000], epochs=1, sample=1e-15)


def test_a_rule_and_callbacks_of_the_constructor_serve_later_calls():
    epochs = []
    model = make(
        "sg", trim_rule=lambda word, *_: word == "t0w0", callbacks=[On(epoch_end=epochs.append)]
    )
    model.build_vocab(texts())
    train(model, texts())
    assert "t0w0" not in model.wv and len(epochs) == 2


def test_a_setting_that_train_would_ignore_is_refused():
    model, corpus = untrained("sg", texts())
    with pytest.raises(TypeError, match="start_alpha"):
        train(model, corpus, alpha=0.5)


@pytest.mark.parametrize(
    ("error", "replacement", "call"),
    [
        (TypeError, "vector_size", lambda _: Word2Vec(size=5)),
        (TypeError, "epochs", lambda _: Doc2Vec(iter=5)),
        (TypeError, "epochs", lambda _: Doc2Vec().infer_vector(["a"], steps=5)),
        (TypeError, "corpus_iterable", lambda model: model.build_vocab(sentences=[])),
        (TypeError, "corpus_iterable", lambda model: model.train(sentences=[])),
        (TypeError, r"model\.wv\[", lambda model: model["a"]),
        (TypeError, r"in model\.wv", lambda model: "a" in model),
        (AttributeError, "KeyedVectors.load_", lambda _: Word2Vec.load_word2vec_format("x")),
        (AttributeError, "wv.most_similar$", lambda model: model.most_similar("a")),
        (TypeError, "first argument", lambda _: Word2Vec(LineSentence([["a", "b"]]))),
        (FileNotFoundError, "split it", lambda _: list(LineSentence(["the cat sat"]))),
    ],
)
def test_an_old_or_mistaken_call_names_the_right_one(error, replacement, call):
    with pytest.raises(error, match=replacement):
        call(Word2Vec())


def test_updating_an_emptied_vocabulary_blames_min_count():
    model = Word2Vec()
    model.build_vocab([["a", "b"]])
    with pytest.raises(RuntimeError, match="min_count"):
        model.build_vocab([["a"] * 9], update=True)


@pytest.mark.parametrize("form", ["list", "generator", "file", "matrix"])
def test_a_small_update_builds_no_table_of_the_vocabulary(form, tmp_path, monkeypatch):
    model, key = Word2Vec(**SMALL), int if form == "matrix" else str
    model.build_vocab_from_freq({key(n): 5000 - n for n in range(5000)})
    text = [[key(n) for n in range(10, 30)]]
    forms = {"list": list, "generator": iter, "matrix": np.array}

    def update():
        before = model.syn1neg.copy()
        given = {"corpus_file": write(tmp_path / "c", text)} if form == "file" else {}
        train(model, None if given else forms[form](text), **given, total_words=20)
        return set(np.flatnonzero((before != model.syn1neg).any(axis=1)))

    for module in reading, seen_words:
        monkeypatch.setattr(module, "frozen_table", None)
    assert update() >= set(range(10, 30))
    model.wv.key_to_index[key(10)] = 4999  # An edit in place is seen.
    assert 4999 in update()


def test_documents_may_hold_their_tags_in_an_iterator():
    documents = [TaggedDocument(words, iter([n])) for n, words in enumerate(texts())]
    assert digest(make("dm", documents, callbacks=[On()])) == digest(make("dm", texts()))
