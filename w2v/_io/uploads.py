"""Write to a URL so that a failure leaves the previous file whole.

Object stores and HDFS show an upload only when it is complete. FTP, SFTP and WebHDFS write in
place, so there a draft is uploaded beside the file and then renamed.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast
from urllib.parse import unquote, urlsplit

from w2v._io.urls import RemoteFile, parse_url, scheme_of, secrets_hidden, without_secrets

if TYPE_CHECKING:
    from ftplib import FTP


class _Server(Protocol):
    """Renames and deletes the files whose names are a URL's own name followed by a suffix."""

    def rename(self, old: str, new: str) -> None: ...
    def delete(self, suffix: str) -> None: ...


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
    kind = _SERVERS.get(scheme_of(url))
    if kind is None:
        with RemoteFile(url, "wb") as file:
            yield cast(BinaryIO, file)
        return
    suffix = f".w2v-draft-{os.urandom(6).hex()}"
    # Only WebHDFS has a query. To the others, a question mark is part of the name.
    address, mark, query = url.partition("?") if kind is _WebHdfs else (url, "", "")
    server: _Server | None = None
    try:
        with RemoteFile(address + suffix + mark + query, "wb") as file:
            with secrets_hidden(url):
                server = kind(url, file)
            yield cast(BinaryIO, file)
    except BaseException:
        if server:
            with suppress(Exception):
                server.delete(suffix)
        raise
    try:
        with secrets_hidden(url):
            _replace(server, suffix)
    except OSError as error:
        draft = without_secrets(address) + suffix
        raise OSError(f"cannot rename the upload ({error}). It is complete, as {draft}") from None


def _replace(server: _Server, draft: str) -> None:
    try:
        server.rename(draft, "")
    except Exception:  # Some servers rename nothing onto a name that is taken.
        previous = draft.replace("draft", "previous")
        server.rename("", previous)
        try:
            server.rename(draft, "")
        except BaseException:
            server.rename(previous, "")
            raise
        with suppress(Exception):
            server.delete(previous)


class _Ftp:
    def __init__(self, url: str, draft: RemoteFile) -> None:
        self._uri = parse_url(url)

    def rename(self, old: str, new: str) -> None:
        with self._connection() as ftp:
            ftp.rename(self._uri.uri_path + old, self._uri.uri_path + new)

    def delete(self, suffix: str) -> None:
        with self._connection() as ftp:
            ftp.delete(self._uri.uri_path + suffix)

    @contextmanager
    def _connection(self) -> Iterator["FTP"]:
        """Connect anew, because smart_open hangs up when its file is closed."""
        import ftplib
        import ssl

        uri = self._uri
        ftp: FTP
        if uri.scheme == "ftps":
            ftp = ftplib.FTP_TLS(context=ssl.create_default_context())
        else:
            ftp = ftplib.FTP()
        with closing(ftp):
            ftp.connect(uri.host, uri.port)
            ftp.login(uri.user, uri.password)
            yield ftp


class _Sftp:
    def __init__(self, url: str, draft: RemoteFile) -> None:
        self._path = parse_url(url).uri_path
        stream = draft.stream
        self._transport = stream.sftp.get_channel().get_transport()
        with suppress(OSError):  # The draft is as private as the file, if there is one.
            stream.chmod(stream.sftp.stat(self._path).st_mode & 0o777)

    def rename(self, old: str, new: str) -> None:
        with self._transport.open_sftp_client() as sftp:
            try:
                sftp.posix_rename(self._path + old, self._path + new)
            except OSError:  # Only some servers have posix_rename, which is OpenSSH's extension.
                sftp.rename(self._path + old, self._path + new)

    def delete(self, suffix: str) -> None:
        with self._transport.open_sftp_client() as sftp:
            sftp.remove(self._path + suffix)


class _WebHdfs:
    def __init__(self, url: str, draft: RemoteFile) -> None:
        from smart_open import webhdfs

        self._http = urlsplit(webhdfs.convert_to_http_uri(parse_url(url)))

    def rename(self, old: str, new: str) -> None:
        destination = unquote(self._http.path.removeprefix("/webhdfs/v1")) + new
        self._request("PUT", old, op="RENAME", destination=destination, renameoptions="OVERWRITE")

    def delete(self, suffix: str) -> None:
        self._request("DELETE", suffix, op="DELETE")

    def _request(self, method: str, suffix: str, **parameters: str) -> None:
        import requests

        url = self._http._replace(path=self._http.path + suffix).geturl()
        response = requests.request(method, url, params=parameters)
        response.raise_for_status()
        if response.content and not response.json()["boolean"]:
            raise OSError(f"the server refused to {parameters['op'].lower()} the file")


_SERVERS: dict[str, Callable[[str, RemoteFile], _Server]] = {
    "ftp": _Ftp,
    "ftps": _Ftp,
    "scp": _Sftp,
    "sftp": _Sftp,
    "ssh": _Sftp,
    "webhdfs": _WebHdfs,
}
