import copy
import os
import pickle
import sys

import numpy as np
import pytest

import w2v
from w2v import KeyedVectors, VectorIndex
from w2v.vectors import index as module

pytest.importorskip("faiss")

ROWS = 6000
KEYS = [f"w{row}" for row in range(0, ROWS, 20)]


@pytest.fixture(scope="module", autouse=True)
def approximate_even_in_a_small_table():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(module, "CANDIDATE_COST", 4)
        # OpenMP crawls while other tests hold the cores.
        monkeypatch.setenv("W2V_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(ROWS, 6)) @ generator.normal(size=(6, 21))
    vectors += generator.normal(size=vectors.shape)
    vectors[1], vectors[2] = 0, np.nan
    table = KeyedVectors(21)
    table.add_vectors([f"w{row}" for row in range(ROWS)], vectors * generator.random((ROWS, 1)))
    return table


@pytest.fixture(scope="module")
def index(table):
    return table.build_index()


def recall(table, index, topn=10, **choices):
    found = table.most_similar_batch(KEYS, topn, indexer=index, **choices)
    true = table.most_similar_batch(KEYS, topn, **choices)
    assert list(map(len, found)) == list(map(len, true))
    shared = [dict(a).keys() & dict(b).keys() for a, b in zip(found, true, strict=True)]
    return sum(map(len, shared)) / sum(map(len, true))


@pytest.mark.slow
def test_it_reaches_the_recall_asked_for_and_reports_it(table, index):
    assert 0.95 <= recall(table, index) < 1
    assert index.recall == pytest.approx(recall(table, index), abs=0.015)
    assert f"{index.recall:.3f}" in repr(index)
    assert recall(table, table.build_index(recall=0.99)) >= 0.99
    singly = [table.most_similar(key, indexer=index) for key in KEYS]
    assert singly != [table.most_similar(key) for key in KEYS]


@pytest.mark.slow
def test_the_first_keys_get_the_recall_though_they_are_harder(table):
    table = copy.deepcopy(table)
    table.vectors[:1000] = np.random.default_rng(1).normal(size=(1000, 21))
    index, first = table.build_index(), range(0, 1000, 4)
    found, true = (table.most_similar_batch(first, indexer=choice) for choice in (index, None))
    shared = [len(dict(a).keys() & dict(b).keys()) for a, b in zip(found, true, strict=True)]
    assert np.mean(shared) >= 9.5


def test_scores_are_true_cosines_and_the_query_is_no_answer(table, index):
    found = table.most_similar(["w3", "w4"], ["w5"], indexer=index)
    exact = dict(table.most_similar(["w3", "w4"], ["w5"], topn=ROWS))
    assert found == sorted(((key, exact[key]) for key, _ in found), key=lambda pair: -pair[1])
    assert table.most_similar_batch([["w3", "w4", ("w5", -1)]], indexer=index) == [found]


def test_choices_and_long_answers_keep_the_recall(table, index):
    far_side = table.most_similar("w0", topn=None) < -0.2
    for choices in (
        {"topn": 60},
        {"topn": 1},
        {"among": np.arange(ROWS) % 3 == 0},
        {"among": far_side},
        {"among": KEYS[:30]},
        {"exclude": far_side},
        {"restrict_vocab": 3000},
    ):
        assert recall(table, index, **choices) > 0.93, choices
    nearest = dict(table.most_similar("w0", topn=50))
    found = table.most_similar("w0", indexer=index, exclude=nearest)
    assert len(dict(found).keys() - nearest.keys()) == 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mmap", [None, "r"])
def test_it_saves_loads_and_maps(table, index, tmp_path, mmap):
    index.save(tmp_path / "index")
    table.save(tmp_path / "table")
    loaded = VectorIndex.load(tmp_path / "index", mmap=mmap)
    found = KeyedVectors.load(tmp_path / "table", mmap=mmap).most_similar("w0", indexer=loaded)
    assert (found, loaded.recall) == (table.most_similar("w0", indexer=index), index.recall)
    if mmap:
        lists = loaded._codes["lists"]
        assert isinstance(lists, np.memmap)
        address = int(loaded._searcher._index.invlists.get_codes(0))
        assert 0 < address - lists.ctypes.data < lists.nbytes
    for twin in (pickle.loads(pickle.dumps(loaded)), w2v.load(tmp_path / "index")):
        assert table.most_similar("w0", indexer=twin) == found


def test_an_index_saved_with_the_older_names_answers_alike(table, index, tmp_path):
    old = copy.copy(index)
    state = vars(old)
    state["_efforts"] = [[1, 11], [state.pop("_probes"), state.pop("_candidates")]]
    state["_witness_rows"] = state.pop("_sample_rows")
    state["_witnesses"] = state.pop("_sample_vectors")
    state["_doubt"] = 0.5
    old.save(tmp_path / "index")
    expected = table.most_similar_batch(KEYS, indexer=index)
    for loaded in VectorIndex.load(tmp_path / "index"), pickle.loads(pickle.dumps(old)):
        assert table.most_similar_batch(KEYS, indexer=loaded) == expected


def rename(table):
    table.index_to_key[7] = "new"
    table.key_to_index["new"] = table.key_to_index.pop("w7")


def reorder(table):
    table.expandos["count"] = np.arange(ROWS)
    table.sort_by_descending_frequency()


@pytest.mark.parametrize("change", [rename, reorder, lambda t: t.add_vectors(["new"], [t["w0"]])])
def test_other_keys_are_refused(table, index, change):
    table = copy.deepcopy(table)
    table.most_similar("w0", indexer=index)
    change(table)
    with pytest.raises(ValueError, match=r"built for other keys.*build_index"):
        table.most_similar("w0", indexer=index)
    with pytest.raises(ValueError, match="built for other keys"):
        table.most_similar_batch(["w0"], indexer=index)


def assign_a_twin(table):
    table["w3001"] = table["w0"]


def shift_all(table):
    table.vectors += 1


@pytest.mark.parametrize("change", [assign_a_twin, shift_all])
def test_vectors_that_have_changed_are_searched_exactly(table, index, change):
    table = copy.deepcopy(table)
    table.most_similar("w0", indexer=index)
    change(table)
    with pytest.warns(UserWarning, match="vectors have changed"):
        found = table.most_similar("w0", indexer=index)
    assert dict(found) == pytest.approx(dict(table.most_similar("w0")), abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "size", "dtype"), [(1, 1, "f4"), (15, 2, "f8"), (900, 5, "f2"), (900, 1, "f4")]
)
def test_small_and_odd_tables(rows, size, dtype, capfd):
    table = KeyedVectors(size, rows + 2, dtype)
    for row, vector in enumerate(np.random.default_rng(0).normal(size=(rows, size))):
        table.add_vector(f"w{row}", vector)
    index = table.build_index()
    assert index.recall >= 0.95
    assert len(table.most_similar("w0", indexer=index)) == min(10, rows - 1)
    assert len(table.most_similar("w0", topn=rows + 2, indexer=index)) == rows - 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_works_after_a_fork(table, index, monkeypatch):
    monkeypatch.setenv("W2V_NUM_THREADS", "2")
    expected = table.most_similar_batch(KEYS, indexer=index)
    if not (child := os.fork()):
        try:
            os._exit(table.most_similar_batch(KEYS, indexer=index) != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_mistakes(table, index, monkeypatch):
    with pytest.raises(ValueError, match="no vectors to index"):
        KeyedVectors(3).build_index()
    with pytest.raises(ValueError, match="recall must be between 0 and 1"):
        table.build_index(95)
    with pytest.raises(KeyError, match="absent"):
        table.most_similar("absent", indexer=index)
    with pytest.raises(TypeError, match=r"VectorIndex\.load"):
        table.most_similar("w0", indexer="words.index")
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(ImportError, match=r"w2v\[index\]"):
        table.build_index()
