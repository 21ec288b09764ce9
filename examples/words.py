"""Learn word vectors from a text file, query them, and save them."""

import tempfile
from pathlib import Path

from w2v import KeyedVectors, Word2Vec

# One sentence on each line, with white space between the words.
corpus = Path(__file__).with_name("sample.txt")
model = Word2Vec(corpus_file=corpus, vector_size=32, sg=1, epochs=10)

for word in ["cat", "monday", "violin"]:
    print(f"near {word}:", *(key for key, _ in model.wv.most_similar(word, topn=3)))
print("odd one out:", model.wv.doesnt_match(["apple", "pear", "train", "plum"]))

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "model.w2v"))  # Everything, to train on later.
    model.wv.save_word2vec_format(Path(folder, "vectors.txt"))  # The vectors, for other programs.
    vectors = KeyedVectors.load_word2vec_format(Path(folder, "vectors.txt"))
print("loaded:", len(vectors), "words of", vectors.vector_size, "dimensions")
