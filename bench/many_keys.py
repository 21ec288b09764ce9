"""Race gensim on a generated corpus with millions of keys, where most rows miss every cache.

Each key occurs once, and the other tokens follow Zipf's law. The lead is given for the whole call,
in which gensim spends long on the vocabulary, and for training alone.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from train import MODES, measure


def write_corpus(path, keys, tokens):
    random = np.random.default_rng(0)
    common = (keys ** random.random(tokens - keys)).astype(int)
    ids = random.permutation(np.concatenate([np.arange(keys), common]))
    np.savetxt(path, ids[: tokens // 40 * 40].reshape(-1, 40), "%d")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="+", choices=MODES)
    parser.add_argument("--keys", type=int, default=2_000_000)
    parser.add_argument("--tokens", type=int, default=8_000_000)
    parser.add_argument("--epochs", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, settings = Path(folder, "keys.txt"), {"min_count": 1, "epochs": options.epochs}
        write_corpus(path, options.keys, options.tokens)
        for mode in options.modes:
            theirs, ours = (
                measure(package, mode, "file", path, settings | {"workers": 2}, judge=False)
                for package in ("gensim", "w2v")
            )
            print(
                f"{mode}: {ours['rate'] / 1e6:.2f}M words/s, {ours['rate'] / theirs['rate']:.1f}x; "
                f"training alone {theirs['training_seconds'] / ours['training_seconds']:.1f}x; "
                f"{ours['peak_mb']:.0f} MB, gensim {theirs['peak_mb']:.0f}"
            )


if __name__ == "__main__":
    main()
