"""Start from pretrained vectors, freeze them, and learn new words among them."""

from pathlib import Path

import numpy as np
from make_data import sentences

from w2v import Word2Vec

# These stand in for vectors that you downloaded.
pretrained = Word2Vec(corpus_file=Path(__file__).with_name("sample.txt"), vector_size=32, sg=1).wv

# Our own text has two words that the pretrained vectors lack.
NEW_WORDS = {"goat": "llama", "lemon": "mango"}
corpus = [[NEW_WORDS.get(word, word) for word in words] for words in sentences(2000, seed=1)]

# A file's name would do for init too. Without freeze, the pretrained words would be trained too.
model = Word2Vec(corpus, vector_size=32, sg=1, epochs=30, init=pretrained, freeze=True)

print("cat is unchanged:", np.array_equal(model.wv["cat"], pretrained["cat"]))
print("goat is kept:", "goat" in model.wv)
for word in NEW_WORDS.values():
    print(f"near {word}:", *(key for key, _ in model.wv.most_similar(word, topn=3)))
