"""Readers, counts and pruning give gensim's answers."""

import inspect
import io
import pickle

import numpy as np
import pytest

from tests.corpus.tools import scanned
from w2v._vocab.counts import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP
from w2v.corpus import readers

word2vec = pytest.importorskip("gensim.models.word2vec")
doc2vec = pytest.importorskip("gensim.models.doc2vec")


def theirs(name):
    return getattr(word2vec, name, None) or getattr(doc2vec, name)


@pytest.mark.parametrize(
    ("name", "target", "arguments"),
    [
        ("LineSentence", "a", ()),
        ("LineSentence", "a", (2, 3)),
        ("PathLineSentences", "", (2, 1)),
        ("PathLineSentences", "a", ()),
        ("Text8Corpus", "a", (4,)),
        ("TaggedLineDocument", "a", ()),
        ("BrownCorpus", "", ()),
        ("TaggedBrownCorpus", "", ()),
    ],
)
def test_readers(tmp_path, name, target, arguments):
    (tmp_path / "a").write_text("a b c d e\n\nf\u2003g\nh", "utf-8")
    (tmp_path / "b").write_text("The/at Jury/nn-tl 1/2/cd ,/, it/ppo+x\n\n./.\nSaid/vbd bare\n")
    ours, other = (
        cls(str(tmp_path / target), *arguments) for cls in (getattr(readers, name), theirs(name))
    )
    assert list(ours) == list(pickle.loads(pickle.dumps(ours))) == list(other) != []
    assert vars(other).items() <= vars(ours).items()
    shared, expected = (inspect.signature(type(r)).parameters.values() for r in (ours, other))
    assert [(p.name, p.default) for p in shared if p.kind != p.KEYWORD_ONLY] == [
        (p.name, p.default) for p in expected
    ]


def test_tagged_document():
    ours, other = readers.TaggedDocument(["a"], [1]), theirs("TaggedDocument")(["a"], [1])
    assert (ours, str(ours), repr(ours)) == (other, str(other), repr(other))


def test_an_open_file_is_rewound_for_each_pass():
    reader = readers.LineSentence(io.BytesIO(b"a b\nc"))
    assert list(reader) == list(reader) == [["a", "b"], ["c"]]


def rule(word, count, floor):
    return {"7": RULE_KEEP, "3": RULE_DISCARD if floor % 2 else None}.get(word[-1], RULE_DEFAULT)


@pytest.mark.parametrize("trim_rule", [None, rule])
@pytest.mark.parametrize("max_vocab_size", [None, 150])
def test_counts_and_pruning(tmp_path, max_vocab_size, trim_rule):
    rng = np.random.default_rng(0)
    texts = [[f"w{n}" for n in rng.zipf(1.5, size)] for size in [25_000, *rng.integers(1, 30, 300)]]
    (path := tmp_path / "corpus").write_text("\n\n".join(map(" ".join, texts)))
    for iterable, file in (texts, None), (None, str(path)):
        model = word2vec.Word2Vec(max_vocab_size=max_vocab_size)
        totals = model.scan_vocab(iterable, file, trim_rule=trim_rule)
        result = scanned(iterable, file, max_vocab_size=max_vocab_size, trim_rule=trim_rule)
        assert (result.total_words, result.text_count) == totals
        assert list(zip(result.words(), result.counts, strict=True)) == [*model.raw_vocab.items()]
