"""The downloader, against a server on the loopback interface that has small files of its own."""

import gzip
import hashlib
import os
import pickle
import re
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import smart_open

import w2v
from w2v import downloader
from w2v.downloader import _cache, _catalogue

GLOVE, NEWS = "glove-twitter-25", "word2vec-google-news-300"
ROWS = np.random.default_rng(0).standard_normal((2, 300)).astype(np.float32)
CONTENTS = {
    GLOVE: "2 3\n<user> 0.5 1 -2\n\x85 0.25 0 1\n".encode(),  # To str.split, that key is a space.
    NEWS: b"2 300\n</s> %b\nNew_York %b\n" % (ROWS[0].tobytes(), ROWS[1].tobytes()),
    "text8": b" one two three" * 4000,
}
FILES = {name: gzip.compress(contents) for name, contents in CONTENTS.items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if not self.path.startswith("/store/"):  # As GitHub does with a release's files.
            server.requested.append(self.path)
            self.send_response(302)
            self.send_header("Location", f"/store/{self.path.split('/')[1]}")
            return self.end_headers()
        if server.fault in ("404", "503"):
            return self.send_error(int(server.fault))
        body = FILES[self.path.removeprefix("/store/")]
        changed = {"short": body[:-5], "long": body * 2, "checksum": body[::-1]}
        body = changed.get(server.fault, body)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + (server.fault in ("cut", "silent"))))
        self.end_headers()
        self.wfile.write(body)
        if server.fault == "silent":
            server.finished.wait(30)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    for name, body in FILES.items():
        kind = _catalogue.CORPORA if name == "text8" else _catalogue.MODELS
        monkeypatch.setitem(kind, name, (*kind[name][:2], len(body), hashlib.md5(body).hexdigest()))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested, server.fault, server.finished = [], None, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloader, "DOWNLOAD_BASE_URL", server.url)
        monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path / "data"))
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.finished.set()
        server.shutdown()
        thread.join()


def test_vectors_are_fetched_once_into_gensims_layout(server, tmp_path, capsys):
    wv = downloader.load(GLOVE)
    assert type(wv) is w2v.KeyedVectors and wv.index_to_key == ["<user>", "\x85"]
    assert wv["<user>"].tolist() == [0.5, 1, -2]
    assert re.search(rf"{GLOVE}: 100%, \S+ bytes", capsys.readouterr().err)
    path = tmp_path / "data" / GLOVE / f"{GLOVE}.gz"
    assert downloader.load(GLOVE, return_path=True) == str(path)
    assert path.read_bytes() == FILES[GLOVE] and os.listdir(tmp_path / "data") == [GLOVE]
    assert server.requested == [f"/{GLOVE}/{GLOVE}.gz"]

    assert np.array_equal(downloader.load(NEWS, progress=False)["New_York"], ROWS[1])
    assert capsys.readouterr().err == ""


def test_text8_is_a_corpus_with_its_path():
    corpus = pickle.loads(pickle.dumps(downloader.load("text8")))
    assert [len(text) for text in corpus] == [10_000, 2000]
    assert corpus.fn == downloader.load("text8", return_path=True)
    assert w2v.Word2Vec(corpus, vector_size=4, epochs=1).corpus_total_words == 12_000


def test_a_tutorial_explores_and_trains_on_downloads():
    import w2v.downloader as api
    from w2v.models.word2vec import Word2Vec

    assert NEWS in api.info()["models"] and api.info("text8")["num_records"] == 1701
    wv = api.load(NEWS)
    assert wv.most_similar(positive=["New_York"], topn=5)[0][0] == wv.index_to_key[0]
    with pytest.raises(KeyError):
        wv["Old_York"]
    with smart_open.open(api.load("text8").fn) as file:
        assert file.read(8) == " one two"
    assert Word2Vec(api.load("text8")).wv.doesnt_match(["one", "one", "two"]) == "two"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("404", "404"),
        ("503", "503"),
        ("cut", "IncompleteRead"),
        ("silent", "timed out"),
        ("short", "ended after"),
        ("long", "longer than"),
        ("checksum", "checksum is wrong"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, monkeypatch, fault, cause):
    server.fault = fault
    with monkeypatch.context() as patch:
        if fault == "silent":
            patch.setattr(_cache, "TIMEOUT", 0.1)
        with pytest.raises(OSError, match=f"(?s)Could not download {GLOVE}.*{cause}.*put it at"):
            downloader.load(GLOVE)
    assert os.listdir(tmp_path / "data") == []
    server.fault = None
    assert len(downloader.load(GLOVE)) == 2


