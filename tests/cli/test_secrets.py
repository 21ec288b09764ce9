"""No message, result or saved file shows a URL's secrets, and no saved file shows a folder."""

import logging
import pickle
import threading
import traceback
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import w2v
from w2v._io.opening import name_of
from w2v.models.phrases import Phrases


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].partition("?")[0]
        if name == "moved":
            self.send_response(302)
            self.send_header("Location", "/403?signature=SECRET3")
            return self.end_headers()
        return self.send_error(int(name)) if name.isdecimal() else super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def url(monkeypatch):
    """Serve the working folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("empty.txt").touch()
    Path("pairs.tsv").write_text("cat\tdog\t9\ncat\tparis\t1\ndog\tgoat\t8\n")
    Phrases([["a", "b"]]).save("phrases.w2v")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://me:SECRET1@127.0.0.1:{server.server_port}/{{}}?sig=SECRET2".format
        server.shutdown()


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://token@host/a@b.txt?sig=x@y#z", "https://host/a@b.txt"),
        ("s3://key:9/sec+ret@bucket/a.txt", "s3://bucket/a.txt"),
        ("ftp://me:p@s/s@host:21/a.txt", "ftp://host:21/a.txt"),
        ("ftp://me:p?s#s@host/a.txt", "ftp://host/a.txt"),
        ("http://host:80/a@b.txt#token=x", "http://host:80/a@b.txt"),
        ("http://host:80?to=a@b", "http://host:80"),
        ("what?.txt", "what?.txt"),
    ],
)
def test_names(given, shown):
    assert name_of(given) == name_of(given.encode()) == shown


@pytest.mark.parametrize("name", ["403", "404", "500", "moved", "empty.txt"])
@pytest.mark.parametrize(
    "call",
    [
        w2v.load,
        w2v.Word2Vec,
        w2v.Word2Vec.load,
        w2v.TaggedFiles,
        lambda url: w2v.Word2Vec(corpus_file=url),
        lambda url: w2v.Word2Vec(corpus_file="corpus.txt", init=url),
        lambda url: w2v.Word2Vec(corpus_file="corpus.txt", validation=url),
        lambda url: w2v.Node2Vec(url),
        lambda url: list(w2v.TextColumn(url, "text")),
        lambda url: w2v.load("words.w2v").save(url),
        lambda url: next(w2v.utils.open(url)),
    ],
)
def test_errors_and_their_causes(url, name, call, caplog):
    caplog.set_level(logging.DEBUG, "w2v")
    try:
        call(url(name))
    except Exception as caught:
        error = caught
    while error:
        assert "SECRET" not in "".join(traceback.format_exception(error)) + repr(error)
        error = error.__context__
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("line", "name", "ok"),
    [
        ("evaluate words.w2v", "pairs.tsv", True),
        ("evaluate words.w2v --json", "pairs.tsv", True),
        ("evaluate words.w2v", "empty.txt", False),
        ("info --verbose", "words.w2v", True),
        ("info --verbose", "404", False),
        ("info words.w2v", "words.w2v", False),
        ("similar", "phrases.w2v", False),
        ("convert words.w2v", "nameless", False),
        ("train --graph -o a.w2v pairs.tsv", "pairs.tsv", False),
    ],
)
def test_the_command(cli, url, line, name, ok):
    outcome = cli(line, url(name), ok=ok)
    assert name in outcome.out + outcome.err and "SECRET" not in outcome.out + outcome.err


def test_a_key_that_is_a_url_is_shown_whole(cli):
    pages = ["http://shop.example/item?id=1", "http://shop.example/item?id=2"]
    w2v.Word2Vec([pages] * 50, sample=0).save("pages.w2v")
    assert [row[:2] for row in cli("similar pages.w2v", *pages).rows] == [pages, pages[::-1]]


def test_saved_files_hold_base_names_at_most(cli, url):
    pytest.importorskip("gensim")
    (folder := Path("SECRET folder").absolute()).mkdir()
    w2v.load(url("words.w2v")).wv.save_word2vec_format(folder / "start.txt")
    files = {"init": folder / "start.txt", "validation": url("pairs.tsv")}
    files |= {"dv_mapfile": folder / "map", "checkpoint": folder / "run.ckpt"}
    model = w2v.Doc2Vec(corpus_file=url("corpus.txt"), vector_size=16, epochs=1, **files)
    model.save(folder / "first.w2v")
    w2v.load(folder / "first.w2v").save("again.w2v")
    w2v.load(folder / "start.txt").save("start.kv")
    cli("train corpus.txt --epochs 1 -o", str(folder / "command.w2v"))
    for path in [*folder.iterdir(), Path("again.w2v"), Path("start.kv")]:
        assert b"SECRET" not in path.read_bytes()
    assert b"SECRET" not in pickle.dumps(model) + pickle.dumps(model.to_gensim())
    assert b"first.w2v" in Path("again.w2v").read_bytes()
