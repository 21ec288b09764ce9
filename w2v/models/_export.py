"""Handing vectors to other programs, as a file in the format of its name or as a data frame."""

from importlib import import_module
from typing import Any

from w2v._formats.detect import FORMATS, format_named
from w2v._formats.tables.columns import write_columns
from w2v._io.opening import name_of
from w2v._system.messages import Message
from w2v.vectors._keys import saving_order

_COMMAND_ONLY = ("projector", "fasttext", "gensim")
_KINDS = [name for name in FORMATS if name not in _COMMAND_ONLY]


def export(wv: Any, target: Any, kind: str | None, newlines: bool = False) -> None:
    """Write `KeyedVectors` in one of `FORMATS`."""
    chosen = kind or format_named(name_of(target))
    if chosen not in _KINDS:
        if kind:
            raise ValueError(Message(f"must be one of {_KINDS}, not {kind!r}.", setting="format"))
        remedy = "End it in .npz, .parquet, .csv, .bin, .txt or .kv, or pass {format=}."
        raise ValueError(
            Message(f"The name of {name_of(target)} tells no format to export.", remedy)
        )
    if chosen in ("native", "vectors"):
        wv.save(target)
    elif chosen in ("binary", "text", "glove"):
        layout = {"binary": chosen == "binary", "write_header": chosen != "glove"}
        wv.save_word2vec_format(target, **layout, newlines=newlines)
    else:
        write_columns(target, chosen, wv.index_to_key, wv.vectors, wv.expandos.get("count"))


def to_frame(wv: Any) -> Any:
    """Return a pandas data frame of the rows that have keys."""
    try:
        pandas = import_module("pandas")
    except ImportError as error:
        raise ImportError("to_frame needs the extra `frames`: pip install 'w2v[frames]'") from error
    rows = saving_order(wv.index_to_key, None)
    keys = [wv.index_to_key[row] for row in rows.tolist()]
    index = pandas.Index(keys, name="key", tupleize_cols=False)
    return pandas.DataFrame(wv.vectors[rows], index=index, copy=False)
