"""The helpers give gensim's answers."""

import gzip
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import w2v
from w2v import utils as ours
from w2v.parsing.preprocessing import strip_non_alphanum

theirs = pytest.importorskip("gensim.utils")
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)
# Without combining marks, at which gensim cuts words, and the soft hyphen.
LATIN = st.characters(max_codepoint=0x12F, exclude_characters="\xad")
TEXT = st.text(st.sampled_from("ab Z_9²-é’ßǅ한कя\n") | LATIN)
COUNTS = st.dictionaries(st.sampled_from("abcdefg"), st.integers(1, 4))
RULES = st.sampled_from([None, lambda word, count, least: {"a": 2, "b": 1, "c": 0}.get(word)])


@quick
@given(TEXT, st.booleans(), st.booleans(), st.booleans())
def test_tokens(text, deacc, lower, as_bytes):
    assert list(ours.simple_tokenize(text)) == list(theirs.simple_tokenize(text))
    text = text.encode() if as_bytes else text
    for name, options in [
        ("deaccent", {}),
        ("to_unicode", {}),
        ("to_utf8", {}),
        ("tokenize", {"deacc": deacc, "lower": lower}),
        ("simple_preprocess", {"deacc": deacc, "max_len": 4}),
    ]:
        assert list(getattr(ours, name)(text, **options)) == list(
            getattr(theirs, name)(text, **options)
        )


def test_other_encodings():
    assert ours.to_utf8(b"\xe9", encoding="latin1") == "é".encode()
    assert list(ours.tokenize(b"Caf\xe9", encoding="latin1", to_lower=True)) == ["café"]
    for function in ours.tokenize, ours.simple_preprocess:
        with pytest.raises(UnicodeDecodeError):
            function(b"caf\xe9s ok")


@quick
@given(
    st.lists(st.sampled_from(["&", "#", "x", "X", ";", "amp", "lt", "e9", "233", " "])).map("".join)
)
@example("&amp;lt; &#233; &#Xe9; &eacute &apos; &#150; &#x110000;")
def test_html_entities(text):
    assert ours.decode_htmlentities(text) == theirs.decode_htmlentities(text)


@quick
@given(COUNTS, COUNTS, st.integers(1, 5), RULES)
def test_counts(counts, more, limit, rule):
    for name, arguments in [
        ("prune_vocab", (limit, rule)),
        ("trim_vocab_by_freq", (limit, rule)),
        ("merge_counts", (more,)),
    ]:
        mine, other = dict(counts), dict(counts)
        assert getattr(ours, name)(mine, *arguments) == getattr(theirs, name)(other, *arguments)
        assert mine == other


@pytest.mark.parametrize(
    "name", ["grouper", "chunkize", "RepeatCorpus", "RepeatCorpusNTimes", "ClippedCorpus"]
)
@pytest.mark.parametrize("number", [1, 2, 7])
def test_corpus_wrappers(name, number):
    corpus = [["a"], [], ["b", "c"]]
    assert list(getattr(ours, name)(corpus, number)) == list(getattr(theirs, name)(corpus, number))


def test_clipped_length_and_numpy_groups():
    assert [len(ours.ClippedCorpus("abc", limit)) for limit in (2, 5, None)] == [2, 3, 3]
    [[item]] = ours.grouper([[1, 2]], 5, as_numpy=True)
    assert (item.dtype, item.tolist()) == (np.float32, [1, 2])


def test_save_as_line_sentence(tmp_path):
    corpus, path = [["a", "é"], [], ["b"]], tmp_path / "ours.gz"
    theirs.save_as_line_sentence(corpus, str(tmp_path / "theirs"))
    ours.save_as_line_sentence(iter(corpus), path)
    with pytest.raises(ValueError, match="sentence 1 holds a line break"):
        ours.save_as_line_sentence([["a"], ["b\n"]], path)
    expected = (tmp_path / "theirs").read_text(encoding="utf-8")
    assert gzip.decompress(path.read_bytes()).decode() == expected
    with ours.open(path, encoding="utf8") as text, ours.open_file(path) as binary:
        assert text.read().encode() == binary.read() == "a é\n\nb\n".encode()
    assert binary.closed


def test_an_open_file_is_rewound_and_left_open():
    file = io.BytesIO(b"abc")
    file.read()
    with ours.open_file(file) as same:
        assert same.read() == b"abc"
    assert not file.closed


def test_seeds_and_jobs():
    state = np.random.RandomState(0)
    assert ours.get_random_state(state) is state
    assert ours.get_random_state(None) is theirs.get_random_state(None)
    assert ours.get_random_state(np.int8(3)).rand() == theirs.get_random_state(3).rand()
    assert [ours.effective_n_jobs(n) for n in (None, 5, -9999, -1)] == [
        1,
        5,
        1,
        w2v.cpu_budget()[0],
    ]
    for function, bad in ((ours.get_random_state, "a"), (ours.effective_n_jobs, 0)):
        with pytest.raises(ValueError):
            function(bad)


@pytest.mark.parametrize("deacc", [False, True])
@pytest.mark.parametrize(
    "text", ["हिन्दी एक भाषा है", "ภาษาไทย ที่นี่", "தமிழ் மொழி", "がっこう", "अंतरराष्ट्रीयकरणवादी"]
)
def test_vowels_stay_in_their_words(text, deacc):
    assert ours.simple_preprocess(text + "!", deacc) == text.split()
    assert strip_non_alphanum(text + "!") == text + " "


def test_accents_stay_in_their_words_unless_they_are_removed():
    text = "re\u0301sume\u0301 İstanbul كَتَبَ"
    assert ours.simple_preprocess(text) == ["résumé", "İstanbul".lower(), "كَتَبَ"]
    assert ours.simple_preprocess(text, deacc=True) == ["resume", "istanbul", "كتب"]


def test_only_words_are_too_long_and_clauses_are_not():
    clause = "自然语言处理是人工智能领域中的一个重要方向"
    assert ours.simple_preprocess(f"{clause}，很好 {'a' * 16}") == [clause, "很好"]


def test_a_sentence_that_is_a_string_is_not_saved_as_characters(tmp_path):
    with pytest.raises(TypeError, match="split"):
        ours.save_as_line_sentence(["the cat"], tmp_path / "corpus")
    assert not (tmp_path / "corpus").exists()
