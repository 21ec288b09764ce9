"""Run every page of the manual as a reader would type it, and check the output that it shows.

In a `console` block, each line that starts with `$` is a command, and the lines below it are its
standard output. A `python` block is run, and a `text` block directly below it is what it prints.
The blocks of a page run in order, and share one folder and one namespace.

A `bash` block installs something or needs a cluster, so it is not run. Nor is a block below the
comment `<!-- not run: REASON -->`. Below `<!-- needs: NAME... -->`, the rest of the page is skipped
unless those modules, programs and files are there.
"""

import importlib.util
import io
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from w2v._cli.main import main

ROOT = Path(__file__).parents[1]
CONTRIBUTORS_PAGES = {"architecture.md", "development.md", "performance.md"}
PAGES = [
    ROOT / "README.md",
    *sorted(page for page in ROOT.glob("docs/*.md") if page.name not in CONTRIBUTORS_PAGES),
]

BLOCK = re.compile(
    r"(?P<comment><!-- (?:(?P<not_run>not run: .+?)|needs: (?P<needs>.+?)) -->\n)?"
    r"^```(?P<language>console|python)\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```text\n(?P<output>(?s:.*?))^```\n)?",
    re.MULTILINE,
)
DECIMAL = re.compile(r"(-?\d+\.\d+)")
TOLERANCE = 0.12
LOCAL_SPARK = {
    "PYSPARK_PYTHON": sys.executable,
    "PYSPARK_SUBMIT_ARGS": "--conf spark.ui.enabled=false pyspark-shell",
    "SPARK_LOCAL_IP": "127.0.0.1",
}

Run = tuple[list[str], list[float]]


class Step(NamedTuple):
    language: str
    code: str
    output: str
    needs: list[str]


class Terminal(io.StringIO):
    """The command lines up its columns only on a terminal."""

    def isatty(self):
        return True


def steps(page: str) -> Iterator[Step]:
    for block in BLOCK.finditer(page):
        if block["not_run"]:
            continue
        needs = (block["needs"] or "").split()
        if block["language"] == "python":
            yield Step("python", block["code"], block["output"] or "", needs)
            continue
        for entry in re.split(r"^\$ ", block["code"].replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, output = entry.partition("\n")
            yield Step("console", command, output, needs)


def run(step: Step, namespace: dict) -> str:
    """Run a step, and return its standard output."""
    with redirect_stdout(Terminal()) as terminal:
        if step.language == "python":
            exec(step.code, namespace)
        elif step.code.startswith("w2v "):
            assert main(shlex.split(step.code)[1:]) == 0, step.code
        else:
            return subprocess.check_output(shlex.split(step.code), encoding="utf-8")
    return terminal.getvalue()


def labelled_numbers(output: str) -> list[Run]:
    """Split output into runs of words, each with the decimal numbers that follow it."""
    runs = [([], [])]
    for place, piece in enumerate(DECIMAL.split(output)):
        if place % 2:
            runs[-1][1].append(float(piece))
        elif words := re.findall(r"[\w-]+", piece):
            runs.append((words, []))
    return runs


def agrees(shown: str, printed: str) -> bool:
    """Tell whether two outputs give the same answers, with nearly the same scores.

    Words and integers must be the same. Other processors and numbers of threads give slightly
    different scores, so near ties may swap places. Each score must be near the one shown for its
    answer, and near the one shown in its place.
    """
    expected, actual = labelled_numbers(shown), labelled_numbers(printed)
    if sorted(words for words, _ in expected) != sorted(words for words, _ in actual):
        return False
    return are_near(expected, actual) and are_near(sorted(expected), sorted(actual))


def are_near(expected: list[Run], actual: list[Run]) -> bool:
    shown, printed = ([x for _, numbers in runs for x in numbers] for runs in (expected, actual))
    return len(shown) == len(printed) and all(
        abs(first - second) <= min(TOLERANCE, abs(first) / 4)
        for first, second in zip(shown, printed, strict=True)
    )


def is_available(need: str) -> bool:
    if need.startswith("/"):
        return Path(need).exists()
    return bool(shutil.which(need) or importlib.util.find_spec(need))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning:w2v", "error::UserWarning:manual")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(steps(page.read_text(encoding="utf-8")))],
    ids=lambda page: page.name,
)
def test_a_page_prints_what_it_shows(page, tmp_path, monkeypatch):
    # The default way to copy calls a function of Windows that Wine lacks.
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    for name, value in LOCAL_SPARK.items():
        monkeypatch.setenv(name, value)
    namespace = {"__name__": "manual"}
    for step in steps(page.read_text(encoding="utf-8")):
        if missing := [need for need in step.needs if not is_available(need)]:
            pytest.skip(f"needs {', '.join(missing)}")
        printed = run(step, namespace)
        assert agrees(step.output, printed), f"{step.code}\nshows\n{step.output}prints\n{printed}"


@pytest.mark.parametrize(
    ("printed", "is_right"),
    [
        ("rabbit 0.93, dog 0.91, cow 0.55", True),
        ("dog 0.92, violin 0.90, cow 0.50", False),
        ("dog 0.92, cow 0.90, rabbit 0.50", False),
        ("cow 0.50, rabbit 0.90, dog 0.92", False),
        ("dog 0.92, rabbit 0.70, cow 0.50", False),
        ("dog 0.92, rabbit 0.90, cow nan", False),
        ("dog 0.92, rabbit 0.90", False),
    ],
)
def test_near_ties_may_swap_but_wrong_answers_fail(printed, is_right):
    assert agrees("dog 0.92, rabbit 0.90, cow 0.50", printed) == is_right


def test_the_readme_links_to_files_that_exist():
    links = re.findall(r"\]\((?!http)([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
