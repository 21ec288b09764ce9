"""Make other programs' `import gensim` reach w2v."""

import os
import runpy
import sys
from collections.abc import Sequence
from importlib import import_module

from w2v._patch import overlay, stand_in
from w2v._system.messages import warn


def patch_gensim() -> None:
    """Make later imports of gensim give w2v's classes. Call it before other code imports it.

    With gensim installed, only Word2Vec, Doc2Vec, FastText, KeyedVectors, Phrases and their
    modules' helpers are replaced; the topic models stay gensim's. Without it, w2v stands in
    for gensim, version checks included. Calling it again changes nothing.
    """
    try:
        gensim = import_module("gensim")
    except Exception as error:  # A gensim built for another NumPy or SciPy fails in many ways.
        if not (isinstance(error, ModuleNotFoundError) and error.name == "gensim"):
            warn(f"gensim does not import ({error}), so w2v stands in for it")
        stand_in.install()
    else:
        if not isinstance(gensim, stand_in.Alias):
            overlay.install()


def run_script(path: str | os.PathLike[str], arguments: Sequence[str] = ()) -> None:
    """Run a script as `python path arguments...` would, with gensim patched.

    For a program that owns its process: `sys.argv` and `sys.path` stay changed, and whatever the
    script raises, SystemExit included, reaches the caller.
    """
    path = os.fspath(path)
    os.stat(path)  # A mistyped name should not wait for gensim's import.
    sys.argv = [path, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    patch_gensim()
    runpy.run_path(path, run_name="__main__")
