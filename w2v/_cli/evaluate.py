"""`w2v evaluate`."""

from argparse import Namespace
from typing import Any

from w2v._cli.console import UserError, describe, print_json, print_table, say
from w2v._cli.inputs import load_model, sources, vectors_of
from w2v._cli.recommend import evaluate_next_item
from w2v._io.decoding import text_lines
from w2v._io.opening import NamedBytes, name_of
from w2v._io.tables import table_format
from w2v.vectors._evaluation_files import count_questions, data_lines, read_analogies, read_pairs


def evaluate(options: Namespace) -> int:
    """Score vectors on each test file. One that cannot be scored does not stop the others."""
    if options.next_item or options.by:
        return evaluate_next_item(options)
    if logs := [name for name in options.tests if table_format(name) not in (None, "csv", "tsv")]:
        raise UserError(f"{name_of(logs[0])} is a table; if it is a log, add --by and --column")
    # Read first: a missing test should not wait for a large model.
    tests = [
        list(text_lines(source, encoding=options.encoding, errors=options.errors))
        for source in sources(options.tests)
    ]
    vectors = vectors_of(load_model(options.model, options), options)
    results = []
    for name, lines in zip(options.tests, tests, strict=True):
        try:
            results.append({"test": name, **_score(vectors, name, lines, options)})
        except (UserError, ValueError) as error:
            say(f"w2v: {describe(error, options)}")
    if options.json:
        print_json(results)
    elif results:
        _print_scores(results, options)
    return 1 if len(results) < len(tests) else 0


def _print_scores(results: list[dict[str, Any]], options: Namespace) -> None:
    rows = [["test", "measure", "score", "coverage"]]
    for result in results:
        measure = "accuracy" if "accuracy" in result else "spearman"
        rows.append([result["test"], measure, _shown(result[measure]), f"{result['coverage']:.1%}"])
        if options.sections:
            sections = result.get("sections", [])
            rows += [[f"  {s['section']}", measure, _shown(s[measure]), ""] for s in sections]
    print_table(rows)


def _score(vectors: Any, name: str, lines: list[str], options: Namespace) -> dict[str, Any]:
    file = NamedBytes("\n".join(lines).encode(), name)
    settings = {
        "restrict_vocab": options.restrict_vocab,
        "case_insensitive": not options.case_sensitive,
        "dummy4unknown": options.dummy4unknown,
    }
    if not data_lines(lines):
        raise UserError(f"{name} is empty")
    has_ngrams, copy = getattr(vectors, "bucket", 0), NamedBytes(file.getvalue(), name)
    if questions := count_questions(lines):
        if has_ngrams:
            parts = read_analogies(copy, "utf8", "strict")
            words = [word for _, part in parts for question in part for word in question]
            vectors = _with_unseen(vectors, words, settings)
        _, (*sections, total) = vectors.evaluate_word_analogies(file, **settings)
        tally = _tally(total)
        return {
            **tally,
            "coverage": min(tally["asked"] / questions, 1),
            "sections": [{"section": part["section"], **_tally(part)} for part in sections],
        }
    delimiter = options.delimiter or "\t"
    if has_ngrams:
        pairs = read_pairs(copy, delimiter, "utf8", "strict", options.column)
        vectors = _with_unseen(vectors, [word for pair in pairs for word in pair[:2]], settings)
    pearson, spearman, unknown = vectors.evaluate_word_pairs(
        file, delimiter, column=options.column, **settings
    )
    return {"spearman": spearman[0], "pearson": pearson[0], "coverage": 1 - unknown / 100}


def _with_unseen(vectors: Any, words: list[str], settings: dict[str, Any]) -> Any:
    """Return the most frequent words and the test's others, and lift the limit in `settings`."""
    fold = str.lower if settings["case_insensitive"] else str
    frequent, settings["restrict_vocab"] = vectors.index_to_key[: settings["restrict_vocab"]], None
    known = {fold(str(key)) for key in frequent}
    others = [word for word in dict.fromkeys(map(fold, words)) if word not in known]
    return vectors.vectors_for_all([*frequent, *others])


def _tally(section: dict[str, Any]) -> dict[str, Any]:
    correct = len(section["correct"])
    asked = correct + len(section["incorrect"])
    return {"accuracy": correct / asked if asked else None, "correct": correct, "asked": asked}


def _shown(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"
