"""Parts of a run, for tests that train without `Word2Vec.train`."""

from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus


def run_parts(model, texts):
    """Build the model's vocabulary, and return its parameters, a bound corpus and its config."""
    model.build_vocab(texts)
    config = model._config()
    corpus = open_corpus(texts, None, ReadOptions(tagged=config.tagged))
    corpus.bind(model.wv.key_to_index, model._tag_rows(), Length())
    return model._parameters(), corpus, config
