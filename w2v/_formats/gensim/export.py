"""Copying w2v's objects into gensim's classes."""

import copy
from importlib import import_module
from typing import Any

import numpy as np

from w2v._formats.functions import KeptFunction, function_name
from w2v._formats.names import OWN_CLASSES, OWN_FUNCTIONS, own_base
from w2v._formats.state import Stateful, gensim_state
from w2v._io.atomic import atomic_write
from w2v._io.opening import File


def write(source: Stateful, target: File) -> None:
    """Write one file that gensim's `load` reads."""
    with atomic_write(target) as file:
        to_gensim(source).save(file)


def to_gensim(source: Stateful) -> Any:
    """Return gensim's counterpart of `source`. A subclass becomes the class it derives from."""
    kind = own_base(type(source)).replace("Node2Vec", "Word2Vec")
    cls = _from_gensim(OWN_CLASSES[kind], kind)
    # A new object has a default for every attribute of gensim's that ours does without.
    if kind == "FrozenPhrases":
        target = cls(_from_gensim(OWN_CLASSES[kind], "Phrases")())
    elif kind == "FastTextKeyedVectors":
        target = cls(vector_size=0, min_n=0, max_n=0, bucket=0)
    else:
        target = cls(vector_size=0) if kind == "KeyedVectors" else cls()
    for name, value in gensim_state(source).items():
        # A property may work out what None stands for, as `workers` does.
        if value is None and isinstance(getattr(type(source), name, None), property):
            value = getattr(source, name, None)
        vars(target)[name] = _convert(value)
    if getattr(target, "negative", 0) and len(target.wv):
        target.make_cum_table()
    return target


def _convert(value: Any) -> Any:
    if isinstance(value, Stateful):
        return to_gensim(value)
    if isinstance(value, KeptFunction):
        return function_name(value.function)
    if isinstance(value, np.ndarray):
        return np.array(value)  # The copy is writable and in memory, even of a mapped array.
    name = getattr(value, "__name__", None)
    if name in OWN_FUNCTIONS and value.__module__.startswith("w2v."):
        return _from_gensim(OWN_FUNCTIONS[name], name)
    return copy.copy(value) if isinstance(value, list | dict) else copy.deepcopy(value)


def _from_gensim(module: str, name: str) -> Any:
    """Return gensim's own `name`, even after `patch_gensim()`, given its module in w2v."""
    try:
        found = import_module(module.replace("w2v", "gensim", 1))
    except ImportError as error:
        raise ImportError("to_gensim() needs gensim: pip install gensim") from error
    value = getattr(vars(found).get("__wrapped__", found), name)
    if not value.__module__.startswith("gensim."):
        raise ImportError("to_gensim() needs gensim itself, not w2v's stand-in: pip install gensim")
    return value
