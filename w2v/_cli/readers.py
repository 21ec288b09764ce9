"""The flags that say to read tables, graphs, or files as documents, instead of lines of text."""

import os
from argparse import Namespace
from typing import Any

from w2v import Events, TaggedFiles, TextColumn
from w2v._cli.commands import GRAPH_FLAGS
from w2v._cli.console import UserError
from w2v._io.opening import File, local_path
from w2v._io.tables import Table, table_format
from w2v.corpus._events.baskets import Baskets

Reader = TaggedFiles | Baskets | Events | TextColumn


def reader_of(files: list[File], options: Namespace) -> Reader | None:
    """Return the reader that the flags ask for, or None for lines of text."""
    _check_flags(options)
    decoding = {"encoding": options.encoding, "errors": options.errors}
    if options.files:
        paths = [file for file in files if isinstance(file, str)]
        if len(paths) < len(files):
            raise UserError("--files needs a folder or files on disk")
        is_folder = len(paths) == 1 and os.path.isdir(local_path(paths[0]))
        return TaggedFiles(paths[0] if is_folder else paths, **decoding)
    how = decoding | {"delimiter": options.delimiter, "header": options.header}
    if _reads_baskets(options):
        return Baskets(files, **how)
    if options.column is None:
        if tables := [file for file in files if options.by or options.tag or table_format(file)]:
            Table(tables, **how).read([None])  # This raises the error that lists the columns.
        return None
    if options.by:
        when = {"order": options.order, "gap": options.gap}
        return Events(files, by=options.by, item=options.column, **when, **how)
    return TextColumn(files, options.column, tags=options.tag, **how)


def _reads_baskets(options: Namespace) -> bool:
    return bool(options.delimiter) and options.column is None and not (options.by or options.tag)


def _check_flags(options: Namespace) -> None:
    """Refuse a flag that the chosen reader would not be given, and so would silently ignore."""
    if options.files and (options.column or options.tag or options.by or options.delimiter):
        raise UserError("--files reads whole files as text, so it takes no flag that is for tables")
    if not options.by and (options.order or options.gap is not None):
        raise UserError("--order and --gap need --by, the column that says whose events they are")
    if options.by and options.tag:
        raise UserError("--tag cannot be used with --by; add --doc2vec to tag events with --by")
    if (options.by or _reads_baskets(options)) and (options.lower or options.tokenize):
        raise UserError("--lower and --tokenize are for text; items stay as written")


def walk_settings(options: Namespace) -> dict[str, Any]:
    """Return the settings of `Node2Vec` that say how to read and walk a graph; none for text."""
    given = {name: value for name in GRAPH_FLAGS if (value := getattr(options, name)) is not None}
    if not (given or options.graph):
        return {}
    for_texts = "tag", "files", "doc2vec", "fasttext", "lower", "tokenize"
    for flag in (*for_texts, "column", "by", "order", "gap"):
        if getattr(options, flag):
            raise UserError(
                f"--{flag} is not for graphs, whose names stay as written and whose columns are "
                "named with --source and --target"
            )
    if len(options.corpus) > 1:
        raise UserError(
            f"a graph is one file, but {options.corpus[1]!r} is a second. To set q, write --q"
        )
    return given | {"delimiter": options.delimiter, "header": options.header}
