"""Parse the command line, prepare the process, run the command, and choose the exit code."""

import os
import pkgutil
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence

from w2v._cli import classic
from w2v._cli.commands import PROGRAM, parse
from w2v._cli.console import UserError, describe, hide_secrets, open_console, say
from w2v._system.cpu_budget import cpu_budget

_BLAS_LIMITS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_COMMANDS_WITHOUT_BLAS = ("train", "tune", "infer", "phrases", "info")
_EXIT_BROKEN_PIPE = 141  # Shells give this code for SIGPIPE, which Windows lacks.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words:
        PROGRAM.print_help()
        return 0
    hide_secrets(words)
    try:
        translated = classic.translate(words)
        options = parse(translated)
        options.classic = translated != words
    except UserError as error:
        say(f"w2v: {error}")
        return 2
    # A key that is a URL, such as that of a page, is shown whole.
    keys = {*(getattr(options, "words", None) or ()), *(getattr(options, "items", None) or ())}
    hide_secrets(word for word in words if word not in keys)
    if options.command == "run":  # The script owns the process, and its errors are its own.
        return run(options)
    _limit_blas(is_used=options.command not in _COMMANDS_WITHOUT_BLAS)
    with open_console(options):
        code = _call_handler(options)
    if code and getattr(options, "abort_job", None):
        options.abort_job(code)  # The other ranks would wait for this one for ever.
    return code


def run(options: Namespace) -> int:
    """Run a script with gensim patched, and return the exit code."""
    from w2v._patch import run_script

    if not options.script:
        say("w2v: name a script, as in `w2v run pipeline.py`")
        return 2
    script, *arguments = options.script
    if not os.path.exists(script):
        say(f"w2v: {script}: No such file or directory")
        return 1
    run_script(script, arguments)
    return 0


def _call_handler(options: Namespace) -> int:
    """Run a subcommand, and turn any error into one line and an exit code."""
    try:
        code = pkgutil.resolve_name(options.handler)(options)
        sys.stdout.flush()
        return code or 0
    except BrokenPipeError:  # The reader has gone, as in `w2v ... | head`.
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
    """Give BLAS the CPU budget if the command uses it, and otherwise one thread."""
    if "numpy" in sys.modules:  # BLAS has started already, in a program that called `main`.
        return
    # Training must leave OMP_NUM_THREADS alone, because its own budget follows that.
    names = (*_BLAS_LIMITS, "OMP_NUM_THREADS") if is_used else _BLAS_LIMITS
    limit = cpu_budget().count if is_used else 1
    for name in names:
        inherited = os.environ.get(name, "")
        if not (inherited.isdecimal() and 0 < int(inherited) < limit):
            os.environ[name] = str(limit)
