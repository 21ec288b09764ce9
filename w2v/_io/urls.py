"""Open URLs with smart_open, so that every store reports a missing or cut file in one way."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from w2v._io.archives import broken
from w2v._system.messages import warn

_WRITTEN_IN_PLACE = ("ftp", "ftps", "scp", "sftp", "ssh", "webhdfs")


def without_secrets(url: str) -> str:
    """Leave out a URL's password and query."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


@contextmanager
def download(url: str, **transport: Any) -> Iterator[Any]:
    """Give the bytes at a URL as a file. Raises FileNotFoundError if its store has none."""
    try:
        file = import_module("smart_open").open(
            url, "rb", compression="disable", transport_params=transport
        )
    except Exception as error:
        if not (answer := _not_found(error)):
            raise
        reason = f"No such file or directory ({answer})"
        raise FileNotFoundError(errno.ENOENT, reason, without_secrets(url)) from error
    with file as stream:
        try:
            yield stream
        except OSError:
            if _scheme(url) in ("hdfs", "viewfs"):
                _check_on_hdfs(url)
            raise
        if _scheme(url) in ("ftp", "ftps") and not stream.read(1):
            _check_transfer(stream.conn, url)


def check_upload(url: str) -> None:
    """Refuse a URL that cannot be written, and warn if a failed upload would damage its file."""
    scheme, name = _scheme(url), without_secrets(url)
    if scheme in ("http", "https"):
        raise ValueError(f"cannot write to {name} over HTTP: save to a path and upload it")
    import_module("smart_open.transport").get_transport(scheme)
    if scheme in _WRITTEN_IN_PLACE:
        remedy = "To keep an earlier file safe, save under a new name."
    elif scheme in ("gs", "gcs") and _major_version("google-cloud-storage") < 3:
        remedy = "To prevent that, install google-cloud-storage 3.0 or later."
    else:
        return
    warn(f"{name} is written in place, so a save that fails leaves it cut short. {remedy}")


def _scheme(url: str) -> str:
    return url.partition(":")[0].lower()


def _major_version(package: str) -> int:
    return int(import_module("importlib.metadata").version(package).partition(".")[0])


def _not_found(error: Exception) -> int | None:
    """Return the code with which a store said that there is no such file, if it did."""
    if isinstance(error, import_module("ftplib").error_perm):
        return 550 if str(error).startswith("550") else None
    # Requests keeps the status in its response, WebHDFS in status_code, and Google in code.
    holders = (getattr(error, "response", None), error)
    codes = (getattr(holder, key, None) for holder in holders for key in ("status_code", "code"))
    return next((int(code) for code in codes if code in (404, 410)), None)


def _check_on_hdfs(url: str) -> None:
    """Tell a missing file from an outage, for which Hadoop's command has the same exit status."""
    path = import_module("smart_open").parse_uri(url).uri_path
    answer = import_module("subprocess").run(["hdfs", "dfs", "-ls", path], capture_output=True)
    if b"No such file or directory" in answer.stderr:
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", url) from None


def _check_transfer(connection: Any, url: str) -> None:
    """FTP's data just stops; only the server's last reply says whether that was all of it."""
    try:
        connection.voidresp()
    except import_module("ftplib").all_errors as error:
        raise broken(without_secrets(url), error) from error
