"""`w2v run`."""

import os
from argparse import Namespace

from w2v._cli.console import say
from w2v._patch import run_script


def run(options: Namespace) -> int:
    """Run a script with gensim patched, and return the exit code."""
    if not options.script:
        say("w2v: name a script, as in `w2v run pipeline.py`")
        return 2
    script, *arguments = options.script
    if not os.path.exists(script):
        say(f"w2v: {script}: No such file or directory")
        return 1
    run_script(script, arguments)
    return 0
