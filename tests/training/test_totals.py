"""The count of trained pairs, which tells a run that learned nothing from one that did."""

import pytest

from w2v import Doc2Vec, FastText, Word2Vec
from w2v._training.hogwild import Totals
from w2v._training.run import Run
from w2v.models.doc2vec import TaggedDocument

pytestmark = pytest.mark.filterwarnings("ignore")
SETTINGS = {"vector_size": 4, "min_count": 1, "sample": 0, "window": 1, "epochs": 2}
TEXTS = [["a", "b", "c"], ["d"]] * 200
DOCUMENTS = [TaggedDocument(text, [i]) for i, text in enumerate(TEXTS)]


class Batched(Word2Vec):
    def _do_train_job(self, job, alpha, inits):
        return super()._do_train_job(job, alpha, inits)


@pytest.fixture
def totals(monkeypatch):
    seen, execute = [], Run.execute
    monkeypatch.setattr(Run, "execute", lambda *call: seen.append(execute(*call)) or seen[-1])
    return seen


@pytest.mark.parametrize("team", [{"workers": 2}, {"workers": 3, "deterministic": True}], ids=str)
@pytest.mark.parametrize(
    ("model", "corpus", "mode", "pairs"),
    [
        (Word2Vec, TEXTS, {"sg": 1}, 4),
        (Word2Vec, TEXTS, {"hs": 1}, 3),
        (Batched, TEXTS, {"sg": 1}, 4),
        (FastText, TEXTS, {"sg": 1, "bucket": 50}, 4),
        (Doc2Vec, DOCUMENTS, {"dm": 0}, 4),
        (Doc2Vec, DOCUMENTS, {"dm": 0, "dbow_words": 1}, 8),
        (Doc2Vec, DOCUMENTS, {"dm_concat": 1}, 4),
    ],
)
def test_pairs_are_summed_over_workers_and_epochs(model, corpus, mode, pairs, team, totals):
    model(corpus, batch_words=100, **SETTINGS, **mode, **team)
    assert totals[0].trained_pairs == pairs * 200 * 2


def test_the_totals_of_an_older_checkpoint_have_trained_something():
    assert (Totals(raw_words=9, trained_words=7, loss=0.0) + Totals()).trained_pairs == 7
