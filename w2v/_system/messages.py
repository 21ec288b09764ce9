"""Errors and warnings that know which settings they speak of."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MENTION = re.compile(r"\{(\w+)(?:=([^}]*))?\}")

Spelling = Callable[[str, str | None], str]
"""A function that writes a setting for a reader, given its name and any value as Python source."""


def as_argument(name: str, value: str | None) -> str:
    """Spell a setting as Python does."""
    return name if value is None else f"{name}={value}"


class Message(str):
    """The text of an error or a warning of any type, which the command can spell with its flags.

    Args:
        cause: What is wrong. It may quote the user's text, and is never rewritten.
        remedy: What to do, with settings as in "Lower {min_count}, or set {errors='replace'}."
        setting: The setting at fault, whose name is put before the cause.
        shell: The remedy for users of the command, if they need another.
    """

    cause: str
    remedy: str
    setting: str | None
    shell: str

    def __new__(
        cls, cause: str, remedy: str = "", setting: str | None = None, shell: str | None = None
    ) -> "Message":
        """Spell the text for Python, and keep its parts."""
        message = super().__new__(cls, _spelled(cause, remedy, setting, as_argument))
        message.cause, message.remedy, message.setting = cause, remedy, setting
        message.shell = remedy if shell is None else shell
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.cause, self.remedy, self.setting, self.shell

    def for_shell(self, spell: Spelling) -> str:
        """Return the text for users of the command."""
        return _spelled(self.cause, self.shell, self.setting, spell)


def _spelled(cause: str, remedy: str, setting: str | None, spell: Spelling) -> str:
    remedy = _MENTION.sub(lambda mention: spell(mention[1], mention[2]), remedy)
    return " ".join(filter(None, [setting and spell(setting, None), cause, remedy]))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first caller outside w2v."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(message), stacklevel=level)
