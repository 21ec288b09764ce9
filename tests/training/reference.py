"""Training in plain NumPy and float64, one word at a time: what the kernels are held to.

Only the way that random numbers are addressed is shared with the extension. Negatives are drawn
uniformly here; their distribution has a test of its own.
"""

import math
from dataclasses import dataclass, field

import numpy as np

MASK = 2**64 - 1


def random_at(key, counter):
    z = (key + counter * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


@dataclass
class Reference:
    weights: dict
    keep: np.ndarray
    paths: list
    combine: str
    window: int
    shrink_windows: bool
    negative: int
    group: int
    reuse: int
    spacing: int
    padding: int = 0
    locks: dict = field(default_factory=dict)
    frozen_outputs: bool = False
    loss: float = 0.0

    def train(self, texts, tags, key, pool_key, first_rate, last_rate):
        positions = iter(range(sum(map(len, texts))))
        drawn = [[(word, random_at(key, next(positions))) for word in text] for text in texts]
        kept = [[(w, r) for w, r in text if w >= 0 and r >> 32 <= self.keep[w]] for text in drawn]
        total = sum(map(len, kept))
        rates = iter(np.linspace(first_rate, last_rate, total, endpoint=False))
        self.pool_key, self.tiles = pool_key, 0
        for text, own_tags in zip(kept, tags, strict=True):
            words = [word for word, _ in text]
            for at, (word, random) in enumerate(text):
                inputs = [("documents", tag) for tag in own_tags]
                inputs += [("words", row) for row in self.context(words, at, random)]
                self.predict(inputs, word, next(rates))
        return total

    def context(self, words, at, random):
        if self.combine == "CONCATENATE":
            around = [i for i in range(at - self.window, at + self.window + 1) if i != at]
            return [words[i] if 0 <= i < len(words) else self.padding for i in around]
        radius = self.window - self.shrink_windows * ((random & 0xFFFFFFFF) * self.window >> 32)
        return words[max(0, at - radius) : at] + words[at + 1 : at + 1 + radius]

    def predict(self, inputs, word, rate):
        if not inputs:
            return
        if self.combine == "EACH":
            size = math.ceil(len(inputs) / math.ceil(len(inputs) / self.group))
            for start in range(0, len(inputs), size):
                group = inputs[start : start + size]
                self.move(group, self.learn(self.rows(group), word, rate))
        elif self.combine == "CONCATENATE":
            error = self.learn(self.rows(inputs).reshape(1, -1), word, rate)
            self.move(inputs, error.reshape(len(inputs), -1))
        else:
            mean = self.combine == "MEAN"
            hidden = self.rows(inputs).sum(axis=0, keepdims=True) / (len(inputs) if mean else 1)
            error = self.learn(hidden, word, rate) / (1 if mean else len(inputs))
            self.move(inputs, error.repeat(len(inputs), axis=0))

    def rows(self, places):
        return np.array([self.weights[name][row] for name, row in places])

    def move(self, places, changes):
        for (name, row), change in zip(places, changes, strict=True):
            locks = self.locks.get(name, [1])
            self.weights[name][row] += locks[row % len(locks)] * change

    def learn(self, hidden, word, rate):
        outputs = [(("nodes", node), label) for node, label in self.paths[word]]
        if self.negative:
            noise = [other for other in self.negatives() if other != word]
            outputs += [(("targets", word), 1)] + [(("targets", other), 0) for other in noise]
        places, labels = zip(*outputs, strict=True)
        rows = self.rows(places)
        scores = hidden @ rows.T
        self.loss += np.logaddexp(0, np.where(labels, -scores, scores)).sum()
        gradients = rate * (np.array(labels) - 1 / (1 + np.exp(-scores)))
        if not self.frozen_outputs:
            self.move(places, gradients.T @ hidden)
        return gradients @ rows

    def negatives(self):
        width = math.ceil(self.negative / self.reuse)
        places = [
            (self.tiles + j // width * self.spacing) * width + j % width
            for j in range(self.negative)
        ]
        self.tiles += 1
        return [random_at(self.pool_key, place) * len(self.keep) >> 64 for place in places]
