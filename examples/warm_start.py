"""Start from pretrained vectors, hold them still, and learn new words among them."""

import tempfile
from pathlib import Path

import numpy as np
from make_sample import sentences

from w2v import Word2Vec

# These stand in for vectors that you downloaded.
pretrained = Word2Vec(corpus_file=Path(__file__).with_name("sample.txt"), vector_size=32, sg=1).wv

# Our own text has two words that the pretrained vectors lack.
NEW_WORDS = {"goat": "llama", "lemon": "mango"}
corpus = [[NEW_WORDS.get(word, word) for word in words] for words in sentences(2000, seed=1)]

model = Word2Vec(vector_size=32, sg=1, epochs=30)
model.build_vocab(corpus)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "pretrained.bin")
    pretrained.save_word2vec_format(path, binary=True)
    # lockf=0 freezes the words that the file has; lockf=1 would let them learn on.
    model.wv.intersect_word2vec_format(path, binary=True, lockf=0.0)
model.train(corpus, total_examples=model.corpus_count, epochs=model.epochs)

print("cat is unchanged:", np.array_equal(model.wv["cat"], pretrained["cat"]))
for word in NEW_WORDS.values():
    print(f"near {word}:", *(key for key, _ in model.wv.most_similar(word, topn=3)))
