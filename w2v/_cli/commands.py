"""Each subcommand's arguments. The docstring of the function that declares them is its help."""

import inspect
from argparse import REMAINDER, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from w2v import __version__
from w2v._cli.arguments import Parser, delimiter, positive, time_value
from w2v._cli.settings import Group, add_settings
from w2v._formats.detect import FORMATS

#: The arguments of `Walks` that are flags of `train`, and how each is parsed.
GRAPH_FLAGS: dict[str, dict[str, Any]] = {
    "walk_length": {"type": int, "help": "nodes in a walk (default: 80)"},
    "num_walks": {"type": int, "help": "walks from each node in an epoch (default: 10)"},
    "p": {"type": float, "help": "above 1, walks seldom turn back (default: 1)"},
    "q": {"type": float, "help": "above 1 they stay near, below 1 they roam (default: 1)"},
    "directed": {"action": BooleanOptionalAction, "help": "follow edges one way only"},
    "weighted": {
        "action": BooleanOptionalAction,
        "help": "use weights (default: if there are any)",
    },
    "source": {"metavar": "NAME", "help": "a table's column of sources"},
    "target": {"metavar": "NAME", "help": "its column of targets"},
    "weight": {"metavar": "NAME", "help": "its column of weights"},
    "node_types": {"metavar": "FILE", "help": "a node and its type on each line, for --metapath"},
    "metapath": {
        "action": "append",
        "type": lambda text: text.split(","),
        "metavar": "TYPES",
        "help": "types to walk through, as in author,paper,author; may be repeated",
    },
}
_EXAMPLES = """\
examples:
  w2v train corpus.txt -o model.w2v
  w2v similar model.w2v king
  w2v analogy model.w2v man king woman
  w2v convert model.w2v vectors.bin
  w2v -train text8 -output vectors.bin -binary 1    (word2vec.c's flags)

`w2v COMMAND --help` tells more."""

PROGRAM = Parser(
    prog="w2v",
    description="Train and query vectors of words, documents, items and nodes.",
    epilog=_EXAMPLES,
)
PROGRAM.add_argument("--version", action="version", version=f"w2v {__version__}")
_COMMANDS = PROGRAM.add_subparsers(title="commands", metavar="COMMAND", prog="w2v")

_AddArguments = Callable[[Parser], None]


def parse(words: list[str]) -> Namespace:
    """Parse a whole command line. `--help` and `--version` print and exit."""
    command, *rest = [*words[1:2], "--help"] if words[0] == "help" else words
    if command in ("-h", "--help", "--version"):
        PROGRAM.parse_args([command])
    if command not in _COMMANDS.choices:
        PROGRAM.error(f"there is no command {command!r}")
    parser = _COMMANDS.choices[command]
    return parser.parse_args(rest) if command == "run" else parser.parse_flags(rest)


def _command(summary: str, usage: str, module: str = "") -> Callable[[_AddArguments], None]:
    """Declare the command that the function of the same name in `module` runs."""

    def declare(add_arguments: _AddArguments) -> None:
        name = add_arguments.__name__.removeprefix("_")
        about, heading, examples = (inspect.getdoc(add_arguments) or "").partition("examples:")
        parser = _COMMANDS.add_parser(
            name, help=summary, usage=f"w2v {name} {usage}", description=about
        )
        parser.epilog = heading + examples
        parser.set_defaults(command=name, handler=f"w2v._cli.{module or name}:{name}")
        # The code that opens a model reads these options, even if a command lacks their flags.
        parser.set_defaults(vectors=None, limit=None, allow_pickle=False)
        add_arguments(parser)
        if name != "run":
            add = parser.add_argument_group("reporting").add_argument
            add("--json", action="store_true", help="print the result as JSON")
            add("-q", "--quiet", action="store_true", help="show no progress or notes")
            add("-v", "--verbose", action="store_true", help="show the log and tracebacks")

    return declare


def _add_model(parser: Parser, vector_files: bool = True, nargs: str | None = None) -> None:
    kinds = "a file of w2v, gensim, fastText, word2vec or GloVe"
    parser.add_argument("model", metavar="MODEL", nargs=nargs, help=kinds)
    group = parser.add_argument_group("reading the model")
    risk = "let a gensim file run the code that it names; only for files you trust"
    group.add_argument("--allow-pickle", action="store_true", help=risk)
    if vector_files:
        group.add_argument("--limit", type=positive, help="use only the first N vectors")
        add_settings(group, "encoding", "errors")


