"""Write this folder's files. Needs gensim 3.8.3, and so Python 3.8."""

import json
import os

from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec


class Silent(CallbackAny2Vec):
    """gensim 3 saves its callbacks, and cannot load the model again without their class."""


os.chdir(os.path.dirname(os.path.abspath(__file__)))
sentences = [["the", "café", "by", "the", "sea"], ["the", "sea", "is", "cold"]] * 5
settings = {"size": 4, "min_count": 1, "hs": 1, "sample": 0, "iter": 3, "workers": 1}
model = Word2Vec(sentences, callbacks=[Silent()], **settings)
model.save("word2vec", sep_limit=10)
answers = {
    "keys": model.wv.index2word,
    "counts": [model.wv.vocab[key].count for key in model.wv.index2word],
    "codes": [model.wv.vocab[key].code.tolist() for key in model.wv.index2word],
    "vectors": model.wv.vectors.tolist(),
    "syn1": model.trainables.syn1.tolist(),
    "syn1neg": model.trainables.syn1neg.tolist(),
}
with open("answers.json", "w") as file:
    print(json.dumps(answers), file=file)
