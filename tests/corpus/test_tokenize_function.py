"""A user's function as `tokenize`: where it is taken, and how a model keeps it."""

import copy
import io
import pickle
import random
import sys
import threading
from functools import partial

import numpy as np
import pytest

import w2v
from tests.corpus.tools import read, tiny_pieces
from w2v import Doc2Vec, FastText, TaggedFiles, TextColumn, Word2Vec
from w2v._cli.main import main
from w2v.models.phrases import Phrases
from w2v.models.word2vec import LineSentence, PathLineSentences

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
WORDS = ["我们", "喜欢", "自然", "语言", "处理", "ab"]
TOKENS = [random.Random(number).choices(WORDS, k=6) for number in range(40)]
LINES = list(map("".join, TOKENS))
SMALL = {"vector_size": 4, "sample": 0, "workers": 1, "epochs": 2}


def in_pairs(line, size=2):
    return [line[at : at + size] for at in range(0, len(line), size)]


class Segmenter:
    """Like jieba's, it cannot be pickled, and its module offers its method as a function."""

    def __init__(self):
        self.lock = threading.Lock()

    def cut(self, line):
        return in_pairs(line)


cut = Segmenter().cut


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("\n".join(LINES) + "\n", "utf-8")
    return path


def test_every_reader_calls_it(corpus):
    with tiny_pieces(5):
        assert read(corpus, tokenize=in_pairs) == TOKENS
    assert list(LineSentence(corpus, tokenize=in_pairs)) == TOKENS
    assert list(PathLineSentences(corpus.parent, tokenize=in_pairs)) == TOKENS
    assert list(TextColumn(LINES, tokenize=in_pairs)) == TOKENS
    (document,) = TaggedFiles(corpus.parent, tokenize=lambda text: [text.strip()])
    assert document.words == [" ".join(LINES)]
    assert Phrases(LineSentence(corpus, tokenize=in_pairs)).vocab == Phrases(TOKENS).vocab


def test_it_is_given_whole_lines_and_its_tokens_stay_whole():
    text = io.BytesIO(b"New York|Oslo\r\n\nSan Jose| |Rome")
    with tiny_pieces(5):
        texts = read(text, lower=True, tokenize=lambda line: line.split("|"))
    assert texts == [["new york", "oslo"], ["san jose", "rome"]]


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_model_is_that_of_the_tokens(corpus, kind):
    expected = kind(TOKENS, **SMALL).wv.vectors
    for given in {"corpus_file": corpus}, {"sentences": TextColumn(LINES)}:
        assert np.array_equal(kind(**given, tokenize=in_pairs, **SMALL).wv.vectors, expected)


def test_tuning_calls_it(corpus):
    models = set()

    def score(model):
        models.add(model)
        if len(models) > 2:
            raise KeyboardInterrupt
        return float(set(model.wv.index_to_key) == set(WORDS))

    given = {"corpus_file": corpus, "tokenize": cut, "validation": score}
    assert w2v.tune(Word2Vec, **given, seconds=600, **SMALL).score == 1


def test_transformers_call_it_after_cloning_and_pickling():
    from sklearn.base import clone

    from w2v.sklearn import Word2VecTransformer

    fitted = clone(Word2VecTransformer(tokenize=cut, **SMALL)).fit(LINES)
    expected = Word2VecTransformer(**SMALL).fit_transform(TOKENS)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).transform(LINES), expected)


@pytest.mark.parametrize("tokenize", ["jieba", len, lambda line: [(line, 0)]])
def test_what_gives_no_tokens_is_refused(corpus, tokenize):
    with pytest.raises(TypeError, match="tokenize"):
        Word2Vec(corpus_file=corpus, tokenize=tokenize)


def saved(model, **options):
    model.save(file := io.BytesIO(), **options)
    return w2v.load(io.BytesIO(file.getvalue()))


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def through_gensim(model):
    pytest.importorskip("gensim")
    model.to_gensim().save(file := io.BytesIO())
    return w2v.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("tokenize", "kept"),
    [
        *((function, way) for function in (in_pairs, cut) for way in (saved, pickled, copy.copy)),
        (in_pairs, partial(saved, ignore=["tokenize"])),
        (partial(in_pairs, size=2), pickled),
        (Segmenter().cut, copy.deepcopy),
    ],
)
def test_a_copy_splits_text_alike(corpus, tokenize, kept):
    model = Doc2Vec(corpus_file=corpus, tokenize=tokenize, **SMALL)
    assert np.array_equal(kept(model).infer_vectors(corpus), model.infer_vectors(TOKENS))


@pytest.mark.parametrize(
    ("tokenize", "kept"),
    [
        (lambda line: in_pairs(line), saved),
        (lambda line: in_pairs(line), pickled),
        (Segmenter().cut, saved),
        (partial(in_pairs, size=2), saved),
        (in_pairs, through_gensim),
    ],
)
def test_a_function_that_a_file_cannot_hold_is_asked_for(corpus, tokenize, kept):
    model = Doc2Vec(corpus_file=corpus, tokenize=tokenize, **SMALL)
    loaded = saved(kept(model))
    expected = loaded.infer_vectors(TOKENS)
    with pytest.raises(RuntimeError, match=r"assign it .* model\.tokenize"):
        loaded.infer_vectors(corpus)
    loaded.tokenize = tokenize
    assert np.array_equal(loaded.infer_vectors(corpus), expected)


def test_another_scripts_function_of_the_same_name_is_not_taken(corpus, monkeypatch):
    def script(body):
        module = type(sys)("__main__")
        exec(f"def split(line):\n    return {body}", vars(module))
        monkeypatch.setitem(sys.modules, "__main__", module)
        return module.split

    path = corpus.with_name("model.w2v")
    Doc2Vec(corpus_file=corpus, tokenize=script("list(line)"), **SMALL).save(path)
    assert script("list(line)") is w2v.load(path).tokenize
    script("line.split()")
    with pytest.raises(RuntimeError, match="unchanged"):
        w2v.load(path).infer_vectors(corpus)


def test_a_checkpoint_takes_a_lambda_and_the_command_names_it(corpus, capsys):
    path = str(corpus.with_name("run.ckpt"))
    run = partial(Doc2Vec, corpus_file=corpus, checkpoint=path, resume=True, **SMALL)
    model = run(tokenize=lambda line: in_pairs(line))
    assert np.array_equal(run(tokenize=in_pairs).dv.vectors, model.dv.vectors)
    with pytest.raises(ValueError, match="Cannot resume"):
        run(tokenize=list)
    assert main(["info", path]) == 0 and main(["infer", path, str(corpus)]) == 1
    assert all("<lambda>" in text for text in capsys.readouterr())
