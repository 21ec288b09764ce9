"""The commands that question a model: `similar`, `analogy`, `recommend`, `evaluate` and `infer`."""

import sys
from argparse import Namespace
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from w2v import Doc2Vec, Events, KeyedVectors, TaggedFiles, TextColumn, Word2Vec
from w2v._cli.arguments import DECODING, given, settings_in
from w2v._cli.console import UserError, describe, note, print_json, print_table, say, show
from w2v._cli.inputs import find_key, known_keys, listed_key, load_model, sources, vectors_of
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._cli.readers import read_histories, reader_of
from w2v._io.arrow import as_keys
from w2v._io.decoding import text_lines
from w2v._io.tables import Table
from w2v.models._validation import report
from w2v.vectors._search import Neighbours
from w2v.vectors._word_tests import WordTest

_NO_WEIGHTS = "which lacks the output weights: save the whole model as .w2v"


def similar(options: Namespace) -> int:
    """List the words nearest to each word, with their cosine similarity."""
    if options.model == "-" and not options.words:
        raise UserError("standard input holds the model, so give the words as arguments")
    vectors = vectors_of(load_model(options), options)
    unknown: list[str] = []
    is_typed = not options.words and sys.stdin.isatty()
    results = []
    for key in known_keys(vectors, options.words or _words_of_lines(is_typed), unknown):
        answers = vectors.most_similar([key], topn=options.topn)
        if options.json:
            results.append((key, answers))
        else:
            print_table(_rows([(key, answers)], named=len(options.words) != 1 and not is_typed))
            sys.stdout.flush()
    if options.json:
        print_json(_as_json(results))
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
    vectors = vectors_of(load_model(options), options)
    a, b, c = (find_key(vectors, word) for word in options.words)
    search = vectors.most_similar_cosmul if options.cosmul else vectors.most_similar
    answers = search(positive=[b, c], negative=[a], topn=options.topn)
    results = [([a, b, c], answers)]
    show(options, _as_json(results)[0], _rows(results, named=False))


def _as_json(
    results: Iterable[tuple[object, Neighbours]], question: str = "query", score: str = "similarity"
) -> list[dict[str, object]]:
    return [
        {question: query, "answers": [{"key": key, score: value} for key, value in answers]}
        for query, answers in results
    ]


def _rows(results: Iterable[tuple[object, Neighbours]], named: bool) -> Iterator[list[object]]:
    """Yield a row for each answer, which starts with its query if it is to be `named`."""
    for query, answers in results:
        for key, score in answers:
            yield [query, key, f"{score:.4f}"] if named else [key, f"{score:.4f}"]


def recommend(options: Namespace) -> int:
    """List the likeliest next items after each history."""
    if bool(options.items) == bool(options.histories):
        raise UserError("give the items of one history, or else --histories FILE")
    if options.items and (options.by or options.column):
        raise UserError("to read a log, name it as --histories FILE")
    model = load_model(options, Word2Vec, _NO_WEIGHTS)
    unknown: list[str] = []
    histories: Events | list[list[Hashable]]
    owners: Iterable[Hashable]
    if options.items:
        owners, histories = [None], [list(known_keys(model.wv, options.items, unknown))]
        if not histories[0]:
            return 1
    else:
        histories = read_histories(sources([options.histories]), options)
        owners = histories.owners() if isinstance(histories, Events) else range(len(histories))
        if not any(histories):
            raise UserError("--histories names a file that has no items")
    among = _stock(model.wv, options) if options.among else None
    answers = model.recommend(histories, options.topn, exclude_seen=not options.seen, among=among)
    results = list(zip(owners, answers, strict=True))
    show(options, _as_json(results, "history", "score"), _rows(results, named=not options.items))
    return 1 if unknown else 0


def _stock(vectors: KeyedVectors, options: Namespace) -> list[Hashable]:
    """Return the items of --among. A line is one item, which may have spaces, or several."""
    found = []
    for line in text_lines(sources([options.among])[0], **given(options, DECODING)):
        words = line.split() if listed_key(vectors, line.strip()) is None else [line.strip()]
        found += [listed_key(vectors, word) for word in words]
    # A shop's stock has items that the model never met, so those are no error.
    if not (known := [key for key in found if key is not None]):
        raise UserError("--among names no item that the model knows")
    return known


