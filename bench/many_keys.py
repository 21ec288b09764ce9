"""Write a corpus with millions of keys, where most vectors miss every cache.

    python bench/many_keys.py keys.txt
    python bench/train.py sg --corpus keys.txt --no-score --set '{"min_count": 1, "epochs": 1}'

Each key occurs once, and the other tokens follow Zipf's law.
"""

import argparse

import numpy as np


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path")
    parser.add_argument("--keys", type=int, default=2_000_000)
    parser.add_argument("--tokens", type=int, default=8_000_000)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    common = (options.keys ** random.random(options.tokens - options.keys)).astype(int)
    ids = random.permutation(np.concatenate([np.arange(options.keys), common]))
    np.savetxt(options.path, ids[: options.tokens // 40 * 40].reshape(-1, 40), "%d")


if __name__ == "__main__":
    main()
