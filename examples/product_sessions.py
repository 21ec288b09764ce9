"""Recommend products from shopping sessions: a session is a sentence, and a product is a word."""

import random

from w2v import Word2Vec

AISLES = {
    "camping": ["tent", "stove", "lantern", "compass", "rucksack", "flask"],
    "baking": ["flour", "yeast", "whisk", "sugar", "sieve", "apron"],
    "cycling": ["helmet", "pump", "saddle", "chain", "bell", "tyre"],
    "office": ["stapler", "paper", "pen", "folder", "ink", "ruler"],
}
CATALOGUE = [product for aisle in AISLES.values() for product in aisle]


class Sessions:
    """Any iterable of lists is a corpus. A real one would read a log or a database."""

    def __iter__(self):
        rng = random.Random(0)
        for _ in range(5000):
            aisle = rng.choice(list(AISLES.values()))
            yield [*rng.sample(aisle, rng.randint(2, 5)), rng.choice(CATALOGUE)]


model = Word2Vec(
    Sessions(),
    cache_corpus=True,  # Read the sessions once, and not in every epoch.
    sg=1,
    vector_size=16,
    window=10,  # The whole session is the context,
    shrink_windows=False,  # whatever its order.
    sample=0,  # In so small a catalogue, every product would be thinned out as frequent.
)

for basket in [["tent"], ["flour", "whisk"]]:
    suggestions = model.wv.most_similar(basket, topn=3)
    print(f"with {' and '.join(basket)}:", *(product for product, _ in suggestions))
