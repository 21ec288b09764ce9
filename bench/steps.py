"""Race the steps around training: the import, the vocabulary pass and Doc2Vec's inference."""

import argparse
import subprocess
import sys
import time
import warnings
from itertools import islice

import gensim.models
import numpy as np
from corpus import default_corpus
from train import OwnCorpus

import w2v.models

PACKAGES = (gensim, w2v)


def seconds(action, *arguments, runs=1):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def report(name, theirs, ours, note=""):
    print(f"{name}: gensim {theirs:.3f} s, w2v {ours:.3f} s, {theirs / ours:.1f}x {note}")


def race_import(options):
    for statement in ("import {}", "from {}.models import Word2Vec"):
        commands = ([sys.executable, "-c", statement.format(p.__name__)] for p in PACKAGES)
        report(
            statement.format("..."), *(seconds(subprocess.check_call, c, runs=3) for c in commands)
        )


def race_vocabulary(options):
    def build(package):
        package.models.Word2Vec(workers=options.workers).build_vocab(corpus_file=options.corpus)

    report("vocabulary", *(seconds(build, package, runs=2) for package in PACKAGES))


def race_inference(options):
    """On one model's weights, so that both do the same work and can find the same documents."""
    texts = list(islice((t for t in OwnCorpus(options.corpus) if 8 <= len(t) <= 30), 50_000))
    documents = [w2v.models.doc2vec.TaggedDocument(text, [i]) for i, text in enumerate(texts)]
    texts = texts[:10_000]
    for dm in (0, 1):
        ours = w2v.Doc2Vec(documents, dm=dm, workers=options.workers)
        theirs, inferred = ours.to_gensim(), {}

        def loop(model, inferred=inferred):
            inferred[type(model)] = np.array([model.infer_vector(text) for text in texts])

        slow, single = seconds(loop, theirs), seconds(loop, ours)
        vectors = ours.dv.get_normed_vectors()
        found = [
            (x[:2000] @ vectors.T).argmax(axis=1) == np.arange(2000) for x in inferred.values()
        ]
        note = "(found again: gensim {:.3f}, w2v {:.3f})".format(*map(np.mean, found))
        report(f"dm={dm} infer_vector", slow, single, note)
        report(f"dm={dm} infer_vectors", slow, seconds(ours.infer_vectors, texts))


def main():
    steps = {"import": race_import, "vocabulary": race_vocabulary, "inference": race_inference}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--corpus")
    parser.add_argument("--workers", type=int, default=w2v.cpu_budget().count)
    options = parser.parse_args()
    options.corpus = str(options.corpus or default_corpus())
    warnings.simplefilter("ignore")
    for step in options.steps:
        steps[step](options)


if __name__ == "__main__":
    main()
