"""`w2v info`."""

import platform
from argparse import Namespace

import numpy

from w2v import __version__, cpu_budget
from w2v._cli.console import print_json, print_table
from w2v._cli.inputs import load_model
from w2v._cli.settings import SETTINGS
from w2v._formats.functions import function_name
from w2v._inner import kernel_name
from w2v.models import Doc2Vec, KeyedVectors
from w2v.models.phrases import FrozenPhrases, Phrases
from w2v.models.word2vec import epochs_done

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


def _machine() -> dict[str, object]:
    budget = cpu_budget()
    return {
        "w2v": __version__,
        "python": platform.python_version(),
        "numpy": numpy.__version__,
        "kernel": kernel_name(),
        "cpu_budget": budget.count,
        "cpu_budget_reason": budget.reason,
    }


def _model(model: object) -> dict[str, object]:
    facts: dict[str, object] = {"type": type(model).__name__}
    words = getattr(model, "wv", model)
    if isinstance(words, KeyedVectors):
        facts |= {"words": len(words), "first_words": words.index_to_key[:8]}
    if isinstance(model, Doc2Vec):
        facts["documents"] = len(model.dv)
    if isinstance(model, Phrases | FrozenPhrases):
        frozen = model.freeze() if isinstance(model, Phrases) else model
        facts["phrases"] = len(frozen.phrasegrams)
        facts["scoring"] = getattr(model.scoring, "__name__", None)
        facts["connector_words"] = sorted(model.connector_words)
    facts |= {"epochs": getattr(model, "epochs", None), "epochs_done": epochs_done(model)}
    facts |= {name: getattr(model, name, None) for name in _ATTRIBUTES}
    facts |= {name: getattr(words, name, None) for name in ("min_n", "max_n", "bucket")}
    facts["chosen_settings"] = list(getattr(model, "chosen_settings", ())) or None
    if callable(facts["tokenize"]):
        facts["tokenize"] = function_name(facts["tokenize"])
    if isinstance(model, Doc2Vec):
        del facts["sg"]  # Doc2Vec's `dm` says the same.
    return {name: value for name, value in facts.items() if value is not None}


def _shown(value: object) -> str:
    if isinstance(value, list):
        items = list(map(_shown, value))
        return " ".join(items if len(items) <= 16 else [*items[:4], "...", *items[-4:]])
    if isinstance(value, bool):
        return str(int(value))
    return f"{value:.5g}" if isinstance(value, float) else str(value)
