"""Bad settings and mistaken calls end in a clear error, before any work."""

import sys
import threading

import pytest

from tests.models.tools import (
    On,
    Unreadable,
    both_models,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    train,
    untrained,
    write,
)
from w2v import Doc2Vec, Word2Vec
from w2v.models.doc2vec import TaggedLineDocument
from w2v.models.word2vec import LineSentence, PathLineSentences

pytestmark = strict_warnings


class OwnReader:
    def __init__(self, path):
        self.path = path

    def __iter__(self):
        return (line.split() for line in self.path.read_text().splitlines())


def test_a_warning_names_the_callers_line():
    with pytest.warns(UserWarning, match="200 tags take 9,951 rows") as caught:
        make("dm", tagged(texts(), lambda i: 50 * i))
    assert caught[0].filename.endswith("tools.py")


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


@pytest.mark.parametrize("setting", ["lower", "tokenize"])
def test_preparing_text_is_refused_for_token_lists(setting):
    with pytest.raises(ValueError, match=f"{setting} is for text"):
        make("sg", texts(), **{setting: True})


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


def test_no_output_may_replace_the_corpus(tmp_path):
    path = write(tmp_path / "corpus", texts())
    before, link = path.read_bytes(), tmp_path / ".link"
    # On Windows, making a symbolic link needs a privilege.
    (link.hardlink_to if sys.platform == "win32" else link.symlink_to)(path)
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
