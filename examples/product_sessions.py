"""Recommend products from a log of clicks. It needs the `tables` extra."""

import random

import pyarrow

import w2v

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

sessions = w2v.Events(log, by="user", item="product", order="minute", gap=30)
model = w2v.train(sessions, vector_size=16)

baskets = [["tent"], ["flour", "whisk"]]
for basket, suggestions in zip(baskets, model.recommend(baskets, topn=3), strict=True):
    print(f"with {' and '.join(basket)}:", *(product for product, _ in suggestions))
