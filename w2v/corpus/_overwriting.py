"""Keeping training's outputs off the files that it reads."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from w2v._io.opening import is_path, is_url, local_path
from w2v._system.messages import Message
from w2v.corpus._source import Reader
from w2v.corpus._text.files import files_in


def check_not_overwritten(given: Any, outputs: Mapping[str, Any], name: str = "the corpus") -> None:
    """Refuse to write to a file that the named input, as the user gave it, is read from."""
    for setting, output in outputs.items():
        if not is_path(output) or not (is_url(output) or os.path.isfile(local_path(output))):
            continue
        if any(_is_same_file(file, output) for file in _files_named(given)):
            cause = f"names a file of {name}, which would be overwritten."
            raise ValueError(Message(cause, "Give it another name.", setting))


def _files_named(given: Any, folders: bool = True, depth: int = 2) -> Iterable[Any]:
    """The paths in it, or in its attributes: readers and open files keep theirs there."""
    if is_path(given):
        yield from files_in(given) if folders else [given]
    elif isinstance(given, list | tuple):
        if given and (is_path(given[0]) or hasattr(given[0], "read")):
            yield from (file for item in given for file in _files_named(item, folders, depth))
    elif depth:
        for value in getattr(given, "name", None), *getattr(given, "__dict__", {}).values():
            # A folder that a user's class names may hold more than its corpus.
            yield from _files_named(value, isinstance(given, Reader), depth - 1)


def _is_same_file(one: Any, other: Any) -> bool:
    try:
        return one == other or os.path.samefile(local_path(one), local_path(other))
    except (OSError, ValueError):
        return False
