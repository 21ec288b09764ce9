import numpy as np
import pytest

from w2v import KeyedVectors

WORDS = [f"w{number}" for number in range(700)] + ["W1", "W2", "Paris", "é"]


def filled(kind):
    table = kind(19)
    generator = np.random.default_rng(0)
    lengths = generator.uniform(0.1, 5, (len(WORDS), 1))
    table.add_vectors(WORDS, generator.normal(size=(len(WORDS), 19)) * lengths)
    for word in WORDS:
        table.set_vecattr(word, "count", int(generator.integers(1, 40)))
    return table


@pytest.fixture
def ours():
    return filled(KeyedVectors)


@pytest.fixture
def theirs():
    return filled(pytest.importorskip("gensim.models").KeyedVectors)


@pytest.fixture
def write(tmp_path):
    def write(content, name="file"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
