"""Node vectors, on generated graphs.

large   time and peak memory for a million nodes and 20 million edges, with hubs
sg ...  quality of a mode beside gensim on a small vocabulary, where shared negative samples and
        replicas have the most to lose. W2V_INTERLEAVE=1 simulates more workers than cores

Quality is how often a node's vector lies nearest to the centre of its own, planted, community.
"""

import argparse
import json
import tempfile
from pathlib import Path

from communities import mean_accuracy, node_accuracy, planted_walks, write_graph
from train import MODES
from trial import in_new_process, timed


def large(options):
    import w2v

    settings = {"p": 0.25, "q": 0.25, "num_walks": 1, **options.set, **options.only_w2v}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        in_new_process(write_graph, path, 10**6, 2 * 10**7, options.weighted)
        model, figures = timed(w2v.Node2Vec, path, workers=options.workers[0], **settings)
    quality = node_accuracy(model, 20)
    print(f"{figures['seconds']:.0f} s, {figures['peak_mb']:.0f} MB, quality {quality:.3f}")


def compare_quality(mode, options):
    import gensim.models

    import w2v

    task = planted_walks(2000, 20, 10, 40), 20, options.seeds
    arguments = MODES[mode][1] | options.set
    theirs = mean_accuracy(gensim.models.Word2Vec, *task, workers=2, **arguments)
    ours = {
        workers: mean_accuracy(
            w2v.Word2Vec, *task, workers=workers, **arguments, **options.only_w2v
        )
        for workers in options.workers
    }
    scores = ", ".join(f"{workers} workers {score:.3f}" for workers, score in ours.items())
    print(f"{mode}: gensim {theirs:.3f}; w2v {scores}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("modes", nargs="+", choices=["large", *list(MODES)[:4]])
    parser.add_argument("--workers", type=int, nargs="+", default=[2])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--weighted", action="store_true", help="in large")
    parser.add_argument("--set", type=json.loads, default={}, help="arguments for both, as JSON")
    parser.add_argument("--only-w2v", type=json.loads, default={}, help="arguments for w2v alone")
    options = parser.parse_args()
    for mode in options.modes:
        if mode == "large":
            large(options)
        else:
            compare_quality(mode, options)


if __name__ == "__main__":
    main()
