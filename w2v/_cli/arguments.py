"""The parser, the types of the flags' values, and the flags that stand for the models' settings."""

import argparse
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from w2v._cli.console import UserError
from w2v._training import config
from w2v._training.defaults import CHOSEN

Group = argparse._ActionsContainer
"""A parser, or a group of its arguments."""

DECODING = ("encoding", "errors")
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


#: Doc2Vec's arguments that are not fields of Config.
_DOC2VEC = {
    "dm": (True, bool, "PV-DM; --no-dm is --dbow"),
    "dm_mean": (None, bool, "average the inputs, rather than sum them"),
    "dv_mapfile": (None, str, "keep the document vectors in this file, not in memory"),
}
SETTINGS = {
    name: config.Setting(default, kind, "documents", about, check=None, shapes_run=False)
    for name, (default, kind, about) in _DOC2VEC.items()
}
SETTINGS |= {name: field for name, field in config.SETTINGS.items() if field.kind is not object}

_ALIASES = {"vector_size": ["--size"], "workers": ["--threads"]}
#: These flags differ from their fields. A flag with no default is passed on only if it is given.
_OVERRIDES: dict[str, dict[str, Any]] = {
    "comment": {"metavar": "TEXT"},
    "encoding": {"metavar": "NAME", "default": "utf-8"},
    "errors": {"metavar": "{strict,replace,ignore}", "default": "strict"},
    "memory_budget": {"type": byte_count, "metavar": "SIZE"},
    "compute_loss": {"help": "record the loss (default: on; off needs --quiet)"},
}


def add_settings(group: Group, *wanted: str) -> None:
    """Add a flag for each setting whose name or group is wanted."""
    for name, setting in SETTINGS.items():
        if name in wanted or setting.group in wanted:
            how: dict[str, Any] = {"type": setting.kind, "help": setting.help}
            if setting.kind is bool:
                how = {"action": argparse.BooleanOptionalAction, "help": setting.help}
            if setting.default:
                how["help"] += f" (default: {'on' if setting.kind is bool else setting.default})"
            if name in CHOSEN:
                how["help"] += " *"
            flags = ["--" + name.replace("_", "-"), *_ALIASES.get(name, [])]
            group.add_argument(*flags, **how | _OVERRIDES.get(name, {}))


def settings_in(group: str) -> list[str]:
    """Return the names of a group's settings."""
    return [name for name, setting in SETTINGS.items() if setting.group == group]


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the values of the named options, less those that were left out."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def as_flags(settings: Mapping[str, float]) -> list[str]:
    """Return the flags that give these settings."""
    flags = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if name == "dm" and not value:
            flags.append("--dbow")
        elif name in SETTINGS and SETTINGS[name].kind is bool:
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        elif value < 0:  # argparse could take a negative number that stands alone for a flag.
            flags.append(f"--{flag}={value}")
        else:
            flags += [f"--{flag}", str(value)]
    return flags