def evaluate(options: Namespace) -> int:
    """Score a model on each test file. One that cannot be scored does not stop the others."""
    tests = sources(options.tests)  # A missing test should not wait for a large model.
    if options.next_item or options.by:
        model = load_model(options, Word2Vec, _NO_WEIGHTS)
        histories = read_histories(tests, options)
        scores = model.evaluate_next_item(histories, options.topn, exclude_seen=not options.seen)
        rows = [[name, *map(_shown, row.values())] for name, row in scores.items()]
        show(options, scores, [["method", *scores["model"]], *rows])
        return 0
    vectors = vectors_of(load_model(options), options)
    delimiter, column = options.delimiter or "\t", options.column
    column = int(column) if column and column.isdecimal() else column
    results = []
    for name, file in zip(options.tests, tests, strict=True):
        try:
            test = WordTest.read(file, options.encoding, options.errors, delimiter, column)
            scores = report(
                vectors,
                test,
                restrict_vocab=options.restrict_vocab,
                case_insensitive=not options.case_sensitive,
                dummy4unknown=options.dummy4unknown,
            )
            results.append({"test": name, **scores})
        except (OSError, EOFError, ValueError) as error:
            say(f"w2v: {describe(error, options)}")
    show(options, results, _score_table(results, options.sections) if results else [])
    return 1 if len(results) < len(tests) else 0


def _score_table(results: list[dict[str, Any]], with_sections: bool) -> Iterator[list[str]]:
    yield ["test", "measure", "score", "coverage"]
    for result in results:
        measure = "accuracy" if "accuracy" in result else "spearman"
        yield [result["test"], measure, _shown(result[measure]), f"{result['coverage']:.1%}"]
        for section in result.get("sections", []) if with_sections else []:
            yield [f"  {section['section']}", measure, _shown(section[measure]), ""]


def _shown(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"


def infer(options: Namespace) -> None:
    """Compute a vector for each line, row or file."""
    files = sources(options.texts)
    reader = reader_of(files, options)
    output = None
    if options.output is not None or not (options.json or options.similar):
        output = ModelOutput("-" if options.output is None else options.output, options)
        if output.name == "-" and options.similar:
            raise UserError("--similar and the output `-` both need standard output; drop one")
        check_outputs(output.paths, [options.model, *options.texts], options)

    model = load_model(options, Doc2Vec, "but only Doc2Vec can infer; train with --doc2vec")
    for name, value in given(options, settings_in("input")).items():
        setattr(model, name, value)
    model.workers = options.workers
    keys: Sequence[Hashable] = reader.tags if isinstance(reader, TaggedFiles) else []
    if isinstance(reader, TextColumn) and reader.tags:
        reader, keys = _texts_and_keys(reader)
    schedule = given(options, ["alpha", "min_alpha", "epochs"])
    rows = model.infer_vectors(reader, corpus_file=files if reader is None else None, **schedule)
    if not len(rows):
        raise UserError("the text has no lines" if reader is None else "the table has no rows")

    if output:
        vectors = KeyedVectors(model.vector_size)
        vectors.add_vectors(list(keys) or list(map(str, range(len(rows)))), rows)
        summary = output.write(vectors)
        if output.name != "-":
            note(options, summary)
    if options.similar:
        neighbours = model.dv.most_similar_batch(rows, options.similar)
        results = list(zip(keys or range(len(rows)), neighbours, strict=True))
        show(options, _as_json(results), _rows(results, named=True))
    elif options.json:
        print_json({"output": output.name, "documents": len(rows)} if output else rows)


def _texts_and_keys(reader: TextColumn) -> tuple[TextColumn, list[Hashable]]:
    """Read a table's texts and tags together, since a pipe can be read only once."""
    if len(reader.tags) > 1:
        raise UserError("give --tag once, for the column that names each document")
    table = Table(reader.source, reader.delimiter, reader.encoding, reader.errors, reader.header)
    texts, tags = table.read([reader.column, *reader.tags])
    if tags.null_count or tags.type.num_fields or len(tags.unique()) < len(tags):
        raise UserError(
            f"--tag needs one id in every row, all different; {reader.tags[0]!r} lacks that"
        )
    return TextColumn(texts), as_keys(tags.combine_chunks()).to_pylist()
