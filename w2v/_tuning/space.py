"""The settings that are searched, and how far each may go from the first trial's."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, Any

from w2v.models.doc2vec import Doc2Vec
from w2v.models.word2vec import Word2Vec

if TYPE_CHECKING:
    import optuna

Settings = dict[str, Any]

# A setting may be above or below its first value by this factor. A search that goes farther fits
# the validation at the cost of everything else.
_FACTORS = {"alpha": 2, "window": 2, "sample": 10, "negative": 2, "p": 4, "q": 4}
_EXPONENT_STEP = 0.5
_EPOCHS_FACTOR = 4
_LIGHT_SAMPLE = 0.01  # This value stands in for sample=0, which has no logarithm.


class Space:
    """The neighbourhood of a `model`'s settings, without the settings that are `fixed`.

    Attributes:
        start: The model's own value of each setting that is searched.
    """

    def __init__(self, model: Word2Vec, fixed: Container[str]) -> None:
        architecture = "dm" if isinstance(model, Doc2Vec) else "sg"
        start = {architecture: int(getattr(model, architecture))}
        for name in (*_FACTORS, "ns_exponent", "epochs"):
            if hasattr(model, name):
                start[name] = getattr(model, name)
        if not model.negative:
            del start["negative"], start["ns_exponent"]
        if isinstance(model, Doc2Vec) and model.dm_concat:  # Only PV-DM can concatenate.
            del start["dm"]
        self.start: Settings = {name: start[name] for name in start if name not in fixed}

    def suggest(self, trial: optuna.Trial, most_epochs: float) -> Settings:
        """Have Optuna choose the settings. Fractions get two digits, so they are easy to type."""
        return {name: self._suggest(trial, name, most_epochs) for name in self.start}

    def _suggest(self, trial: optuna.Trial, name: str, most_epochs: float) -> float:
        start = self.start[name]
        if name in ("sg", "dm"):
            return trial.suggest_categorical(name, [0, 1])
        if name == "epochs":
            least = max(1, start // 2)
            most = int(min(start * _EPOCHS_FACTOR, most_epochs))
            return trial.suggest_int(name, least, max(least, most), log=True)
        if name == "ns_exponent":
            highest = max(start, min(1.0, start + _EXPONENT_STEP))
            return round(trial.suggest_float(name, start - _EXPONENT_STEP, highest), 2)
        factor = _FACTORS[name]
        if name in ("window", "negative"):
            return trial.suggest_int(name, max(1, start // factor), start * factor, log=True)
        start = start or _LIGHT_SAMPLE
        highest = min(start * factor, 0.9) if name == "sample" else start * factor
        return float(f"{trial.suggest_float(name, start / factor, highest, log=True):.2g}")