def _add_vector_choice(group: Group, default: str = "words") -> None:
    about = f"which vectors of a Doc2Vec model to use (default: {default})"
    group.add_argument("--vectors", choices=["words", "documents"], help=about)


def _add_output(parser: Parser, about: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=about)
    about = "the output's format, if its name does not tell (see below)"
    parser.add_argument("--format", choices=list(FORMATS), metavar="NAME", help=about)
    title = "formats, by the output's name or --format (.gz, .bz2, .xz or .zst compresses):"
    rows = [f"  {name:10} {endings:12} {holds}" for name, (endings, holds) in FORMATS.items()]
    parser.epilog = "\n".join([f"{parser.epilog}\n", title, *rows])


def _add_events(add: Callable[..., object]) -> None:
    about = "read a log of events, as a text for each value of this column"
    add("--by", metavar="NAME", action="append", help=about)
    add("--order", metavar="NAME", help="the column of times; without it, texts are baskets")
    about = "start a new text after a longer pause: in seconds, or the unit of --order"
    add("--gap", type=float, help=about)
    _add_header(add)


def _add_header(add: Callable[..., object]) -> None:
    about = "whether the first row names the columns (default: as the rows show); "
    add("--header", action=BooleanOptionalAction, help=f"{about}a NAME may be a position from 0")


def _add_tables(parser: Parser, tag: str, events: bool) -> None:
    add = parser.add_argument_group(
        "reading tables (CSV, TSV, JSON, Parquet, Feather) and folders"
    ).add_argument
    about = "the column of texts, or with --by of items" if events else "the column of texts"
    add("--column", metavar="NAME", help=about)
    add("--tag", metavar="NAME", action="append", help=tag)
    if events:
        _add_events(add)
    else:
        parser.set_defaults(by=None, order=None, gap=None)
        _add_header(add)
    about = "what separates the cells; with no --column, each line is a basket of items"
    add("--delimiter", type=delimiter, metavar="CHAR", help=about)
    add("--files", action="store_true", help="each file is a document, tagged with its path")


def _add_search(parser: Parser, **words: Any) -> None:
    _add_model(parser)
    parser.add_argument("words", metavar="WORD", **words)
    parser.add_argument("-n", "--topn", type=positive, default=10, help="answers (default: 10)")
    _add_vector_choice(parser)


def _add_training(parser: Parser, single_run: bool) -> None:
    kinds = "files, folders or URLs, compressed or not; - is standard input"
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=kinds)
    _add_output(parser, "where to write, such as model.w2v")
    if single_run:
        about = "write N word clusters instead of vectors"
        parser.add_argument("--classes", type=positive, help=about)
    add_settings(parser.add_argument_group("reading text"), "input")
    _add_tables(parser, "a column that tags each document; may be repeated", events=True)
    group = parser.add_argument_group("model")
    about = (
        "auto chooses the settings marked * from the kind and size of the data, and says what it "
        "chose; gensim takes the defaults shown (default: auto)"
    )
    group.add_argument("--defaults", choices=["auto", "gensim"], help=about)
    add_settings(group, "model")

    group = parser.add_argument_group("vocabulary")
    add_settings(group, "vocabulary")
    if single_run:
        group.add_argument("--save-vocab", metavar="FILE", help="write each word and its count")
        group.add_argument("--read-vocab", metavar="FILE", help="take them from such a file")

    group = parser.add_argument_group("subwords")
    about = "also learn character n-grams, so that unseen words get vectors; "
    group.add_argument("--fasttext", action="store_true", help=f"{about}the flags below imply this")
    add_settings(group, "subwords")

    group = parser.add_argument_group("documents")
    about = "learn a vector for each line or row, tagged with its number from 0; "
    group.add_argument(
        "--doc2vec",
        action="store_true",
        help=f"{about}--tag, --files and the flags below imply this",
    )
    about = "PV-DBOW instead of PV-DM"
    group.add_argument("--dbow", dest="dm", action="store_const", const=False, help=about)
    add_settings(group, "documents")
    _add_vector_choice(group, "the whole model, or else documents")

    group = parser.add_argument_group("graphs")
    about = (
        "learn a vector for each node from a list or table of edges, by default with --sg "
        "--vector-size 128 --window 10 --epochs 1 --min-count 1; the flags below imply this"
    )
    group.add_argument("--graph", action="store_true", help=about)
    for name, how in GRAPH_FLAGS.items():
        group.add_argument("--" + name.replace("_", "-"), **how)

    group = parser.add_argument_group("validation")
    add_settings(group, "validation")
    if single_run:
        add_settings(group, "patience")
    about = "--validation has a history on each line (with --by, it is otherwise a log)"
    group.add_argument("--next-item", action="store_true", help=about)
    about = "train without each history's last N items; with no --validation, "
    about += "--patience goes" if single_run else "the search goes"
    group.add_argument("--hold-out", type=positive, help=f"{about} by the first of them")
    about = "instead, train only on the events before this time, and score the later ones"
    group.add_argument("--before", type=time_value, metavar="TIME", help=about)
    add_settings(parser.add_argument_group("warm start"), "init", "freeze")

    group = parser.add_argument_group("running")
    add_settings(group, "running")
    if single_run:
        add_settings(group, "checkpoint", "checkpoint_interval", "resume")
        group.add_argument("--mpi", action="store_true", help="train on all ranks of an MPI job")
    else:
        parser.set_defaults(classes=None, save_vocab=None, read_vocab=None, checkpoint=None)


