"""Get vectors for misspelt and unseen words, and hand the model to Facebook's fastText."""

import tempfile
from pathlib import Path

from w2v import FastText
from w2v.models.fasttext import load_facebook_vectors, save_facebook_model

corpus = Path(__file__).with_name("sample.txt")
model = FastText(corpus_file=corpus, vector_size=32, sg=1, epochs=10, bucket=100_000)

for word in ["rabbitt", "cabbages", "violins"]:  # None of them is in the corpus.
    print(f"near {word}:", *(key for key, _ in model.wv.most_similar(word, topn=3)))

with tempfile.TemporaryDirectory() as folder:
    save_facebook_model(model, Path(folder, "model.bin"))  # For `fasttext nn model.bin`.
    vectors = load_facebook_vectors(Path(folder, "model.bin"))  # For a large file, mmap="r".
print("the same from the file:", (vectors["violins"] == model.wv["violins"]).all())
