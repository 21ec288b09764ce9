"""Histories of items, as the commands read them and hold them out."""

from argparse import Namespace
from collections.abc import Container
from contextlib import suppress
from typing import Any

from w2v import Events
from w2v._io.decoding import text_lines
from w2v._io.tables import Table, table_format
from w2v.cli.console import UserError, say
from w2v.cli.inputs import sources


def read_histories(
    name: str, options: Namespace, keys: Container[Any]
) -> tuple[list[Any], list[list[Any]]]:
    """Return the owners and the histories in a log or, numbered from 0, in lines of items."""
    if not options.by and (options.order or options.gap is not None):
        raise UserError("--order and --gap need --by, the column that says whose events they are")
    if not (options.by or options.column is not None or table_format(name)):
        histories = _lines(name, options, keys)
        return list(range(len(histories))), histories
    files = sources([name])
    how = {"encoding": options.encoding, "errors": options.errors, "header": options.header}
    how["delimiter"] = options.delimiter and options.delimiter.replace("\\t", "\t")
    if options.column is None:
        Table(files, **how).read([None])  # This raises the error that lists its columns.
    if not options.by:
        raise UserError("a log needs --by, the column that says whose events they are")
    when = {"order": options.order, "gap": options.gap}
    events = Events(files, by=options.by, item=str(options.column), **when, **how)
    return events.owners(), [[_as_key(item, keys) for item in h] for h in events.histories()]


def read_items(name: str, options: Namespace, keys: Container[Any]) -> list[Any]:
    """Return the known items in a file. A line is one item, which may have spaces, or several."""
    (file,) = sources([name])
    found = []
    for line in map(str.strip, text_lines(file, encoding=options.encoding, errors=options.errors)):
        found += [_as_key(item, keys) for item in ([line] if line in keys else line.split())]
    return [item for item in found if item in keys]


def with_validation(corpus: tuple[Any, ...], options: Namespace) -> tuple[tuple[Any, ...], Any]:
    """Return a model's first arguments, less what is held out, and its `validation`."""
    name, events = options.validation, corpus[0]
    if options.hold_out and not options.by:
        raise UserError("--hold-out is for a log of events, so it needs --by")
    if options.next_item and not name:
        raise UserError("--next-item says how to read --validation FILE, which is missing")
    if name in options.corpus and not options.hold_out:
        remedy = "; add --hold-out 1" if options.by else ""
        say(f"w2v: warning: the validation is trained on, which flatters its score{remedy}")
    if options.hold_out:
        corpus = events.without_last(options.hold_out), None
        if len(events) and not len(corpus[0]):
            raise UserError(f"--hold-out {options.hold_out} leaves nothing: no history is longer")
        if not name and (options.command == "tune" or options.patience):
            return corpus, events.without_last(options.hold_out - 1)
    if not name:
        return corpus, None
    keys = set(events._groups.catalogue.to_pylist()) if options.by else None
    if options.next_item:
        return corpus, _lines(name, options, keys)
    return corpus, sources([name]) if keys is None else read_histories(name, options, keys)[1]


def _lines(name: str, options: Namespace, keys: Container[Any] | None) -> list[list[Any]]:
    (file,) = sources([name])
    lines = map(str.split, text_lines(file, encoding=options.encoding, errors=options.errors))
    return [items if keys is None else [_as_key(x, keys) for x in items] for items in lines]


def _as_key(item: Any, keys: Container[Any]) -> Any:
    """An id is text in a CSV file and a number in Parquet, and the model may know either."""
    with suppress(ValueError, TypeError):
        if item not in keys:
            return int(item) if isinstance(item, str) and str(int(item)) == item else str(item)
    return item
