"""Checks of the arguments of `train`, made before any work is done."""

import logging
from collections.abc import Iterable, Mapping

from w2v._system.checks import real_number
from w2v._system.messages import Message
from w2v._training.config import CALL_SETTINGS, SETTINGS
from w2v.models.callbacks import CallbackAny2Vec

logger = logging.getLogger("w2v.models.word2vec")

# `init` and `freeze` shape the vocabulary, so only the constructor takes them.
_TRAIN_SETTINGS = CALL_SETTINGS - {"init", "freeze"}


def as_callbacks(callbacks: Iterable[CallbackAny2Vec] | None) -> list[CallbackAny2Vec]:
    """Return the callbacks as a list, refusing now what would fail after an epoch or more."""
    if callbacks is not None and not isinstance(callbacks, Iterable):
        raise TypeError(f"callbacks must be a list, not {callbacks!r}. Put it in brackets.")
    listed = list(callbacks or ())
    events = [name for name in vars(CallbackAny2Vec) if name.startswith("on_")]
    for callback in listed:
        if isinstance(callback, type) or not all(hasattr(callback, event) for event in events):
            raise TypeError(
                f"callbacks must be instances of a subclass of CallbackAny2Vec, not {callback!r}."
            )
    return listed


def train_settings(keywords: Mapping[str, object], model: object) -> dict[str, object]:
    """Return those of the further keywords of `train` that are settings of this call.

    gensim ignores unknown keywords, so programs pass some. One that would change the result if it
    were honoured is refused, and the rest are logged.
    """
    for name in sorted(keywords.keys() - _TRAIN_SETTINGS):
        setting = SETTINGS.get(name)
        matters = setting and (setting.shapes_run or setting.group in ("input", "call"))
        if matters and keywords[name] != getattr(model, name, None):
            remedy = {"alpha": "Pass start_alpha.", "min_alpha": "Pass end_alpha."}.get(name)
            cause = "is not an argument of train(), and would be ignored."
            raise TypeError(Message(cause, remedy or "Give it to the constructor.", name))
        logger.warning("train() has no argument %s, which has no effect", name)
    return {name: keywords[name] for name in keywords.keys() & _TRAIN_SETTINGS}


def check_length(texts: int | None, words: int | None, epochs: int | None) -> int:
    """Refuse a call that does not say how long its run is, and return the epochs."""
    if texts is None and words is None:
        raise ValueError(
            "train() needs total_examples or total_words. For the corpus that build_vocab "
            "read, pass total_examples=model.corpus_count."
        )
    real_number("total_examples", texts or 0, 0)
    real_number("total_words", words or 0, 0)
    if epochs is None:
        raise ValueError("train() needs epochs. To keep the model's, pass epochs=model.epochs.")
    return epochs
