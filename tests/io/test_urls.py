"""Files behind URLs, served on the loopback interface by the tests themselves."""

import gzip
import os
import socket
import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.corpus.tools import read
from w2v import Word2Vec
from w2v._cli.main import main
from w2v._io.atomic import atomic_write
from w2v._io.opening import BrokenInputError, exists

LINES = [[f"w{n}", "é"] for n in range(3000)]
BODY = "".join(" ".join(line) + "\n" for line in LINES).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requested.append(self.path)
        if "missing" in self.path:
            return self.send_error(404)
        if "outage" in self.path:
            return self.send_error(503)
        body = gzip.compress(BODY) if "gz" in self.path else BODY
        self.send_response(200)
        self.send_header("Connection", "close")
        if "chunked" in self.path:
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if "broken" in self.path else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    pytest.importorskip("requests")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested, server.url = [], f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("path", ["/corpus.txt", "/corpus.gz?version=2", "/chunked"])
@pytest.mark.parametrize("max_vocab_size", [None, 5000])
def test_http_is_fetched_once(server, path, max_vocab_size):
    assert read(server.url + path, max_vocab_size=max_vocab_size) == LINES
    assert server.requested == [path]


@pytest.mark.parametrize("path", ["/broken.txt", "/broken.gz", "/broken-chunked"])
def test_a_download_that_breaks_off_is_an_error(server, path):
    with pytest.raises(BrokenInputError, match=f"{path} is cut short"):
        read(server.url + path)


def test_an_error_page_is_not_a_corpus(server):
    with pytest.raises(FileNotFoundError, match="404") as caught:
        read(server.url + "/missing?token=secret")
    assert "secret" not in str(caught.value)


def test_an_outage_is_not_a_missing_file(server):
    assert exists(server.url + "/corpus") and not exists(server.url + "/missing")
    with pytest.raises(OSError, match="503"):
        exists(server.url + "/outage")


def test_local_files_exist_under_either_name(tmp_path):
    assert exists(__file__) and exists(f"file://{__file__}")
    assert not exists(tmp_path / "no") and not exists(f"file://{tmp_path}/no")


class Ftp(socketserver.StreamRequestHandler):
    def reply(self, line):
        self.wfile.write(line.encode() + b"\r\n")

    def handle(self):
        self.reply("220 ready")
        with socket.create_server(("127.0.0.1", 0)) as data:
            for line in self.rfile:
                if line.startswith(b"PASV"):
                    self.reply("227 (127,0,0,1,{},{})".format(*divmod(data.getsockname()[1], 256)))
                elif b"missing" in line:
                    self.reply("550 no such file")
                elif line.startswith(b"RETR"):
                    self.reply("150 sending")
                    with data.accept()[0] as client:
                        client.sendall(BODY[:6] if b"broken" in line else BODY)
                    self.reply("426 aborted" if b"broken" in line else "226 done")
                else:
                    self.reply("200 fine")


def test_ftp():
    with socketserver.TCPServer(("127.0.0.1", 0), Ftp) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"ftp://dummy:dummy@127.0.0.1:{server.server_address[1]}"
        try:
            assert read(url + "/corpus") == LINES
            assert not exists(url + "/missing")
            with pytest.raises(BrokenInputError, match=r"broken is cut short.*426"):
                read(url + "/broken")
        finally:
            server.shutdown()


HDFS = """#!/bin/sh
case "$3" in
*missing) echo "$3: No such file or directory" >&2; exit 1;;
*outage) echo "Connection refused" >&2; exit 1;;
*broken) echo "a b"; test "$2" = -ls;;
*) echo "a b";;
esac
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_hdfs_with_a_simulated_command(tmp_path, monkeypatch):
    (tmp_path / "hdfs").write_text(HDFS)
    (tmp_path / "hdfs").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read("hdfs:///corpus") == [["a", "b"]]
    assert not exists("hdfs:///missing")
    with pytest.raises(FileNotFoundError):
        Word2Vec.load("hdfs:///missing")
    with pytest.raises(BrokenInputError):
        read("hdfs:///broken")
    with pytest.raises(OSError, match="exit status"):
        exists("hdfs:///outage")


@pytest.mark.parametrize("attribute", ["code", "status_code"], ids=["gcs", "webhdfs"])
def test_a_clients_own_error_for_a_missing_file(monkeypatch, attribute):
    def refuse(*_, **__):
        raise type("NotFound", (Exception,), {attribute: 404})

    monkeypatch.setattr("smart_open.open", refuse)
    with pytest.raises(FileNotFoundError, match="store://bucket/model"):
        Word2Vec.load("store://bucket/model")


@pytest.fixture
def s3(monkeypatch):
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    client = boto3.client("s3")
    assert client.meta.endpoint_url == endpoint
    yield client
    server.stop()


@pytest.mark.slow
def test_the_command_does_not_overwrite_a_checkpoint_on_s3(s3, tmp_path, capsys):
    s3.create_bucket(Bucket="command")
    (tmp_path / "corpus.txt").write_text("a b c d\n" * 50)
    train = ["train", str(tmp_path / "corpus.txt"), "-o", str(tmp_path / "m.w2v"), "-q"]
    train += ["--epochs=1", "--sample=0", "--checkpoint=s3://command/run.ckpt"]
    assert main(train) == 0
    assert main(train) == 1
    assert "s3://command/run.ckpt exists: add --resume" in capsys.readouterr().err
    assert main([*train, "--resume"]) == 0


@pytest.mark.slow
def test_s3(s3):
    packed = gzip.compress(BODY)
    s3.create_bucket(Bucket="corpora")
    for key, body in {"a.txt": BODY, "b.gz": packed, "cut.gz": packed[:-9]}.items():
        s3.put_object(Bucket="corpora", Key=key, Body=body)
    assert read(["s3://corpora/a.txt", "s3://corpora/b.gz"]) == LINES * 2
    with pytest.raises(BrokenInputError, match="cut short"):
        read("s3://corpora/cut.gz")
    with pytest.raises(FileNotFoundError, match=r"missing\.txt"):
        read("s3://corpora/missing.txt")


@pytest.mark.slow
def test_a_checkpoint_on_s3_starts_afresh_and_outlives_a_failed_save(s3):
    s3.create_bucket(Bucket="runs")
    url = "s3://runs/checkpoint"
    assert not exists(url)
    model = Word2Vec(LINES, min_count=1, vector_size=4, checkpoint=url, resume=True)
    with atomic_write(url) as file:
        model.save(file)
    with pytest.raises(KeyboardInterrupt), atomic_write(url) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert exists(url)
    assert Word2Vec.load(url).wv.index_to_key == model.wv.index_to_key
