"""Run real clients of gensim, unmodified, on gensim and then under `w2v.patch_gensim()`.

    pip install gensim joblib matchms networkx numba pandas pygsp python-Levenshtein \\
        python-louvain scikit-learn tqdm
    pip install --no-deps fastnode2vec karateclub node2vec spec2vec matchms==0.27.0
    python bench/clients.py [CLIENT ...] [--seeds 3] [--workers 2] [--stand-in]

The clients pin old releases of numpy and gensim, hence --no-deps, and spec2vec imports a module
that later releases of matchms lack. Times are of a client's whole job, its own walks and
preparation included, after imports and numba's compilation. The exit status is 1 if w2v's mean
score is more than 0.02 below gensim's.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import numpy as np

TOLERANCE = 0.02


def communities(seed, count=10, size=100):
    """Return a graph whose planted communities are hard to tell apart, and each node's."""
    import networkx as nx

    graph = nx.planted_partition_graph(count, size, 6 / size, 5 / (size * count), seed=seed)
    nx.add_path(graph, np.random.default_rng(seed).permutation(len(graph)).tolist())
    return graph, np.arange(len(graph)) // size


def accuracy(vectors, labels):
    """Return the cross-validated accuracy of a linear classifier on the vectors."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.preprocessing import normalize

    vectors = normalize(vectors - np.mean(vectors, axis=0))
    return cross_val_score(LogisticRegression(max_iter=500), vectors, labels).mean()


# Each client returns its job, which is timed, and a function that scores the job's result.


def node2vec(seed, workers):
    from node2vec import Node2Vec

    graph, labels = communities(seed)

    def job():
        walker = Node2Vec(graph, dimensions=64, walk_length=30, num_walks=10, quiet=True, seed=seed)
        return walker.fit(window=10, min_count=1, workers=workers, seed=seed)

    return job, lambda model: accuracy(model.wv[[str(node) for node in graph]], labels)


def fastnode2vec(seed, workers):
    from fastnode2vec import Graph, Node2Vec

    graph, labels = communities(seed)
    edges = [(str(a), str(b)) for a, b in graph.edges]

    def job(epochs=10):
        network = Graph(edges, directed=False, weighted=False, verbose=False)
        model = Node2Vec(network, dim=64, walk_length=80, window=10, p=2.0, q=0.5, workers=workers)
        model.train(epochs=epochs, verbose=False)
        return model

    job(epochs=1)
    return job, lambda model: accuracy(model.wv[[str(node) for node in graph]], labels)


def deepwalk(seed, workers):
    from karateclub import DeepWalk

    graph, labels = communities(seed)

    def job():
        model = DeepWalk(workers=workers, seed=seed)
        model.fit(graph)
        return model.get_embedding()

    return job, lambda vectors: accuracy(vectors, labels)


def graph2vec(seed, workers):
    import networkx as nx
    from karateclub import Graph2Vec

    labels = np.arange(1500) % 3
    graphs = [
        nx.newman_watts_strogatz_graph(40, 2, (0.1, 0.25, 0.45)[label], seed=seed * 10_000 + number)
        for number, label in enumerate(labels)
    ]

    def job():
        model = Graph2Vec(workers=workers, seed=seed)
        model.fit(graphs)
        return model.get_embedding()

    return job, lambda vectors: accuracy(vectors, labels)


def spectra(seed, families=30, members=15):
    """Return mass spectra that share a few peaks with the rest of their family, and its number."""
    from matchms import Spectrum

    rng = np.random.default_rng(seed)
    masses = np.arange(5000, 65000, 40) / 100
    labels = np.arange(families).repeat(members)
    typical = [rng.choice(masses, 40, replace=False) for _ in range(families)]
    result = []
    for label in labels:
        peaks = np.union1d(rng.choice(typical[label], 14), rng.choice(masses, 26))
        heights = rng.uniform(0.1, 1, len(peaks))
        result.append(Spectrum(peaks, heights, {"precursor_mz": 700.0}))
    return result, labels


def spec2vec(seed, workers):
    import gensim
    from spec2vec import Spec2Vec, SpectrumDocument
    from spec2vec.model_building import train_new_word2vec_model
    from spec2vec.serialization import export_model

    found, labels = spectra(seed)

    def job():
        documents = [SpectrumDocument(spectrum, n_decimals=2) for spectrum in found]
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "spectra.model"))
            train_new_word2vec_model(documents, [15, 30], path, workers=workers, seed=seed)
            model = gensim.models.Word2Vec.load(path)
            export_model(model, f"{path}.json", f"{path}.npy")
        return documents, Spec2Vec(model, intensity_weighting_power=0.5)

    def nearest_is_kin(result):
        documents, measure = result
        scores = measure.matrix(documents, documents, is_symmetric=True)
        np.fill_diagonal(scores, -np.inf)
        return np.mean(labels[scores.argmax(axis=1)] == labels)

    return job, nearest_is_kin


CLIENTS = {f.__name__: f for f in (node2vec, fastnode2vec, deepwalk, graph2vec, spec2vec)}


def measure(client, engine, seeds, workers):
    """Print one client's mean time and score on one engine, as the last line of output."""
    if engine == "stand-in":
        sys.modules["gensim"] = None  # As if it were not installed.
    if engine != "gensim":
        import w2v

        w2v.patch_gensim()
    import gensim.models

    assert gensim.models.Word2Vec.__module__.startswith("gensim") == (engine == "gensim")
    seconds, scores = [], []
    for seed in range(1, seeds + 1):
        random.seed(seed)
        job, score = CLIENTS[client](seed, workers)
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
        scores.append(float(score(result)))
    print(json.dumps([mean(seconds), mean(scores)]))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help=", ".join(CLIENTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--stand-in", action="store_true", help="hide gensim from w2v's runs")
    parser.add_argument("--engine", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.clients) - set(CLIENTS):
        parser.error(f"no such client: {', '.join(unknown)}")
    if options.engine:
        return measure(options.clients[0], options.engine, options.seeds, options.workers)

    def run(client, engine):
        settings = [
            f"--engine={engine}",
            f"--seeds={options.seeds}",
            f"--workers={options.workers}",
        ]
        command = [sys.executable, __file__, client, *settings]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{client} failed on {engine}:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])

    print("| Client | gensim, s | w2v, s | Speed-up | gensim's score | w2v's score |")
    print("|---|---|---|---|---|---|")
    worse = False
    for client in options.clients or CLIENTS:
        their_time, their_score = run(client, "gensim")
        our_time, our_score = run(client, "stand-in" if options.stand_in else "patched")
        worse |= our_score < their_score - TOLERANCE
        times = f"{their_time:.2f} | {our_time:.2f} | {their_time / our_time:.1f}x"
        print(f"| {client} | {times} | {their_score:.3f} | {our_score:.3f} |", flush=True)
    return int(worse)


if __name__ == "__main__":
    sys.exit(main())
