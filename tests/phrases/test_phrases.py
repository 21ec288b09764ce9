import copy
import inspect
import os
import pickle
import random
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.optional import Optional
from w2v.models import phrases as ours
from w2v.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases
from w2v.models.word2vec import LineSentence, Word2Vec

theirs = Optional("gensim.models.phrases")

TEXT = [
    line.split()
    for line in ["new york has a bank of america", "the bank of america left new york", "york"]
]
JOINED = ["new_york", "has", "a", "bank_of_america"]


def learn(kind=Phrases, **options):
    return kind(TEXT, min_count=1, threshold=1, connector_words=ENGLISH_CONNECTOR_WORDS, **options)


def frequency(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count


def assert_same_answers(model, reference, corpus):
    assert list(model[corpus]) == list(reference[corpus])
    assert model.find_phrases(corpus) == reference.find_phrases(corpus)
    assert str(model) == str(reference)
    for sentence in corpus[:20]:
        assert list(model.analyze_sentence(sentence)) == list(reference.analyze_sentence(sentence))
        if len(sentence) > 1:
            candidate = sentence[0], sentence[1], []
            assert model.score_candidate(*candidate) == reference.score_candidate(*candidate)


def assert_same_as_gensim(first, second, **options):
    model, reference = Phrases(first, **options), theirs.Phrases(first, **options)
    for each in (model, reference):
        each.add_vocab(second)
    assert list(model.vocab.items()) == list(reference.vocab.items())
    assert model.min_reduce == reference.min_reduce
    assert model.corpus_word_count == reference.corpus_word_count
    assert_same_answers(model, reference, first + second)
    frozen = model.freeze()
    if any(model.delimiter[0] in word for sentence in first + second for word in sentence):
        if options["max_vocab_size"] > 100:  # No word was forgotten.
            assert frozen.find_phrases(first + second) == model.find_phrases(first + second)
            assert list(frozen[first + second]) == list(model[first + second])
    else:
        assert list(model.export_phrases().items()) == list(reference.export_phrases().items())
        assert_same_answers(frozen, reference.freeze(), first + second)
        assert vars(frozen).keys() == vars(reference.freeze()).keys()


# Some words hold the delimiter, so that they collide with pairs.
WORDS = st.sampled_from(["a", "b", "c", "é", "of", "the", "a_b", "b_of", "_", "-"])
CORPORA = st.lists(st.lists(WORDS, max_size=12), max_size=12)


@settings(derandomize=True, max_examples=250, deadline=None)
@given(
    CORPORA,
    CORPORA,
    st.sampled_from(
        [("default", 0.1), ("default", 1), ("npmi", -1), ("npmi", 0.2), (frequency, 1)]
    ),
    st.integers(1, 3),
    st.sampled_from([2, 10, 25, 1000]),
    st.sampled_from(["_", " ", "--"]),
    st.sampled_from([(), ("of", "the")]),
)
def test_answers_equal_gensims(first, second, rule, min_count, limit, delimiter, connectors):
    assert_same_as_gensim(
        first,
        second,
        scoring=rule[0],
        threshold=rule[1],
        min_count=min_count,
        max_vocab_size=limit,
        delimiter=delimiter,
        connector_words=connectors,
    )


@pytest.mark.parametrize(("scoring", "threshold"), [("default", 0.05), ("npmi", 0.1)])
@pytest.mark.parametrize("limit", [3000, 10**6])
def test_answers_equal_gensims_as_the_tables_grow(scoring, threshold, limit):
    words = [f"w{rank}" for rank in range(2000)]
    weights = [1 / (rank + 1) for rank in range(2000)]
    draw = random.Random(1)
    corpus = [draw.choices(words, weights, k=50) for _ in range(400)]
    options = {"min_count": 2, "max_vocab_size": limit, "connector_words": {"w0", "w3"}}
    assert Phrases(corpus, scoring=scoring, threshold=threshold, **options).export_phrases()
    assert_same_as_gensim(corpus, corpus[:50], scoring=scoring, threshold=threshold, **options)


def test_names_and_signatures_equal_gensims():
    def shape(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert ENGLISH_CONNECTOR_WORDS == theirs.ENGLISH_CONNECTOR_WORDS
    for name in ("Phrases", "FrozenPhrases", "Phraser", "original_scorer", "npmi_scorer"):
        mine, reference = getattr(ours, name), getattr(theirs, name)
        assert shape(mine) == shape(reference)
        for method in dir(reference):
            if not method.startswith("_") and method != "load":
                assert shape(getattr(mine, method)) == shape(getattr(reference, method))
    assert vars(learn()).keys() == vars(learn(theirs.Phrases)).keys()
    assert vars(learn().freeze()).keys() == vars(learn(theirs.Phrases).freeze()).keys()


@pytest.fixture(params=["live", "frozen"])
def model(request):
    return learn() if request.param == "live" else learn().freeze()


@pytest.mark.parametrize("form", [list, tuple, iter, np.array])
def test_a_sentence_in_any_form(model, form):
    assert model[form(TEXT[0])] == JOINED
    assert model[form([])] == []


def test_a_corpus_is_lazy_and_can_be_read_again(model):
    corpus = model[TEXT]
    assert list(corpus) == list(corpus) == [model[sentence] for sentence in TEXT]
    assert (len(corpus), corpus[0], list(corpus[:1])) == (3, JOINED, [JOINED])
    assert list(pickle.loads(pickle.dumps(model[corpus]))) == list(corpus)


def test_a_one_shot_corpus_loses_no_sentence_and_stays_an_iterator(model):
    corpus = model[iter(TEXT)]
    assert iter(corpus) is corpus
    assert list(corpus) == list(model[TEXT])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pipe that cannot seek")
def test_a_reader_on_a_pipe_loses_no_sentence(model):
    reading, writing = os.pipe()
    os.write(writing, "\n".join(map(" ".join, TEXT)).encode())
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert list(model[LineSentence(pipe)]) == list(model[TEXT])


def test_no_token_is_dropped(model):
    assert model[["", "new", "york", "", 7, "of"]] == ["", "new_york", "", 7, "of"]


def test_changed_settings_take_effect(model):
    model.threshold = 1000
    assert model[TEXT[0]] == TEXT[0]
    model.threshold = 1
    assert model[TEXT[0]] == JOINED


@pytest.mark.parametrize(
    "edit",
    [
        lambda table, value: table.__setitem__("york_has", value),
        lambda table, value: table.update(york_has=value),
        lambda table, value: table.__ior__({"york_has": value}),
        lambda table, value: (table.pop("york_has", None), table.setdefault("york_has", value)),
    ],
)
def test_edits_take_effect_after_the_model_has_been_used(model, edit):
    table = model.vocab if isinstance(model, Phrases) else model.phrasegrams
    assert model[TEXT[0]] == JOINED
    assert model[["york", "has"]] == ["york", "has"]
    edit(table, 1000)
    assert model[["york", "has"]] == ["york_has"]
    del table["new_york"]
    assert model[["new", "york"]] == ["new", "york"]


def test_the_table_can_be_replaced_and_pickles_as_a_plain_dict():
    frozen = learn().freeze()
    assert type(pickle.loads(pickle.dumps(frozen.phrasegrams))) is dict
    frozen.phrasegrams = {"york_has": float("inf")}
    assert frozen[TEXT[0]] == ["new", "york_has", *TEXT[0][3:]]


def test_overridden_methods_are_used():
    class NoBanks(Phrases):
        def score_candidate(self, word_a, word_b, in_between):
            return (None, None) if in_between else super().score_candidate(word_a, word_b, [])

    class Shouting(FrozenPhrases):
        def analyze_sentence(self, sentence):
            return ((token.upper(), score) for token, score in super().analyze_sentence(sentence))

    assert learn(NoBanks)[TEXT[0]] == ["new_york", *TEXT[0][2:]]
    assert list(learn(NoBanks).export_phrases()) == ["new_york"]
    assert next(iter(Shouting(learn())[TEXT])) == [token.upper() for token in JOINED]


@pytest.mark.parametrize("scoring", ["default", frequency])
@pytest.mark.parametrize("frozen", [False, True])
def test_round_trips(tmp_path, scoring, frozen):
    model = learn(scoring=scoring).freeze() if frozen else learn(scoring=scoring)
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    for twin in (loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.scoring is model.scoring
        assert twin.find_phrases(TEXT) == model.find_phrases(TEXT) != {}


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"min_count": 0}, ValueError, "min_count"),
        ({"threshold": 0}, ValueError, "threshold"),
        ({"scoring": "npmi"}, ValueError, "-1 to 1"),
        ({"scoring": "pmi"}, ValueError, "'npmi'"),
        ({"scoring": lambda worda_count: 1}, ValueError, "wordb_count"),
        ({"common_terms": ["of"]}, TypeError, "connector_words="),
        ({"sentences": [["a"], float("nan")]}, TypeError, "sentence 1 .* is nan.*dropna"),
        ({"sentences": [["a", None]]}, TypeError, "missing values"),
        ({"delimiter": b"_"}, TypeError, "delimiter"),
        ({"connector_words": "of"}, TypeError, "connector_words"),
        ({"sentences": "corpus.txt"}, TypeError, "LineSentence"),
        ({"sentences": [[b"new", b"york"]]}, TypeError, "decode"),
    ],
)
def test_mistakes_are_named(options, error, cause):
    with pytest.raises(error, match=cause):
        Phrases(**options)


