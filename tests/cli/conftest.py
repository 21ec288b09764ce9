import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import w2v
from w2v._cli.main import main

TOPICS = [
    ["cat", "dog", "horse", "mouse", "sheep", "goat"],
    ["paris", "london", "berlin", "madrid", "zürich", "vienna"],
]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()]

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A corpus whose even lines are about animals and odd ones about cities, and two models."""
    folder = tmp_path_factory.mktemp("cli")
    draw = random.Random(1)
    lines = [" ".join(draw.choices(TOPICS[number % 2], k=20)) for number in range(400)]
    (folder / "corpus.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    train = ["train", str(folder / "corpus.txt"), "-q", "--size=16", "--sample=0", "--workers=1"]
    assert main([*train, "-o", str(folder / "words.w2v")]) == 0
    assert main([*train, "--dbow", "--lower", "--tokenize", "-o", str(folder / "docs.w2v")]) == 0
    return folder


@pytest.fixture(autouse=True)
def workplace(files, tmp_path, monkeypatch):
    for path in files.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def topics():
    return TOPICS


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command line in this process, and check that it succeeds unless told otherwise."""

    def run(line, *more, stdin=b"", ok=True):
        (tmp_path / ".stdin").write_bytes(stdin)
        with open(tmp_path / ".stdin", encoding="utf-8") as file:
            monkeypatch.setattr(sys, "stdin", file)
            outcome = Outcome(main([*line.split(), *more]), *capsys.readouterr())
        assert (outcome.code == 0) == ok, outcome.err
        return outcome

    return run


@pytest.fixture
def spawn():
    """Start Python in a process of its own, able to import this copy of w2v."""
    started = []

    def start(*arguments, launcher=(), **variables):
        home = str(Path(w2v.__file__).parents[1])
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = {**os.environ, "PYTHONPATH": home, **variables}
        command = [*launcher, sys.executable, *arguments]
        started.append(subprocess.Popen(command, env=environment, encoding="utf-8", **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.terminate()
