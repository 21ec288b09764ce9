"""Simulate a corpus with as many words as wanted, to train vectors that have structure."""

import numpy as np

import w2v


def topical_texts(words, length=20):
    """Return a text for each word. A word is in three topics, and a text mixes one word's topics.

    Two of a word's topics are in the same field. Within a topic, frequencies follow Zipf's law.
    """
    generator = np.random.default_rng(0)
    count = max(1, words // 10_000) * 50
    first, second, third = generator.integers(0, count, (3, words))
    topics = np.stack([first, first // 50 * 50 + second % 50, third], 1)
    members = np.argsort(topics.ravel(), kind="stable") // 3
    sizes = np.bincount(topics.ravel(), minlength=count)
    drawn = np.take_along_axis(topics, generator.choice(3, (words, length), p=[0.6, 0.3, 0.1]), 1)
    ranks = (sizes[drawn] ** generator.random(drawn.shape)).astype(int) - 1
    texts = members[(np.cumsum(sizes) - sizes)[drawn] + ranks]
    texts[:, length // 2] = np.arange(words)
    return texts


def trained_vectors(words, size):
    texts = topical_texts(words)
    return w2v.Word2Vec(texts, vector_size=size, sg=1, epochs=3, alpha=0.05, min_count=1).wv
