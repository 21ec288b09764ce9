"""Kill a process at random moments while it saves, and check that a whole file always remains.

python tests/fuzz/kill_saves.py [KILLS]
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from w2v import KeyedVectors

ROWS = 20_000


def save_for_ever(path, ready):
    """Save again and again, each time with every number equal to that save's own."""
    vectors = KeyedVectors(100)
    vectors.add_vectors([f"word{row}" for row in range(ROWS)], np.zeros((ROWS, 100)))
    while True:
        vectors.vectors += 1
        vectors.save(path)
        ready.set()


def main():
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    strays = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vectors.w2v")
        for _ in range(kills):
            ready = multiprocessing.Event()
            saver = multiprocessing.Process(target=save_for_ever, args=(path, ready))
            saver.start()
            started = ready.wait(60)
            time.sleep(random.uniform(0, 0.2))
            saver.kill()
            saver.join()
            assert started, "the first save did not finish"
            vectors = KeyedVectors.load(path).vectors
            assert len(vectors) == ROWS and vectors.min() == vectors.max() > 0
            left = set(os.listdir(folder)) - {path.name}
            assert len(left) <= 1, f"an earlier draft was not removed: {left}"
            strays += len(left)
    print(f"{kills} kills, {kills} whole files; {strays} left a draft for the next save to remove")


if __name__ == "__main__":
    main()
