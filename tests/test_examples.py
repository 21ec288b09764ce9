"""Run the examples as a reader would, and check what they print."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
KINDS = runpy.run_path(str(EXAMPLES / "make_sample.py"))["KINDS"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example. Return its globals, and the words that it printed after each label."""
    monkeypatch.syspath_prepend(EXAMPLES)

    def run_example(name):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        lines = [line.partition(": ") for line in capsys.readouterr().out.splitlines()]
        return names, {label: answer.split() for label, _, answer in lines}

    return run_example


def assert_all_are(kind, words):
    assert len(words) == 3
    assert set(words) <= set(KINDS[kind].split())


def test_the_sample_is_what_its_generator_writes(run):
    _, printed = run("make_sample")
    lines = (EXAMPLES / "sample.txt").read_text(encoding="utf-8").splitlines()
    assert list(printed) == list(dict.fromkeys(lines))


def test_the_readme_commands_find_animals_near_cat(tmp_path):
    def w2v(*arguments):
        command = [sys.executable, "-m", "w2v", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    w2v("train", EXAMPLES / "sample.txt", "-o", tmp_path / "sample.w2v")
    lines = w2v("similar", tmp_path / "sample.w2v", "cat").splitlines()
    assert_all_are("animal", [line.split()[0] for line in lines[:3]])


def test_words(run):
    _, printed = run("words")
    assert_all_are("animal", printed["near cat"])
    assert_all_are("city", printed["near paris"])
    assert_all_are("instrument", printed["near violin"])
    assert printed["odd one out"] == ["monday"]
    assert printed["loaded"] == ["150", "words", "of", "32", "dimensions"]


def test_subwords(run):
    _, printed = run("subwords")
    assert_all_are("animal", printed["near rabbitt"])
    assert_all_are("city", printed["near londoner"])
    assert_all_are("instrument", printed["near violins"])
    assert printed["the same from the file"] == ["True"]


def test_documents(run):
    _, printed = run("documents")
    topics = [[tag.split("-")[0] for tag in tags] for tags in printed.values()]
    assert topics == [["animal"] * 3, ["city"] * 3]


def test_graph_walks(run):
    _, printed = run("graph_walks")
    assert int(printed["nearest node in the same community"][0].rstrip("%")) >= 90
    assert int(printed["a hidden edge outscores a random pair"][0].rstrip("%")) >= 70


def test_product_sessions(run):
    names, printed = run("product_sessions")
    for label, aisle in [("with tent", "camping"), ("with flour and whisk", "baking")]:
        assert len(printed[label]) == 3
        assert set(printed[label]) <= set(names["AISLES"][aisle])


def test_warm_start(run):
    _, printed = run("warm_start")
    assert printed["cat is unchanged"] == printed["goat is kept"] == ["True"]
    assert_all_are("animal", printed["near llama"])
    assert_all_are("fruit", printed["near mango"])


def test_periods(run):
    _, printed = run("periods")
    assert printed["changed most"] == ["apple"]
    change, control = (float(printed[label][0]) for label in ("its change", "in the control"))
    assert change > 0.5 > 0.2 > control
    assert_all_are("city", printed["earlier words near its later sense"])
