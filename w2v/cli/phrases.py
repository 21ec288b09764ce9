"""`w2v phrases`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from w2v._system.progress import Display, open_display
from w2v.cli.arguments import Blas, Parser, add_reporting, add_text_options, positive
from w2v.cli.console import UserError, note, print_json, print_table
from w2v.cli.inputs import kind_of, load_model, sources, text_settings
from w2v.cli.outputs import check_outputs, target

_EXAMPLES = """\
  w2v phrases corpus.txt | head
  w2v phrases corpus.txt --english --passes 2 -o phrased.txt
  w2v phrases corpus.txt --save phrases.w2v
  w2v phrases new.txt --model phrases.w2v -o -"""
_LEARNING = ("min_count", "threshold", "scoring", "delimiter", "max_vocab_size", "connector_words")
_WORDS_BETWEEN_UPDATES = 100_000


def add_commands(program: Parser) -> None:
    """Declare the command."""
    parser = program.add_command(
        "phrases",
        phrases,
        "find phrases, and join them as in new_york",
        "CORPUS... [-o OUTPUT] [options]",
        _EXAMPLES,
        Blas.ONE,
    )
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help="as for `w2v train`")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write the joined text here; - is standard output"
    )
    parser.add_argument("--save", metavar="FILE", help="save the phrases, for --model or Python")
    parser.add_argument("--model", metavar="FILE", help="use saved phrases instead of learning")
    group = parser.add_argument_group("learning")
    group.add_argument("--min-count", type=positive, metavar="N", help="of a phrase (default: 5)")
    group.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help="raise it for fewer phrases (default: 10, or 0.5 for npmi)",
    )
    group.add_argument("--scoring", choices=["default", "npmi"], help="how pairs are scored")
    group.add_argument(
        "--english", action="store_true", help="let of, the, and so on stand inside a phrase"
    )
    group.add_argument(
        "--connector-words", metavar="A,B", help="your own such words, separated by commas"
    )
    group.add_argument(
        "--passes", type=positive, default=1, metavar="N", help="each doubles the longest phrase"
    )
    group.add_argument("--delimiter", metavar="TEXT", help="joins the words (default: _)")
    group.add_argument(
        "--max-vocab-size", type=positive, metavar="N", help="pairs to hold (default: 40000000)"
    )
    add_text_options(parser)
    add_reporting(parser)
    parser.set_defaults(allow_pickle=False)


def phrases(options: Namespace) -> None:
    """Find words that belong together. With -o, write the corpus line for line with them joined;
    without it, list the phrases by score.
    """
    settings = _settings(options)
    if options.model and (settings or options.passes > 1):
        raise UserError("--model is used as it was saved; drop the options for learning")
    if options.save and options.passes > 1:
        raise UserError("--save holds one pass; run the command once for each, on the last output")
    files = sources(options.corpus)
    check_outputs([options.output, options.save], [*options.corpus, options.model], options)

    with open_display(not options.quiet) as display:
        text = _Text(files, options, display)
        found = _load(text, options) if options.model else _learn(text, options.passes, settings)
        if options.save:
            text.models[0].save(target(options.save))
        if options.output is not None:
            _write(text.read("joining"), options.output)

    ranked = sorted(found.items(), key=lambda item: -item[1])
    if options.json:
        print_json([{"phrase": phrase, "score": score} for phrase, score in ranked])
    elif options.output is None and not options.save:
        print_table([[phrase, f"{score:.4f}"] for phrase, score in ranked])
    if not options.model:
        hint = "" if found else "; try a lower --threshold or --min-count"
        note(options, f"Found {len(found):,} phrases{hint}")


def _settings(options: Namespace) -> dict[str, Any]:
    from w2v.models.phrases import ENGLISH_CONNECTOR_WORDS

    given = {name: value for name in _LEARNING if (value := getattr(options, name)) is not None}
    connectors = set(given.pop("connector_words", "").replace(",", " ").split())
    if connectors or options.english:
        given["connector_words"] = connectors.union(
            ENGLISH_CONNECTOR_WORDS if options.english else ()
        )
    if options.scoring == "npmi":
        given.setdefault("threshold", 0.5)
    if options.delimiter == "":
        raise UserError("--delimiter cannot be empty")
    return given


class _Text:
    """The corpus, seen through the models learned so far. A pipe is copied to disk if need be."""

    def __init__(self, files: list[Any], options: Namespace, display: Display) -> None:
        from w2v.corpus.readers import TaggedLineDocument

        # This reader keeps blank lines and long ones, so line numbers still match the input's.
        reader = TaggedLineDocument(files, **text_settings(options))
        self._source = reader._source(tagged=True)
        if not options.model:
            self._source = self._source.replayable()
        self._display = display
        self._words: int | None = None
        self.models: list[Any] = []

    def read(self, phase: str) -> Iterator[list[str]]:
        self._display.phase(phase, self._words)
        done = shown = 0
        for document in self._source.texts():
            tokens = document.words
            done += len(tokens)
            for model in self.models:
                tokens = model[tokens]
            yield tokens
            if done - shown >= _WORDS_BETWEEN_UPDATES:
                self._display.update(shown := done)
        self._display.update(done)
        self._words = done


def _load(text: _Text, options: Namespace) -> dict[str, float]:
    model = load_model(options.model, options)
    if not hasattr(model, "find_phrases"):
        raise UserError(f"{options.model} holds {kind_of(model)}, not phrases")
    is_listed = options.output is None or options.json
    text.models.append(model)
    if not is_listed:
        return {}
    return model.phrasegrams if hasattr(model, "phrasegrams") else model.export_phrases()


def _learn(text: _Text, passes: int, settings: dict[str, Any]) -> dict[str, float]:
    from w2v.models.phrases import Phrases

    frozen = Phrases(text.read("counting"), **settings).freeze()
    text.models.append(frozen)
    found = dict(frozen.phrasegrams)
    for _ in range(1, passes):
        # Not frozen, since that would take new_york + times for new + york_times, and lose it.
        model = Phrases(text.read("counting"), **settings)
        found |= model.find_phrases(text.read("scoring"))
        text.models.append(model)
    return found


def _write(lines: Iterable[list[str]], name: str) -> None:
    from w2v._io.atomic import atomic_write

    with atomic_write(target(name)) as file:
        for tokens in lines:
            file.write(f"{' '.join(tokens)}\n".encode(errors="surrogateescape"))
