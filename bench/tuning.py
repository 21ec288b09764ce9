"""What a search for settings gains: on words beside gensim's defaults, and on a log of events.

    python bench/tuning.py words CORPUS VALIDATION TEST... [--seconds N]
    python bench/tuning.py items LOG --by user --item item --order time [--seconds 60]

`words` times one default skip-gram run of gensim's, tunes on VALIDATION for as long, and scores
both on each TEST, a file of rated pairs or analogies. With --seconds, gensim is not run.

`items` tunes on each history's last item but one, trains the best settings again with that item,
and predicts the last. MovieLens' ratings.csv (Harper and Konstan, 2015) is such a log.
"""

import argparse
import time
from statistics import fmean

import numpy as np

import w2v
from w2v.vectors._word_tests import WordTest

SEARCHED_FOR_ANALOGIES = 30_000


def show_search(result):
    for trial in result.trials:
        print(f"  {trial.seconds:5.1f} s {trial.state:9} {trial.score or 0:.3f} {trial.settings}")
    print(f"best {result.settings}: {result.score:.3f}, held out {result.held_out_score:.3f}")


def word_scores(wv, paths):
    scores = []
    for test in (WordTest.read(path, "utf-8", "strict") for path in paths):
        rows = slice(SEARCHED_FOR_ANALOGIES if len(test.items[0]) == 4 else None)
        scores.append(test.score(wv.index_to_key[rows], wv.vectors[rows]))
    return f"{' '.join(f'{score:.3f}' for score in scores)}, mean {fmean(scores):.3f}"


def words(options):
    seconds, workers = options.seconds, w2v.cpu_budget().count
    if seconds is None:
        import gensim

        start = time.perf_counter()
        peer = gensim.models.Word2Vec(corpus_file=options.corpus, sg=1, workers=workers)
        seconds = time.perf_counter() - start
        print(f"gensim, {seconds:.0f} s: {word_scores(peer.wv, options.tests)}", flush=True)
    start = time.perf_counter()
    result = w2v.tune(w2v.Word2Vec, options.corpus, validation=options.validation, seconds=seconds)
    seconds = time.perf_counter() - start
    show_search(result)
    print(f"w2v, tuned for {seconds:.0f} s: {word_scores(result.model.wv, options.tests)}")


def items(options):
    events = w2v.Events(options.log, by=options.by, item=options.item, order=options.order)
    earlier = events.without_last()
    result = w2v.tune(
        w2v.Word2Vec, earlier.without_last(), validation=earlier, seconds=options.seconds
    )
    show_search(result)
    for name, settings in ("chosen", {}), ("tuned", result.settings):
        models = [w2v.train(earlier, seed=seed, **settings) for seed in (1, 2, 3)]
        runs = [model.evaluate_next_item(events) for model in models]
        print(f"{name}: hit rate, NDCG and coverage, the mean of three seeds")
        for method in runs[0]:
            means = np.mean([list(run[method].values()) for run in runs], axis=0)
            print(f"  {method:13}", *(f"{mean:.3f}" for mean in means))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    kinds = parser.add_subparsers(required=True)
    add = (command := kinds.add_parser("words")).add_argument
    command.set_defaults(run=words)
    add("corpus"), add("validation"), add("tests", nargs="+"), add("--seconds", type=float)
    add = (command := kinds.add_parser("items")).add_argument
    command.set_defaults(run=items)
    add("log"), add("--seconds", type=float, default=60)
    for name in "by", "item", "order":
        add(f"--{name}", required=True)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
