"""`w2v recommend`, and `w2v evaluate` on histories."""

from argparse import Namespace
from collections.abc import Hashable, Iterable

from w2v import Events, Word2Vec
from w2v._cli.console import UserError, print_json, print_table
from w2v._cli.histories import read_histories, read_items
from w2v._cli.inputs import known_keys, load_model
from w2v.vectors._search import Neighbours


def recommend(options: Namespace) -> int:
    """List the likeliest next items after each history."""
    if bool(options.items) == bool(options.histories):
        raise UserError("give the items of one history, or else --histories FILE")
    if options.items and (options.by or options.column):
        raise UserError("to read a log, name it as --histories FILE")
    model = _predictor(options)
    unknown: list[str] = []
    histories: Events | list[list[Hashable]]
    owners: Iterable[Hashable]
    if options.items:
        owners, histories = [None], [list(known_keys(model.wv, options.items, unknown))]
        if not histories[0]:
            return 1
    else:
        histories = read_histories([options.histories], options)
        owners = histories.owners() if isinstance(histories, Events) else range(len(histories))
        if not any(histories):
            raise UserError("--histories names a file that has no items")
    # A shop's stock has items that the model never met, so those are no error.
    among = read_items(options.among, options, model.wv) if options.among else None
    if among == []:
        raise UserError("--among names no item that the model knows")
    answers = model.recommend(histories, options.topn, exclude_seen=not options.seen, among=among)
    pairs = list(zip(owners, answers, strict=True))
    if options.json:
        print_json([_as_json(owner, answer) for owner, answer in pairs])
    else:
        rows = [[owner, key, f"{score:.4f}"] for owner, answer in pairs for key, score in answer]
        print_table([row[1:] for row in rows] if options.items else rows)
    return 1 if unknown else 0


def _as_json(owner: Hashable, answers: Neighbours) -> dict[str, object]:
    return {"history": owner, "answers": [{"key": key, "score": score} for key, score in answers]}


def evaluate_next_item(options: Namespace) -> int:
    """Score the model and the baselines on the last item of each history."""
    model = _predictor(options)
    histories = read_histories(options.tests, options)
    scores = model.evaluate_next_item(histories, options.topn, exclude_seen=not options.seen)
    if options.json:
        print_json(scores)
    else:
        rows = [[name, *(f"{x:.4f}" for x in row.values())] for name, row in scores.items()]
        print_table([["method", *scores["model"]], *rows])
    return 0


def _predictor(options: Namespace) -> Word2Vec:
    if not isinstance(model := load_model(options.model, options), Word2Vec):
        raise UserError(f"{options.model} lacks the output weights: save the whole model as .w2v")
    return model
