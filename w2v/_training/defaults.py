"""The settings that `w2v.train` chooses from the kind of data and its size.

docs/training.md shows this rule as a table, and bench/report.py measures it. Small corpora need
many more epochs than gensim's five, and all do better with skip-gram at a higher learning rate.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Kind = Literal["words", "documents", "events", "graph"]
Settings = dict[str, Any]

CHOSEN = {"sg", "dm", "dbow_words", "alpha", "sample", "epochs"}
CHOSEN |= {"window", "negative", "ns_exponent", "min_count"}
"""Every setting that is chosen for some kind of data."""

UPDATE_RATE = 0.04
"""The learning rate times the epochs at which a model takes in new events, and keeps the old."""


class Size(NamedTuple):
    """What the rule knows of a corpus."""

    tokens: int
    texts: int
    singletons: int
    """The words that come only once."""
    is_update: bool
    """Whether it is a log that is added to a model of a longer one."""


def choose(kind: Kind, size: Size, given: Mapping[str, Any]) -> Settings:
    """Return the settings for such a corpus, less those that are given."""
    rule = {"words": _words, "documents": _documents, "events": _events, "graph": _graph}[kind]
    chosen = rule(size)
    # These settings mean nothing to skip-gram or PV-DBOW, so they ask for CBOW or PV-DM.
    if "cbow_mean" in given or "dm_mean" in given or given.get("dm_concat"):
        chosen |= {"dm": 1} if kind == "documents" else {"sg": 0}
    # A sum of the context takes longer steps than a mean, and would diverge at a higher rate.
    if not given.get("cbow_mean", 1) or given.get("dm_mean") in (0, False):
        chosen.pop("alpha", None)
    # Whoever asks for PV-DBOW by name gets it plain, unless they ask for its words too.
    if "dm" in given or chosen.get("dm"):
        chosen.pop("dbow_words", None)
    return {name: value for name, value in chosen.items() if name not in given}


def _words(size: Size) -> Settings:
    return {"sg": 1, "alpha": 0.05, "sample": _sample(size), "epochs": _epochs(size, 20, least=3)}


def _documents(size: Size) -> Settings:
    # A document's vector learns only from its own words, so a short one needs more of each.
    is_short = size.tokens < 20 * size.texts
    return {
        "dm": 0,
        "dbow_words": 1,
        "alpha": 0.1 if is_short else 0.05,
        "sample": _sample(size),
        "epochs": _epochs(size, 40, least=15) if is_short else _epochs(size, 20, least=10),
        "min_count": 2 if size.tokens < 1e6 else 5,
    }


def _events(size: Size) -> Settings:
    chosen = {
        "sg": 1,
        "alpha": 0.1,
        "sample": 0.0,
        "epochs": _epochs(size, 10, least=2),
        "window": 8,
        "negative": 20 if size.tokens < 1e7 else 5,
        "ns_exponent": 0.5,
        # Items that come once crowd out true neighbours, so they stay only if they are many.
        "min_count": 1 if size.singletons > size.tokens / 10 else 2,
    }
    if size.is_update:
        chosen |= {"alpha": UPDATE_RATE / 2, "epochs": 2, "min_count": 1}
    return chosen


def _graph(size: Size) -> Settings:
    # Every node of a small graph is frequent, and subsampling would drop most of its walks.
    return {"sample": 0.0 if size.tokens < 1e6 else 1e-3, "epochs": _epochs(size, 1.5, least=1)}


def _epochs(size: Size, for_a_million: float, least: int) -> int:
    """Halve the epochs for sixteen times the tokens."""
    return min(max(round(for_a_million * (1e6 / max(size.tokens, 1)) ** 0.25), least), 100)


def _sample(size: Size) -> float:
    """Subsample no word that comes under about 25 times, and nothing in a tiny corpus."""
    return float(f"{max(1e-4, 10 / size.tokens):.1g}") if size.tokens > 1000 else 0.0
