"""`w2v info`."""

import platform
from argparse import Namespace
from typing import Any

import numpy

from w2v import __version__, cpu_budget
from w2v._cli.console import print_json, print_table
from w2v._cli.inputs import kind_of, load_model
from w2v._cli.settings import SETTINGS
from w2v._formats.functions import function_name
from w2v._inner import kernel_name

_ATTRIBUTES = [
    *(name for name in SETTINGS if SETTINGS[name].group in ("model", "vocabulary", "documents")),
    *("lower", "tokenize", "deterministic", "threshold", "delimiter", "corpus_word_count"),
    *("walk_length", "num_walks", "p", "q", "directed", "metapath"),
    *("corpus_count", "corpus_total_words", "total_train_time"),
    *("loss_history", "validation_history"),
]


def info(options: Namespace) -> None:
    """Describe a model, or without one this machine."""
    facts = _machine() if options.model is None else _model(load_model(options.model, options))
    if options.json:
        print_json(facts)
    else:
        print_table([[name, _shown(value)] for name, value in facts.items()])


def _machine() -> dict[str, Any]:
    budget = cpu_budget()
    return {
        "w2v": __version__,
        "python": platform.python_version(),
        "numpy": numpy.__version__,
        "kernel": kernel_name(),
        "cpu_budget": budget.count,
        "cpu_budget_reason": budget.reason,
    }


def _model(model: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"type": kind_of(model)}
    if hasattr(model, "vector_size"):
        words = getattr(model, "wv", model)
        facts |= {"words": len(words), "first_words": words.index_to_key[:8]}
    if hasattr(model, "dv"):
        facts["documents"] = len(model.dv)
    if hasattr(model, "find_phrases"):
        frozen = model.freeze() if hasattr(model, "freeze") else model
        facts["phrases"] = len(frozen.phrasegrams)
        facts["scoring"] = getattr(model.scoring, "__name__", None)
        facts["connector_words"] = sorted(model.connector_words)
    facts |= {"epochs": None, "epochs_done": getattr(model, "_epochs_done", None)}  # Side by side.
    facts |= {name: getattr(model, name, None) for name in _ATTRIBUTES}
    facts["chosen_settings"] = list(getattr(model, "chosen_settings", ())) or None
    if callable(facts["tokenize"]):
        facts["tokenize"] = function_name(facts["tokenize"])
    words = getattr(model, "wv", model)
    facts |= {name: getattr(words, name, None) for name in ("min_n", "max_n", "bucket")}
    if hasattr(model, "dv"):
        del facts["sg"]
    if state := getattr(model, "checkpoint_state", None):
        facts["epochs_done"] = facts["checkpoint_epochs_done"] = state["positions"][0]["epoch"]
    return {name: value for name, value in facts.items() if value is not None}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        items = list(map(_shown, value))
        return " ".join(items if len(items) <= 16 else [*items[:4], "...", *items[-4:]])
    if isinstance(value, bool):
        return str(int(value))
    return f"{value:.5g}" if isinstance(value, float) else str(value)