def test_a_kept_file_is_checked_and_the_code_beside_it_is_not_run(server, tmp_path):
    folder = tmp_path / "data" / GLOVE
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("raise SystemExit")
    (folder / f"{GLOVE}.gz").write_bytes(FILES[GLOVE])
    assert len(downloader.load(GLOVE)) == 2
    (folder / f"{GLOVE}.gz").write_bytes(FILES[GLOVE][::-1])
    with pytest.raises(OSError, match=r"is damaged.*Delete it"):
        downloader.load(GLOVE, return_path=True)
    assert (folder / f"{GLOVE}.gz").read_bytes() == FILES[GLOVE][::-1] and not server.requested
    (folder / f"{GLOVE}.gz").unlink()
    assert len(downloader.load(GLOVE)) == 2
    assert (folder / "__init__.py").read_text() == "raise SystemExit"


def test_several_may_download_at_once(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert [len(wv) for wv in pool.map(downloader.load, [NEWS] * 4)] == [2] * 4
    assert os.listdir(tmp_path / "data") == [NEWS]


def test_gensim_finds_a_loader_beside_each_download(tmp_path):
    pytest.importorskip("gensim")

    def in_gensim(name):
        downloader.load(name, return_path=True)
        return runpy.run_path(str(tmp_path / "data" / name / "__init__.py"))["load_data"]()

    for name in (GLOVE, NEWS):
        assert np.array_equal(in_gensim(name).vectors, downloader.load(name).vectors)
    theirs, ours = in_gensim("text8"), downloader.load("text8")
    assert (list(theirs), theirs.fn) == (list(ours), ours.fn)


def test_a_file_copied_by_hand_gets_gensims_loader(server, tmp_path):
    pytest.importorskip("gensim")
    (folder := tmp_path / "data" / GLOVE).mkdir(parents=True)
    (folder / f"{GLOVE}.gz").write_bytes(FILES[GLOVE])
    ours = downloader.load(GLOVE)
    theirs = runpy.run_path(str(folder / "__init__.py"))["load_data"]()
    assert np.array_equal(theirs.vectors, ours.vectors) and not server.requested


def test_the_catalogue_needs_no_network(server):
    everything = downloader.info()
    assert downloader.info(name_only=True) == {kind: [*v] for kind, v in everything.items()}
    entries = [*everything["corpora"].values(), *everything["models"].values()]
    checksums = {entry["checksum"] for entry in entries}
    assert len(checksums) == 13 and all(re.fullmatch("[0-9a-f]{32}", c) for c in checksums)
    assert downloader.info(NEWS) == everything["models"][NEWS]
    for call in (downloader.info, downloader.load):
        with pytest.raises(ValueError, match="Did you mean 'glove-twitter-25'"):
            call("GloVe_twitter_25")
        for name in ("20-newsgroups", "../..", "", ["a"]):
            with pytest.raises(ValueError, match="not among the downloads"):
                call(name)
    assert not server.requested


@pytest.mark.slow
@pytest.mark.parametrize("has_gensim", [True, False])
def test_patched_programs_download_through_w2v(server, tmp_path, has_gensim):
    if has_gensim:
        pytest.importorskip("gensim")
    script = f"""if True:
        import sys, w2v
        from w2v.downloader import _catalogue
        _catalogue.MODELS[{GLOVE!r}] = (_catalogue._TWITTER, *{_catalogue.MODELS[GLOVE][1:]})
        if {has_gensim}:
            import gensim.downloader
            gensim.downloader.load = lambda name, return_path: "gensim's own"
        else:
            sys.modules["gensim"] = None
        w2v.patch_gensim()
        import gensim.downloader as api
        from gensim.test.utils import common_texts, datapath

        api.DOWNLOAD_BASE_URL = {server.url!r}
        assert {has_gensim} or w2v.downloader.DOWNLOAD_BASE_URL == api.DOWNLOAD_BASE_URL
        assert type(api.load({GLOVE!r})) is w2v.KeyedVectors and len(common_texts) == 9
        assert not {has_gensim} or api.load("20-newsgroups") == "gensim's own"
    """
    variables = os.environ | {"GENSIM_DATA_DIR": str(tmp_path / "chosen")}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert (tmp_path / "chosen" / GLOVE / f"{GLOVE}.gz").read_bytes() == FILES[GLOVE]