def test_untokenised_text_is_refused():
    with pytest.raises(TypeError, match="split"):
        Phrases(["new york"])
    with pytest.raises(TypeError, match="split"):
        learn()["new york"]


def test_a_failed_update_changes_nothing():
    model = learn()
    with pytest.raises(TypeError):
        model.add_vocab([["new", "york"], None])
    assert (model.vocab, model.corpus_word_count) == (learn().vocab, learn().corpus_word_count)


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_text_is_named(model, missing):
    for corpus in ([missing, TEXT[0]], [TEXT[0], missing], missing):
        with pytest.raises(TypeError, match="missing values"):
            list(model[corpus])
    with pytest.raises(TypeError, match="missing values"):
        model.find_phrases([missing])


class OneShot:
    def __init__(self, texts):
        self.texts, self.unread = texts, iter(texts)

    def __iter__(self):
        return self

    def __next__(self):
        return next(self.unread)


class Rewinding(OneShot):
    def __iter__(self):
        self.unread = iter(self.texts)
        return self


@pytest.mark.parametrize("texts", [TEXT, TEXT[:1], TEXT[:1] * 3])
def test_an_iterator_is_read_as_often_as_it_can_be(model, texts):
    expected = list(model[texts])
    once = model[OneShot(texts)]
    assert (list(once), list(once)) == (expected, [])
    source = Rewinding(texts)
    first, second, nested = model[source], model[source], model[model[Rewinding(texts)]]
    for corpus in (first, second, first, nested, nested):
        assert list(corpus) == expected


