"""Run the examples as a reader would, and check what they print."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
DATA = runpy.run_path(str(EXAMPLES / "make_data.py"))
KINDS = DATA["KINDS"] | DATA["AISLES"]

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example, and return the words that it printed after each label."""
    monkeypatch.syspath_prepend(EXAMPLES)

    def run_example(name):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        lines = [line.partition(": ") for line in capsys.readouterr().out.splitlines()]
        return {label: answer.split() for label, _, answer in lines}

    return run_example


def assert_all_are(kind, words):
    assert len(words) == 3
    assert set(words) <= set(KINDS[kind].split())


def test_the_data_is_what_its_generator_writes():
    paths = [EXAMPLES / "sample.txt", *EXAMPLES.glob("data/**/*.*")]
    shipped = {path.relative_to(EXAMPLES).as_posix(): path.read_text("utf-8") for path in paths}
    generated = DATA["files"]()
    assert shipped.keys() == generated.keys()
    assert [name for name in shipped if shipped[name] != generated[name]] == []


def test_words(run):
    printed = run("words")
    assert_all_are("pet", printed["near cat"])
    assert_all_are("day", printed["near monday"])
    assert_all_are("instrument", printed["near violin"])
    assert printed["odd one out"] == ["train"]
    assert printed["loaded"] == ["136", "words", "of", "32", "dimensions"]


def test_subwords(run):
    printed = run("subwords")
    assert_all_are("pet", printed["near rabbitt"])
    assert_all_are("vegetable", printed["near cabbages"])
    assert_all_are("instrument", printed["near violins"])
    assert printed["the same from the file"] == ["True"]


def test_documents(run):
    printed = run("documents")
    topics = [[tag.split("-")[0] for tag in tags] for tags in printed.values()]
    assert topics == [["pet"] * 3, ["city"] * 3]


def test_graph_walks(run):
    printed = run("graph_walks")
    assert int(printed["nearest node in the same community"][0].rstrip("%")) >= 90
    assert int(printed["a hidden edge outscores a random pair"][0].rstrip("%")) >= 70


def test_product_sessions(run):
    pytest.importorskip("pyarrow")
    printed = run("product_sessions")
    assert_all_are("camping", printed["with tent"])
    assert_all_are("baking", printed["with flour"])


def test_warm_start(run):
    printed = run("warm_start")
    assert printed["cat is unchanged"] == printed["goat is kept"] == ["True"]
    assert_all_are("livestock", printed["near llama"])
    assert_all_are("fruit", printed["near mango"])


def test_periods(run):
    printed = run("periods")
    assert printed["changed most"] == ["apple"]
    change, control = (float(printed[label][0]) for label in ("its change", "in the control"))
    assert change > 0.5 > 0.2 > control
    assert_all_are("instrument", printed["earlier words near its later sense"])
