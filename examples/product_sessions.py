"""Recommend products from a log of clicks. It needs the `tables` extra."""

import random

import pyarrow

from w2v import Events, Word2Vec

AISLES = {
    "camping": ["tent", "stove", "lantern", "compass", "rucksack", "flask"],
    "baking": ["flour", "yeast", "whisk", "sugar", "sieve", "apron"],
    "cycling": ["helmet", "pump", "saddle", "chain", "bell", "tyre"],
    "office": ["stapler", "paper", "pen", "folder", "ink", "ruler"],
}
CATALOGUE = [product for aisle in AISLES.values() for product in aisle]

rng, clicks = random.Random(0), []
for hour in range(5000):  # Each hour someone browses one aisle, and strays once.
    user, aisle = rng.randrange(300), rng.choice(list(AISLES.values()))
    for minute, product in enumerate([*rng.sample(aisle, 4), rng.choice(CATALOGUE)]):
        clicks.append({"user": user, "product": product, "minute": 60 * hour + minute})
log = pyarrow.Table.from_pylist(clicks)  # A data frame, or "clicks.csv", would do as well.

sessions = Events(log, by="user", item="product", order="minute", gap=30)
# In so small a catalogue, every product would be thinned out as frequent without sample=0.
model = Word2Vec(sessions, sg=1, vector_size=16, sample=0)

baskets = [["tent"], ["flour", "whisk"]]
for basket, suggestions in zip(baskets, model.recommend(baskets, topn=3), strict=True):
    print(f"with {' and '.join(basket)}:", *(product for product, _ in suggestions))
