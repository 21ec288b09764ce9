"""Write results in the format that their name asks for, never over an input."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from w2v._cli.console import Terminal, UserError, as_label
from w2v._cli.inputs import kind_of, vectors_of
from w2v._formats.detect import format_named
from w2v._formats.word2vec.writer import labels_of
from w2v._io.arrow import arrow
from w2v._io.atomic import atomic_write, check_writable
from w2v._io.opening import has_archive_name, is_url, local_path, name_of, split_query
from w2v.corpus._text.files import files_in
from w2v.models._export import export
from w2v.models.fasttext import save_facebook_model

_WHOLE = ("native", "gensim", "fasttext")
_WITH_NGRAMS = (*_WHOLE, "vectors")


def target(name: str) -> Any:
    """Return what the writers take for this argument, `-` being standard output."""
    if name in ("-", "/dev/stdout") and sys.stdout.isatty():
        return Terminal()
    return sys.stdout.buffer if name == "-" else name


class ModelOutput:
    """Where a model is to go, and in what form. Making one checks that the form is possible."""

    def __init__(self, name: str, options: Namespace) -> None:
        self.name, self._options = name, options
        self.format = options.format or format_named(name)
        self.paths = [name]
        if self.format is None:
            raise UserError(
                f"the name {name!r} tells no format: end it in .w2v (the whole model), .bin or "
                ".txt (word2vec vectors), .npz, .parquet or .csv, or pass --format"
            )
        if self.format == "projector":
            if name == "-":
                raise UserError("the projector format is two files, so give the output a name")
            address, query = split_query(name)
            stem, archive = (
                os.path.splitext(address) if has_archive_name(address) else (address, "")
            )
            self.paths.append(f"{os.path.splitext(stem)[0]}.metadata.tsv{archive}{query}")
        if self.format in ("parquet", "csv"):
            arrow()  # A missing extra should not show only after training.
        if self.format == "gensim" and not find_spec("gensim"):
            raise UserError("writing gensim's format needs gensim: pip install gensim")
        if name == "-" and self.format not in ("text", "glove", "csv") and sys.stdout.isatty():
            raise UserError(f"the {self.format} format is not text; redirect it to a file")

    def check_keys(self, model: Any) -> None:
        """Raise now any error that the keys of a model that is about to be trained would cause."""
        if self.format not in _WHOLE or self._options.vectors:
            keys = vectors_of(model, self._options, default="documents").index_to_key
            if self.format in ("binary", "text", "glove"):
                labels_of(list(map(str, keys)), binary=self.format == "binary")

    def write(self, model: Any) -> str:
        """Write a model, or as much of it as the format holds, and say what was written."""
        options, what = self._options, kind_of(model)
        is_whole = self.format in _WHOLE and not (options.vectors or options.limit)
        if hasattr(model, "vector_size") or not is_whole:
            vectors = vectors_of(model, options, default="documents")
            kind = "document " if vectors is getattr(model, "dv", None) else ""
            what = f"{len(vectors):,} {kind}vectors of {model.vector_size} dimensions"
            model = model if is_whole else vectors
        if self.format == "gensim":
            with atomic_write(target(self.name)) as file:
                model.to_gensim().save(file)
        elif self.format == "fasttext":
            save_facebook_model(model, target(self.name))
        elif self.format == "projector":
            _write_projector(model, *self.paths)
        else:
            export(model, target(self.name), self.format, newlines=options.classic)
        if getattr(model, "bucket", 0) and self.format not in _WITH_NGRAMS:
            what += ", without the n-grams that .w2v and --format fasttext keep,"
        place = "standard output" if self.name == "-" else " and ".join(map(name_of, self.paths))
        return f"Wrote {what} to {place}"


def _write_projector(vectors: Any, values_name: str, labels_name: str) -> None:
    with atomic_write(labels_name) as labels, atomic_write(values_name) as values:
        for key in vectors.index_to_key:  # The Projector skips a blank line, shifting the labels.
            labels.write(f"{as_label(key).strip() or repr(key)}\n".encode())
        np.savetxt(values, vectors.vectors, "%.9g", delimiter="\t")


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
