"""Time vector files, queries and evaluation beside gensim, and check that the answers agree.

    python bench/vectors.py [TASK ...] [--rows N] [--size N] [--analogies FILE]

The vectors are random, since none of these times depends on their meaning. The analogy questions
are the ones that gensim installs, unless --analogies names others.

The task "index" runs only when named, and is timed beside w2v's exact search. It needs trained
vectors: those in the file --vectors, or else --rows of them from a simulated corpus.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gensim
import numpy as np
from topics import trained_vectors

import w2v

# The least speed-up over gensim that each task should show; 0 where there is no target.
BARS = {
    "save-text": 8,
    "load-text": 8,
    "save-binary": 0,
    "load-binary": 3,
    "npz": 0,
    "parquet": 0,
    "csv": 0,
    "means": 10,
    "ids": 0,
    "analogies": 10,
    "batch": 10,
    "single": 1,
    "among": 0,
    "recommend": 0,
}


def build(library: Any, keys: list[str], size: int) -> Any:
    table = library.KeyedVectors(size)
    vectors = np.random.default_rng(1).standard_normal((len(keys), size), np.float32)
    table.add_vectors(keys, vectors / 4)
    return table


def sample_questions(source: Path, count: int, target: Path) -> list[str]:
    """Write `count` of the questions, evenly spread (0 for all), and return the file's words."""
    lines = source.read_text(encoding="utf-8").splitlines()
    questions = [line for line in lines if not line.startswith(":")]
    step = max(1, len(questions) // count) if count else 1
    target.write_text("\n".join([": all", *questions[::step]]), encoding="utf-8")
    return sorted({word.lower() for line in questions for word in line.split()})


def round_trip(kind: str, table: Any, path: str) -> Any:
    """Write the vectors and read them back: in gensim, by its nearest format."""
    if hasattr(table, "export"):
        table.export(path, kind)
        return w2v.load(path)
    table.save_word2vec_format(path, binary=kind != "csv")
    return type(table).load_word2vec_format(path, binary=kind != "csv")


def text_task(name: str, table: Any) -> tuple[Callable[[], Any], Callable]:
    """Average or encode 10,000 texts of 50 words, drawn by Zipf's law: in gensim, by a loop."""
    rows = len(table) ** np.random.default_rng(1).random((10_000, 50)) - 1
    keys, index = table.index_to_key, table.key_to_index
    texts = [" ".join(keys[row] for row in text).split() for text in rows.astype(int).tolist()]
    if hasattr(table, "mean_vectors"):
        call = partial(table.mean_vectors if name == "means" else table.encode_texts, texts)
    else:

        def ids(text: list[str]) -> list[int]:
            return [index.get(word, -1) + 2 for word in text]

        def call() -> np.ndarray:
            return np.array(list(map(table.get_mean_vector if name == "means" else ids, texts)))

    return call, lambda matrix: matrix.argmax(axis=1).tolist()


def recommend_task(table: Any) -> tuple[Callable[[], Any], Callable]:
    """Rank the next items of 1,000 histories: in gensim, by a loop over predict_output_word."""
    library = w2v if isinstance(table, w2v.KeyedVectors) else gensim.models
    # With equal counts and equal weights for a history's items, the two rank alike.
    model = library.Word2Vec(vector_size=table.vector_size, shrink_windows=False)
    model.build_vocab_from_freq(dict.fromkeys(table.index_to_key, 5))
    model.wv.vectors = table[model.wv.index_to_key]
    model.syn1neg = np.roll(model.wv.vectors, 1, axis=1)
    draw = random.Random(1)
    histories = [draw.sample(table.index_to_key, 5) for _ in range(1000)]

    def call() -> list:
        if library is w2v:
            return model.recommend(histories, exclude_seen=False)
        return list(map(model.predict_output_word, histories))

    return call, lambda answers: [answer[0][0] for answer in answers]


def make_task(name: str, table: Any, folder: Path) -> tuple[Callable[[], Any], Callable]:
    """Return the call to time, and a function that turns its result into something to compare."""
    binary = name.endswith("binary")
    path = str(folder / "vectors")
    if name.startswith("save"):
        return (
            lambda: table.save_word2vec_format(path, binary=binary),
            lambda _: (
                type(table).load_word2vec_format(path, binary=binary, limit=999).vectors.tolist()
            ),
        )
    if name.startswith("load"):
        as_w2v(table).save_word2vec_format(path, binary=binary)
        return (
            lambda: type(table).load_word2vec_format(path, binary=binary),
            lambda loaded: (loaded.index_to_key, loaded.vectors.tobytes()),
        )
    if name in ("npz", "parquet", "csv"):
        return partial(round_trip, name, table, path), lambda loaded: loaded.vectors.tobytes()
    if name in ("means", "ids"):
        return text_task(name, table)
    if name == "recommend":
        return recommend_task(table)
    if name == "analogies":
        return lambda: table.evaluate_word_analogies(str(folder / "questions")), lambda found: found
    words = table.index_to_key[: 1000 if name == "batch" else 200]

    some = table.index_to_key[::100]

    def query() -> list:
        if name == "among" and hasattr(table, "build_index"):
            return [table.most_similar(table[word], among=some) for word in words]
        if name == "among":
            return [[(some[table.distances(word, some).argmin()], 0)] for word in words]
        if name == "batch" and hasattr(table, "most_similar_batch"):
            return table.most_similar_batch(words)
        return [table.most_similar(word) for word in words]

    return query, lambda answers: [answer[0][0] for answer in answers]


def as_w2v(table: Any) -> w2v.KeyedVectors:
    twin = w2v.KeyedVectors(table.vector_size)
    vars(twin).update(vars(table))
    return twin


def measure(name: str, table: Any, folder: Path, runs: int) -> tuple[float, Any]:
    call, summarise = make_task(name, table, folder)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), summarise(result)


