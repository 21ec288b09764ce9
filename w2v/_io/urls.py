"""Open URLs with smart_open, so that every store reports a failure in one way, without secrets."""

import errno
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from w2v._io.archives import broken

if TYPE_CHECKING:
    from ftplib import FTP

    from _typeshed import ReadableBuffer

URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
# A password may hold any character unescaped, so only a port tells a host from a user. S3 has none.
_USER_AND_PASSWORD = re.compile(r"[^/?#:\[]*:[^@]*@(?:[^?]*@)?|[^/?]*@")
_HOST_AND_PORT = re.compile(r"[^/?#:@]*:\d*[/?]")
_QUERY = re.compile(r"(?s)\?.*|#[^/]*=.*")
_QUERY_IN_TEXT = re.compile(r"\?[^\s'\"]+")
_URL_IN_TEXT = re.compile(URL.pattern + r"[^\s'\"]+")


def without_secrets(url: str) -> str:
    """Leave out a URL's user, password and query."""
    scheme, separator, rest = url.partition("://")
    return scheme + separator + _QUERY.sub("", rest.removeprefix(_credentials(url)))


def without_file_scheme(url: str) -> str:
    """Return the path in a file:// URL, or any other name unchanged."""
    path = url.removeprefix("file://")
    has_drive = path != url and sys.platform == "win32" and re.match(r"/[a-zA-Z]:", path)
    return path[1:] if has_drive else path


def _credentials(url: str) -> str:
    """Return the "user:password@" of a URL, or an empty string."""
    scheme, _, rest = url.partition("://")
    if _HOST_AND_PORT.match(rest) and not scheme.startswith("s3"):
        return ""
    found = _USER_AND_PASSWORD.match(rest)
    return found[0] if found else ""


@contextmanager
def secrets_hidden(url: str, reading: bool = False) -> Iterator[None]:
    """Restate a transport's error without its causes, any of which may quote the whole URL.

    When `reading`, each store's way to say that it has no such file is a FileNotFoundError.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each transport has types of its own.
        restated = _restated(error, url, _not_found(error) if reading else None)
        try:
            raise restated from None
        finally:
            restated.__context__ = None  # Some reporters print even a suppressed context.


def _restated(error: Exception, url: str, not_found: int | None) -> Exception:
    """Return a built-in error with the text of `error`, less every password and query."""
    name = without_secrets(url)
    if not_found or isinstance(error, FileNotFoundError):
        detail = f" ({not_found})" if not_found else ""
        return FileNotFoundError(errno.ENOENT, f"No such file or directory{detail}", name)
    # After a redirection, the text may also quote a URL that the server signed.
    text = (str(error) or type(error).__name__).replace(url, name)
    text = _URL_IN_TEXT.sub(lambda found: without_secrets(found[0]), text)
    text = _QUERY_IN_TEXT.sub("", text)
    password = _credentials(url).partition(":")[2]
    for part in filter(None, re.split("[:/?#@]", f"{password}:{unquote(password)}")):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", text)
    text = text if name in text else f"{name}: {text}"
    kinds = ImportError, NotImplementedError, PermissionError, TimeoutError, ConnectionError
    return next((kind for kind in kinds if isinstance(error, kind)), OSError)(text)


class RemoteFile(io.RawIOBase):
    """A file of smart_open's, whose errors show no secret."""

    def __init__(self, url: str, mode: str, **transport: object) -> None:
        self._url, self._mode = url, mode
        with secrets_hidden(url, reading=mode == "rb"):
            import smart_open

            self._opened = smart_open.open(
                without_file_scheme(url), mode, compression="disable", transport_params=transport
            )
            self.stream: Any = self._opened.__enter__()

    def writable(self) -> bool:
        """Tell whether this is an upload."""
        return self._mode == "wb"

    def read(self, size: int = -1) -> bytes:
        """Return the next bytes."""
        with secrets_hidden(self._url):
            return self.stream.read(size)

    def write(self, data: "ReadableBuffer") -> int:
        """Send all of these bytes."""
        data = bytes(data)  # numpy.savetxt tries a string first, and must get a TypeError for it.
        with secrets_hidden(self._url):
            self.stream.write(data)
        return len(data)

    def __exit__(self, *failure: Any) -> None:
        # An object store's client abandons its upload when it is told of a failure.
        with secrets_hidden(self._url):
            self._opened.__exit__(*failure)


@contextmanager
def download(url: str, **transport: object) -> Iterator[RemoteFile]:
    """Give the bytes at a URL as a file. Raises FileNotFoundError if its store has none."""
    with RemoteFile(url, "rb", **transport) as file:
        try:
            yield file
        except OSError:
            if scheme_of(url) in ("hdfs", "viewfs"):
                _check_on_hdfs(url)
            raise
        if scheme_of(url) in ("ftp", "ftps") and not file.read(1):
            _check_transfer(file.stream.conn, url)


def scheme_of(url: str) -> str:
    """Return the kind of store, such as "s3"."""
    return url.partition(":")[0].lower()


def parse_url(url: str) -> Any:
    """Return smart_open's parts of a URL, as a named tuple whose fields depend on the store."""
    import smart_open

    return smart_open.parse_uri(url)


def _not_found(error: Exception) -> int | None:
    """Return the code with which a store said that there is no such file, if it did."""
    import ftplib

    if isinstance(error, ftplib.error_perm):
        return 550 if str(error).startswith("550") else None
    # Requests keeps the status in its response, WebHDFS in status_code, and Google in code.
    holders = (getattr(error, "response", None), error)
    codes = (getattr(holder, key, None) for holder in holders for key in ("status_code", "code"))
    return next((int(code) for code in codes if code in (404, 410)), None)


def _check_on_hdfs(url: str) -> None:
    """Tell a missing file from an outage, for which Hadoop's command has the same exit status."""
    import subprocess

    path = parse_url(url).uri_path
    answer = subprocess.run(["hdfs", "dfs", "-ls", path], capture_output=True)
    if b"No such file or directory" in answer.stderr:
        name = without_secrets(url)
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", name) from None


def _check_transfer(connection: "FTP", url: str) -> None:
    """Check the server's last reply, because a broken FTP transfer looks like the file's end."""
    import ftplib

    try:
        connection.voidresp()
    except ftplib.all_errors as error:
        raise broken(without_secrets(url), error) from error
