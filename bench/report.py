"""Measure w2v beside gensim, and write the tables and charts of docs/performance.md.

    apt-get install dict-gcide dict-wn fasttext
    python -m pip install -e ".[test]"
    python bench/report.py              measure whatever has not been measured yet
    python bench/report.py sg tasks     measure these rows or parts again

Every run is added to build/report/results.json as it ends, so a stopped report continues from
there. Delete that file to start again. The page and the charts always show the finished rows of
that file and no others, so they never mix two machines.
"""

import argparse
import json
import platform
import re
import shutil
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import defaults
import page
import steps
from corpus import default_corpus, write_first_words
from train import require_facebook, training
from trial import in_new_process

import w2v

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3


class Row(NamedTuple):
    """One comparison. Its trials take turns, so that a slow spell of the machine hits them all."""

    part: str
    label: str
    trials: dict
    seeded: bool = True


class Inputs:
    """The files that the trials read. `scale` multiplies their sizes."""

    def __init__(self, folder, scale):
        def first_words(count):
            return self.make(f"{count}-words.txt", write_first_words, count * scale)

        self.folder = folder
        self.half_million = first_words(500_000)
        self.one_million = first_words(1_000_000)
        self.two_million = first_words(2_000_000)
        self.four_million = first_words(4_000_000)
        self.log = self.make("dependencies.csv", defaults.write_dependencies, scale)
        self.graph = self.make("edges.txt", steps.write_edges, 20 * max(5, round(100 * scale)))
        everything = first_words(9_000_000)
        self.vectors = self.make("vectors.txt", steps.write_vectors, everything, 100_000)

    def make(self, name, write, *arguments):
        path, partial_path = self.folder / name, self.folder / f"partial-{name}"
        if not path.exists():
            in_new_process(write, *arguments, partial_path)
            partial_path.replace(path)
        return str(path)


def both(trial, *arguments, **keywords):
    return {name: partial(trial, name, *arguments, **keywords) for name in ("gensim", "w2v")}


def plan(inputs, workers, scale):
    """Return the rows by name, in the order in which they are measured and shown."""
    common = {"workers": workers}
    rows = {}

    # Document vectors need many epochs before their score means anything.
    for mode, label, path, epochs in [
        ("sg", "Skip-gram", inputs.two_million, 5),
        ("cbow", "CBOW", inputs.two_million, 5),
        ("dbow", "PV-DBOW", inputs.half_million, 20),
        ("dm", "PV-DM", inputs.half_million, 20),
    ]:
        trials = both(training, mode, path, epochs=epochs, **common)
        trials["one worker"] = partial(trials["w2v"], workers=1, scored=False)
        rows[mode] = Row("speed", label, trials)
    trials = both(training, "ft-sg", inputs.one_million, **common)
    rows["fasttext"] = Row("speed", "FastText skip-gram", trials)
    trials = both(training, "cbow", inputs.one_million, "iterable", **common)
    rows["iterable"] = Row("speed", "CBOW, Python iterable", trials)

    def quality(name, label, *trial):
        rows[name] = Row("quality", label, both(*trial, **common))

    quality("few-words", "Text, 1 million words", defaults.words, inputs.one_million)
    quality("more-words", "Text, 4 million words", defaults.words, inputs.four_million)
    quality("short", "10,000 short documents", defaults.documents, round(10_000 * scale), 6, 12)
    quality("long", "2,000 long documents", defaults.documents, round(2000 * scale), 100, 1000)
    quality("log", "Debian's dependencies", defaults.log, inputs.log)

    def task(name, label, trials):
        rows[name] = Row("tasks", label, trials, seeded=name == "graph")

    task("phrases", "Phrases, 1 million words", both(steps.phrases, inputs.one_million))
    task("graph", "Node2Vec, 2,000 simulated nodes", both(steps.node2vec, inputs.graph, **common))
    task("infer", "5,000 `infer_vector` calls", both(steps.inference, inputs.one_million, **common))
    task("load", "Loading word2vec text", both(steps.loading, inputs.vectors))
    trials = both(steps.searching, inputs.vectors)
    trials["index"] = partial(trials["w2v"], indexed=True)
    task("search", "1,000 `most_similar` calls", trials)

    # This row is slow and no chart needs it, so it comes last.
    job = "ft-sg", inputs.one_million
    trials = {name: partial(training, name, *job, **common) for name in ("fastText", "w2v")}
    rows["facebook"] = Row("facebook", "FastText skip-gram", trials)
    return rows


