"""Time any mode beside gensim, with your own corpus, settings and numbers of workers.

  python bench/train.py sg cbow --corpus text8 --workers 1 4 16
  python bench/train.py dbow --source list --set '{"vector_size": 300}'

A word model's score is the mean of WordSim-353, SimLex-999 and the analogies, which come with
gensim. A document model's is how often an inferred vector is nearest to its own document.
ft-sg and ft-cbow also time Facebook's `fasttext` program, at the same settings.
"""

import argparse
import importlib
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice, product
from statistics import fmean

from corpus import count_words, default_corpus
from trial import in_new_process, peak_megabytes, timed

HS = {"hs": 1, "negative": 0}
MODES = {
    "sg": ("Word2Vec", {"sg": 1}),
    "cbow": ("Word2Vec", {}),
    "sg-hs": ("Word2Vec", {"sg": 1, **HS}),
    "cbow-hs": ("Word2Vec", HS),
    "dbow": ("Doc2Vec", {"dm": 0}),
    "dbow-words": ("Doc2Vec", {"dm": 0, "dbow_words": 1}),
    "dm": ("Doc2Vec", {}),
    "dm-concat": ("Doc2Vec", {"dm_concat": 1}),
    "ft-sg": ("FastText", {"sg": 1}),
    "ft-cbow": ("FastText", {}),
}
FACEBOOK_FLAGS = {
    **{"vector_size": "-dim", "window": "-ws", "epochs": "-epoch", "min_count": "-minCount"},
    **{"negative": "-neg", "alpha": "-lr", "sample": "-t", "workers": "-thread"},
    **{"min_n": "-minn", "max_n": "-maxn", "bucket": "-bucket", "seed": "-seed"},
}
SOURCES = ("file", "list", "stream", "iterable")


class OwnCorpus:
    """A corpus class as users write them, which a trainer can only iterate."""

    def __init__(self, path, tag=None):
        self.path, self.tag = path, tag

    def __iter__(self):
        with open(self.path, encoding="utf-8") as file:
            for number, line in enumerate(file):
                yield self.tag(line.split(), [number]) if self.tag else line.split()


def corpus_argument(models, kind, source, path):
    tagged = kind == "Doc2Vec"
    if source == "file":
        return {"corpus_file": path}
    if source == "stream":
        reader = models.doc2vec.TaggedLineDocument if tagged else models.word2vec.LineSentence
        texts = reader(path)
    else:
        texts = OwnCorpus(path, models.doc2vec.TaggedDocument if tagged else None)
    return {"documents" if tagged else "sentences": list(texts) if source == "list" else texts}


def word_quality(model):
    """Return the three scores on words. The same code scores every library's vectors."""
    from w2v import KeyedVectors
    from w2v.test.utils import datapath

    vectors = KeyedVectors(model.wv.vector_size)
    vectors.add_vectors(model.wv.index_to_key, model.wv.vectors)
    pairs = {"ws353": "wordsim353.tsv", "simlex": "simlex999.txt"}
    scores = {k: vectors.evaluate_word_pairs(datapath(name))[1][0] for k, name in pairs.items()}
    analogies = vectors.evaluate_word_analogies(datapath("questions-words.txt"), 30_000)[0]
    return {**scores, "analogy": analogies}


def word_score(model):
    return fmean(word_quality(model).values())


def document_score(model, queries):
    """Return how often the vector that is inferred for query i is nearest to document i."""
    vectors = model.dv.get_normed_vectors()
    nearest = [(vectors @ model.infer_vector(query)).argmax() for query in queries]
    return fmean(found == number for number, found in enumerate(nearest))


def require_facebook():
    if not shutil.which("fasttext"):
        sys.exit("Timing FastText needs Facebook's program: apt-get install fasttext")


def train_with_facebook(path, arguments):
    """Return the program's model and its figures, without the time that it takes to save."""
    from w2v.models.fasttext import FastText, load_facebook_model

    like = FastText(**arguments)
    command = ["fasttext", "skipgram" if like.sg else "cbow", "-loss", "hs" if like.hs else "ns"]
    for name, flag in FACEBOOK_FLAGS.items():
        command += [flag, str(getattr(like, name))]
    with tempfile.TemporaryDirectory() as folder:
        command += ["-input", path, "-output", f"{folder}/model"]
        start = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
            times = [time.perf_counter() for line in program.stderr if "100.0%" in line]
        if program.returncode:
            sys.exit(f"{' '.join(command)} failed")
        figures = {"seconds": times[0] - start, "peak_mb": peak_megabytes(resource.RUSAGE_CHILDREN)}
        return load_facebook_model(f"{folder}/model.bin", mmap="r"), figures


def training(package, mode, path, source="file", scored=True, **arguments):
    """Time the whole call that builds the vocabulary and trains, and score its model.

    The package is "w2v", "gensim" or "fastText", which is Facebook's program.
    """
    kind, preset = MODES[mode]
    arguments = {"epochs": 5, **preset, **arguments}
    if package == "fastText":
        model, figures = train_with_facebook(str(path), arguments)
    else:
        models = importlib.import_module(f"{package}.models")
        corpus = corpus_argument(models, kind, source, str(path))
        model, figures = timed(getattr(models, kind), **corpus, **arguments)
    figures["rate"] = count_words(path) * arguments["epochs"] / figures["seconds"] / 1e6
    if scored and kind == "Doc2Vec":
        figures["score"] = document_score(model, islice(OwnCorpus(path), 1000))
    elif scored:
        figures["score"] = word_score(model)
    return figures


def main():
    from w2v import cpu_budget

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("modes", nargs="+", choices=MODES)
    parser.add_argument("--corpus", help="one sentence a line; by default, see corpus.py")
    parser.add_argument("--source", choices=SOURCES, default="file")
    parser.add_argument("--workers", type=int, nargs="+", default=[cpu_budget().count])
    parser.add_argument("--no-score", action="store_true", help="for a corpus that is not English")
    parser.add_argument("--set", type=json.loads, default={}, help="arguments for all, as JSON")
    parser.add_argument("--only-w2v", type=json.loads, default={}, help="arguments for w2v alone")
    options = parser.parse_args()
    path = options.corpus or in_new_process(default_corpus)
    for mode, workers in product(options.modes, options.workers):
        packages = {"gensim": options.set, "w2v": options.set | options.only_w2v}
        if MODES[mode][0] == "FastText":
            require_facebook()
            packages["fastText"] = options.set
        for package, arguments in packages.items():
            job = package, mode, path, options.source, not options.no_score
            figures = in_new_process(partial(training, *job, workers=workers, **arguments))
            line = "{rate:5.2f}M words/s, {peak_mb:.0f} MB"
            line += "" if options.no_score else ", score {score:.3f}"
            print(f"{mode}, workers={workers}, {package:8}", line.format(**figures), flush=True)


if __name__ == "__main__":
    main()
