"""The flags that say to read tables, graphs, or files as documents, instead of lines of text."""

import os
from argparse import Namespace
from typing import Any

from w2v import Events, TaggedFiles, TextColumn
from w2v._cli.commands import GRAPH_FLAGS
from w2v._cli.console import UserError
from w2v._io.arrow import as_keys
from w2v._io.opening import is_path, is_url, local_path
from w2v._io.tables import Table, table_format
from w2v.corpus._events.baskets import Baskets


def reader_of(files: list[Any], options: Namespace) -> Any:
    """Return the reader that the flags ask for, or None for lines of text."""
    _check_flags(options)
    decoding = {"encoding": options.encoding, "errors": options.errors}
    if options.files:
        if not all(is_path(file) and not is_url(file) for file in files):
            raise UserError("--files needs a folder or files on disk")
        is_folder = len(files) == 1 and os.path.isdir(local_path(files[0]))
        return TaggedFiles(files[0] if is_folder else files, **decoding)
    how = decoding | {"delimiter": options.delimiter, "header": options.header}
    if options.column is None:
        wants_table = options.by or options.tag
        if options.delimiter and not wants_table:
            if options.lower or options.tokenize:
                raise UserError("--lower and --tokenize are for text; items stay as written")
            return Baskets(files, **how)
        if tables := [file for file in files if wants_table or table_format(file)]:
            Table(tables, **how).read([None])  # This raises the error that lists its columns.
        return None
    if options.by:
        when = {"order": options.order, "gap": options.gap}
        return Events(files, by=options.by, item=options.column, **when, **how)
    return TextColumn(files, options.column, tags=options.tag, **how)


def _check_flags(options: Namespace) -> None:
    if options.files and (options.column or options.tag or options.by or options.delimiter):
        raise UserError("--files reads whole files as text, so it takes no flag that is for tables")
    if not options.by and (options.order or options.gap is not None):
        raise UserError("--order and --gap need --by, the column that says whose events they are")
    if options.by and options.tag:
        raise UserError("--tag cannot be used with --by; add --doc2vec to tag events with --by")
    if options.by and (options.lower or options.tokenize):
        raise UserError("--lower and --tokenize are for text; with --by, items stay as written")


def keyed_documents(reader: Any) -> tuple[Any, list[Any] | None]:
    """Return the documents of a reader and their tags, or None if they are just numbered."""
    if not isinstance(reader, TextColumn):
        return reader, reader.tags
    if reader.tags is None:
        return reader, None
    if len(reader.tags) > 1:
        raise UserError("give --tag once, for the column that names each document")
    texts, tags = reader._table.read([reader.column, *reader.tags])  # A pipe has only one pass.
    if tags.null_count or tags.type.num_fields or len(tags.unique()) < len(tags):
        raise UserError(
            f"--tag needs one id in every row, all different; {reader.tags[0]!r} lacks that"
        )
    return TextColumn(texts), as_keys(tags.combine_chunks()).to_pylist()


def walk_settings(options: Namespace) -> dict[str, Any]:
    """Return the settings of `Node2Vec` that say how to read and walk a graph; none for text."""
    given = {name: x for name in GRAPH_FLAGS if (x := getattr(options, name)) is not None}
    if not (given or options.graph):
        return {}
    for_texts = "tag", "files", "doc2vec", "fasttext", "lower", "tokenize"
    others = *for_texts, "column", "by", "order", "gap"
    if flag := next((name for name in others if getattr(options, name)), None):
        raise UserError(
            f"--{flag} is not for graphs, whose names stay as written and whose columns are "
            "named with --source and --target"
        )
    if len(options.corpus) > 1:
        raise UserError(
            f"a graph is one file, but {options.corpus[1]!r} is a second. To set q, write --q"
        )
    return given | {"delimiter": options.delimiter, "header": options.header}
