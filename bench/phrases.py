"""Time Phrases beside gensim's on a corpus, and check that the answers are the same.

python bench/phrases.py [--corpus FILE] [--words 2000000] [--connectors] [--scoring npmi]
"""

import argparse
import gc
import time

import gensim.models.phrases
from corpus import default_corpus

import w2v.models.phrases


def read(path, words):
    """Return about `words` tokens of the file, as fresh strings that no one has hashed yet."""
    sentences = []
    with open(path, encoding="utf-8") as file:
        for line in file:
            sentences.append(line.split())
            words -= len(sentences[-1])
            if words <= 0:
                break
    return sentences


def measure(module, options):
    """Return the seconds that each step takes, and a digest of the answers."""
    seconds = {}

    def timed(step, work):
        sentences = read(options.corpus, options.words)
        gc.collect()  # Or whichever step comes next pays for collecting what was just read.
        started = time.perf_counter()
        result = work(sentences)
        seconds[step] = time.perf_counter() - started
        return result

    settings = {
        "scoring": options.scoring,
        "threshold": 0.5 if options.scoring == "npmi" else 10.0,
        "connector_words": module.ENGLISH_CONNECTOR_WORDS if options.connectors else (),
    }
    model = timed("learn", lambda text: module.Phrases(text, **settings))
    frozen = timed("freeze", lambda text: model.freeze())
    lengths = [
        timed("apply", lambda text: sum(map(len, model[text]))),
        timed("apply frozen", lambda text: sum(map(len, frozen[text]))),
        timed("apply frozen, by sentence", lambda text: sum(len(frozen[line]) for line in text)),
    ]
    return seconds, (len(model.vocab), frozen.phrasegrams, lengths)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus")
    parser.add_argument("--words", type=int, default=2_000_000)
    parser.add_argument("--connectors", action="store_true")
    parser.add_argument("--scoring", choices=["default", "npmi"], default="default")
    options = parser.parse_args()
    options.corpus = options.corpus or default_corpus()
    theirs, expected = measure(gensim.models.phrases, options)
    ours, answers = measure(w2v.models.phrases, options)
    if answers != expected:
        raise SystemExit("the answers differ from gensim's")
    print(f"{'':26}{'gensim':>9}{'w2v':>9}{'ratio':>8}")
    for step, seconds in ours.items():
        print(f"{step:26}{theirs[step]:8.2f}s{seconds:8.2f}s{theirs[step] / seconds:7.1f}x")


if __name__ == "__main__":
    main()