@_command("learn vectors from text, tables, events or a graph", "CORPUS... -o OUTPUT [options]")
def _train(parser: Parser) -> None:
    """Learn vectors from text that has one sentence or document on each line, with
    white space between its words; or from a table, a log of events, a folder or
    a graph. The settings that you leave out are chosen to suit the data.

    examples:
      w2v train corpus.txt -o model.w2v
      w2v train books/ --lower --tokenize --vector-size 300 -o vectors.bin
      zcat dump.gz | w2v train - -o model.w2v
      w2v train corpus.txt --fasttext -o model.w2v
      w2v train reviews.txt --doc2vec -o reviews.w2v
      w2v train reviews.csv --column text --doc2vec --tag id -o reviews.w2v
      w2v train log.parquet --by user --column item --order time -o items.w2v
      w2v train reports/ --files -o reports.w2v
      w2v train edges.txt --graph --p 0.5 --q 2 -o nodes.w2v
      w2v train corpus.txt --validation pairs.tsv --patience 3 -o model.w2v
      w2v train new.txt --init vectors.bin --freeze -o model.w2v
      w2v train big.txt -o model.w2v --checkpoint run.ckpt --resume
      mpirun -n 4 w2v train --mpi big.txt -o model.w2v

    word2vec.c's flags work too, with its defaults:
      -train -output -size -window -sample -hs -negative -threads -iter -min-count
      -alpha -classes -debug -binary -save-vocab -read-vocab -cbow
    """
    _add_training(parser, single_run=True)


@_command("search for good settings", "CORPUS... --validation FILE --seconds N -o OUTPUT [options]")
def _tune(parser: Parser) -> None:
    """Train with the settings that `w2v train` chooses, and with many near them.
    Write the best model if it beats the first by more than noise, or else the
    first, and print the command that trains it again. The architecture, --alpha,
    --window, --sample, --negative, --ns-exponent, --epochs and, for a graph, --p
    and --q are searched unless you give them. Ctrl-C ends the search early.

    examples:
      w2v tune corpus.txt --validation pairs.tsv --seconds 300 -o model.w2v
      w2v tune log.csv --by user --column item --hold-out 1 --seconds 60 -o m.w2v
    """
    about = "the time for the whole search"
    parser.add_argument("--seconds", type=positive, required=True, help=about)
    _add_training(parser, single_run=False)


@_command("list the nearest words", "MODEL [WORD...] [options]", "query")
def _similar(parser: Parser) -> None:
    """List the words nearest to each word, with their cosine similarity.

    examples:
      w2v similar model.w2v king
      w2v similar vectors.bin paris tuesday -n 5 --json
      w2v similar model.w2v                           (asks for word after word)
      w2v similar reviews.w2v 17 --vectors documents  (lines like line 17, from 0)
    """
    _add_search(parser, nargs="*", default=[], help="without any, they are read a line at a time")


