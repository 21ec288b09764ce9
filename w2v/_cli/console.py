"""What the user reads: results on standard output, and everything else on standard error."""

import codecs
import io
import json
import logging
import math
import shlex
import sys
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from w2v._io.opening import name_of
from w2v._io.spreadsheets import escape_label, unescape_formula
from w2v._io.urls import URL
from w2v._system.escaping import CONTROLS, escape_controls
from w2v._system.messages import Message, as_argument

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# The library raises these errors for bad input. Any other error is a fault of w2v's.
_MISTAKES = (OSError, EOFError, ValueError, RuntimeError, ArithmeticError, MemoryError, ImportError)
# The command line names these URLs, which may hold passwords or signatures.
_URLS: list[str] = []


class UserError(Exception):
    """A mistake in the command line or its files, described in words that fit the shell."""


def hide_secrets(arguments: Iterable[str]) -> None:
    """From now on, show the URLs among these arguments only as `name_of` gives them."""
    urls = {word[found.start() :] for word in arguments if (found := URL.search(word))}
    _URLS[:] = sorted(urls, key=len, reverse=True)


def without_secrets(text: str) -> str:
    """Return the text without the passwords and signatures of the command line's URLs."""
    for url in _URLS:
        text = text.replace(url, name_of(url)).replace(repr(url), repr(name_of(url)))
    return text


def printable(value: object) -> str:
    """Return a value as text, with no control characters and no secrets of URLs."""
    return escape_controls(without_secrets(str(value)))


def as_field(value: object) -> str:
    """Return one field of a tab-separated table, which may well be opened in a spreadsheet."""
    text = escape_label(printable(value))
    # A reader of CSV would take a bare opening quote to run on to later rows.
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def from_field(field: str) -> str:
    """Return the text for which `as_field` gave this field."""
    if field.startswith('"') and as_field(text := field[1:-1].replace('""', '"')) == field:
        return text
    return unescape_formula(field)


class Terminal(io.RawIOBase):
    """Stands in for a binary file, and shows the UTF-8 written to it with controls spelled out."""

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode

    def writable(self) -> bool:
        """Return True."""
        return True

    def write(self, data: "ReadableBuffer") -> int:
        """Show these bytes, which may end within a character."""
        chunk = bytes(data)
        sys.stdout.write("\n".join(map(printable, self._decode(chunk).split("\n"))))
        return len(chunk)


def say(line: str) -> None:
    """Write a line to standard error, over the progress bar if there is one."""
    with suppress(OSError):
        sys.stderr.write(("\r\x1b[K" if sys.stderr.isatty() else "") + printable(line) + "\n")
        sys.stderr.flush()


def note(options: Namespace, line: str) -> None:
    """Tell the user something, unless they asked for quiet."""
    if not options.quiet:
        say(line)


def describe(error: Exception, options: Namespace) -> str:
    """Put an error in one line."""
    text = _for_shell(error, options)
    if isinstance(error, OSError) and error.strerror:
        place = "" if error.filename is None else f"{error.filename}: "
        return place + _for_shell(error.strerror, options)
    has_message = any(isinstance(part, Message) for part in error.args)
    if has_message or isinstance(error, (UserError, *_MISTAKES)):
        return text or type(error).__name__
    return f"unexpected {type(error).__name__}: {text} (--verbose shows where)"


def _for_shell(message: object, options: Namespace) -> str:
    """Return a message, an error or a warning as a line, with its settings spelled as flags."""
    text = str(message)
    for part in (message, getattr(message, "reason", None), *getattr(message, "args", ())):
        if isinstance(part, Message):
            text = text.replace(part, part.for_shell(partial(_as_flag, options.flags)))
    return text.replace("\n", " ")


def _as_flag(flags: frozenset[str], name: str, value: str | None) -> str:
    """Spell `min_count=1` as `--min-count 1`, if the command has that flag."""
    flag = "--errors" if name == "unicode_errors" else "--" + name.replace("_", "-")
    if flag not in flags:
        return as_argument(name, value)
    if value == "False":
        return f"--no-{flag[2:]}"
    if not value or value == "True":
        return flag
    return f"{flag} " + shlex.quote(value.strip("'\""))


class _Log(logging.Handler):
    """Shows the library's log and its warnings, with settings spelled as flags."""

    def __init__(self, options: Namespace) -> None:
        super().__init__()
        self._options = options

    def emit(self, record: logging.LogRecord) -> None:
        text = _for_shell(record.msg, self._options)
        kind = "w2v: warning: " if record.levelno >= logging.WARNING else ""
        say(kind + (text % record.args if record.args else text))

    def warn(self, warning: object, *_: object) -> None:
        say(f"w2v: warning: {_for_shell(warning, self._options)}")


@contextmanager
def open_console(options: Namespace) -> Iterator[None]:
    """Show warnings and the log as single lines, and make any word printable."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    logger, log = logging.getLogger("w2v"), _Log(options)
    level = logger.level
    logger.setLevel(logging.INFO if options.verbose else logging.WARNING)
    logger.addHandler(log)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = log.warn  # type: ignore[assignment]
            yield
    finally:
        logger.removeHandler(log)
        logger.setLevel(level)


def show(options: Namespace, result: object, rows: Iterable[Sequence[object]]) -> None:
    """Print the result if --json is given, and otherwise the rows of its table."""
    if options.json:
        print_json(result)
    else:
        print_table(rows)


def print_json(result: object) -> None:
    """Print one JSON value. JSON has no NaN, so that becomes null."""
    text = json.dumps(_plain(result), ensure_ascii=False)
    print(CONTROLS.sub(lambda found: json.dumps(found[0])[1:-1], text))


def _plain(value: object) -> object:
    """Return a value in the types that JSON has."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else without_secrets(str(value))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print columns: lined up on a terminal, and separated by tabs for a program."""
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(map(as_field, row)) + "\n" for row in rows)
        return
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        print("  ".join(padded).rstrip())


def _width(text: str) -> int:
    """Count the columns of a terminal that the text takes."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
