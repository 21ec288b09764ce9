"""`w2v recommend`, and the histories that `w2v evaluate` scores it on."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from w2v import Events, Word2Vec
from w2v._io.decoding import text_lines
from w2v._io.tables import Table, table_format
from w2v.cli.console import UserError, print_json, print_table
from w2v.cli.inputs import known_keys, load_model, sources


def recommend(options: Namespace) -> int:
    """List the likeliest next items after each history."""
    if bool(options.items) == bool(options.histories):
        raise UserError("give the items of one history, or else --histories FILE")
    model, unknown = _predictor(options), list[str]()
    if options.items:
        owners, histories = [None], [list(known_keys(model.wv, options.items, unknown))]
        if not histories[0]:
            return 1
    else:
        owners, histories = read_histories(options.histories, options, model.wv)
    among = options.among and _items_of(read_histories(options.among, None, model.wv)[1], model.wv)
    answers = model.recommend(histories, options.topn, exclude_seen=not options.seen, among=among)
    pairs = list(zip(owners, answers, strict=True))
    if options.json:
        as_json = [[{"key": key, "score": score} for key, score in answer] for answer in answers]
        print_json([{"history": o, "answers": a} for o, a in zip(owners, as_json, strict=True)])
    else:
        rows = [[owner, key, f"{score:.4f}"] for owner, answer in pairs for key, score in answer]
        print_table([row[1:] for row in rows] if options.items else rows)
    return 1 if unknown else 0


def evaluate_next_item(options: Namespace) -> int:
    """Score the model and the baselines on the last item of each history."""
    model = _predictor(options)
    histories = [h for name in options.tests for h in read_histories(name, options, model.wv)[1]]
    scores = model.evaluate_next_item(histories, options.topn)
    if options.json:
        print_json(scores)
    else:
        rows = [[name, *(f"{x:.4f}" for x in row.values())] for name, row in scores.items()]
        print_table([["method", *scores["model"]], *rows])
    return 0


def read_histories(
    name: str, options: Namespace | None, vectors: Any = None
) -> tuple[list[Any], list[list[Any]]]:
    """Return the owners and the histories in a log or, numbered from 0, in lines of items."""
    files = sources([name])
    how = {"encoding": options.encoding, "errors": options.errors} if options else {}
    if options and (options.by or options.column is not None or table_format(files[0])):
        how["delimiter"] = options.delimiter and options.delimiter.replace("\\t", "\t")
        if options.column is None:
            Table(files, **how).read([None])  # This raises the error that lists its columns.
        if not options.by:
            raise UserError("a log needs --by, the column that says whose events they are")
        when = {"order": options.order, "gap": options.gap}
        events = Events(files, by=options.by, item=str(options.column), **when, **how)
        owners, histories = events.owners(), events.histories()
    else:
        histories = [line.split() for line in text_lines(files[0], **how)]
        owners = list(range(len(histories)))
    if vectors is not None:
        histories = [[_as_key(item, vectors.key_to_index) for item in h] for h in histories]
    return owners, histories


def _as_key(item: Any, keys: dict[Any, int]) -> Any:
    """An id is text in a CSV file and a number in Parquet, and the model may know either."""
    with suppress(ValueError, TypeError):
        if item not in keys:
            return int(item) if isinstance(item, str) and str(int(item)) == item else str(item)
    return item


def _items_of(lines: list[list[Any]], vectors: Any) -> list[Any]:
    """A shop's stock has items that the model never met."""
    if known := [item for line in lines for item in line if item in vectors.key_to_index]:
        return known
    raise UserError("--among names no item that the model knows")


def _predictor(options: Namespace) -> Word2Vec:
    if not isinstance(model := load_model(options.model, options), Word2Vec):
        raise UserError(f"{options.model} lacks the output weights: save the whole model as .w2v")
    return model
