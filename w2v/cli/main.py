"""Parse the command line, prepare the process, run the command, and choose the exit code."""

import os
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence

from w2v import __version__
from w2v._system.cpu_budget import cpu_budget
from w2v.cli import classic, convert, evaluate, infer, info, phrases, plot, query, run, train
from w2v.cli.arguments import Blas, Parser
from w2v.cli.console import UserError, describe, open_console, say

_BLAS_LIMITS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_EXIT_BROKEN_PIPE = 141  # As if killed by SIGPIPE, which Windows lacks.

_EXAMPLES = """\
examples:
  w2v train corpus.txt -o model.w2v
  w2v similar model.w2v king
  w2v analogy model.w2v man king woman
  w2v convert model.w2v vectors.bin
  w2v -train text8 -output vectors.bin -binary 1    (word2vec.c's flags)

`w2v COMMAND --help` tells more."""


def build_parser() -> Parser:
    """Return the parser of the whole program."""
    parser = Parser(
        prog="w2v", description="Train and query word and document vectors.", epilog=_EXAMPLES
    )
    parser.add_argument("--version", action="version", version=f"w2v {__version__}")
    for module in (train, query, evaluate, infer, phrases, convert, info, plot, run):
        module.add_commands(parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = build_parser()
    if not words:
        parser.print_help()
        return 0
    try:
        options = parser.parse_command(classic.translate(words))
    except UserError as error:
        say(f"w2v: {error}")
        return 2
    if options.command == "run":  # The script owns the process, and its errors are its own.
        return options.handler(options)
    _limit_blas(options.blas)
    with open_console(options):
        code = _run(options)
    if code and options.comm is not None and not options.stopped_together:
        options.comm.Abort(code)  # The other ranks would wait for this one for ever.
    return code


def _run(options: Namespace) -> int:
    try:
        code = options.handler(options)
        sys.stdout.flush()
        return code or 0
    except BrokenPipeError:  # `w2v ... | head`
        _discard_output()
        return _EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        say("w2v: interrupted")
        return 128 + signal.SIGINT
    except Exception as error:
        if options.verbose:
            traceback.print_exc()
        say(f"w2v: {describe(error, options)}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1


def _discard_output() -> None:
    """Keep Python from complaining, as it exits, of output that cannot be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _limit_blas(blas: Blas) -> None:
    if "numpy" in sys.modules:  # Too late, and the process is someone else's.
        return
    # Training must leave OMP_NUM_THREADS alone, because its own budget follows that.
    names = (*_BLAS_LIMITS, "OMP_NUM_THREADS") if blas is Blas.BUDGET else _BLAS_LIMITS
    limit = cpu_budget().count if blas is Blas.BUDGET else 1
    for name in names:
        inherited = os.environ.get(name, "")
        if not (inherited.isdecimal() and 0 < int(inherited) < limit):
            os.environ[name] = str(limit)
