"""The flags that stand for the models' settings: one for each field of `Config`, and a few more."""

from argparse import BooleanOptionalAction, Namespace
from typing import Any

from w2v._cli.arguments import byte_count, encoding_name, error_handler, positive
from w2v._training import config
from w2v._training.config import Setting
from w2v._training.defaults import CHOSEN

#: Doc2Vec's arguments that are not fields of Config.
_DOC2VEC = {
    "dm": (True, bool, "PV-DM; --no-dm is --dbow"),
    "dm_mean": (None, bool, "average the inputs, rather than sum them"),
    "dv_mapfile": (None, str, "keep the document vectors in this file, not in memory"),
}
SETTINGS = {
    name: Setting(default, kind, "documents", about, None, False)
    for name, (default, kind, about) in _DOC2VEC.items()
} | {name: setting for name, setting in config.SETTINGS.items() if setting.kind is not object}

_ALIASES = {"vector_size": ["--size"], "workers": ["--threads"]}
#: Where a flag is not just what its field says. A flag with no default is passed on only if given.
_OVERRIDES: dict[str, dict[str, Any]] = {
    "comment": {"metavar": "TEXT"},
    "encoding": {"type": encoding_name, "metavar": "NAME", "default": "utf-8"},
    "errors": {"type": error_handler, "metavar": "{strict,replace,ignore}", "default": "strict"},
    "memory_budget": {"type": byte_count, "metavar": "SIZE"},
    "patience": {"type": positive},
    "compute_loss": {"help": "record the loss (default: on; off needs --quiet)"},
}


def add_settings(parser: Any, *wanted: str) -> None:
    """Add a flag for each setting whose name or group is wanted."""
    for name, setting in SETTINGS.items():
        if name in wanted or setting.group in wanted:
            how: dict[str, Any] = {"type": setting.kind, "help": setting.help}
            if setting.kind is bool:
                how = {"action": BooleanOptionalAction, "help": setting.help}
            if setting.default:
                how["help"] += f" (default: {'on' if setting.kind is bool else setting.default})"
            how["help"] += " *" * (name in CHOSEN)
            flags = ["--" + name.replace("_", "-"), *_ALIASES.get(name, [])]
            parser.add_argument(*flags, **how | _OVERRIDES.get(name, {}))


def given_settings(options: Namespace, *groups: str) -> dict[str, Any]:
    """Return the settings that have a value: those of these groups, or else all."""
    names = (name for name, setting in SETTINGS.items() if not groups or setting.group in groups)
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}