def processor():
    """Name the processor. A virtual machine may hide its model's name, but not its numbers."""
    listing = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    facts = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", listing))
    if "cpu family" not in facts:
        return platform.processor() or platform.machine()
    details = [f"family {facts['cpu family']}", f"model {facts['model']}"]
    widths = {"avx512f": "AVX-512", "avx2": "AVX2"}
    details += [name for flag, name in widths.items() if flag in facts["flags"].split()][:1]
    return f"{facts['model name']} ({', '.join(details)})"


def describe_machine(workers):
    versions = {"w2v": w2v.__version__, "gensim": version("gensim"), "NumPy": version("numpy")}
    versions["Python"] = platform.python_version()
    return {"processor": processor(), "workers": workers, "versions": versions}


class Results:
    """The figures of every run, by row and trial, which are kept in a JSON file."""

    def __init__(self, path, machine):
        self.path, self.machine, self.runs = path, machine, {}
        if path.exists():
            saved = json.loads(path.read_text())
            if saved["machine"] != machine:
                sys.exit(f"{path} is from another machine or version. Delete it to start again.")
            self.runs = saved["runs"]

    def measure(self, name, row):
        runs = self.runs.setdefault(name, {trial: [] for trial in row.trials})
        for turn in range(RUNS):
            for trial, function in row.trials.items():
                if len(runs[trial]) == turn:
                    seed = {"seed": turn + 1} if row.seeded else {}
                    figures = in_new_process(partial(function, **seed))
                    runs[trial].append(figures)
                    self.save()
                    shown = ", ".join(f"{key} {value:.3g}" for key, value in figures.items())
                    print(f"{name}, {trial}: {shown}", flush=True)

    def save(self):
        temporary = self.path.with_suffix(".partial")
        temporary.write_text(json.dumps({"machine": self.machine, "runs": self.runs}, indent=1))
        temporary.replace(self.path)

    def finished(self, rows):
        return [
            page.Result(row.part, row.label, self.runs[name])
            for name, row in rows.items()
            if name in self.runs and all(len(runs) == RUNS for runs in self.runs[name].values())
        ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="speed, quality, tasks, or the name of a row")
    about = "shrink the data to try this script, and write a copy of the page under build/"
    parser.add_argument("--scale", type=float, default=1, help=about)
    options = parser.parse_args()
    started, workers = time.perf_counter(), w2v.cpu_budget().count

    folder, docs = ROOT / "build" / "report", ROOT / "docs"
    if options.scale != 1:
        folder = docs = ROOT / "build" / f"report-{options.scale}"
    folder.mkdir(parents=True, exist_ok=True)
    if options.scale != 1:
        shutil.copy(ROOT / "docs" / "performance.md", docs)
    results = Results(folder / "results.json", describe_machine(workers))
    require_facebook()
    in_new_process(default_corpus)
    rows = plan(Inputs(folder, options.scale), workers, options.scale)

    known = [*dict.fromkeys([*(row.part for row in rows.values()), *rows])]
    if unknown := set(options.names) - set(known):
        parser.error(f"no such part or row: {', '.join(unknown)}. Choose from {', '.join(known)}")
    repeated = [name for name, row in rows.items() if {name, row.part} & set(options.names)]
    for name in repeated:
        results.runs.pop(name, None)
    for name in repeated or rows:
        results.measure(name, rows[name])
        page.write(docs, results.machine, results.finished(rows))
    minutes = (time.perf_counter() - started) / 60
    print(f"Wrote {docs / 'performance.md'} from {results.path}, in {minutes:.1f} minutes")


if __name__ == "__main__":
    main()