@pytest.mark.parametrize("kind", [OneShot, Rewinding])
def test_training_on_a_phrased_iterator(model, kind):
    found, expected = (
        Word2Vec(model[texts], min_count=1, sample=0, workers=1) for texts in (kind(TEXT), TEXT)
    )
    assert np.array_equal(found.wv.vectors, expected.wv.vectors)


def test_freezing_keeps_the_phrases_of_words_that_hold_the_delimiter(tmp_path):
    texts = [["new_york", "times"]] * 9 + [["new", "york_times"]] + [["new"], ["york_times"]] * 40
    model = Phrases(texts, min_count=1, threshold=0.1)
    model.freeze().save(tmp_path / "frozen")
    frozen = FrozenPhrases.load(tmp_path / "frozen")
    assert model.export_phrases() == frozen.find_phrases(texts) == model.find_phrases(texts)
    assert list(frozen[texts[8:10]]) == [["new_york_times"], ["new", "york_times"]]
    frozen.phrasegrams["new_york_times"] = float("inf")
    assert frozen[texts[9]] == ["new_york_times"]


def test_an_empty_delimiter_joins_as_gensims_does_but_cannot_be_frozen():
    texts = [["北", "京", "大"], ["在", "北", "京"]] * 5
    options = {"min_count": 1, "threshold": 0.1, "delimiter": ""}
    model = Phrases(texts, **options)
    assert model[texts[0]] == ["北京", "大"]
    assert_same_answers(model, theirs.Phrases(texts, **options), texts)
    with pytest.raises(ValueError, match="delimiter is empty"):
        model.freeze()
