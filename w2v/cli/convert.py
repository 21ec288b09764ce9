"""`w2v convert`."""

from argparse import Namespace

from w2v.cli.arguments import Parser, add_model, add_reporting, add_vector_choice
from w2v.cli.console import UserError, note, print_json
from w2v.cli.inputs import load_model
from w2v.cli.outputs import FORMATS_HELP, ModelOutput, add_format, check_outputs

_EXAMPLES = f"""\
  w2v convert model.w2v vectors.bin
  w2v convert glove.6B.100d.txt glove.kv
  w2v convert old-gensim.model model.w2v
  w2v convert model.w2v projector.tsv --limit 10000

{FORMATS_HELP}"""


def add_commands(program: Parser) -> None:
    """Declare the command."""
    parser = program.add_command(
        "convert", convert, "write a model in another format", "MODEL OUTPUT [options]", _EXAMPLES
    )
    add_model(parser)
    parser.add_argument("destination", nargs="?", metavar="OUTPUT", help="the file to write")
    parser.add_argument("-o", "--output", metavar="FILE", help="another way to give it")
    add_format(parser)
    add_vector_choice(parser, "the whole model, or else documents")
    add_reporting(parser)


def convert(options: Namespace) -> None:
    """Write a model or its vectors in another format. The input's is found from its contents."""
    if (options.destination is None) == (options.output is None):
        raise UserError("name one file to write, as in `w2v convert model.w2v vectors.bin`")
    output = ModelOutput(options.output or options.destination or "", options)
    check_outputs(output.paths, [options.model], options)
    model = load_model(options.model, options)
    output.write(model, options)
    note(options, output.summary(model, options))
    if options.json:
        print_json({"files": output.paths, "format": output.format})
