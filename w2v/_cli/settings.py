"""The flags that stand for the models' settings: one for each field of `Config`, and a few more."""

from argparse import BooleanOptionalAction, Namespace, _ActionsContainer
from collections.abc import Mapping
from typing import Any

from w2v._cli.arguments import byte_count, encoding_name, error_handler
from w2v._training import config
from w2v._training.config import Setting
from w2v._training.defaults import CHOSEN

Group = _ActionsContainer
"""A parser, or a group of its arguments."""

#: Doc2Vec's arguments that are not fields of Config.
_DOC2VEC = {
    "dm": (True, bool, "PV-DM; --no-dm is --dbow"),
    "dm_mean": (None, bool, "average the inputs, rather than sum them"),
    "dv_mapfile": (None, str, "keep the document vectors in this file, not in memory"),
}
SETTINGS = {
    name: Setting(default, kind, "documents", about, check=None, shapes_run=False)
    for name, (default, kind, about) in _DOC2VEC.items()
}
SETTINGS |= {name: field for name, field in config.SETTINGS.items() if field.kind is not object}

_ALIASES = {"vector_size": ["--size"], "workers": ["--threads"]}
#: These flags differ from their fields. A flag with no default is passed on only if it is given.
_OVERRIDES: dict[str, dict[str, Any]] = {
    "comment": {"metavar": "TEXT"},
    "encoding": {"type": encoding_name, "metavar": "NAME", "default": "utf-8"},
    "errors": {"type": error_handler, "metavar": "{strict,replace,ignore}", "default": "strict"},
    "memory_budget": {"type": byte_count, "metavar": "SIZE"},
    "compute_loss": {"help": "record the loss (default: on; off needs --quiet)"},
}


def add_settings(group: Group, *wanted: str) -> None:
    """Add a flag for each setting whose name or group is wanted."""
    for name, setting in SETTINGS.items():
        if name in wanted or setting.group in wanted:
            how: dict[str, Any] = {"type": setting.kind, "help": setting.help}
            if setting.kind is bool:
                how = {"action": BooleanOptionalAction, "help": setting.help}
            if setting.default:
                how["help"] += f" (default: {'on' if setting.kind is bool else setting.default})"
            if name in CHOSEN:
                how["help"] += " *"
            flags = ["--" + name.replace("_", "-"), *_ALIASES.get(name, [])]
            group.add_argument(*flags, **how | _OVERRIDES.get(name, {}))


def given_settings(options: Namespace, *groups: str) -> dict[str, Any]:
    """Return the settings that have a value: those of these groups, or else all."""
    names = (name for name, setting in SETTINGS.items() if not groups or setting.group in groups)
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
