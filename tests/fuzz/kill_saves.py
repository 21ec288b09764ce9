"""Kill processes at random moments while they save and checkpoint, and check what remains.

python tests/fuzz/kill_saves.py [KILLS]

Half of the kills hit plain saves. The rest hit training runs that do little but write checkpoints;
each run is resumed after every kill, and must end with the bytes of an unbroken one.
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from w2v import Doc2Vec, KeyedVectors, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec

ROWS = 20_000
RUNS = [(Word2Vec, {"sg": 1, "workers": 1}), (Doc2Vec, {"workers": 4, "deterministic": True})]
TRAINING = {"vector_size": 200, "epochs": 100, "min_count": 1, "batch_words": 2000}


class Announce(CallbackAny2Vec):
    def __init__(self, ready):
        self.on_train_begin = lambda model: ready.set()


def save_for_ever(path, ready):
    """Save again and again, each time with every number equal to that save's own."""
    vectors = KeyedVectors(100)
    vectors.add_vectors([f"word{row}" for row in range(ROWS)], np.zeros((ROWS, 100)))
    while True:
        vectors.vectors += 1
        vectors.save(path)
        ready.set()


def train_on(kind, settings, path, ready):
    kind(
        **settings, checkpoint=path, checkpoint_interval=0, resume=True, callbacks=[Announce(ready)]
    )


def kill_while_writing(path, target, *arguments):
    """Kill `target(*arguments, path, ready)` soon after it is ready; return the drafts it left."""
    ready = multiprocessing.Event()
    writer = multiprocessing.Process(target=target, args=(*arguments, path, ready))
    writer.start()
    started = ready.wait(60)
    time.sleep(random.uniform(0, 0.2))
    alive = writer.is_alive()
    writer.kill()
    writer.join()
    assert started and alive, "the writer failed or finished before it could be killed"
    left = set(os.listdir(path.parent)) - {path.name}
    for name in left:
        assert name.startswith("."), f"a draft is in plain sight: {name}"
        (path.parent / name).unlink()
    return len(left)


def kill_saves(path, kills):
    drafts = 0
    for _ in range(kills):
        drafts += kill_while_writing(path, save_for_ever)
        vectors = KeyedVectors.load(path).vectors
        assert len(vectors) == ROWS and vectors.min() == vectors.max() > 0
    return drafts


def kill_checkpoints(path, kills, kind, settings):
    drafts, reached = 0, None
    for _ in range(kills):
        drafts += kill_while_writing(path, train_on, kind, settings)
        if reached or path.exists():  # the first kills may come before any checkpoint
            position = kind.load(path).checkpoint_state["positions"][0]
            assert (position["epoch"], position["jobs"]) >= (reached or (0, 0)), "work was lost"
            reached = position["epoch"], position["jobs"]
    resumed, unbroken = kind(**settings, checkpoint=path, resume=True), kind(**settings)
    for name in ("wv", "dv") if kind is Doc2Vec else ("wv",):
        assert np.array_equal(getattr(resumed, name).vectors, getattr(unbroken, name).vectors)
    print(f"{kind.__name__}: {kills} kills up to (epoch, job) {reached}, then the unbroken bytes")
    return drafts


def main():
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    with tempfile.TemporaryDirectory() as folder:
        corpus, path = Path(folder, "corpus.txt"), Path(folder, "files", "model.w2v")
        np.savetxt(corpus, np.random.default_rng(0).integers(2000, size=(400, 50)), "w%d")
        path.parent.mkdir()
        drafts = kill_saves(path, kills - kills // 4 * len(RUNS))
        for kind, settings in RUNS:
            path.unlink()
            settings = {"corpus_file": corpus, **TRAINING, **settings}
            drafts += kill_checkpoints(path, kills // 4, kind, settings)
    print(f"{kills} kills, no unreadable file; {drafts} left a draft")


if __name__ == "__main__":
    main()
