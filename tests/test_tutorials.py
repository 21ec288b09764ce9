"""`test.utils`, and programs in the manner of gensim's tutorials, under either library."""

import os
import re
import subprocess
import sys
import tempfile

import pytest

from w2v.test import utils
from w2v.test.utils import datapath

theirs = pytest.importorskip("gensim.test.utils")


def test_the_samples_are_gensims():
    assert utils.common_texts == theirs.common_texts
    assert utils.lee_corpus_list == list(utils.LeeCorpus()) == theirs.lee_corpus_list
    for name in ("lee.cor", "not there", os.path.abspath("elsewhere")):
        assert datapath(name) == theirs.datapath(name)


def test_datapath_says_when_gensim_is_missing(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert datapath("lee.cor") == theirs.datapath("lee.cor")  # It need not import.
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(FileNotFoundError, match=r"'lee\.cor'.*pip install gensim"):
        datapath("lee.cor")
    assert datapath(tmp_path) == str(tmp_path)


def test_temporary_files(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyError), utils.temporary_file("a.txt") as path, open(path, "w"):
        raise KeyError
    assert os.path.basename(path) == "a.txt" and not os.listdir(tmp_path)
    first, second = utils.get_tmpfile("a.txt"), utils.get_tmpfile("a.txt")
    assert first != second and os.listdir(os.path.dirname(first)) == []


WORDS = """
import io, tempfile
import gensim.models
from gensim import utils
from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import common_texts, datapath, get_tmpfile

class News:
    def __iter__(self):
        with open(datapath("lee_background.cor")) as file:
            yield from map(utils.simple_preprocess, file)

model = gensim.models.Word2Vec(sentences=News(), vector_size=16, compute_loss=True)
print(len(model.wv), model.wv.index_to_key[:5], model.wv["police"].shape)
assert model.get_latest_training_loss() > 0
with tempfile.NamedTemporaryFile(delete=False) as file:
    pass
model.save(file.name)
model = Word2Vec.load(file.name)

score, sections = model.wv.evaluate_word_analogies(datapath("questions-words.txt"))
print([len(part["correct"] + part["incorrect"]) for part in sections])
print(round(model.wv.evaluate_word_pairs(datapath("wordsim353.tsv"))[2], 3))

model.build_vocab(common_texts * 5, update=True)
done = model.train(common_texts * 5, total_examples=model.corpus_count, epochs=model.epochs)
model.wv.save(path := get_tmpfile("news.kv"))
print(done[1], len(KeyedVectors.load(path, mmap="r")), "minors" in model.wv)

lines = gensim.models.word2vec.LineSentence(io.StringIO("a b c " * 50))
lines.name = "sample"
print([len(Word2Vec(lines, sg=sg, hs=hs).wv) for sg in (0, 1) for hs in (0, 1)])
"""

DOCUMENTS = """
import smart_open
import gensim
from gensim.test.utils import datapath

with smart_open.open(datapath("lee_background.cor"), encoding="latin-1") as file:
    texts = [gensim.utils.simple_preprocess(line) for line in file]
documents = [gensim.models.doc2vec.TaggedDocument(text, [at]) for at, text in enumerate(texts)]
model = gensim.models.doc2vec.Doc2Vec(vector_size=50, min_count=2, epochs=40)
model.build_vocab(documents)
print(documents[0], model.wv.get_vecattr("police", "count"), model.corpus_count)
model.train(documents, total_examples=model.corpus_count, epochs=model.epochs)

ranked = [model.dv.most_similar([model.infer_vector(t)], topn=len(model.dv)) for t in texts[:50]]
print({len(found) for found in ranked})
assert sum(at in dict(found[:3]) for at, found in enumerate(ranked)) >= 45
"""

SUBWORDS = """
import gensim
from gensim.models.fasttext import FastText, load_facebook_model, load_facebook_vectors
from gensim.test.utils import common_texts, datapath, get_tmpfile

news = datapath("lee_background.cor")
model = FastText(vector_size=16, bucket=20000, epochs=2)
model.build_vocab(corpus_file=news)
length = {"total_examples": model.corpus_count, "total_words": model.corpus_total_words}
model.train(corpus_file=news, epochs=model.epochs, **length)
model.save(path := get_tmpfile("news.model"), separately=[])
print(model, gensim.models.fasttext.FastText.load(path))

wv = model.wv
print(wv, [(word in wv.key_to_index, word in wv, wv[word].shape) for word in ("talk", "talkers")])
assert wv.similarity("government", "governmentt") > 0.9
print(len(wv.most_similar("talkers")), len(wv.most_similar(["paris", "italy"], ["france"])))
assert wv.n_similarity(["noodle", "bar"], ["thai", "diner"]) <= 1
assert wv.doesnt_match(odd := ["tea", "coffee", "gravel"]) in odd
score, sections = wv.evaluate_word_analogies(datapath("questions-words.txt"), restrict_vocab=500)
print([len(part["correct"] + part["incorrect"]) for part in sections])

published = datapath("crime-and-punishment.bin")
print(load_facebook_vectors(published)["landlady"].round(4))
model = load_facebook_model(published)
model.build_vocab(common_texts * 5, update=True)
done = model.train(common_texts * 5, total_examples=45, epochs=model.epochs)
print(done[1], "minors" in model.wv.key_to_index)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "program", [WORDS, DOCUMENTS, SUBWORDS], ids=["words", "documents", "subwords"]
)
def test_a_tutorial_prints_the_same_with_only_its_imports_changed(program, tmp_path):
    def output_of(source):
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", source], env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    changed = re.sub(r"(?m)^import gensim.*", "import w2v as gensim", program)
    changed = changed.replace("from gensim", "from w2v")
    unused = "\nimport sys; assert 'gensim' not in sys.modules"
    assert output_of(changed + unused) == output_of(program) != ""
