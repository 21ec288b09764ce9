"""The report's trials with no settings: `w2v.train`, or gensim's class with its defaults.

Each trial gets only the number of workers and a seed. The libraries are imported inside the
trials, so that the report's own process stays small, but before the clock starts.
"""

import re
import subprocess
import tempfile
from importlib import import_module
from itertools import islice

from corpus import default_corpus
from train import OwnCorpus, document_score, word_score
from trial import timed


def trainer(package, kind):
    if package == "w2v":
        return import_module("w2v").train
    return getattr(import_module("gensim.models"), kind)


def words(package, path, **arguments):
    corpus = {"data" if package == "w2v" else "corpus_file": str(path)}
    model, figures = timed(trainer(package, "Word2Vec"), **corpus, **arguments)
    return figures | {"score": word_score(model)}


def documents(package, count, shortest, longest, **arguments):
    """Train on dictionary entries, and score how often an entry's first half finds it."""
    tag = import_module(f"{package}.models.doc2vec").TaggedDocument
    fitting = (entry for entry in OwnCorpus(default_corpus()) if shortest <= len(entry) <= longest)
    entries = list(islice(fitting, count))
    tagged = [tag(entry, [number]) for number, entry in enumerate(entries)]
    model, figures = timed(trainer(package, "Doc2Vec"), tagged, **arguments)
    halves = [entry[: len(entry) // 2] for entry in entries[:500]]
    return figures | {"score": document_score(model, halves)}


def write_dependencies(share, path):
    """Write, as a log of events, what each of that share of Debian's packages depends on."""
    index = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, check=True).stdout
    lists = re.findall(r"(?m)^Depends: (.*)", index.decode(errors="replace"))
    if not lists:
        raise SystemExit("apt knows of no packages. Run: apt-get update")
    with open(path, "w", encoding="utf-8") as file:
        file.write("package,item,position\n")
        for package, listed in enumerate(lists[: round(share * len(lists))]):
            items = dict.fromkeys(clause.split()[0] for clause in listed.split(","))
            file.writelines(f"{package},{item},{place}\n" for place, item in enumerate(items))


def log(package, path, **arguments):
    """Score how often a package's last dependency is among ten recommendations.

    gensim has no such evaluation, so w2v loads its model and recommends from its weights.
    """
    import w2v

    events = w2v.Events(path, by="package", item="item", order="position")
    earlier = events.without_last()
    sequences = earlier.histories()  # Both libraries start from a log that is already grouped.
    data = earlier if package == "w2v" else sequences
    model, figures = timed(trainer(package, "Word2Vec"), data, **arguments)
    if package == "gensim":
        with tempfile.TemporaryDirectory() as folder:
            model.save(f"{folder}/model")
            model = w2v.load(f"{folder}/model")
    scores = model.evaluate_next_item(events)
    counting = scores["cooccurrence"]["hit_rate"]
    return figures | {"score": scores["model"]["hit_rate"], "counting": counting}
