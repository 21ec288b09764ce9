"""The readers that the flags choose: of tables, logs, baskets, histories and whole files."""

import os
from argparse import Namespace
from typing import Any

from w2v import Events, TaggedFiles, TextColumn
from w2v._cli.arguments import DECODING, given
from w2v._cli.console import UserError
from w2v._io.decoding import text_lines
from w2v._io.opening import File, local_path
from w2v._io.tables import Table, table_format
from w2v.corpus._events.events import Baskets


def reader_of(
    files: list[File], options: Namespace
) -> TaggedFiles | Baskets | Events | TextColumn | None:
    """Return the reader that the flags ask for, or None for lines of text."""
    _check_flags(options)
    decoding = given(options, DECODING)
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
        return Events(files, item=options.column, **given(options, ["by", "order", "gap"]), **how)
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


def read_histories(files: list[File], options: Namespace) -> Events | list[list[Any]]:
    """Return the `Events` of a log, or the histories on the lines of other files."""
    reader = reader_of(files, options)
    if isinstance(reader, TextColumn):
        raise UserError("a log needs --by, the column that says whose events they are")
    return reader if isinstance(reader, Events) else histories_on_lines(files, options)


def histories_on_lines(files: list[File], options: Namespace) -> list[list[Any]]:
    """Return the items of each line. With --by, --delimiter is the log's and not theirs."""
    decoding = given(options, DECODING)
    if options.delimiter and not options.by:
        return Baskets(files, options.delimiter, options.header, **decoding).histories()
    return [line.split() for file in files for line in text_lines(file, **decoding)]
