"""Time training from tables beside corpus_file, and Events beside pandas on a simulated log.

python bench/tables.py [text] [events] [--corpus FILE] [--epochs 5] [--events 10000000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from corpus import default_corpus
from pyarrow import compute, parquet
from trial import timed

from w2v import Events, TextColumn, Word2Vec


def seconds_and_result(function, *arguments, **keywords):
    result, figures = timed(function, *arguments, **keywords)
    return figures["seconds"], result


def text(options, folder):
    path = options.corpus or default_corpus()
    frame = pd.DataFrame({"text": Path(path).read_text("utf-8").splitlines()})
    frame.to_parquet(folder / "strings.parquet")
    frame.to_csv(folder / "strings.csv")
    frame.to_json(folder / "strings.jsonl", orient="records", lines=True)
    lists = compute.ascii_split_whitespace(pa.array(frame.text))
    parquet.write_table(pa.table({"text": lists}), folder / "lists.parquet")
    corpora = {"corpus_file": {"corpus_file": path}}
    tables = {"data frame": frame} | {file.name: file for file in sorted(folder.iterdir())}
    corpora |= {name: {"sentences": TextColumn(table, "text")} for name, table in tables.items()}
    best, keys = dict.fromkeys(corpora, np.inf), None
    for _ in range(options.repeats):
        for name, corpus in corpora.items():
            seconds, model = seconds_and_result(Word2Vec, **corpus, epochs=options.epochs)
            best[name], keys = min(best[name], seconds), keys or model.wv.index_to_key
            if model.wv.index_to_key != keys:
                raise SystemExit(f"{name} gives another vocabulary than corpus_file")
    for name, seconds in best.items():
        print(f"{name:18}{seconds:6.2f}s{seconds / best['corpus_file']:6.2f}x")


def by_pandas(log):
    return log.sort_values("time", kind="stable").groupby("user")["item"].agg(list).tolist()


def events(options, folder):
    random, count = np.random.default_rng(0), options.events
    numbers = pd.DataFrame(
        {
            "user": random.integers(0, options.users, count),
            "item": (random.random(count) ** 3 * 50_000).astype(np.int64),
            "time": pd.to_datetime(random.integers(0, 365 * 86400, count), unit="s"),
        }
    )
    print(f"{'ids':10}{'pandas':>8}{'grouped':>16}{'and as lists':>16}")
    for name, kind in ("integers", "int64"), ("strings", "str"):
        log = numbers.astype({"user": kind, "item": kind})
        theirs, texts = seconds_and_result(by_pandas, log)
        expected = sorted(map(hash, map(tuple, texts)))
        del texts
        grouped = Events(log, by="user", item="item", order="time")
        ours, _ = seconds_and_result(len, grouped)
        listing, texts = seconds_and_result(grouped.histories)
        if sorted(map(hash, map(tuple, texts))) != expected:
            raise SystemExit("the texts differ from those of pandas")
        del texts
        cells = (f"{seconds:8.2f}s{theirs / seconds:6.1f}x" for seconds in (ours, ours + listing))
        print(f"{name:10}{theirs:7.2f}s", *cells, sep="")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["text", "events"])
    parser.add_argument("--corpus")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--users", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            {"text": text, "events": events}[part](options, Path(folder))


if __name__ == "__main__":
    main()
