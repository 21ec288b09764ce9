"""What loading a model raises."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager

from w2v._system.messages import Message


class ModelFileError(ValueError, pickle.UnpicklingError):
    """A saved model is cut, damaged, too new, not a model at all, or holds code."""


def damaged(detail: str) -> ModelFileError:
    """Return the error for a file whose contents make no sense."""
    return ModelFileError(f"the file is damaged ({detail}). Copy or save it again")


def cut_short(detail: str) -> ModelFileError:
    """Return the error for a file that ends early."""
    return ModelFileError(f"the file is cut short ({detail}). Copy or save it again")


@contextmanager
def malformed_is_damaged() -> Iterator[None]:
    """Report as damage whatever goes wrong in interpreting a file, as opposed to reading it."""
    try:
        yield
    except (ModelFileError, MemoryError, OSError, Warning):
        raise
    except Exception as error:
        raise damaged(f"{type(error).__name__}: {str(error)[:200]}") from error


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Put the file's name at the start of any `ModelFileError`."""
    try:
        yield
    except ModelFileError as error:
        why = error.args[0] if isinstance(error.args[0], Message) else Message(str(error))
        message = Message(f"cannot load {name}: {why.cause}", why.remedy)
        raise ModelFileError(message) from error.__cause__
