"""Corpora behind URLs, served on the loopback interface by the tests themselves."""

import gzip
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from corpus_tools import read

from w2v._io.opening import BrokenInputError

LINES = [[f"w{n}", "é"] for n in range(3000)]
BODY = "".join(" ".join(line) + "\n" for line in LINES).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requested.append(self.path)
        if "missing" in self.path:
            return self.send_error(404)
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
    with pytest.raises(OSError, match="404"):
        read(server.url + "/missing")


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


def test_s3(s3):
    packed = gzip.compress(BODY)
    s3.create_bucket(Bucket="corpora")
    for key, body in {"a.txt": BODY, "b.gz": packed, "cut.gz": packed[:-9]}.items():
        s3.put_object(Bucket="corpora", Key=key, Body=body)
    assert read(["s3://corpora/a.txt", "s3://corpora/b.gz"]) == LINES * 2
    with pytest.raises(BrokenInputError, match="cut short"):
        read("s3://corpora/cut.gz")
    with pytest.raises(OSError, match=r"missing\.txt"):
        read("s3://corpora/missing.txt")
