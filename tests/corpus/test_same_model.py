"""With one worker, the way that a corpus is given leaves no trace in the model."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.tools import seeded, tiny_pieces
from w2v import Doc2Vec, Word2Vec
from w2v.corpus.readers import LineSentence, TaggedDocument, TaggedLineDocument


class OwnCorpus:
    def __init__(self, texts):
        self.texts = texts

    def __iter__(self):
        return iter(self.texts)


@pytest.mark.filterwarnings("ignore:.*still random")
@pytest.mark.parametrize("model", [Word2Vec, Doc2Vec])
@seeded(8)
@given(st.lists(st.integers(0, 300), max_size=30), st.integers(50, 3000))
def test_every_input_trains_the_same_model(tmp_path_factory, model, lengths, batch_words):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("same")
    texts = [[f"w{n}" for n in rng.zipf(1.4, length)] for length in [200, *lengths]]
    text = "".join(" ".join(words) + "\n" for words in texts)
    (plain := folder / "plain").write_text(text)
    (packed := folder / "packed").write_bytes(gzip.compress(text.encode("utf-16")))
    if model is Doc2Vec:
        texts = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
    reader = TaggedLineDocument(plain) if model is Doc2Vec else LineSentence(plain)

    def weights(*corpus, **options):
        settings = {"vector_size": 8, "min_count": 2, "epochs": 2, "batch_words": batch_words}
        trained = model(*corpus, workers=1, **settings, **options)
        assert trained.syn1neg.any()
        return trained.wv.index_to_key, trained.wv.vectors.tobytes(), trained.syn1neg.tobytes()

    expected = weights(texts)
    with tiny_pieces(100):
        assert weights(corpus_file=plain) == expected
        assert weights(corpus_file=packed, memory_budget=0) == expected
        for corpus in reader, OwnCorpus(texts), iter(texts):
            assert weights(corpus) == expected


def test_integer_tokens_train_as_their_strings_do():
    walks = np.random.default_rng(0).integers(0, 200, (100, 20))
    forms = walks, walks.tolist(), walks.astype(str).tolist()
    models = [Word2Vec(corpus, vector_size=8, workers=1, epochs=1) for corpus in forms]
    assert len({model.wv.vectors.tobytes() for model in models}) == 1
