"""Training leaves the process as it found it."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.models.tools import On, Restartable, digest, make, strict_warnings, suited, texts, write

pytestmark = strict_warnings
REPEATABLE = {"workers": 3, "deterministic": True}
UNTOUCHED = """
import logging, os, random, signal, sys, threading
import numpy as np, scipy.linalg, scipy.sparse, scipy.special
from threadpoolctl import threadpool_info

def state():
    return {
        "environment": dict(os.environ),
        "affinity": hasattr(os, "sched_getaffinity") and os.sched_getaffinity(0),
        "pools": {pool["filepath"]: pool for pool in threadpool_info()},
        "threads": threading.enumerate(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "logging": (logging.root.level, list(logging.root.handlers)),
        "random": (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        "floats": (np.geterr(), float(np.float32(1e-38) / np.float32(100))),  # subnormals survive
        "interpreter": (sys.getswitchinterval(), os.getcwd()),
    }

def check(model=None):
    now = state()
    assert now == before, [name for name in now if now[name] != before[name]]

before = state()
import w2v
from w2v.models.callbacks import CallbackAny2Vec
Word2Vec, Doc2Vec = w2v.Word2Vec, w2v.Doc2Vec
check()
during = CallbackAny2Vec()
during.on_epoch_end = check
Word2Vec(corpus_file=sys.argv[1], workers=2, batch_words=100, callbacks=[during])
model = Doc2Vec(corpus_file=sys.argv[1], workers=4, deterministic=True, progress=True)
model.infer_vectors(sys.argv[1])
check()
assert "gensim" not in sys.modules
"""


@pytest.mark.slow
def test_importing_and_training_change_nothing_in_the_process(tmp_path):
    pytest.importorskip("threadpoolctl")
    command = [sys.executable, "-c", UNTOUCHED, write(tmp_path / "corpus", texts())]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_trains_and_infers():
    model = make("dm", texts(), **REPEATABLE)
    inferred = model.infer_vectors(texts(500))

    def child():
        assert digest(make("dm", texts(), **REPEATABLE)) == digest(model)
        assert (model.infer_vectors(texts(500)) == inferred).all()
        make("sg", texts(), workers=2, batch_words=100)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.slow
def test_models_that_train_at_once_do_not_disturb_each_other():
    def run(mode):
        return digest(make(mode, texts(400), **REPEATABLE))

    modes = ["sg", "cbow-hs", "dbow-words", "dm"]
    alone = list(map(run, modes))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, modes * 5)) == alone * 5


@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
@pytest.mark.parametrize("settings", [{"workers": 2}, REPEATABLE], ids=str)
def test_a_discarded_model_is_freed_without_the_garbage_collector(tmp_path, mode, settings):
    gc.disable()
    try:
        corpus = Restartable(suited(mode, texts()))
        model = make(mode, corpus, checkpoint=tmp_path / "run", callbacks=[On()], **settings)
        if mode == "dm":
            model.infer_vector(["t0w0"])
        held = [weakref.ref(item) for item in (model, model.syn1neg, model.wv.vectors, corpus)]
        del model, corpus
        assert [reference() is None for reference in held] == [True] * 4
    finally:
        gc.enable()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_two_hundred_rounds_leak_no_memory_thread_or_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    corpus = texts(20)
    path = write(tmp_path / "corpus", corpus)
    racing = {"workers": 2, "batch_words": 100, "epochs": 1, "vector_size": 256}

    def five_rounds():
        make("sg", corpus_file=path, memory_budget=0, **racing)
        make("cbow-hs", Restartable(corpus), **racing)
        make("dbow-words", corpus, **racing | REPEATABLE).infer_vectors(corpus)
        make("dm", corpus, dv_mapfile=tmp_path / "rows", **racing | {"epochs": 2})
        with pytest.raises(FloatingPointError):
            make("sg", iter(corpus), alpha=1e4, memory_budget=0, **racing)

    def in_use():
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        files = len(os.listdir("/proc/self/fd")), sorted(os.listdir(tmp_path))
        return (threading.active_count(), files), len(gc.get_objects()), pages * 4096

    for _ in range(4):
        five_rounds()
    handles, objects, resident = in_use()
    for _ in range(40):
        five_rounds()
    after = in_use()
    assert after[0] == handles
    assert after[1] - objects < 200  # fewer than one for each round
    if "asan" not in os.environ.get("LD_PRELOAD", ""):  # it holds freed memory back
        assert after[2] - resident < 10 << 20  # the models took 40 MB in all
