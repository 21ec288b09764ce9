"""The settings that are searched, where the search starts, and what a choice will cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v.vocab.sampling import survival

Settings = dict[str, Any]

#: The least and the most of each. All but the exponent are searched by their logarithm.
_RANGES: dict[str, tuple[float, float]] = {
    "alpha": (0.005, 0.15),
    "window": (2, 15),
    "sample": (1e-5, 1e-2),
    "negative": (3, 20),
    "ns_exponent": (-0.5, 1.0),
    "p": (0.25, 4.0),
    "q": (0.25, 4.0),
}
MOST_EPOCHS = 200
#: Tried after the defaults, since a short search cannot afford to find them by chance.
_STARTS: list[Settings] = [
    {"sg": 1, "alpha": 0.05, "sample": 1e-4, "epochs": 15},  # fastText's rate and subsampling
    # For items, long runs with narrow windows (Caselles-Dupre et al., 2018).
    {"sg": 1, "window": 3, "sample": 1e-4, "epochs": 100},
]


class Space:
    """The settings of an untrained `model` that are not `fixed`."""

    def __init__(self, model: Any, fixed: Mapping[str, Any]) -> None:
        self._model = model
        self._switch = "dm" if model._tagged else "sg"
        names = [self._switch, *(name for name in _RANGES if hasattr(model, name)), "epochs"]
        idle = () if model.negative else ("negative", "ns_exponent")
        if getattr(model, "dm_concat", 0):  # PV-DBOW would be another model altogether.
            idle += ("dm",)  # type: ignore[assignment]
        self.defaults = {n: getattr(model, n) for n in names if n not in fixed and n not in idle}
        if self._switch in self.defaults:
            self.defaults[self._switch] = int(self.defaults[self._switch])

    def starts(self) -> list[Settings]:
        """Return the first trials: the defaults, and then settings that are known to do well."""
        starts = [self.defaults]
        for start in _STARTS:
            start = {**start, "dm": 1 - start["sg"]}
            start = {name: start.get(name, value) for name, value in self.defaults.items()}
            starts += [] if start in starts else [start]
        return starts

    def suggest(self, trial: Any) -> Settings:
        """Have Optuna choose all but the epochs, to two digits, which are easy to type again."""
        settings: Settings = {}
        for name in self.defaults:
            if name == self._switch:
                settings[name] = trial.suggest_categorical(name, [0, 1])
            elif name != "epochs":
                low, high = _RANGES[name]
                choose = trial.suggest_int if isinstance(low, int) else trial.suggest_float
                value = choose(name, low, high, log=low > 0)
                settings[name] = value if isinstance(low, int) else float(f"{value:.2g}")
        return settings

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
