"""What the user reads: results on standard output, and everything else on standard error."""

import io
import json
import logging
import math
import re
import sys
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

# What the library raises for bad input. Anything else is a fault of w2v's.
_MISTAKES = (OSError, EOFError, ValueError, RuntimeError, ArithmeticError, MemoryError, ImportError)
# A Python argument in a message, with its value if it has one; not part of a path or a quotation.
_ARGUMENT = re.compile(r"(?<![\w/\\'\".-])([a-z_]+)(=True\b|=)?(?!\.\w)(?(2)|(?![\w/\\'\"-]))")
_ADVICE = {
    "unicode_errors": "errors",
    "Pass binary=False, or call save()": "Write it as .txt or .w2v",
    "call save()": "write it as .w2v",
    "Call save()": "Write it as .w2v",
    ". For word2vec's binary format, pass binary=True": "",
    " If it is an iterator, an earlier pass may have used it up.": "",
    ", or pass lists of tokens": "",
    "LineSentence and TaggedLineDocument read it as it is": "--tokenize reads it as prose",
    "its values, separated by spaces or tabs": "its values. For a corpus, use `w2v train`",
    "separated by None": "separated by white space",
    "No such corpus_file": "No such file or directory",
}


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
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = "" if error.filename is None else f"{error.filename}: "
        return place + _reworded(error.strerror, options)
    if isinstance(error, _MISTAKES):
        return _reworded(str(error) or type(error).__name__, options)
    text = _reworded(f"{type(error).__name__}: {error}", options)
    return f"unexpected {text} (--verbose shows where)"


def _reworded(message: str, options: Namespace) -> str:
    """Turn the library's advice into the shell's: `min_count=1` becomes `--min-count 1`."""

    def as_flag(match: re.Match[str]) -> str:
        flag = "--" + match[1].replace("_", "-")
        is_name = match[2] or "_" in match[1] or match.string.startswith(" must", match.end())
        if flag not in options.flags or not is_name:
            return match[0]
        return flag + " " * (match[2] == "=")

    for python, shell in _ADVICE.items():
        message = message.replace(python, shell)
    message = " ".join(_ARGUMENT.sub(as_flag, message).split())
    return re.sub(r"(--[a-z-]+) (?=[,.](?!\d))", r"\1", message)


class _Log(logging.Handler):
    def __init__(self, options: Namespace) -> None:
        super().__init__()
        self._options = options

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warn(record.getMessage())
        else:
            say(record.getMessage())

    def warn(self, message: object, *_: object) -> None:
        say(f"w2v: warning: {_reworded(str(message), self._options)}")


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
