"""The count of trained pairs, which tells a run that learned nothing from one that did."""

import pytest

from tests.training.runs import run_parts
from w2v import Doc2Vec, FastText, Word2Vec
from w2v._training.checkpoint import Position, RunIdentity, Totals
from w2v._training.run import Run
from w2v.models.doc2vec import TaggedDocument

pytestmark = pytest.mark.filterwarnings("ignore")
SETTINGS = {"vector_size": 4, "min_count": 1, "sample": 0, "window": 1, "epochs": 2}
TEXTS = [["a", "b", "c"], ["d"]] * 200
DOCUMENTS = [TaggedDocument(text, [i]) for i, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    "strategy", [{"workers": 2}, {"workers": 3, "deterministic": True}], ids=str
)
@pytest.mark.parametrize(
    ("model", "corpus", "mode", "pairs"),
    [
        (Word2Vec, TEXTS, {"sg": 1}, 4),
        (Word2Vec, TEXTS, {"hs": 1}, 3),
        (FastText, TEXTS, {"sg": 1, "bucket": 50}, 4),
        (Doc2Vec, DOCUMENTS, {"dm": 0}, 4),
        (Doc2Vec, DOCUMENTS, {"dm": 0, "dbow_words": 1}, 8),
        (Doc2Vec, DOCUMENTS, {"dm_concat": 1}, 4),
    ],
)
def test_pairs_are_summed_over_workers_and_epochs(model, corpus, mode, pairs, strategy):
    parts = run_parts(model(batch_words=100, **SETTINGS, **mode, **strategy), corpus)
    run = Run(*parts, Position(seed=1))
    list(run.events())
    assert run.totals().trained_pairs == pairs * 200 * 2


def test_a_checkpoint_without_a_count_of_pairs_has_trained_something():
    _, corpus, config = run_parts(Word2Vec(**SETTINGS), TEXTS)
    identity = RunIdentity("Word2Vec", config, corpus, "vocabulary", {})
    state = identity.state(Position(seed=1, finished=Totals(9, 7, 0.0, 20)), finished=False)
    assert identity.position(state, "run").finished.trained_pairs == 20
    del state["positions"][0]["finished"]["trained_pairs"]
    assert identity.position(state, "run").finished.trained_pairs == 7
