"""The docstrings are the API reference, so they must be complete and their examples must run."""

import doctest
import importlib
import inspect
import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import pytest

import w2v

PACKAGE = Path(w2v.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)

PUBLIC_MODULES = """w2v.downloader w2v.test.utils
    w2v w2v.utils w2v.matutils w2v.parsing.preprocessing w2v.parsing.porter
    w2v.models.word2vec w2v.models.doc2vec w2v.models.keyedvectors w2v.models.phrases
    w2v.models.callbacks w2v.models.fasttext w2v.sklearn w2v.plot"""


def public_functions():
    """Yield each public function of w2v's own, with the docstring that a reader is shown."""
    for module in map(importlib.import_module, PUBLIC_MODULES.split()):
        names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        for thing in (getattr(module, name) for name in names):
            if not hasattr(module, "__all__") and inspect.getmodule(thing) is not module:
                continue
            if inspect.isclass(thing):
                yield thing.__init__, inspect.getdoc(thing)
                for name, method in inspect.getmembers(thing, inspect.isroutine):
                    if not name.startswith("_") and callable(method):
                        yield method, inspect.getdoc(method)
            elif callable(thing):
                yield thing, inspect.getdoc(thing)


FUNCTIONS = {
    function.__qualname__.removesuffix(".__init__"): (function, docstring or "")
    for function, docstring in public_functions()
    if str(getattr(function, "__module__", "")).startswith("w2v.")
}


def described_arguments(docstring):
    """Return those in a section, those quoted in prose, and those of a function referred to."""
    names = set(re.findall(r"^    (\w+): +\S", docstring, re.MULTILINE))
    for quoted in re.findall(r"`([^`]+)`", docstring):
        names.update(re.findall(r"\w+", quoted))
        if quoted in FUNCTIONS and "arguments" in docstring:
            names.update(inspect.signature(FUNCTIONS[quoted][0]).parameters)
    return names


def undocumented(function, docstring):
    """Yield whatever a docstring leaves out. A short one may say it in prose, without sections."""
    signature, described = inspect.signature(function), {"self", *described_arguments(docstring)}
    for name, parameter in signature.parameters.items():
        passed_on = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in described and not passed_on:
            yield name
    has_result = signature.return_annotation not in (None, "None", "NoReturn", NoReturn)
    if has_result and not re.search(r"\b([Rr]eturns?|Yields?|Tell whether|result)\b", docstring):
        yield "its result"
    with suppress(OSError):  # A dataclass's __init__ has no source.
        raises = re.search(r"^ +raise [A-Z]", inspect.getsource(function), re.MULTILINE)
        if raises and not re.search(r"Raise|errors (of|are)", docstring):
            yield "its errors"
    if "Example:" in docstring:
        yield 'the heading "Examples:", since the reference takes "Example:" for prose'


def test_every_public_function_documents_its_arguments_result_and_errors():
    assert {"Word2Vec", "KeyedVectors.most_similar", "simple_preprocess"} <= FUNCTIONS.keys()
    gaps = [
        f"{name} leaves out {missing}"
        for name, (function, docstring) in FUNCTIONS.items()
        if not docstring.startswith(("Deprecated:", "Removed:"))
        for missing in undocumented(function, docstring)
    ]
    assert not gaps, "\n".join(gaps)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples(name, tmp_path, monkeypatch):
    if name == "w2v.models.keyedvectors":
        pytest.importorskip("faiss")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(importlib.import_module(name), optionflags=flags, verbose=False)
    assert result.attempted > 0
    assert result.failed == 0
