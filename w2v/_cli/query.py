"""`w2v similar` and `w2v analogy`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator

from w2v._cli.console import UserError, print_json, print_table, say
from w2v._cli.inputs import find_key, known_keys, load_model, vectors_of
from w2v.vectors._search import Neighbours


def similar(options: Namespace) -> int:
    """List the words nearest to each word, with their cosine similarity."""
    if options.model == "-" and not options.words:
        raise UserError("standard input holds the model, so give the words as arguments")
    if options.model.isalpha() and not os.path.exists(options.model):
        raise UserError(
            f"{options.model}: no such file. The model comes first, as in "
            f"`w2v similar model.w2v {options.model}`"
        )
    vectors = vectors_of(load_model(options.model, options), options)
    unknown: list[str] = []
    is_typed = not options.words and sys.stdin.isatty()
    results = []
    for key in known_keys(vectors, options.words or _words_of_lines(is_typed), unknown):
        answers = vectors.most_similar([key], topn=options.topn)
        if options.json:
            results.append(as_json(key, answers))
        else:
            query = [] if len(options.words) == 1 or is_typed else [key]
            print_table([[*query, word, f"{score:.4f}"] for word, score in answers])
            sys.stdout.flush()
    if options.json:
        print_json(results)
    return 1 if unknown and not is_typed else 0


def _words_of_lines(is_typed: bool) -> Iterator[str]:
    while True:
        if is_typed:
            print("word (Ctrl-D to end)> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            break
        if word := line.strip().removeprefix("\ufeff"):
            yield word
    if is_typed:
        say("")


def analogy(options: Namespace) -> None:
    """Complete an analogy: A is to B as C is to the answer, which is near B - A + C."""
    vectors = vectors_of(load_model(options.model, options), options)
    a, b, c = (find_key(vectors, word) for word in options.words)
    search = vectors.most_similar_cosmul if options.cosmul else vectors.most_similar
    answers = search(positive=[b, c], negative=[a], topn=options.topn)
    if options.json:
        print_json(as_json([a, b, c], answers))
    else:
        print_table([[word, f"{score:.4f}"] for word, score in answers])


def as_json(query: object, answers: Neighbours) -> dict[str, object]:
    """Return a search in the shape that --json gives it."""
    return {"query": query, "answers": [{"key": k, "similarity": score} for k, score in answers]}