@_command("A is to B as C is to what?", "MODEL A B C [options]", "query")
def _analogy(parser: Parser) -> None:
    """Complete an analogy: A is to B as C is to the answer, which is near B - A + C.

    examples:
      w2v analogy model.w2v man king woman
      w2v analogy model.w2v france paris italy -n 1
    """
    _add_search(parser, nargs=3, help="A, B and C")
    parser.add_argument("--cosmul", action="store_true", help="multiply similarities (3CosMul)")


@_command("list the likeliest next items", "MODEL [ITEM...] [options]")
def _recommend(parser: Parser) -> None:
    """List the items likeliest to follow a history, with the logarithm of their
    probability.

    examples:
      w2v recommend items.w2v tent stove
      w2v recommend m.w2v --histories log.csv --by user --column item --order time
    """
    _add_model(parser, vector_files=False)
    add = parser.add_argument
    add("items", nargs="*", default=[], metavar="ITEM", help="one history, oldest first")
    add("--histories", metavar="FILE", help="instead, a history on each line, or a log")
    add("-n", "--topn", type=positive, default=10, help="answers (default: 10)")
    add("--seen", action="store_true", help="allow a history's own items")
    add("--among", metavar="FILE", help="allow only the items in this file")
    add = parser.add_argument_group("reading a log").add_argument
    add("--column", metavar="NAME", help="the column of items")
    _add_events(add)
    about = "between its cells (default: as the file shows), or a basket's items"
    add("--delimiter", type=delimiter, metavar="CHAR", help=about)
    add_settings(parser.add_argument_group("reading text"), "encoding", "errors")


@_command("score on analogies, rated word pairs or histories", "MODEL TEST... [options]")
def _evaluate(parser: Parser) -> None:
    """Score vectors on test files. Analogies are lines of four words, under any
    headings such as ": capitals". Rated pairs are lines of two words and a number.
    Of a history, the last item is predicted from the rest, beside three baselines.

    examples:
      w2v evaluate model.w2v questions-words.txt
      w2v evaluate vectors.bin wordsim353.tsv simlex999.tsv --json
      w2v evaluate items.w2v log.csv --by user --column item --order time
    """
    _add_model(parser)
    add = parser.add_argument
    add("tests", nargs="+", metavar="TEST", help="files of any of these kinds")
    add("--sections", action="store_true", help="score each section of analogies")
    about = "use the N most frequent words (default: %(default)s)"
    add("--restrict-vocab", type=positive, default=300000, help=about)
    add("--case-sensitive", action="store_true", help="tell Paris from paris")
    add("--dummy4unknown", action="store_true", help="count an item with an unknown word as wrong")
    about = "between a pair's fields (default: as the file shows), or a basket's items"
    add("--delimiter", type=delimiter, metavar="TEXT", help=about)
    about = "the ratings' heading, or their position counting from 0; in a log, the column of items"
    add("--column", type=lambda text: int(text) if text.isdecimal() else text, help=about)
    add = parser.add_argument_group("histories").add_argument
    add("--next-item", action="store_true", help="each line is a history; --by implies this")
    add("-n", "--topn", type=positive, default=10, help="guesses for each (default: 10)")
    add("--seen", action="store_true", help="allow a history's own items, so that repeats can hit")
    _add_events(add)


@_command("compute vectors for new documents", "MODEL TEXT... [-o OUTPUT] [options]")
def _infer(parser: Parser) -> None:
    """Compute a vector for each line, row or file with a Doc2Vec model. Its key is its
    number from 0, its --tag or its path. --lower and --tokenize default to those of
    training.

    examples:
      w2v infer reviews.w2v new.txt -o new.vec
      w2v infer reviews.w2v new.csv --column text --tag id -o new.kv
      echo "A dull, overlong film" | w2v infer reviews.w2v - --similar 5
    """
    _add_model(parser, vector_files=False)
    add = parser.add_argument
    add("texts", nargs="+", metavar="TEXT", help="one document a line; - is standard input")
    _add_output(parser, "(default: standard output)")
    add("--similar", type=positive, help="print the N nearest training documents, not the vectors")
    add("--epochs", type=positive, help="(default: as in training)")
    add("--alpha", type=float, help="the learning rate at the start")
    add("--min-alpha", type=float, help="and at the end")
    add("--workers", type=positive, help="threads (default: the CPU budget)")
    add_settings(parser.add_argument_group("reading text"), "input")
    _add_tables(parser, "the column that gives each vector's key", events=False)


