"""Memory, disk and threads: bounded while in use, and given back."""

import errno
import io
import os
import tempfile
import threading
import tracemalloc

import pytest

from tests.corpus.tools import open_source, scan, scanned, sentences_of, tiny_pieces
from w2v._system.tasks import map_tasks
from w2v.corpus.readers import TaggedDocument


def documents():
    return (TaggedDocument(["a", "b"], [n % 7]) for n in range(150_000))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["one line", "many lines", "documents"])
def test_memory_stays_near_the_budget(tmp_path, kind):
    (path := tmp_path / "corpus").write_text(("a b " if kind == "one line" else "a\n") * 600_000)
    corpus = (documents(), None) if kind == "documents" else (None, path)
    tracemalloc.start()
    try:
        with tiny_pieces(10_000):
            result = scanned(*corpus, tagged=kind != "one line", budget=100_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.total_words >= 300_000
    assert peak < 2_000_000  # Each of these takes at least 4.8 MB when it is all in memory.


def test_the_spill_file_has_no_name_and_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    corpus = scanned([["a"]], budget=0).corpus
    assert os.name == "nt" or not os.listdir(tmp_path)
    corpus.close()
    assert not os.listdir(tmp_path)
    with pytest.raises(ValueError, match="closed"):
        corpus.job(0, 1, 0)


def test_a_full_disk_is_a_clear_error(monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    file = Full()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: file)
    with pytest.raises(OSError, match=r"No space left.*TMPDIR.*memory_budget") as caught:
        scanned(file=io.BytesIO(b"a b"), budget=0)
    assert caught.value.errno == errno.ENOSPC
    assert file.closed


def test_systems_without_pread_read_the_same(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "pread", raising=False)
    texts = [[f"w{n}", "x"] for n in range(200)]
    (path := tmp_path / "corpus").write_text("\n".join(map(" ".join, texts)))
    with tiny_pieces(20):
        assert sentences_of(scanned(file=path, workers=4, budget=0)) == texts


def test_tasks_run_on_exactly_as_many_threads_as_workers():
    together = threading.Barrier(3, timeout=30)

    def work(worker, number, task):
        together.wait()
        yield task, threading.get_ident()

    results = map_tasks(work, iter("abc"), 3)
    assert [task for task, _ in results] == list("abc")
    assert threading.get_ident() in {thread for _, thread in results}


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_interrupt_or_error_stops_endless_work_and_leaves_no_thread(error):
    def tasks():
        yield from range(3)
        raise error

    def work(worker, number, task):
        while error is KeyboardInterrupt:
            yield number

    before = threading.active_count()
    with pytest.raises(error):
        map_tasks(work, tasks(), 4)
    assert threading.active_count() == before


@pytest.mark.parametrize("kind", ["file", "list", "pruned"])
def test_progress_is_reported_while_reading(tmp_path, kind):
    (path := tmp_path / "corpus").write_text("a b c d\n" * 500)
    corpus = ([list("abcd")] * 500, None) if kind == "list" else (None, path)
    options = {"workers": 3, "memory_budget": 1e9, "max_vocab_size": 9 * (kind == "pruned")}
    reports = []
    with tiny_pieces(100):
        scan(open_source(*corpus, tagged=False), progress=reports.append, **options)
    assert len(reports) >= 10
    assert reports == sorted(reports)
    assert reports[-1] == 2000
