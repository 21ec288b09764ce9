"""Saving to servers that write in place. The tests run them on the loopback interface."""

import os
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from w2v._io.atomic import atomic_write, check_writable


class Disk:
    """A server's folder, which has room for files of 1,000 bytes."""

    def __init__(self, folder):
        self.folder, self.replaces, self.renames = folder, True, True

    def path(self, name):
        return self.folder / name.strip().lstrip("/")

    def append(self, name, data):
        with open(self.path(name), "ab") as file:
            room = 1000 - file.tell()
            file.write(data[:room])
        return len(data) <= room

    def rename(self, old, new):
        allowed = self.renames and (self.replaces or not self.path(new).exists())
        return allowed and self.path(old).exists() and bool(self.path(old).replace(self.path(new)))

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


class Ftp(socketserver.StreamRequestHandler):
    def handle(self):
        disk = self.server.disk
        self.wfile.write(b"220 ready\r\n")
        with socket.create_server(("127.0.0.1", 0)) as data:
            for line in self.rfile:
                command, _, name = line.decode().partition(" ")
                reply = "200 fine"
                if command.startswith("PASV"):
                    reply = "227 (127,0,0,1,{},{})".format(*divmod(data.getsockname()[1], 256))
                elif command == "STOR":
                    disk.path(name).write_bytes(b"")
                    self.wfile.write(b"150 go on\r\n")
                    with data.accept()[0] as client, client.makefile("rb") as stream:
                        reply = "226 done" if disk.append(name, stream.read()) else "552 full"
                elif command == "RNFR":
                    old, reply = name, "350 go on"
                elif command == "RNTO" and not disk.rename(old, name):
                    reply = "550 refused"
                elif command == "DELE":
                    disk.path(name).unlink()
                self.wfile.write(reply.encode() + b"\r\n")


class WebHdfs(BaseHTTPRequestHandler):
    def answer(self):
        disk, url = self.server.disk, urlsplit(self.path)
        name, query = url.path.removeprefix("/webhdfs/v1"), dict(parse_qsl(url.query))
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = 200, b""
        if query["op"] in ("CREATE", "APPEND") and "node" not in query:
            status = 307
        elif query["op"] == "CREATE":
            status = 201
            disk.path(name).write_bytes(b"")
        elif query["op"] == "APPEND":
            status = 200 if disk.append(name, data) else 403
        elif query["op"] == "DELETE":
            disk.path(name).unlink()
        elif not disk.rename(name, query["destination"]):
            body = b'{"boolean": false}'
        self.send_response(status)
        self.send_header("Location", f"http://{self.headers['Host']}{self.path}&node=1")
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def sftp_handler(disk, key):
    import paramiko

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, *_):
            return paramiko.AUTH_SUCCESSFUL

        def check_channel_request(self, *_):
            return paramiko.OPEN_SUCCEEDED

    def status(is_done):
        return paramiko.SFTP_OK if is_done else paramiko.SFTP_FAILURE

    class Files(paramiko.SFTPServerInterface):
        def open(self, name, flags, attributes):
            disk.path(name).write_bytes(b"")
            handle = paramiko.SFTPHandle(flags)
            handle.write = lambda offset, data: status(disk.append(name, data))
            return handle

        def posix_rename(self, old, new):
            return status(disk.rename(old, new))

        def remove(self, name):
            return status(not disk.path(name).unlink())

    def handle(connection, *_):
        with paramiko.Transport(connection) as transport:
            transport.add_server_key(key)
            transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
            transport.start_server(server=Login())
            transport.join()

    return handle


@contextmanager
def serving(handler, disk):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.disk, server.daemon_threads = disk, True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@pytest.fixture(params=["ftp", "webhdfs", "sftp"])
def remote(request, tmp_path, monkeypatch):
    """Give the URL of a file that holds b"old", and its server's disk."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "disk").mkdir()
    disk = Disk(tmp_path / "disk")
    disk.append("model", b"old")
    if request.param != "sftp":
        with serving(Ftp if request.param == "ftp" else WebHdfs, disk) as port:
            yield f"{request.param}://dummy:hunter2@127.0.0.1:{port}/model", disk
        return
    key = pytest.importorskip("paramiko").ECDSAKey.generate()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, os.fspath(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr("smart_open.ssh._SSH_CONFIG_FILES", [])
    monkeypatch.setattr("smart_open.ssh._SSH", clients := {})
    with serving(sftp_handler(disk, key), disk) as port:
        (tmp_path / ".ssh").mkdir()
        known = f"[127.0.0.1]:{port} {key.get_name()} {key.get_base64()}\n"
        (tmp_path / ".ssh/known_hosts").write_text(known)
        yield f"sftp://dummy:hunter2@127.0.0.1:{port}/model", disk
        for client in clients.values():
            client.close()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("replaces", [True, False])
def test_a_file_is_replaced(remote, replaces):
    url, disk = remote
    disk.replaces = replaces
    for name in url, url + "2":
        with atomic_write(name) as file:
            np.savetxt(file, [7], "%d")
    assert disk.contents() == {"model": b"7\n", "model2": b"7\n"}


def test_a_full_disk_or_an_interruption_leaves_the_old_file(remote):
    url, disk = remote
    with pytest.raises(OSError, match=r"127\.0\.0\.1") as caught, atomic_write(url) as file:
        file.write(bytes(5000))
    assert "hunter2" not in str(caught.value)
    with suppress(KeyboardInterrupt), atomic_write(url) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert disk.contents() == {"model": b"old"}


def test_a_server_that_cannot_rename_keeps_both(remote):
    url, disk = remote
    disk.renames = False
    with pytest.raises(OSError, match="complete, as") as caught, atomic_write(url) as file:
        file.write(b"new")
    assert disk.contents() == {"model": b"old", str(caught.value).rpartition("/")[2]: b"new"}


def test_a_client_that_commits_failed_uploads_is_refused(monkeypatch):
    monkeypatch.setattr("smart_open.transport.get_transport", lambda scheme: None)
    monkeypatch.setattr("importlib.metadata.version", lambda package: "2.19")
    with pytest.raises(ImportError, match=r"3\.0"):
        check_writable("gs://127.0.0.1/model")  # This contacts nothing.
