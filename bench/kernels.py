"""Time each kernel on one core against that core's multiply-add peak.

The work counted is a dot product and two updates for each pair of an input and an output, without
padding. "In cache" folds the corpus onto 300 words, which takes main memory out of the picture.
"""

import argparse
import statistics
import time

import numpy as np
from corpus import default_corpus
from train import MODES

from w2v import Word2Vec, _inner
from w2v._training.workers import make_views, make_worker
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus

JOB_WORDS, RUNS = 50_000, 9


def peak():
    start = time.perf_counter()
    return _inner.multiply_adds(3_000_000) / (time.perf_counter() - start)


def rate(model, job):
    parameters = model._parameters()
    worker = make_worker(parameters, make_views(parameters), model.alpha)
    start = time.perf_counter()
    worker.load(job, job.position, 0.01, 0.01, JOB_WORDS)
    return 6 * model.vector_size * worker.scored_pairs / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus")
    parser.add_argument("--mode", choices=list(MODES)[:4], default="sg")
    parser.add_argument("--size", type=int, default=100)
    options = parser.parse_args()
    path = options.corpus or default_corpus()
    model = Word2Vec(corpus_file=path, vector_size=options.size, epochs=1, **MODES[options.mode][1])
    keys = model.wv.key_to_index
    corpus = open_corpus(None, path, ReadOptions())
    corpus.bind(keys, None, Length())
    starts = np.linspace(0, max(0, corpus.words - JOB_WORDS), RUNS, dtype=int).tolist()
    jobs = [corpus.job(start, start + JOB_WORDS, 0) for start in starts]
    for kernel in _inner.kernel_names():
        _inner.use_kernel(kernel)
        # Taking turns puts all three under the same noise.
        runs = [
            (peak(), rate(model, job), rate(model, job._replace(ids=np.fmod(job.ids, 300))))
            for job in jobs
        ]
        top, real, cached = (statistics.median(column) / 1e9 for column in zip(*runs, strict=True))
        print(
            f"{kernel:8} peak {top:5.1f} GFLOP/s; training {real:5.1f} ({real / top:.0%}); "
            f"in cache {cached:5.1f} ({cached / top:.0%})"
        )


if __name__ == "__main__":
    main()
