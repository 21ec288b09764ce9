"""argparse with one-line errors and forgiving spelling, and the types of values."""

import argparse
import codecs
import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from w2v._cli.console import UserError

_TRUTH = {"1": True, "true": True, "0": False, "false": False}
# What fastText and older gensim call these settings. Spelling alone would offer --dm for --dim.
_OTHER_NAMES = {
    "--dim": "--vector-size",
    "--dims": "--vector-size",
    "--dimensions": "--vector-size",
    "--iter": "--epochs",
    "--learning-rate": "--alpha",
    "--lr": "--alpha",
    "--maxn": "--max-n",
    "--minn": "--min-n",
    "--skip-gram": "--sg",
    "--skipgram": "--sg",
    "--ws": "--window",
}


class Parser(argparse.ArgumentParser):
    """A parser that raises UserError."""

    commands: Any  # The program's subparsers.

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        """Raise one line instead of printing the whole usage."""
        if message.startswith("the following arguments are required"):
            usage = (self.usage or "").removesuffix(" [options]")
            message = f"missing {message.partition(': ')[2]}, as in `{usage}`"
        raise UserError(f"{message}. See `{self.prog} --help`")

    def parse_command(self, words: list[str]) -> argparse.Namespace:
        """Parse a whole command line. Flags and other arguments may come in any order."""
        commands = self.commands.choices
        if words[0] == "help":
            words = [*words[1:2], "--help"]
        if words[0] not in commands:
            if words[0] in self._option_string_actions:
                self.parse_args(words[:1])  # --help and --version print and exit.
            self.error(f"there is no command {words[0]!r}{_nearest(words[0], commands)}")
        if words[0] == "run":
            return commands["run"].parse_args(words[1:])
        return commands[words[0]]._parse_flags(words[1:])

    def _parse_flags(self, words: list[str]) -> argparse.Namespace:
        flags = self._option_string_actions
        end = words.index("--") if "--" in words else len(words)
        respelled = self._respell(words[:end])
        for word in respelled:
            flag = word.partition("=")[0]
            if re.fullmatch(r"--[a-z][\w-]*", flag) and flag not in flags:
                self.error(f"there is no option {flag}{_nearest(flag, flags)}")
        parse = self.parse_intermixed_args if end == len(words) else self.parse_args
        options = parse(respelled + words[end:])
        options.flags, options.command_line = frozenset(flags), respelled + words[end:]
        return options

    def _respell(self, words: list[str]) -> list[str]:
        """Accept flags as Python spells them: `--vector_size 50`, `--sg 1`, `--hs=0`."""
        flags = self._option_string_actions
        result: list[str] = []
        switch = None
        for word in words:
            if switch and word.lower() in _TRUTH:
                result[-1], switch = _switched(switch, word), None
                continue
            flag, equals, value = word.partition("=")
            switch = None
            if flag.startswith("--") and (flag := flag.replace("_", "-")) in flags:
                word = flag + equals + value
                is_switch = f"--no-{flag[2:]}" in flags
                if is_switch and value.lower() in _TRUTH:
                    word = _switched(flag, value)
                elif is_switch and not equals:
                    switch = flag
            result.append(word)
        return result


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30)

    def _get_default_metavar_for_optional(self, action: argparse.Action) -> str:
        names: dict[Any, str] = {int: "N", positive: "N", float: "X"}
        return names.get(action.type, "FILE")


def _switched(flag: str, value: str) -> str:
    return flag if _TRUTH[value.lower()] else f"--no-{flag[2:]}"


def _nearest(word: str, choices: Iterable[str]) -> str:
    word = _OTHER_NAMES.get(word, word)
    longer = [choice for choice in choices if len(word) > 4 and choice.startswith(word)]
    matches = longer or difflib.get_close_matches(word, list(choices), n=1, cutoff=0.7)
    return f" (did you mean {matches[0]}?)" if matches else ""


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


def _known_to(lookup: Callable[[str], object], examples: str) -> Callable[[str], str]:
    def check(name: str) -> str:
        try:
            lookup(name)
        except LookupError:
            raise argparse.ArgumentTypeError(f"{name!r} is unknown; try {examples}") from None
        return name

    return check


encoding_name = _known_to(codecs.lookup, "utf-8, latin-1 or utf-16")
error_handler = _known_to(codecs.lookup_error, "strict, replace or ignore")
