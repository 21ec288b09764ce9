"""An argument parser with one-line errors, and the types of the flags' values."""

import argparse
import codecs
import re
from contextlib import suppress
from typing import Any, NoReturn

from w2v._cli.console import UserError

_TRUTH = {"1": True, "true": True, "0": False, "false": False}


class Parser(argparse.ArgumentParser):
    """A parser that raises UserError, and accepts flags as Python spells them."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        """Raise one line instead of printing the whole usage."""
        if message.startswith("the following arguments are required"):
            usage = (self.usage or "").removesuffix(" [options]")
            message = f"missing {message.partition(': ')[2]}, as in `{usage}`"
        raise UserError(f"{message}. See `{self.prog} --help`")

    def parse_flags(self, words: list[str]) -> argparse.Namespace:
        """Parse a command's flags and other arguments, which may come in any order."""
        flags = frozenset(self._option_string_actions)
        end = words.index("--") if "--" in words else len(words)
        words = _respelled(words[:end], flags) + words[end:]
        options = self.parse_args(words) if "--" in words else self.parse_intermixed_args(words)
        options.flags, options.command_line = flags, words
        return options


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30)

    def _get_default_metavar_for_optional(self, action: argparse.Action) -> str:
        names: dict[object, str] = {int: "N", positive: "N", float: "X"}
        return names.get(action.type, "FILE")


def _respelled(words: list[str], flags: frozenset[str]) -> list[str]:
    """Turn `--vector_size` into `--vector-size`, `--sg 1` into `--sg`, `--hs=0` into `--no-hs`."""
    result: list[str] = []
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        flag, equals, value = word.partition("=")
        flag = flag.replace("_", "-")
        if word.startswith("--") and flag in flags:
            word = flag + equals + value
            if (opposite := f"--no-{flag[2:]}") in flags:
                if not equals and remaining and remaining[0].lower() in _TRUTH:
                    value = remaining.pop(0)
                if value.lower() in _TRUTH:
                    word = flag if _TRUTH[value.lower()] else opposite
        result.append(word)
    return result


def positive(text: str) -> int:
    """Read a whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def byte_count(text: str) -> int:
    """Read a size such as 4096, 500M or 1.5GB."""
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)i?b?", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"expected a size such as 500M or 4G, not {text!r}")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def time_value(text: str) -> int | float | str:
    """Read a time in a log, which is a number or a date."""
    for number in int, float:
        with suppress(ValueError):
            return number(text)
    return text


def delimiter(text: str) -> str:
    r"""Read a delimiter, in which \t stands for a tab, since a tab is hard to type in a shell."""
    return text.replace("\\t", "\t")


def encoding_name(name: str) -> str:
    """Read the name of an encoding."""
    with suppress(LookupError):
        codecs.lookup(name)
        return name
    raise argparse.ArgumentTypeError(f"{name!r} is unknown; try utf-8, latin-1 or utf-16")


def error_handler(name: str) -> str:
    """Read the name of a way to handle bytes that cannot be decoded."""
    with suppress(LookupError):
        codecs.lookup_error(name)
        return name
    raise argparse.ArgumentTypeError(f"{name!r} is unknown; try strict, replace or ignore")
