"""The report's trials of other tasks: phrases, a graph, inference, loading and searching.

The libraries are imported inside the trials, so that the report's own process stays small, but
before the clock starts.
"""

import random
from importlib import import_module
from itertools import islice
from statistics import fmean

from train import OwnCorpus
from trial import timed

QUERIES = 1000


def phrases(package, path):
    """Learn the phrases of a corpus, freeze them, and apply them to it."""
    learn = import_module(f"{package}.models.phrases").Phrases
    sentences = list(OwnCorpus(path))
    return timed(lambda: list(learn(sentences).freeze()[sentences]))[1]


def write_edges(nodes, path):
    from communities import write_graph

    write_graph(path, nodes, 4 * nodes, weighted=False)


def node2vec(package, path, **arguments):
    """Train on a graph. w2v reads it and walks on the clock, while gensim is given the walks."""
    from communities import node_accuracy

    import w2v

    arguments |= {"vector_size": 128, "window": 10, "epochs": 1, "min_count": 1, "sg": 1}
    if package == "w2v":
        model, figures = timed(w2v.Node2Vec, path, **arguments)
    else:
        word2vec = import_module("gensim.models").Word2Vec
        model, figures = timed(word2vec, list(w2v.Walks(path)), **arguments)
    return figures | {"score": node_accuracy(model, 20)}


def inference(package, path, **arguments):
    """Infer PV-DM vectors one at a time, for the documents that a model was trained on."""
    models = import_module(f"{package}.models")
    texts = list(islice(OwnCorpus(path), 5 * QUERIES))
    tagged = [models.doc2vec.TaggedDocument(text, [number]) for number, text in enumerate(texts)]
    model = models.Doc2Vec(tagged, epochs=1, **arguments)
    return timed(lambda: [model.infer_vector(text, epochs=10) for text in texts])[1]


def write_vectors(corpus, count, path):
    """Train skip-gram vectors, and save the most frequent words' in word2vec's text format."""
    import w2v

    trained = w2v.Word2Vec(corpus_file=corpus, sg=1, min_count=2).wv
    vectors = w2v.KeyedVectors(trained.vector_size)
    vectors.add_vectors(trained.index_to_key[:count], trained.vectors[:count])
    vectors.save_word2vec_format(path)


def loading(package, path):
    return timed(import_module(f"{package}.models").KeyedVectors.load_word2vec_format, path)[1]


def searching(package, path, indexed=False):
    """Find the neighbours of random words, one query at a time. An index's score is its recall."""
    import w2v

    loaded = w2v.load(path)
    vectors = import_module(f"{package}.models").KeyedVectors(loaded.vector_size)
    vectors.add_vectors(loaded.index_to_key, loaded.vectors)
    words = random.Random(1).choices(vectors.index_to_key, k=QUERIES)
    index = vectors.build_index() if indexed else None
    vectors.most_similar(words[0], indexer=index)  # The first query computes the norms.
    answers, figures = timed(lambda: [vectors.most_similar(word, indexer=index) for word in words])
    if indexed:
        pairs = zip(answers, vectors.most_similar_batch(words), strict=True)
        figures["score"] = fmean(len(dict(a).keys() & dict(b).keys()) / 10 for a, b in pairs)
    return figures
