"""Parse the command line, prepare the process, run the command, and choose the exit code."""

import os
import pkgutil
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence

from w2v._cli import classic
from w2v._cli.commands import PROGRAM
from w2v._cli.console import UserError, describe, hide_secrets, open_console, say
from w2v._system.cpu_budget import cpu_budget

_BLAS_LIMITS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_COMMANDS_WITHOUT_BLAS = ("train", "tune", "infer", "phrases", "info")
_EXIT_BROKEN_PIPE = 141  # As if killed by SIGPIPE, which Windows lacks.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words:
        PROGRAM.print_help()
        return 0
    hide_secrets(words)
    try:
        options = PROGRAM.parse_command(translated := classic.translate(words))
        options.classic = translated is not words
    except UserError as error:
        say(f"w2v: {error}")
        return 2
    # A key that is a URL, such as that of a page, is shown whole.
    keys = {*(getattr(options, "words", None) or ()), *(getattr(options, "items", None) or ())}
    hide_secrets(word for word in words if word not in keys)
    if options.command == "run":  # The script owns the process, and its errors are its own.
        return pkgutil.resolve_name(options.handler)(options)
    _limit_blas(is_used=options.command not in _COMMANDS_WITHOUT_BLAS)
    with open_console(options):
        code = _run(options)
    if code and getattr(options, "abort_job", None):
        options.abort_job(code)  # The other ranks would wait for this one for ever.
    return code


def _run(options: Namespace) -> int:
    try:
        code = pkgutil.resolve_name(options.handler)(options)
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
            for line in traceback.format_exc().splitlines():
                say(line)
        say(f"w2v: {describe(error, options)}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1


def _discard_output() -> None:
    """Keep Python from complaining, as it exits, of output that cannot be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _limit_blas(is_used: bool) -> None:
    if "numpy" in sys.modules:  # Too late, and the process is someone else's.
        return
    # Training must leave OMP_NUM_THREADS alone, because its own budget follows that.
    names = (*_BLAS_LIMITS, "OMP_NUM_THREADS") if is_used else _BLAS_LIMITS
    limit = cpu_budget().count if is_used else 1
    for name in names:
        inherited = os.environ.get(name, "")
        if not (inherited.isdecimal() and 0 < int(inherited) < limit):
            os.environ[name] = str(limit)
