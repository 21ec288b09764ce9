"""`w2v similar` and `w2v analogy`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from w2v.cli.arguments import Parser, add_model, add_reporting, add_vector_choice, positive
from w2v.cli.console import UserError, print_json, print_table, say
from w2v.cli.inputs import find_key, load_model, vectors_of

_SIMILAR_EXAMPLES = """\
  w2v similar model.w2v king
  w2v similar vectors.bin paris tuesday -n 5 --json
  w2v similar model.w2v                           (asks for word after word)
  w2v similar reviews.w2v 17 --vectors documents  (lines like line 17, from 0)"""
_ANALOGY_EXAMPLES = """\
  w2v analogy model.w2v man king woman
  w2v analogy model.w2v france paris italy -n 1"""


def add_commands(program: Parser) -> None:
    """Declare the commands."""
    parser = program.add_command(
        "similar", similar, "list the nearest words", "MODEL [WORD...] [options]", _SIMILAR_EXAMPLES
    )
    _add_search(parser, nargs="*", default=[], help="without any, they are read a line at a time")
    parser = program.add_command(
        "analogy", analogy, "A is to B as C is to what?", "MODEL A B C [options]", _ANALOGY_EXAMPLES
    )
    _add_search(parser, nargs=3, help="A, B and C")
    parser.add_argument(
        "--cosmul", action="store_true", help="multiply similarities (3CosMul) instead of adding"
    )


def _add_search(parser: Parser, **words: Any) -> None:
    add_model(parser)
    parser.add_argument("words", metavar="WORD", **words)
    parser.add_argument(
        "-n", "--topn", type=positive, default=10, metavar="N", help="answers (default: 10)"
    )
    add_vector_choice(parser, "words")
    add_reporting(parser)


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
    keys = [find_key(vectors, word) for word in options.words] or _typed_keys(vectors, unknown)
    results = []
    for key in keys:
        answers = vectors.most_similar([key], topn=options.topn)
        if options.json:
            results.append(as_json(key, answers))
        else:
            is_alone = len(options.words) == 1 or (not options.words and sys.stdin.isatty())
            query = [] if is_alone else [key]
            print_table([[*query, word, f"{score:.4f}"] for word, score in answers])
            sys.stdout.flush()
    if options.json:
        print_json(results)
    return 1 if unknown and not sys.stdin.isatty() else 0


def _typed_keys(vectors: Any, unknown: list[str]) -> Iterator[Any]:
    """Yield the keys on standard input. A typo should not cost the user a model's loading time."""
    while True:
        if sys.stdin.isatty():
            print("word (Ctrl-D to end)> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            if sys.stdin.isatty():
                say("")
            return
        if word := line.strip().removeprefix("\ufeff"):
            try:
                yield find_key(vectors, word)
            except UserError as error:
                unknown.append(word)
                say(f"w2v: {error}")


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


def as_json(query: Any, answers: list[tuple[Any, float]]) -> dict[str, Any]:
    """Return a search in the shape that --json gives it."""
    return {"query": query, "answers": [{"key": k, "similarity": score} for k, score in answers]}
