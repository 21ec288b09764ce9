"""Race w2v against gensim: whole-call speed, peak memory and quality, each in a fresh process.

  python bench/train.py sg cbow --corpus text8
  python bench/train.py dbow --source list --set '{"vector_size": 300}'

Words are scored on the WordSim-353, SimLex-999 and analogy sets that come with gensim, and
documents by how often inference finds them again. ft-sg and ft-cbow also race Facebook's
`fasttext` program, at the same learning rate and subsampling.
"""

import argparse
import importlib
import json
import multiprocessing
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import islice

from corpus import default_corpus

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
    **{"min_n": "-minn", "max_n": "-maxn", "bucket": "-bucket"},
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
    from gensim.test.utils import datapath

    from w2v import KeyedVectors

    vectors = KeyedVectors(model.wv.vector_size)
    vectors.add_vectors(model.wv.index_to_key, model.wv.vectors)
    pairs = {"ws353": "wordsim353.tsv", "simlex": "simlex999.txt"}
    scores = {k: vectors.evaluate_word_pairs(datapath(name))[1][0] for k, name in pairs.items()}
    analogies = vectors.evaluate_word_analogies(datapath("questions-words.txt"), 30_000)[0]
    return {**scores, "analogy": analogies}


def document_quality(model, path, count=2000):
    import numpy as np

    texts = list(islice(OwnCorpus(path), count))
    start = time.perf_counter()
    inferred = np.array([model.infer_vector(text) for text in texts])
    seconds = time.perf_counter() - start
    vectors = model.dv.get_normed_vectors()
    found = np.concatenate(
        [(part @ vectors.T).argmax(axis=1) for part in np.array_split(inferred, 40)]
    )
    return {
        "found": (found == np.arange(len(texts))).mean(),
        "infer_us": seconds / len(texts) * 1e6,
    }


def train_with_facebook(path, arguments):
    """Return the program's model and its seconds, without the time that it takes to save."""
    from w2v.models.fasttext import FastText, load_facebook_model

    like = FastText(**arguments)
    flags = [f"{flag} {getattr(like, name)}" for name, flag in FACEBOOK_FLAGS.items()]
    flags = (
        f"{'skipgram' if like.sg else 'cbow'} -loss {'hs' if like.hs else 'ns'} {' '.join(flags)}"
    )
    with tempfile.TemporaryDirectory() as folder:
        command = ["fasttext", *flags.split(), "-input", path, "-output", f"{folder}/model"]
        start = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
            times = [time.perf_counter() for line in program.stderr if "100.0%" in line]
        if program.returncode:
            sys.exit(f"{' '.join(command)} failed")
        return load_facebook_model(f"{folder}/model.bin", mmap="r"), times[0] - start


def train_once(package, mode, source, path, arguments, judge):
    warnings.simplefilter("ignore")
    kind, preset = MODES[mode]
    arguments = {"epochs": 5, **preset, **arguments}
    if package == "facebook":
        model, seconds = train_with_facebook(str(path), arguments)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    else:
        models = importlib.import_module(f"{package}.models")
        corpus = corpus_argument(models, kind, source, str(path))
        start = time.perf_counter()
        model = getattr(models, kind)(**corpus, **arguments)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    quality = {}
    if judge and kind == "Doc2Vec":
        quality |= document_quality(model, path)
    if judge and mode != "dbow":
        quality |= word_quality(model)
    return {
        "rate": model.corpus_total_words * model.epochs / seconds,
        "training_seconds": model.total_train_time,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "quality": quality,
    }


def measure(package, mode, source, path, arguments, judge=True):
    """Train in a process of its own, so that the peak memory is that package's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(train_once, package, mode, source, path, arguments, judge).result()


def main():
    from w2v import cpu_budget

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("modes", nargs="+", choices=MODES)
    parser.add_argument("--corpus", help="a text a line; by default, see corpus.py")
    parser.add_argument("--source", choices=SOURCES, default="file")
    parser.add_argument("--workers", type=int, default=cpu_budget().count)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--set", type=json.loads, default={}, help="arguments for both, as JSON")
    parser.add_argument("--only-w2v", type=json.loads, default={}, help="arguments for w2v alone")
    options = parser.parse_args()
    path, arguments = (
        options.corpus or default_corpus(),
        {"workers": options.workers, **options.set},
    )
    for mode in options.modes:
        ratios = {"gensim": []} | ({"facebook": []} if MODES[mode][0] == "FastText" else {})
        if "facebook" in ratios and not shutil.which("fasttext"):
            sys.exit(f"{mode} needs Facebook's program: apt-get install fasttext")
        for _ in range(options.runs):
            rates = {}
            for package in (*ratios, "w2v"):
                own = options.only_w2v if package == "w2v" else {}
                result = measure(package, mode, options.source, path, arguments | own)
                rates[package] = result["rate"]
                scores = ", ".join(f"{k} {v:.3f}" for k, v in result["quality"].items())
                speed = f"{result['rate'] / 1e6:5.2f}M words/s, {result['peak_mb']:.0f} MB"
                print(f"  {package:8} {speed}; {scores}", flush=True)
            for peer, seen in ratios.items():
                seen.append(rates["w2v"] / rates[peer])
        medians = (f"{statistics.median(seen):.1f}x {peer}" for peer, seen in ratios.items())
        print(f"{mode}: {', '.join(medians)}")


if __name__ == "__main__":
    main()
