"""Write to a URL so that a failure leaves the previous file whole.

Object stores and HDFS show an upload only when it is complete. FTP, SFTP and WebHDFS write in
place, so there a draft is uploaded beside the file and then renamed.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO, cast
from urllib.parse import unquote, urlsplit

from w2v._io.urls import RemoteFile, parse_url, scheme_of, secrets_hidden, without_secrets

_Move = Callable[[str, str | None], None]
"""Renames a file, or with None deletes it. Each name is a suffix to the URL's own name."""


def check_upload(url: str) -> None:
    """Refuse a URL that cannot be written safely, without contacting its store."""
    from importlib import metadata

    from smart_open import transport

    scheme, name = scheme_of(url), without_secrets(url)
    if scheme in ("http", "https"):
        raise ValueError(f"cannot write to {name} over HTTP: save to a path and upload it")
    transport.get_transport(scheme)
    if scheme in ("gs", "gcs"):
        version = metadata.version("google-cloud-storage")
        if int(version.partition(".")[0]) < 3:
            raise ImportError(
                f"writing to {name} needs google-cloud-storage 3.0 or later, since {version} keeps "
                "an upload that fails: pip install --upgrade google-cloud-storage"
            )


@contextmanager
def upload(url: str) -> Iterator[BinaryIO]:
    """Give a binary file whose contents replace those at `url` if the block ends without error."""
    connect = _SERVERS.get(scheme_of(url))
    if connect is None:
        with RemoteFile(url, "wb") as file:
            yield cast(BinaryIO, file)
        return
    suffix = f".w2v-draft-{os.urandom(6).hex()}"
    # Only WebHDFS has a query. To the others, a question mark is part of the name.
    address, mark, query = url.partition("?") if connect is _webhdfs else (url, "", "")
    move: _Move | None = None
    try:
        with RemoteFile(address + suffix + mark + query, "wb") as file:
            with secrets_hidden(url):
                move = connect(url, file)
            yield cast(BinaryIO, file)
    except BaseException:
        if move:
            with suppress(Exception):
                move(suffix, None)
        raise
    try:
        with secrets_hidden(url):
            _replace(move, suffix)
    except OSError as error:
        draft = without_secrets(address) + suffix
        raise OSError(f"cannot rename the upload ({error}). It is complete, as {draft}") from None


def _replace(move: _Move, draft: str) -> None:
    try:
        move(draft, "")
    except Exception:  # Some servers rename nothing onto a name that is taken.
        previous = draft.replace("draft", "previous")
        move("", previous)
        try:
            move(draft, "")
        except BaseException:
            move(previous, "")
            raise
        with suppress(Exception):
            move(previous, None)


def _ftp(url: str, draft: RemoteFile) -> _Move:
    import ftplib
    import ssl

    uri = parse_url(url)

    def move(old: str, new: str | None) -> None:
        # A new connection is needed, because smart_open hangs up when its file is closed.
        is_secure = uri.scheme == "ftps"
        ftp = ftplib.FTP_TLS(context=ssl.create_default_context()) if is_secure else ftplib.FTP()
        with closing(ftp):
            ftp.connect(uri.host, uri.port)
            ftp.login(uri.user, uri.password)
            if new is None:
                ftp.delete(uri.uri_path + old)
            else:
                ftp.rename(uri.uri_path + old, uri.uri_path + new)

    return move


def _sftp(url: str, draft: RemoteFile) -> _Move:
    path, stream = parse_url(url).uri_path, draft.stream
    transport = stream.sftp.get_channel().get_transport()
    with suppress(OSError):  # The draft is as private as the file, if there is one.
        stream.chmod(stream.sftp.stat(path).st_mode & 0o777)

    def move(old: str, new: str | None) -> None:
        with transport.open_sftp_client() as sftp:
            if new is None:
                sftp.remove(path + old)
                return
            try:
                sftp.posix_rename(path + old, path + new)
            except OSError:  # Only some servers have posix_rename, which is OpenSSH's extension.
                sftp.rename(path + old, path + new)

    return move


def _webhdfs(url: str, draft: RemoteFile) -> _Move:
    import requests
    from smart_open import webhdfs

    http = urlsplit(webhdfs.convert_to_http_uri(parse_url(url)))

    def move(old: str, new: str | None) -> None:
        method, query = "DELETE", {"op": "DELETE"}
        if new is not None:
            path = unquote(http.path.removeprefix("/webhdfs/v1")) + new
            method = "PUT"
            query = {"op": "RENAME", "destination": path, "renameoptions": "OVERWRITE"}
        address = http._replace(path=http.path + old).geturl()
        response = requests.request(method, address, params=query)
        response.raise_for_status()
        if response.content and not response.json()["boolean"]:
            raise OSError(f"the server refused to {query['op'].lower()} the file")

    return move


_SERVERS = {
    "ftp": _ftp,
    "ftps": _ftp,
    "scp": _sftp,
    "sftp": _sftp,
    "ssh": _sftp,
    "webhdfs": _webhdfs,
}