@_command("find phrases, and join them as in new_york", "CORPUS... [-o OUTPUT] [options]")
def _phrases(parser: Parser) -> None:
    """Find words that belong together. With -o, write the corpus line for line with
    them joined; without it, list the phrases by score.

    examples:
      w2v phrases corpus.txt | head
      w2v phrases corpus.txt --english --passes 2 -o phrased.txt
      w2v phrases corpus.txt --save phrases.w2v
      w2v phrases new.txt --model phrases.w2v -o -
    """
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="as for `w2v train`")
    add("-o", "--output", metavar="FILE", help="write the joined text here; - is standard output")
    add("--save", metavar="FILE", help="save the phrases, for --model or Python")
    add("--model", metavar="FILE", help="use saved phrases instead of learning")
    add = parser.add_argument_group("learning").add_argument
    add("--min-count", type=positive, help="of a phrase (default: 5)")
    add("--threshold", type=float, help="raise it for fewer phrases (default: 10, or 0.5 for npmi)")
    add("--scoring", choices=["default", "npmi"], help="how pairs are scored")
    add("--english", action="store_true", help="let of, the, and so on stand inside a phrase")
    add("--connector-words", metavar="A,B", help="your own such words, separated by commas")
    add("--passes", type=positive, default=1, help="each doubles the longest phrase")
    add("--delimiter", metavar="TEXT", help="joins the words (default: _)")
    add("--max-vocab-size", type=positive, help="pairs to hold (default: 40000000)")
    add_settings(parser.add_argument_group("reading text"), "input")


@_command("write a model in another format", "MODEL OUTPUT [options]")
def _convert(parser: Parser) -> None:
    """Write a model or its vectors in another format. The input's is found from its
    contents.

    examples:
      w2v convert model.w2v vectors.bin
      w2v convert glove.6B.100d.txt glove.kv
      w2v convert model.w2v facebook.bin --format fasttext
      w2v convert old-gensim.model model.w2v
      w2v convert model.w2v vectors.parquet
      w2v convert model.w2v projector.tsv --limit 10000
    """
    _add_model(parser)
    parser.add_argument("destination", nargs="?", metavar="OUTPUT", help="the file to write")
    _add_output(parser, "another way to give it")
    _add_vector_choice(parser, "the whole model, or else documents")


@_command("describe a model, or this machine", "[MODEL] [options]")
def _info(parser: Parser) -> None:
    """Show a model's size and settings. Without one, show the kernel in use and the
    CPU budget.

    examples:
      w2v info
      w2v info model.w2v --json
    """
    _add_model(parser, nargs="?")


@_command("draw the loss curve and a map of words", "MODEL [WORD...] -o PICTURE [options]")
def _plot(parser: Parser) -> None:
    """Draw each epoch's loss and validation score, if recorded, and a map of the
    chosen words: their directions, projected on the plane in which they differ
    most (PCA).

    examples:
      w2v plot model.w2v -o loss.png
      w2v plot model.w2v king queen man woman -o map.png
      w2v plot model.w2v france dog violin --neighbours 8 --no-loss -o map.svg
      w2v plot model.w2v --labels topics.tsv -o map.png
    """
    _add_model(parser)
    add = parser.add_argument
    add("words", nargs="*", default=[], metavar="WORD", help="the words to map")
    add("-o", "--output", required=True, metavar="FILE", help=".png, .svg or .pdf")
    add("-n", "--neighbours", "--neighbors", type=positive, help="add each word's N nearest")
    about = "colour by lines of a key and its label; with no WORD, map all its keys"
    add("--labels", metavar="FILE", help=about)
    add("--no-loss", action="store_true", help="draw only the map")
    _add_vector_choice(parser)


@_command("run a gensim script on w2v, unchanged", "SCRIPT [ARGUMENT...]", "main")
def _run(parser: Parser) -> None:
    """Run a Python script so that its `import gensim`, and its libraries', gives w2v's
    models.

    examples:
      w2v run pipeline.py --input corpus.txt
    """
    # With the script and its arguments in one list, argparse leaves even a `--` untouched.
    about = "a Python file, and its own arguments"
    parser.add_argument("script", nargs=REMAINDER, metavar="SCRIPT", help=about)
