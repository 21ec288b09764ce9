"""The settings that are searched, how far from the start they may go, and what a choice costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v._vocab.sampling import survival

Settings = dict[str, Any]

#: The factor by which each may be above or below its start. A search that goes farther fits the
#: validation at the cost of everything else.
_FACTORS = {"alpha": 2, "window": 2, "sample": 10, "negative": 2, "p": 4, "q": 4}
_EXPONENT_STEP = 0.5
_EPOCHS_FACTOR = 4
_LIGHT_SAMPLE = 0.01  # This stands in for no subsampling, which has no logarithm.


class Space:
    """The neighbourhood of a `model`'s settings, less those that are `fixed`."""

    def __init__(self, model: Any, fixed: Mapping[str, Any]) -> None:
        self._model = model
        self._switch = "dm" if model._tagged else "sg"
        names = [self._switch, *(n for n in _FACTORS if hasattr(model, n)), "ns_exponent", "epochs"]
        idle = set() if model.negative else {"negative", "ns_exponent"}
        if getattr(model, "dm_concat", 0):  # PV-DBOW would be another model altogether.
            idle.add("dm")
        self.start = {n: getattr(model, n) for n in names if n not in fixed and n not in idle}
        if self._switch in self.start:
            self.start[self._switch] = int(self.start[self._switch])

    @property
    def epochs(self) -> tuple[int, int]:
        """The fewest and the most epochs of a trial."""
        epochs = self._model.epochs
        if "epochs" not in self.start:
            return epochs, epochs
        return max(1, epochs // 2), epochs * _EPOCHS_FACTOR

    def suggest(self, trial: Any) -> Settings:
        """Have Optuna choose all but the epochs, to two digits, which are easy to type again."""
        return {name: self._suggest(trial, name) for name in self.start if name != "epochs"}

    def _suggest(self, trial: Any, name: str) -> Any:
        start = self.start[name]
        if name == self._switch:
            return trial.suggest_categorical(name, [0, 1])
        if name == "ns_exponent":
            highest = max(start, min(1.0, start + _EXPONENT_STEP))
            return round(trial.suggest_float(name, start - _EXPONENT_STEP, highest), 2)
        factor = _FACTORS[name]
        if name in ("window", "negative"):
            return trial.suggest_int(name, max(1, start // factor), start * factor, log=True)
        start = start or _LIGHT_SAMPLE
        highest = min(start * factor, 0.9) if name == "sample" else start * factor
        return float(f"{trial.suggest_float(name, start / factor, highest, log=True):.2g}")

    def work(self, settings: Settings, counts: np.ndarray) -> float:
        """Estimate an epoch's time, in a unit that the trials so far give the length of."""
        window, sample, negative = (
            settings.get(name, getattr(self._model, name))
            for name in ("window", "sample", "negative")
        )
        skip_gram = not settings["dm"] if "dm" in settings else settings.get("sg", self._model.sg)
        kept = (survival(counts, sample or 0) * counts).sum() / max(1, counts.sum())
        # Skip-gram predicts from each neighbour, and CBOW once from their mean.
        return (kept + 0.05) * (negative + 3) * (window + 3 if skip_gram else window / 3 + 3)
