"""Time the first answer from a large .bin of fastText's: mapped, read whole, and by gensim.

    python bench/mapped.py [--words N] [--bucket N] [--size N]

The file is generated in the temporary folder, and is 2 GB by default. Each reader runs in a new
process, after the file is dropped from the page cache. Needs Linux.
"""

import argparse
import importlib
import os
import resource
import string
import tempfile
import time
from pathlib import Path

import numpy as np
from trial import in_new_process

READERS = {"w2v, mapped": ("w2v", {"mmap": "r"}), "w2v": ("w2v", {}), "gensim": ("gensim", {})}


def generate(path, options):
    from w2v.models.fasttext import FastText, save_facebook_model

    letters = np.random.default_rng(1).choice(list(string.ascii_lowercase), (options.words, 8))
    model = FastText(vector_size=options.size, bucket=options.bucket)
    model.build_vocab_from_freq(dict.fromkeys(map("".join, letters), 5))
    save_facebook_model(model, path)


def first_answer(path, package, arguments):
    load = importlib.import_module(f"{package}.models.fasttext").load_facebook_vectors
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    blocks, start = resource.getrusage(resource.RUSAGE_SELF).ru_inblock, time.perf_counter()
    wv = load(path, **arguments)
    answer = wv[[wv.index_to_key[-1], "misspeled"]]
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    return answer, seconds, used.ru_maxrss * 1024, (used.ru_inblock - blocks) * 512


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--words", type=int, default=200_000)
    parser.add_argument("--bucket", type=int, default=1_300_000)
    parser.add_argument("--size", type=int, default=300)
    options, answers = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(generate, path := str(Path(folder, "model.bin")), options)
        print(f"The file has {os.path.getsize(path) / 1e9:.2f} GB")
        for name, reader in READERS.items():
            answer, seconds, peak, read = in_new_process(first_answer, path, *reader)
            memory = f"{peak / 1e6:,.0f} MB at the peak, {read / 1e6:,.0f} MB read"
            print(f"{name}: {seconds:.2f} s, {memory}", flush=True)
            answers.append(answer)
            np.testing.assert_allclose(answer, answers[0], atol=1e-7)


if __name__ == "__main__":
    main()
