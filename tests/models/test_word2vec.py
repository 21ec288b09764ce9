"""Training in every mode of the base class: edge cases, subclasses and divergence."""

import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.models.tools import (
    MODES,
    STRATEGIES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    texts,
    topic_accuracy,
    weights,
    write,
)
from w2v import Doc2Vec, Word2Vec
from w2v.models.doc2vec import TaggedLineDocument

pytestmark = strict_warnings


def test_a_word_that_always_stands_alone_is_zero():
    model = make("sg", [*texts(), ["alone"]])
    assert not model.wv["alone"].any() and model.wv.similarity("alone", "t0w0") == 0


@pytest.mark.parametrize(
    "strategy", [{}, {"workers": 2}, {"workers": 3, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("wrap", [list, iter, Restartable])
def test_a_subclass_may_make_its_texts_in_do_train_job(wrap, strategy):
    walks, rates = texts(topics=4), []

    class Walker(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            rates.append(alpha)
            made = [walks[int(start)] for (start,) in sentences]
            return super()._do_train_job(made, alpha, inits)

    model = Walker(
        vector_size=16, sample=0, min_count=1, sg=1, batch_words=10, **{"workers": 1} | strategy
    )
    model.build_vocab(walks)
    starts = wrap([[str(i)] for i in range(200)])
    assert model.train(starts, total_examples=200, epochs=10)[0] == 40_000
    assert max(rates) == 0.025 and min(rates) < 0.003
    assert topic_accuracy(model.wv.vectors, [key[1] for key in model.wv.index_to_key]) > 0.9


@pytest.mark.parametrize("dtype", [str, object])
def test_a_matrix_of_tokens_trains_as_its_lists(dtype):
    model = Word2Vec(np.array(texts(), dtype), workers=1)
    assert digest(model) == digest(Word2Vec(texts(), workers=1))
    assert type(model.wv.index_to_key[0]) is str


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", MODES)
def test_a_vocabulary_of_one_word_trains(mode, strategy):
    warnings.filterwarnings("ignore", ".*still random")
    model = make(mode, [["a"] * 30] * 10, **STRATEGIES[strategy])
    assert all(np.isfinite(array).all() for array in weights(model).values())


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", MODES)
def test_divergence_is_caught_within_the_first_epoch(mode, strategy):
    ended = []
    with pytest.raises(FloatingPointError, match="alpha=100"):
        make(
            mode, texts(), alpha=100, callbacks=[On(epoch_end=ended.append)], **STRATEGIES[strategy]
        )
    assert not ended


@pytest.mark.parametrize("by_reader", [False, True])
def test_a_model_prepares_later_files_as_it_did_its_corpus(tmp_path, by_reader):
    path, how = write(tmp_path / "corpus", texts()), {"lower": True, "tokenize": True}
    given = (
        {"corpus": TaggedLineDocument(path, **how)} if by_reader else {"corpus_file": path} | how
    )
    make("dbow", **given).save(tmp_path / "model")
    model, new = Doc2Vec.load(tmp_path / "model"), write(tmp_path / "new", [["T0W0,", "T0W1!"]])
    expected = model.infer_vector(["t0w0", "t0w1"])
    assert np.array_equal(model.infer_vectors(corpus_file=new), [expected])


@pytest.mark.parametrize(
    ("mode", "shown"),
    [
        ("sg-both", ["Word2Vec", "skip-gram", "5 negative samples and hierarchical softmax"]),
        ("dbow-words", ["Doc2Vec", "PV-DBOW with trained words", "200"]),
        ("cbow-ft", ["FastText", "CBOW"]),
    ],
)
def test_a_notebook_shows_a_summary(mode, shown):
    def cells(model):
        return set(ElementTree.fromstring(model._repr_html_()).itertext())

    assert "0 of 2" in cells(make(mode))
    model = make(mode, texts(), compute_loss=True)
    loss = "from {:.3f} to {:.3f}".format(*model.loss_history)
    assert cells(model) >= {*shown, "100", "4,000 tokens in 200 texts", "2 of 2", loss}
