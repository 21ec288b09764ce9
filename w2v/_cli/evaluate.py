"""`w2v evaluate`."""

from argparse import Namespace
from typing import Any

from w2v._cli.console import describe, print_json, print_table, say
from w2v._cli.inputs import load_model, sources, vectors_of
from w2v._cli.recommend import evaluate_next_item
from w2v.models._validation import report
from w2v.vectors._word_tests import WordTest


def evaluate(options: Namespace) -> int:
    """Score vectors on each test file. One that cannot be scored does not stop the others."""
    if options.next_item or options.by:
        return evaluate_next_item(options)
    tests = sources(options.tests)  # A missing test should not wait for a large model.
    vectors = vectors_of(load_model(options.model, options), options)
    delimiter = options.delimiter or "\t"
    results = []
    for name, file in zip(options.tests, tests, strict=True):
        try:
            test = WordTest.read(file, options.encoding, options.errors, delimiter, options.column)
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


def _shown(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"
