"""Whatever a key or a name holds, it stays text in a terminal, a table and a picture."""

import csv
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from w2v import KeyedVectors
from w2v._cli.console import Terminal
from w2v._io.spreadsheets import escape_formula, unescape_formula

CONTROLS = "a\x1b[2J\x07\x9b\u202ez"
SPELLED = r"a\x1b[2J\x07\x9b\u202ez"
RAW = re.compile("[\x1b\x07\x9b\u202e]")


def save(*keys):
    vectors = KeyedVectors(4)
    rows = np.random.default_rng(0).normal(size=(len(keys) + 1, 4))
    vectors.add_vectors(["cat", *keys], rows)
    vectors.save("keys.kv")


@pytest.fixture
def odd_files():
    save(CONTROLS, "dog")
    lines = (f"{CONTROLS} york w{n} x{n}\n" for n in range(9))
    Path("odd.txt").write_text("".join(lines), encoding="utf-8")
    Path("questions").write_text(f": {CONTROLS}\ncat dog cat dog\n", encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "similar keys.kv cat",
        "analogy keys.kv cat dog dog",
        "info keys.kv",
        "evaluate keys.kv questions --sections",
        "phrases odd.txt --threshold 1",
        "phrases odd.txt -o -",
        "convert keys.kv -",
        "train odd.txt -q -o -",
        "train odd.txt -q --save-vocab -",
        "train odd.txt -q --classes 2 -o -",
    ],
)
def test_a_terminal_is_shown_controls_spelled_out(cli, odd_files, monkeypatch, command):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = cli(command).out
    assert SPELLED in out
    assert not RAW.search(out)


def test_data_that_is_redirected_is_exact(cli, odd_files):
    assert f"\n{CONTROLS} " in cli("convert keys.kv -").out
    outcome = cli("similar keys.kv cat --json")
    assert {answer["key"] for answer in outcome.json[0]["answers"]} == {CONTROLS, "dog"}
    assert not RAW.search(outcome.out)


def test_a_terminal_gets_a_character_that_is_written_in_two_parts(capsys):
    terminal = Terminal()
    for byte in "é\x9b\n".encode():
        terminal.write(bytes([byte]))
    assert capsys.readouterr().out == "é\\x9b\n"


@pytest.mark.parametrize(
    "words",
    [
        ["similar", "keys.kv", CONTROLS[:-1]],
        ["info", CONTROLS, "--verbose"],
        ["info", "keys.kv", CONTROLS],
        ["evaluate", "keys.kv", "questions", "corpus.txt", "--verbose"],  # The log has the heading.
    ],
)
def test_messages_spell_controls_out(cli, odd_files, words):
    err = cli("", *words, ok=False).err
    assert r"\x1b" in err
    assert not RAW.search(err)


def test_a_picture_spells_controls_out(cli):
    save(CONTROLS, "$x^$", "\ud800")
    cli("plot keys.kv cat -n 3 -o map.svg")
    ElementTree.parse("map.svg")
    assert SPELLED in Path("map.svg").read_text(encoding="utf-8")


FIELDS = {
    "a\tb": r"a\tb",
    "a\r\nb\u2028": r"a\r\nb\u2028",
    "=1+1": "'=1+1",
    "@SUM(A1)": "'@SUM(A1)",
    "-2+3": "'-2+3",
    "+cmd|x!A0": "'+cmd|x!A0",
    **{word: word for word in ("-ing", "@user", "-1.5", "==", "c++", "\\frac", "'tis", "a b")},
}


def test_a_key_is_one_field_and_no_formula(cli):
    save(*FIELDS)
    rows = cli("similar keys.kv cat -n 99").rows
    assert sorted(key for key, _ in rows) == sorted(FIELDS.values())
    assert min(float(score) for _, score in rows) < 0
    cli("convert keys.kv map.tsv")
    labels = Path("map.metadata.tsv").read_text(encoding="utf-8").splitlines()
    assert labels == ["cat", *FIELDS.values()]
    assert cli("similar keys.kv '=1+1 --json").json[0]["query"] == "=1+1"


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.text("'\"=+-@ \t1.a", max_size=5))
def test_escaping_a_formula_can_be_undone(text):
    cell = escape_formula(text)
    assert unescape_formula(cell) == text
    if cell.lstrip().startswith(tuple("=+-@")):
        float(cell)


def test_a_key_that_looks_like_a_setting_is_quoted_as_it_is(cli):
    key = "x limit=5 {limit} %s allow_pickle"
    save(key)
    assert repr(key) in cli("convert keys.kv keys.bin", ok=False).err
    assert repr(f"{key}?") in cli("similar keys.kv", f"{key}?", ok=False).err


def test_a_key_that_starts_with_a_quote_hides_no_rows(cli):
    keys = ["cat", '"well', '"', 'said"', '"both"']
    vectors = KeyedVectors(2)
    vectors.add_vectors(keys, [[1, row] for row in range(len(keys))])
    vectors.save("quotes.kv")
    outcome = cli("similar quotes.kv cat")
    assert [row[0] for row in csv.reader(outcome.out.splitlines(), delimiter="\t")] == keys[1:]
    piped = "\n".join(row[0] for row in outcome.rows).encode()
    answers = cli("similar quotes.kv --json", stdin=piped).json
    assert [answer["query"] for answer in answers] == keys[1:]


def test_csv_can_be_shown_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert len(cli("convert words.w2v - --format csv").out.splitlines()) == 13