def measure_index(table: w2v.KeyedVectors) -> bool:
    """Print the index's recall and speed, and return whether it missed a bar."""
    start = time.perf_counter()
    index = table.build_index()
    print(f"{index} built in {time.perf_counter() - start:.1f} s")
    keys, missed = table.index_to_key, False
    samples = {"random": random.Random(1).sample(keys, 300), "commonest": keys[:1000:5]}
    for name, words in samples.items():
        times, answers = [], []
        for indexer in (None, index):
            start = time.perf_counter()
            answers.append([table.most_similar(word, indexer=indexer) for word in words])
            times.append(1000 * (time.perf_counter() - start) / len(words))
        shared = [len(dict(a).keys() & dict(b).keys()) for a, b in zip(*answers, strict=True)]
        recall, ratio = np.mean(shared) / 10, times[0] / times[1]
        print(
            f"{name} keys: recall@10 {recall:.3f}, {times[1]:.2f} ms against {times[0]:.2f} ms "
            f"exact, {ratio:.1f}x"
        )
        missed |= recall < 0.95 or (len(keys) >= 10**6 and ratio < 20)
    return bool(missed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of: {' '.join(BARS)} index")
    parser.add_argument("--vectors", help="a file of trained vectors, for the index")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    installed = Path(gensim.__file__).parent / "test" / "test_data" / "questions-words.txt"
    parser.add_argument("--analogies", type=Path, default=installed)
    parser.add_argument("--questions", type=int, default=0, help="about how many to ask")
    options = parser.parse_args()
    if unknown := set(options.tasks) - {*BARS, "index"}:
        parser.error(f"no such task: {' '.join(unknown)}")

    failed = False
    if "index" in options.tasks:
        if options.vectors:
            trained = w2v.load(options.vectors)
        else:
            trained = trained_vectors(options.rows, options.size)
        failed = measure_index(getattr(trained, "wv", trained))
        options.tasks.remove("index")
        if not options.tasks:
            return failed
    print(f"{options.rows:,} x {options.size}; gensim {gensim.__version__}")
    print(f"{'task':12} {'gensim s':>9} {'w2v s':>8} {'ratio':>7} {'bar':>4}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keys = sample_questions(options.analogies, options.questions, folder / "questions")
        keys += [f"word{number}" for number in range(options.rows - len(keys))]
        random.Random(1).shuffle(keys)
        tables = [build(library, keys, options.size) for library in (gensim.models, w2v)]
        for task in options.tasks or BARS:
            (theirs, expected), (ours, found) = (
                measure(task, table, folder, options.runs) for table in tables
            )
            ratio, bar = theirs / ours, BARS[task]
            note = "ANSWERS DIFFER" if found != expected else "BELOW THE BAR" if ratio < bar else ""
            print(f"{task:12} {theirs:9.3f} {ours:8.3f} {ratio:6.1f}x {bar or '':>4} {note}")
            failed |= bool(note)
    return failed


if __name__ == "__main__":
    sys.exit(main())
