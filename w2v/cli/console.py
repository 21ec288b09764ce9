"""What the user reads: results on standard output, and everything else on standard error."""

import io
import json
import logging
import math
import sys
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from w2v._system.messages import Advice, as_argument

# What the library raises for bad input. Anything else is a fault of w2v's.
_MISTAKES = (OSError, EOFError, ValueError, RuntimeError, ArithmeticError, MemoryError, ImportError)


class UserError(Exception):
    """A mistake in the command line or its files, described in words that fit the shell."""


def say(line: str) -> None:
    """Write a line to standard error, over the progress bar if there is one."""
    with suppress(OSError):
        sys.stderr.write(("\r\x1b[K" if sys.stderr.isatty() else "") + line + "\n")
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
    if isinstance(error, (UserError, *_MISTAKES)):
        return text or type(error).__name__
    return f"unexpected {type(error).__name__}: {text} (--verbose shows where)"


def _for_shell(message: object, options: Namespace) -> str:
    """Return a message, an error or a warning as a line, with any Advice in it spelled in flags."""
    text = str(message)
    for part in (message, getattr(message, "reason", None), *getattr(message, "args", ())):
        if isinstance(part, Advice):
            text = text.replace(part, part.for_shell(partial(_as_flag, options.flags)))
    return text.replace("\n", " ")


def _as_flag(flags: frozenset[str], name: str, value: str | None) -> str:
    """Spell `min_count=1` as `--min-count 1`, if the command has that flag."""
    flag = "--errors" if name == "unicode_errors" else "--" + name.replace("_", "-")
    if flag not in flags:
        return as_argument(name, value)
    if value == "False":
        return f"--no-{flag[2:]}"
    return flag if value in (None, "", "True") else f"{flag} " + str(value).strip("'\"")


class _Log(logging.Handler):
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


def print_json(result: Any) -> None:
    """Print one JSON value. JSON has no NaN, so that becomes null."""
    print(json.dumps(_plain(result), ensure_ascii=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print columns: lined up on a terminal, and separated by tabs for a program."""
    cells = [[str(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(row) + "\n" for row in cells)
        return
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        print("  ".join(padded).rstrip())


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
