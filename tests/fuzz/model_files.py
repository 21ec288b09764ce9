"""Fuzz `load` with atheris (pip install atheris; gensim writes some of the seeds).

    python tests/fuzz/model_files.py TARGET [libFuzzer's options, such as -max_total_time=600]

TARGET is `container` (whole native files), `state` (their JSON, under right checksums), `pickle`
(gensim's files), `side` (their .npy files) or `facebook` (fastText's .bin). A finding is a crash, a
hang, a large allocation, an error of an undocumented type, or a file that loads and then cannot be
saved and loaded again. Progress is kept in build/fuzz/, so runs add up.
"""

import copy
import io
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS.parent))

with atheris.instrument_imports(include=["w2v"]):
    from w2v._formats.gensim import files as gensim_files  # noqa: F401
    from w2v._formats.native import (
        container,
        encode,
    )
    from w2v.models import fasttext
    from w2v.utils import SaveLoad

from tests.formats.saved import every_kind_of_value, from_bytes, to_bytes  # noqa: E402


def check(source):
    try:
        loaded = SaveLoad.load(source)
    except (ValueError, OSError, MemoryError):
        return
    from_bytes(to_bytes(loaded))


def container_target(_):
    seeds = [path.read_bytes() for path in (TESTS / "formats" / "version1").glob("*.w2v")]
    return [to_bytes(every_kind_of_value()), *seeds], lambda data: check(io.BytesIO(data))


def state_target(_):
    tensors = encode.encode(every_kind_of_value(), frozenset())

    def run(data):
        file = io.BytesIO()
        container.write_tensors(file, {**tensors, encode.STATE: np.frombuffer(data, np.uint8)})
        file.seek(0)
        check(file)

    return [tensors[encode.STATE].tobytes()], run


def places(node):
    """Yield every (container, key) of a JSON tree."""
    for key in range(len(node)) if type(node) is list else node if type(node) is dict else ():
        yield node, key
        yield from places(node[key])


def mutate_tree(data, max_size, seed):
    """Move values about in JSON, which changing its bytes would nearly always just break."""
    rng = random.Random(seed)
    try:
        tree = json.loads(data.decode("utf-8", "surrogatepass"))
        (holder, key), (source, other) = rng.sample(list(places(tree)), 2)
    except (ValueError, RecursionError):
        return atheris.Mutate(data, max_size)
    text = atheris.Mutate(str(holder[key]).encode("ascii", "replace")[:30] or b"0", 40)
    odd = rng.choice([-1, 0, 10**9, 2**63, 0.5, None, [], {}, [10**6] * 2, "O", "V0", "U999999999"])
    holder[key] = rng.choice([copy.deepcopy(source[other]), text.decode("latin-1"), odd])
    return json.dumps(tree, separators=(",", ":")).encode()[:max_size]


def gensim_objects():
    from gensim.models import Phrases, Word2Vec

    model = Word2Vec(vector_size=2, min_count=1, hs=1)
    model.build_vocab([["a", "b", np.int64(30), (1, b"c")]])
    phrases = Phrases([["a", "b"]] * 3, min_count=1, threshold=0.1)
    objects = [model, model.wv, phrases, phrases.freeze()]
    for value in objects:
        value.lifecycle_events = None
    return objects


def pickle_target(_):
    seeds = [to_bytes(value, pickle_protocol=n) for value in gensim_objects() for n in (2, 4, 5)]
    return seeds, lambda data: check(io.BytesIO(data))


def side_target(folder):
    main, side = folder / "kv", folder / "kv.vectors.npy"
    gensim_objects()[1].save(str(main), separately=["vectors"])

    def run(data):
        side.write_bytes(data)
        check(main)

    return [side.read_bytes()], run


def facebook_target(folder):
    seeds = []
    for settings in ({}, {"hs": 1}, {"max_n": 0}):
        model = fasttext.FastText([["a", "bé", "</s>"]] * 5, vector_size=1, bucket=3, **settings)
        fasttext.save_facebook_model(model, file := io.BytesIO())
        seeds.append(file.getvalue())

    def run(data):
        (path := folder / "model.bin").write_bytes(data)
        for load in (fasttext.load_facebook_model, fasttext.load_facebook_vectors):
            for source, mmap in ((io.BytesIO(data), None), (path, "r")):
                try:
                    loaded = load(source, mmap=mmap)
                except (ValueError, NotImplementedError, MemoryError) as error:
                    assert isinstance(error, MemoryError) or "cannot load" in str(error)
                    continue
                vectors = getattr(loaded, "wv", loaded)
                vectors.get_sentence_vector(["unseen", *vectors.index_to_key])
                from_bytes(to_bytes(loaded))
                if len(vectors):
                    fasttext.save_facebook_model(loaded, again := io.BytesIO())
                    load(io.BytesIO(again.getvalue()))

    return seeds, run


def main():
    name, *options = sys.argv[1:] or sys.exit(__doc__)
    warnings.simplefilter("ignore")
    progress = TESTS.parent / "build" / "fuzz" / name
    progress.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        seeds, run = globals()[f"{name}_target"](Path(folder))
        for number, seed in enumerate(seeds):
            (progress / f"seed{number}").write_bytes(seed)
        limits = [
            "-timeout=10",
            "-max_len=20000",
            "-rss_limit_mb=1500",
            f"-artifact_prefix={progress}-",
        ]
        mutator = {"custom_mutator": mutate_tree} if name == "state" else {}
        atheris.Setup([sys.argv[0], str(progress), *limits, *options], run, **mutator)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
