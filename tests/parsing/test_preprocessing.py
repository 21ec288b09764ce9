import gzip
import inspect
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.optional import Optional
from w2v.parsing import porter
from w2v.parsing import preprocessing as ours

their_porter = Optional("gensim.parsing.porter")
theirs = Optional("gensim.parsing.preprocessing")

FILTERS = [name for name in dir(ours) if name.startswith(("strip_", "split_", "lower_", "stem"))]
PIECES = [*"<>aZé1٣_.-«\t\n\u00a0  ", "<b>", "ponies", "ing", "ly", "ational"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_filters_equal_gensims(text):
    for name in FILTERS:
        expected = getattr(theirs, name)(text)
        assert getattr(ours, name)(text) == getattr(ours, name)(text.encode()) == expected


def test_stems_equal_gensims():
    words = "Is as geology forcibly dying skies agreed hopping sky relational news generalizations"
    assert porter.PorterStemmer().stem_documents([words]) == [
        their_porter.PorterStemmer().stem_sentence(words)
    ]


def test_the_default_pipeline():
    text = "<i>The 2 Ponies</i> were RUNNING,\tto their stables!"
    assert ours.preprocess_documents([text]) == [["poni", "run", "stabl"]]
    assert ours.preprocess_string(text) == theirs.preprocess_string(text)
    assert ours.preprocess_string("A <b>c", [ours.strip_tags]) == ["A", "c"]


def test_stop_words_can_be_replaced(monkeypatch):
    assert ours.remove_stopwords("The cat and the hat") == "The cat hat"
    assert ours.remove_stopwords("the cat", stopwords=[]) == "the cat"
    monkeypatch.setattr(ours, "STOPWORDS", {"cat"})
    assert ours.remove_stopwords("the cat") == "the"


def test_names_and_arguments_equal_gensims():
    for name, value in vars(pytest.importorskip("gensim.parsing.preprocessing")).items():
        if name.isupper():
            assert type(getattr(ours, name)) is type(value)
        elif inspect.isfunction(value):
            mine = inspect.signature(getattr(ours, name))
            assert list(mine.parameters) == list(inspect.signature(value).parameters)


def test_reading_files(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"two"))
    assert ours.read_files(str(tmp_path / "*")) == [b"one", b"two"]


def test_stemming_without_nltk_says_what_to_install(monkeypatch):
    porter._stemmer.cache_clear()
    monkeypatch.setitem(sys.modules, "nltk.stem.porter", None)
    with pytest.raises(ImportError, match=r"w2v\[stem\]"):
        ours.stem_text("ponies")
