"""What `w2v.train` gains over gensim's default settings, on data that anyone can install.

    python bench/defaults.py [words] [documents] [log]

words      the first million words of the dictionaries (see corpus.py), and all of them. The score
           is the mean of WordSim-353, SimLex-999 and Mikolov's analogies, which come with gensim
documents  entries of those dictionaries. The score is how often an entry's first half finds it
log        the packages that each Debian package depends on, from `apt-cache dumpavail`. The score
           is how often the last is among ten guesses. The peer is weighted counting
"""

import argparse
import re
import subprocess
import tempfile
import time
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import fmean

import gensim
import numpy as np
import pandas as pd
from corpus import default_corpus

import w2v
from w2v.models.doc2vec import TaggedDocument
from w2v.test.utils import datapath

WORKERS = w2v.cpu_budget().count


def compare(title, score, **trainers):
    for name, train in trainers.items():
        started = time.perf_counter()
        model = train()
        seconds = time.perf_counter() - started
        print(f"{title:28} {name:7} {seconds:6.1f} s  {score(model):.3f}", flush=True)


def word_score(model):
    wv = w2v.KeyedVectors(model.vector_size)
    wv.add_vectors(model.wv.index_to_key, model.wv.vectors)
    tests = "wordsim353.tsv", "simlex999.txt"
    pairs = [wv.evaluate_word_pairs(datapath(name))[1][0] for name in tests]
    analogies = wv.evaluate_word_analogies(datapath("questions-words.txt"), restrict_vocab=30_000)
    return fmean([*pairs, analogies[0]])


def words():
    lines = default_corpus().read_text("utf-8").splitlines(keepends=True)
    totals = list(accumulate(len(line.split()) for line in lines))
    for size in 1_000_000, totals[-1]:
        count = len(list(takewhile(size.__ge__, totals)))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "corpus.txt")).write_text("".join(lines[:count]), "utf-8")
            compare(
                f"{size:,} words",
                word_score,
                gensim=lambda p=path: gensim.models.Word2Vec(corpus_file=str(p), workers=WORKERS),
                w2v=lambda p=path: w2v.train(p),
            )


def documents():
    entries = [line.split() for line in default_corpus().read_text("utf-8").splitlines()]
    for shortest, longest, count in (6, 12, 20_000), (100, 1000, 5_000):
        texts = [text for text in entries if shortest <= len(text) <= longest][:count]
        tagged = [TaggedDocument(text, [number]) for number, text in enumerate(texts)]

        def found(model, texts=texts):
            halves = np.array([model.infer_vector(text[: len(text) // 2]) for text in texts[:500]])
            nearest = (halves @ model.dv.get_normed_vectors().T).argmax(axis=1)
            return np.mean(nearest == np.arange(len(nearest)))

        compare(
            f"entries of {shortest} to {longest} words",
            found,
            gensim=lambda tagged=tagged: gensim.models.Doc2Vec(tagged, workers=WORKERS),
            w2v=lambda tagged=tagged: w2v.train(tagged),
        )


def log():
    index = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, check=True).stdout
    lists = re.findall(r"(?m)^Depends: (.*)", index.decode(errors="replace"))
    rows = [
        (package, item, position)
        for package, listed in enumerate(lists)
        for position, item in enumerate(dict.fromkeys(x.split()[0] for x in listed.split(",")))
    ]
    events = w2v.Events(pd.DataFrame(rows), by=0, item=1, order=2)
    for defaults in "gensim", "auto":
        scores = w2v.train(events.without_last(), defaults=defaults).evaluate_next_item(events)
        rates = ", ".join(f"{name} {found['hit_rate']:.3f}" for name, found in scores.items())
        print(f"{len(rows):,} events, defaults={defaults}: {rates}", flush=True)


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (words, documents, log)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(kinds))
    for name in parser.parse_args().kinds or kinds:
        kinds[name]()
