"""The reference that the kernels are held to: training in NumPy and float64, word by word.

It shares with the extension only the order of the words and how random numbers are addressed. Every
row moves in place and at once. Negatives are uniform here; their distribution has its own test.
"""

import math
from dataclasses import dataclass, field

import numpy as np

MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15
MIN_CURSOR_TOKENS, MAX_OPEN_SETS, MAX_STRATA_BITS = 16, 16, 11


def random_at(key, counter):
    z = (key + counter * GOLDEN) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


def draw(key, at, size):
    """Return draw number `at` of a stratified sample of `size` equally likely words."""
    bits = min(MAX_STRATA_BITS, max(1, (size - 1).bit_length()))
    order = random_at(~key & MASK, at >> bits)
    stratum = (at * (order | 1) + (order >> 16)) % 2**bits
    stratum ^= stratum >> (bits + 1) // 2
    stratum = (stratum * (order >> 32 | 1) + (order >> 48)) % 2**bits
    return (stratum << 64 - bits | random_at(key, at) >> bits) * size >> 64


@dataclass
class Reference:
    weights: dict
    keep: np.ndarray
    paths: list
    combine: str
    window: int
    shrink_windows: bool
    negative: int
    tile_inputs: int
    cursors: int
    reuse: int
    spacing: int
    subword_lists: list | None = None
    scales: list | None = None
    padding: int = 0
    multipliers: dict = field(default_factory=dict)
    frozen_outputs: bool = False
    loss: float = 0.0
    trained_pairs: int = 0

    def train(self, texts, tags, key, pool_key, first_rate, last_rate):
        positions = iter(range(sum(map(len, texts))))
        drawn = [[(word, random_at(key, next(positions))) for word in text] for text in texts]
        kept = [[(w, r) for w, r in text if w >= 0 and r >> 32 <= self.keep[w]] for text in drawn]
        entries = [(number, at) for number, text in enumerate(kept) for at in range(len(text))]
        max_radius, total = min(self.window, max(map(len, texts)) - 1), len(entries)
        count = max(1, min(self.cursors, total // (MIN_CURSOR_TOKENS + 2 * max_radius)))
        cursors = [entries[total * i // count : total * (i + 1) // count] for i in range(count)]
        self.pool_key, self.first_set, self.open_sets, done = pool_key, 0, 0, 0
        for step in range(len(cursors[-1])):
            rate = first_rate + (last_rate - first_rate) * done / total
            previous = []
            for cursor in cursors:
                number, at = cursor[min(step, len(cursor) - 1)]
                if step < len(cursor):
                    if any(a == b for a, b in zip(previous, tags[number], strict=False)):
                        self.close_sets()
                    words = [word for word, _ in kept[number]]
                    inputs = [[("documents", tag, 1)] for tag in tags[number]]
                    inputs += map(self.parts, self.context(words, at, kept[number][at][1]))
                    self.predict(inputs, words[at], rate)
                    done += 1
                previous = tags[number]
            self.close_sets()
        return total

    def parts(self, word):
        """Return the rows of a word, each with its factor for the word's gradient."""
        if not self.subword_lists:
            return [("words", word, 1)]
        own, *scales = self.scales[word]
        subwords = zip(self.subword_lists[word], scales, strict=True)
        return [("words", word, own), *(("subwords", row, scale) for row, scale in subwords)]

    def context(self, words, at, random):
        if self.combine == "CONCATENATE":
            around = [i for i in range(at - self.window, at + self.window + 1) if i != at]
            return [words[i] if 0 <= i < len(words) else self.padding for i in around]
        radius = self.window - self.shrink_windows * ((random & 0xFFFFFFFF) * self.window >> 32)
        return words[max(0, at - radius) : at] + words[at + 1 : at + 1 + radius]

    def predict(self, inputs, word, rate):
        """Each input is a list of rows, and stands for their mean."""
        if not inputs:
            return
        rows = [entry for parts in inputs for entry in parts]
        if self.combine == "EACH":
            size = math.ceil(len(inputs) / math.ceil(len(inputs) / self.tile_inputs))
            for tile, start in enumerate(range(0, len(inputs), size)):
                group = inputs[start : start + size]
                hidden = np.array([self.rows(parts).mean(axis=0) for parts in group])
                for parts, error in zip(group, self.learn(hidden, word, rate, tile), strict=True):
                    self.move(parts, [error] * len(parts))
        elif self.combine == "CONCATENATE":
            error = self.learn(self.rows(rows).reshape(1, -1), word, rate)
            self.move(rows, error.reshape(len(rows), -1))
        else:
            mean = self.combine == "MEAN"
            hidden = self.rows(rows).sum(axis=0, keepdims=True) / (len(rows) if mean else 1)
            error = self.learn(hidden, word, rate) / (1 if mean else len(rows))
            self.move(rows, error.repeat(len(rows), axis=0))

    def rows(self, entries):
        return np.array([self.weights[name][row] for name, row, _ in entries])

    def move(self, entries, changes):
        for (name, row, scale), change in zip(entries, changes, strict=True):
            multipliers = self.multipliers.get(name, [1])
            self.weights[name][row] += multipliers[row % len(multipliers)] * scale * change

    def learn(self, hidden, word, rate, tile=0):
        self.trained_pairs += len(hidden)
        outputs = [(("nodes", node, 1), label) for node, label in self.paths[word]]
        if self.negative:
            noise = [other for other in self.negatives(tile) if other != word]
            outputs += [(("targets", other, 1), other == word) for other in (word, *noise)]
        entries, labels = zip(*outputs, strict=True)
        rows = self.rows(entries)
        scores = hidden @ rows.T
        self.loss += np.logaddexp(0, np.where(labels, -scores, scores)).sum()
        gradients = rate * (np.array(labels) - 1 / (1 + np.exp(-scores)))
        if not self.frozen_outputs:
            self.move(entries, gradients.T @ hidden)
        return gradients @ rows

    def negatives(self, tile):
        number = tile % (MAX_OPEN_SETS if self.cursors > 1 else 1)
        if tile and number == 0:
            self.close_sets()
        self.open_sets = max(self.open_sets, number + 1)
        width = math.ceil(self.negative / self.reuse)
        entries = [
            (self.first_set + number + j // width * self.spacing) * width + j % width
            for j in range(self.negative)
        ]
        return [draw(self.pool_key, entry, len(self.keep)) for entry in entries]

    def close_sets(self):
        self.first_set, self.open_sets = self.first_set + self.open_sets, 0
