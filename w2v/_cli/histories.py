"""Histories of items, as the commands read them and hold them out."""

from argparse import Namespace
from collections.abc import Hashable
from typing import Any

from w2v import Events, KeyedVectors
from w2v._cli.console import UserError
from w2v._cli.inputs import listed_key, sources
from w2v._io.decoding import text_lines
from w2v._io.tables import Table, table_format
from w2v.corpus._events.baskets import Baskets


def read_histories(names: list[str], options: Namespace) -> Events | list[list[Hashable]]:
    """Return the `Events` of a log, or the lists of items on the lines of plain text."""
    if not options.by and (options.order or options.gap is not None):
        raise UserError("--order and --gap need --by, the column that says whose events they are")
    is_table = any(map(table_format, names)) and not options.delimiter
    if not (options.by or options.column is not None or is_table):
        return _histories_on_lines(names, options)
    files = sources(names)
    reading = {
        name: getattr(options, name) for name in ("encoding", "errors", "header", "delimiter")
    }
    if options.column is None:
        Table(files, **reading).read([None])  # This raises the error that lists its columns.
    if not options.by:
        raise UserError("a log needs --by, the column that says whose events they are")
    item = str(options.column)
    return Events(files, by=options.by, item=item, order=options.order, gap=options.gap, **reading)


def read_items(name: str, options: Namespace, vectors: KeyedVectors) -> list[Hashable]:
    """Return the known items in a file. A line is one item, which may have spaces, or several."""
    found = []
    for line in _lines([name], options):
        words = line.split() if listed_key(vectors, line.strip()) is None else [line.strip()]
        found += [listed_key(vectors, word) for word in words]
    return [key for key in found if key is not None]


def with_validation(corpus: tuple[Any, ...], options: Namespace) -> tuple[tuple[Any, ...], Any]:
    """Return a model's first arguments, less what is held out, and its `validation`."""
    name, events = options.validation, corpus[0]
    if (options.hold_out or options.before is not None) and not options.by:
        raise UserError("--hold-out and --before are for a log of events, so they need --by")
    if options.hold_out and options.before is not None:
        raise UserError("--hold-out and --before both split the log: choose one")
    if options.next_item and not name:
        raise UserError("--next-item says how to read --validation FILE, which is missing")
    if name in options.corpus and not options.by:
        raise UserError("--validation is the corpus, so its score would measure memory: split it")
    if options.hold_out or options.before is not None:
        if options.hold_out:
            training, test = map(events.without_last, (options.hold_out, options.hold_out - 1))
        else:
            training, test = events.before(options.before), events
        if len(events) and not len(training):
            flag = "--hold-out" if options.hold_out else "--before"
            raise UserError(f"{flag} leaves nothing to train on")
        corpus = training, None
        if not name and (options.command == "tune" or options.patience):
            return corpus, test
    if not name:
        return corpus, None
    if options.next_item:
        return corpus, _histories_on_lines([name], options)
    return corpus, read_histories([name], options) if options.by else sources([name])


def _histories_on_lines(names: list[str], options: Namespace) -> list[list[Any]]:
    if options.delimiter and not options.by:
        decoding = {"encoding": options.encoding, "errors": options.errors}
        return Baskets(sources(names), options.delimiter, options.header, **decoding).histories()
    return [line.split() for line in _lines(names, options)]


def _lines(names: list[str], options: Namespace) -> list[str]:
    decoding = {"encoding": options.encoding, "errors": options.errors}
    return [line for file in sources(names) for line in text_lines(file, **decoding)]
