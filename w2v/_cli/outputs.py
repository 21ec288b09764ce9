"""Write results in the format that their name asks for, never over an input."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO, cast

import numpy as np

from w2v._cli.console import Terminal, UserError
from w2v._cli.inputs import vectors_of
from w2v._formats.contents import Vectors
from w2v._formats.detect import output_format
from w2v._formats.saveload import SaveLoad
from w2v._io.atomic import check_writable
from w2v._io.opening import File, is_url, local_path, name_of
from w2v.corpus._text.files import files_in
from w2v.models._export import export


def target(name: str) -> File:
    """Return what the writers take for this argument, `-` being standard output."""
    if name in ("-", "/dev/stdout") and sys.stdout.isatty():
        return cast(BinaryIO, Terminal())
    return sys.stdout.buffer if name == "-" else name


class ModelOutput:
    """Where a model is to go, and in what format. Making one checks that the format is possible."""

    def __init__(self, name: str, options: Namespace) -> None:
        self.name, self._options = name, options
        self._format = output_format(name, options.format)
        self.format = self._format.name
        self.paths = list(map(str, self._format.files(name)))
        if name == "-" and not self._format.is_text and sys.stdout.isatty():
            raise UserError(f"the {self.format} format is not text; redirect it to a file")

    def check_keys(self, model: SaveLoad) -> None:
        """Raise before training any error that the model's keys would cause after it."""
        if self._format.holds_model and not self._options.vectors:
            return
        keys = vectors_of(model, self._options, default="documents").index_to_key
        if len(keys) and self._format.takes == "vectors" and len(self.paths) == 1:
            self._format.write(Vectors(keys, np.zeros((len(keys), 1), np.float32)), io.BytesIO())

    def write(self, model: SaveLoad) -> str:
        """Write a model, or as much of it as the format holds, and say what was written."""
        options, what = self._options, type(model).__name__
        is_whole = self._format.holds_model and not (options.vectors or options.limit)
        if hasattr(model, "vector_size") or not is_whole:
            vectors = vectors_of(model, options, default="documents")
            kind = "document " if vectors is getattr(model, "dv", None) else ""
            what = f"{len(vectors):,} {kind}vectors of {vectors.vector_size} dimensions"
            model = model if is_whole else vectors
        as_word2vec_c = {"newlines": True} if options.classic and self.format == "binary" else {}
        export(model, target(self.name), self.format, **as_word2vec_c)
        if getattr(model, "bucket", 0) and self._format.takes == "vectors":
            what += ", without the n-grams that .w2v and --format fasttext keep,"
        place = "standard output" if self.name == "-" else " and ".join(map(name_of, self.paths))
        return f"Wrote {what} to {place}"


def check_outputs(
    outputs: Sequence[str | None], inputs: Iterable[str | None], options: Namespace
) -> None:
    """Refuse, before any work, an output that is an input, is named twice or cannot be written."""
    read = {_identity(path, 0) for name in inputs if name for path in files_in(name)} - {None}
    written = set()
    for name in (name for name in outputs if name is not None):
        identity = _identity(name, 1)
        if identity in read:
            shown = "standard output" if name == "-" else name_of(name)
            raise UserError(f"{shown} is also an input; choose another name for the output")
        if (identity or name) in written:
            raise UserError(f"two outputs would be written to {name_of(name)}; rename one")
        written.add(identity or name)
        if name == "-" and options.json:
            raise UserError("--json and the output `-` both need standard output; drop one")
        check_writable(target(name))


def _identity(name: str, standard_stream: int) -> object:
    """Return what all names of one file share, links included. Pipes and devices have None."""
    if is_url(name) and not name.startswith("file://"):
        return name
    path: str | int = standard_stream if name == "-" else local_path(name.removeprefix("file://"))
    with suppress(OSError):
        status = os.stat(path)
        return (status.st_dev, status.st_ino) if os.path.isfile(path) else None
    return os.path.realpath(path) if isinstance(path, str) else None
