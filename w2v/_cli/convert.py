"""`w2v convert`."""

from argparse import Namespace

from w2v._cli.console import UserError, note, print_json
from w2v._cli.inputs import load_model
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._io.opening import name_of


def convert(options: Namespace) -> None:
    """Write a model or its vectors in another format."""
    if (options.destination is None) == (options.output is None):
        raise UserError("name one file to write, as in `w2v convert model.w2v vectors.bin`")
    output = ModelOutput(options.output or options.destination or "", options)
    check_outputs(output.paths, [options.model], options)
    note(options, output.write(load_model(options.model, options)))
    if options.json:
        print_json({"files": list(map(name_of, output.paths)), "format": output.format})
