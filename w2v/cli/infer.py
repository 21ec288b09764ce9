"""`w2v infer`."""

from argparse import Namespace
from typing import Any

from w2v.cli.arguments import Blas, Parser, add_model, add_reporting, add_text_options, positive
from w2v.cli.console import UserError, note, print_json, print_table
from w2v.cli.inputs import kind_of, load_model, sources, text_settings
from w2v.cli.outputs import FORMATS_HELP, ModelOutput, add_format, check_outputs
from w2v.cli.query import as_json
from w2v.cli.train import PREPARATION_EVENT

_EXAMPLES = f"""\
  w2v infer reviews.w2v new.txt -o new.vec
  echo "A dull, overlong film" | w2v infer reviews.w2v - --similar 5

{FORMATS_HELP}"""


def add_commands(program: Parser) -> None:
    """Declare the command."""
    parser = program.add_command(
        "infer",
        infer,
        "compute vectors for new documents",
        "MODEL TEXT... [-o OUTPUT] [options]",
        _EXAMPLES,
        Blas.ONE,
    )
    add_model(parser, decoding=False)
    parser.add_argument(
        "texts", nargs="+", metavar="TEXT", help="one document a line; - is standard input"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")
    add_format(parser)
    parser.add_argument(
        "--similar",
        type=positive,
        metavar="N",
        help="print the N nearest training documents instead of the vectors",
    )
    parser.add_argument("--epochs", type=positive, metavar="N", help="(default: as in training)")
    parser.add_argument("--alpha", type=float, metavar="X", help="the learning rate at the start")
    parser.add_argument("--min-alpha", type=float, metavar="X", help="and at the end")
    parser.add_argument(
        "--workers", type=positive, metavar="N", help="threads (default: the CPU budget)"
    )
    add_text_options(parser, default="as `w2v train` was told")
    add_reporting(parser)


def infer(options: Namespace) -> None:
    """Compute a vector for each line of text with a Doc2Vec model. Its key is the line's number,
    from 0.
    """
    from w2v.corpus.readers import TaggedLineDocument
    from w2v.models.keyedvectors import KeyedVectors

    files = sources(options.texts)
    output = None
    if options.output is not None or not (options.json or options.similar):
        output = ModelOutput("-" if options.output is None else options.output, options)
        if output.name == "-" and options.similar:
            raise UserError("--similar and the output `-` both need standard output; drop one")
        check_outputs(output.paths, [options.model, *options.texts], options)

    model = load_model(options.model, options)
    if not hasattr(model, "infer_vectors"):
        raise UserError(
            f"{options.model} holds {kind_of(model)}, but only Doc2Vec can infer; "
            "train with --doc2vec"
        )
    _prepare_as_in_training(model, options)
    model.workers = options.workers
    rows = model.infer_vectors(
        TaggedLineDocument(files, **text_settings(options)),
        alpha=options.alpha,
        min_alpha=options.min_alpha,
        epochs=options.epochs,
    )
    if not len(rows):
        raise UserError("the text has no lines")

    if output:
        vectors = KeyedVectors(model.vector_size)
        vectors.add_vectors(list(map(str, range(len(rows)))), rows)
        output.write(vectors, options)
        if output.name != "-":
            note(options, output.summary(vectors, options))
    if options.similar:
        _print_similar(model.dv.most_similar_batch(rows, options.similar), options)
    elif options.json:
        print_json({"output": output.name, "documents": len(rows)} if output else rows)


def _prepare_as_in_training(model: Any, options: Namespace) -> None:
    events = getattr(model, "lifecycle_events", None) or []
    trained: dict[str, Any] = next(
        (event for event in events if event.get("event") == PREPARATION_EVENT), {}
    )
    for name in ("lower", "tokenize"):
        if getattr(options, name) is None:
            setattr(options, name, trained.get(name))


def _print_similar(neighbours: list[list[tuple[Any, float]]], options: Namespace) -> None:
    if options.json:
        print_json([as_json(line, answers) for line, answers in enumerate(neighbours)])
    else:
        numbered = enumerate(neighbours)
        print_table([[n, tag, f"{score:.4f}"] for n, answers in numbered for tag, score in answers])
