"""The native text functions equal Python's own."""

import re
import sys
import unicodedata
from collections import Counter
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.tools import SPACES, scanned, seeded, sentences_of, tiny_pieces
from w2v._io.decoding import to_text, to_utf8
from w2v._vocab._word_table import WordTable
from w2v.corpus._text._unicode import is_utf8, keep_words, lower
from w2v.corpus.readers import LineSentence
from w2v.utils import tokenize

EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))


def native_split(text):
    table = WordTable()
    ids, line_ends = table.encode_text(to_utf8(text))
    return table.words(ids.astype(np.int64)), line_ends.tolist(), table.counts().tolist()


@seeded(300)
@given(st.text(st.characters() | st.sampled_from(SPACES + "\0ab")), st.integers(0, 530))
def test_the_tokeniser_equals_str_split(text, lead):
    text = "x" * lead + text * 3
    line_ends = list(accumulate(len(line.split()) for line in text.split("\n")))[:-1]
    assert native_split(text) == (text.split(), line_ends, list(Counter(text.split()).values()))


def test_every_character_is_split_and_lowered_as_python_does():
    assert native_split(EVERY_CHARACTER)[0] == EVERY_CHARACTER.split()
    assigned = EVERY_CHARACTER[:0x20000]
    assert to_text(lower(to_utf8(assigned))) == assigned.lower()


def test_words_that_differ_in_one_byte_or_in_length_stay_apart():
    words = ["a" * i + odd + "a" * j for i in range(40) for j in range(40) for odd in "b\0"]
    assert native_split(" ".join(words * 2))[::2] == (words * 2, [2] * len(words))


@seeded(300)
@given(st.text(st.sampled_from("ΣΣΑaİȺ'.\u0301ʰ1 ") | st.characters(), max_size=12))
def test_lower_equals_str_lower(text):
    assert to_text(lower(to_utf8(text))) == text.lower()


@seeded(300)
@given(
    st.lists(st.sampled_from(b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xf0\xf4\xf5"), max_size=4)
)
def test_is_utf8_equals_decoding(values):
    data = b"ascii first" + bytes(values)
    assert is_utf8(data) == (data.decode("utf-8", "ignore").encode() == data)


def words_of(text):
    return to_text(keep_words(to_utf8(text))).split()


LETTERS_AND_MARKS = "aeoun\u212b\u0301\u0308\u0323\u1112\u1161\u11ab\u0915\u093c\u0958か\u3099"


@seeded(300)
@given(st.text(st.sampled_from(LETTERS_AND_MARKS) | st.characters(categories=["L", "Mc", "Nd"])))
def test_every_spelling_of_a_word_is_its_composed_form(text):
    word = "a" + text
    for spelling in word, unicodedata.normalize("NFD", word):
        assert words_of(f"({spelling}) {spelling}") == [unicodedata.normalize("NFC", word)] * 2


@seeded(300)
@given(st.text(st.sampled_from("ab9'’_-. \né中—")))
def test_words_are_runs_of_letters_and_digits_with_inner_apostrophes(text):
    assert words_of(text) == re.findall(r"\w+(?:['’]\w+)*", text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Mu\u0308l\u00adler Müller", ["Müller", "Müller"]),
        ("\u200fשלום\u200e a\u2060b", ["שלום", "ab"]),
        ("می\u200cخواهم Auf\u200clage", ["می\u200cخواهم", "Auflage"]),
        ("ខ្មែរ\u200bភាសា", ["ខ្មែរ", "ភាសា"]),
        ("ok\u2764\ufe0f \u0301", ["ok"]),
    ],
)
def test_invisible_characters_make_no_other_word(text, words):
    assert words_of(text) == list(tokenize(text)) == words


def test_readers_prepare_prose(tmp_path):
    (path := tmp_path / "prose").write_text(
        "'Don't,' said O’Hara—“New_York is 3.5 well-lit ΟΔΟΣ!”\n...\nहिन्दी।\n", "utf-8"
    )
    expected = [
        ["don't", "said", "o’hara", "new_york", "is", "3", "5", "well", "lit", "οδος"],
        ["हिन्दी"],
    ]
    reader = LineSentence(path, lower=True, tokenize=True)
    with tiny_pieces(5):
        assert list(reader) == sentences_of(scanned(reader)) == expected
