"""`w2v run`."""

import os
from argparse import REMAINDER, Namespace

from w2v.cli.arguments import Parser
from w2v.cli.console import say

_EXAMPLES = "  w2v run pipeline.py --input corpus.txt"


def add_commands(program: Parser) -> None:
    """Declare the command."""
    parser = program.add_command(
        "run", run, "run a gensim script on w2v, unchanged", "SCRIPT [ARGUMENT...]", _EXAMPLES
    )
    # One list, so that argparse hands over everything untouched, even a `--`.
    parser.add_argument(
        "script", nargs=REMAINDER, metavar="SCRIPT", help="a Python file, and its own arguments"
    )


def run(options: Namespace) -> int:
    """Run a Python script so that its `import gensim`, and its libraries', gives w2v's models."""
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
