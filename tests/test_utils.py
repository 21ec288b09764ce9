"""The helpers give gensim's answers."""

import gzip
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import w2v
from w2v import utils as ours

theirs = pytest.importorskip("gensim.utils")
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)
TEXT = st.text(st.sampled_from("ab Z_9²-é\u0301İßǅ한क\u093f\n") | st.characters(codec="utf-8"))
COUNTS = st.dictionaries(st.sampled_from("abcdefg"), st.integers(1, 4))
RULES = st.sampled_from([None, lambda word, count, least: {"a": 2, "b": 1, "c": 0}.get(word)])


@pytest.mark.filterwarnings("ignore:this text has combining marks")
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
    assert ours.simple_preprocess(b"caf\xe9s ok") == theirs.simple_preprocess(b"caf\xe9s ok")
    assert ours.to_utf8(b"\xe9", encoding="latin1") == "é".encode()
    assert list(ours.tokenize(b"Caf\xe9", encoding="latin1", to_lower=True)) == ["café"]
    with pytest.raises(UnicodeDecodeError):
        ours.tokenize(b"\xe9")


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
    assert gzip.decompress(path.read_bytes()) == (tmp_path / "theirs").read_bytes()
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
@pytest.mark.parametrize("text", ["हिन्दी एक भाषा है", "ภาษาไทย ที่นี่", "தமிழ் மொழி"])
def test_words_cut_at_combining_marks_get_one_warning(text, deacc):
    with pytest.warns(UserWarning, match="tokenize=True") as caught:
        assert ours.simple_preprocess(text, deacc) == theirs.simple_preprocess(text, deacc)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_other_scripts_and_emoji_get_no_warning():
    text = "café’s привет 中文 ok\u2764\ufe0f \u2139\ufe0f 1\ufe0f\u20e3"
    assert ours.simple_preprocess(text) == theirs.simple_preprocess(text)
    assert ours.simple_preprocess("re\u0301sume\u0301", deacc=True) == ["resume"]
