"""Find the words whose use changed between two periods, and check the change against noise.

The later period is made up here: it is half of the sample, with "apple" used as an instrument.
"""

import random
from pathlib import Path

import numpy as np

import w2v

lines = Path(__file__).with_name("sample.txt").read_text(encoding="utf-8").splitlines()
earlier = [line.split() for line in lines[::2]]
later = [line.replace("harp", "apple").split() for line in lines[1::2] if "apple" not in line]


def aligned(first, second, seed):
    """Train on each corpus alone, so that neither learns from the other, and align the two."""
    old, new = (w2v.train(texts, vector_size=16, seed=seed).wv for texts in (first, second))
    return old, new.aligned_to(old)


def changes(old, new):
    """Return the cosine distance between each shared word's two vectors."""
    shared = (word for word in old.index_to_key if word in new)
    return {word: 1 - old.get_vector(word, True) @ new.get_vector(word, True) for word in shared}


real, control = [], []
for seed in range(3):
    old, new = aligned(earlier, later, seed)
    real.append(changes(old, new))
    # With the periods shuffled together, any change is noise (Dubossarsky et al., 2017).
    mixed = random.Random(seed).sample(earlier + later, len(earlier) + len(later))
    control.append(changes(*aligned(mixed[: len(earlier)], mixed[len(earlier) :], seed)))

word = max(real[0], key=lambda word: np.mean([run[word] for run in real]))
print("changed most:", word)
for label, runs in ("its change", real), ("in the control", control):
    distances = [run[word] for run in runs]
    print(f"{label}: {np.mean(distances):.2f} with a spread of {np.std(distances):.2f} over seeds")
near = old.similar_by_vector(new[word], topn=3)
print("earlier words near its later sense:", *(other for other, _ in near))
