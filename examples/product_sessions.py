"""Recommend products from a log of purchases. It needs the `tables` extra."""

from pathlib import Path

import w2v

# A data frame or a Parquet file would do as well. A pause of 30 minutes starts a new session.
log = Path(__file__).parent / "data" / "purchases.csv"
sessions = w2v.Events(log, by="user", item="item", order="time", gap=30 * 60)
model = w2v.train(sessions)

baskets = [["tent"], ["flour"]]
for basket, suggestions in zip(baskets, model.recommend(baskets, topn=3), strict=True):
    print(f"with {' and '.join(basket)}:", *(product for product, _ in suggestions))
