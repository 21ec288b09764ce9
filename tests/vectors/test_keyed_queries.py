import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from w2v import KeyedVectors
from w2v.vectors import _cosine as cosine
from w2v.vectors import _search as search
from w2v.vectors._row_filter import RowFilter

VECTOR = np.linspace(-1, 2, 19, dtype=np.float32)
DOCUMENTS = (["w1", "w2", "w2", "absent", "w9"], ["w3", "w1", "w4"])
QUERIES = {
    "one key": lambda t: t.most_similar("w1"),
    "row number": lambda t: t.most_similar(5, topn=300),
    "analogy": lambda t: t.most_similar(["w1", "w2"], ["w3"]),
    "weights": lambda t: t.most_similar([("w1", 3), VECTOR], [("w3", 0.5), "w4"]),
    "negative": lambda t: t.most_similar(negative="w1"),
    "matrix": lambda t: t.most_similar(t[["w1", "w2"]]),
    "clipped": lambda t: t.most_similar("w50", clip_start=40, clip_end=60),
    "restricted": lambda t: t.most_similar("w50", topn=99, restrict_vocab=7),
    "all scores": lambda t: t.most_similar("w1", topn=None, restrict_vocab=90),
    "none": lambda t: t.most_similar("w1", topn=0),
    "by word": lambda t: t.similar_by_word("é", 3),
    "by vector": lambda t: t.similar_by_vector(VECTOR, 3, 100),
    "cosmul": lambda t: t.most_similar_cosmul(["w1", VECTOR / 5], ["w3"]),
    "cosmul scores": lambda t: t.most_similar_cosmul("w1", topn=None),
    "to given": lambda t: t.most_similar_to_given("w1", ["w2", "w3", "w4"]),
    "closer": lambda t: (t.closer_than("w1", "w2"), t.rank("w1", "w3")),
    "centrality": lambda t: [t.rank_by_centrality(DOCUMENTS[0], norm) for norm in (True, False)],
    "odd one": lambda t: t.doesnt_match(["w1", "w2", "w3", "absent"]),
    "cosines": lambda t: t.cosine_similarities(VECTOR, t.vectors[::3]),
    "distances": lambda t: (t.distances("w1"), t.distances(VECTOR, ["w2", "w3"])),
    "pair": lambda t: (t.similarity("w1", "w2"), t.distance("w1", "w2")),
    "sets": lambda t: t.n_similarity(*DOCUMENTS),
    "relative": lambda t: t.relative_cosine_similarity("w1", "w2", 4),
    "mean": lambda t: t.get_mean_vector(DOCUMENTS[0], [1, -2, 3, 4, 5]),
    "plain mean": lambda t: t.get_mean_vector(DOCUMENTS[1], None, False, True),
    "normed": lambda t: (t.get_vector("w1", norm=True), t.get_normed_vectors(), t.norms),
}


def assert_alike(found, expected):
    if isinstance(expected, (list, tuple)):
        assert type(found) is type(expected)
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, (str, int)):
        assert found == expected
    else:
        assert type(found) is type(expected)
        assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:gensim")
@pytest.mark.parametrize("name", QUERIES)
def test_answers_are_gensims(ours, theirs, name):
    assert_alike(QUERIES[name](ours), QUERIES[name](theirs))


@pytest.mark.parametrize("name", QUERIES)
def test_answers_follow_writes_into_the_matrix(ours, name):
    QUERIES[name](ours)
    ours.vectors[::2] *= 100
    ours.vectors[1::4] /= 100
    fresh = KeyedVectors(19)
    fresh.add_vectors(ours.index_to_key, ours.vectors)
    assert_alike(QUERIES[name](ours), QUERIES[name](fresh))


def test_a_key_is_at_no_distance_from_itself(ours):
    assert {ours.distance(key, key) for key in ours.index_to_key} == {0}


def test_assignment_clears_norms(ours):
    ours.fill_norms()
    ours["w1"] = VECTOR
    assert ours.norms is None
    ours.fill_norms()
    ours.vectors = ours.vectors * 2
    ours.fill_norms()
    assert ours.norms[1] == pytest.approx(2 * np.linalg.norm(VECTOR))


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (lambda t: t.most_similar("absent"), KeyError),
        (lambda t: t.most_similar(), ValueError),
        (lambda t: t.most_similar(VECTOR[:3]), ValueError),
        (lambda t: t.most_similar_cosmul(negative="w1"), ValueError),
        (lambda t: t.get_mean_vector(["w1"], [1, 2]), ValueError),
        (lambda t: t.doesnt_match(["absent"]), ValueError),
        (lambda t: t.n_similarity([], ["w1"]), ZeroDivisionError),
        (lambda t: t.distances("w1", ["absent"]), KeyError),
    ],
)
def test_errors_are_gensims(ours, theirs, query, error):
    for table in (ours, theirs):
        with pytest.raises(error):
            query(table)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_zero_vector_has_similarity_zero(dtype):
    table = KeyedVectors(2, dtype=dtype)
    table.add_vectors(["a", "zero", "opposite"], [[300, 400], [0, 0], [-300, -400]])
    assert_alike(table.most_similar("a"), [("zero", 0.0), ("opposite", -1.0)])
    assert_alike(table.most_similar_batch(["a"])[0], [("zero", 0.0), ("opposite", -1.0)])
    assert table.most_similar("zero") == [("a", 0), ("opposite", 0)]
    assert table.similarity("a", "zero") == table.n_similarity(["a", "opposite"], ["a"]) == 0
    assert table.distances("zero").tolist() == [1, 1, 1]
    assert table.get_normed_vectors()[1].tolist() == [0, 0]
    assert table.wmdistance(["a"], ["zero"]) == pytest.approx(1)


def test_any_layout_and_thread_count_gives_one_answer(ours, monkeypatch):
    expected = ours.most_similar("w1")
    monkeypatch.setenv("W2V_NUM_THREADS", "3")
    monkeypatch.setattr(cosine, "THREAD_VALUES", 100)
    monkeypatch.setattr(cosine, "BLOCK_VALUES", 100)
    assert ours.most_similar("w1") == expected
    for vectors in (np.asfortranarray(ours.vectors), ours.vectors.astype(np.float64)):
        ours.vectors = vectors
        assert_alike(ours.most_similar("w1"), expected)
        assert_alike(ours.most_similar_batch(["w1"]), [expected])


def test_an_indexer_does_the_search(ours):
    class Echo:
        def most_similar(self, vector, topn):
            return vector, topn

    assert_alike(ours.most_similar("w1", indexer=Echo()), (ours.get_vector("w1", norm=True), 10))


@pytest.mark.parametrize("with_pot", [True, False])
@pytest.mark.parametrize("norm", [True, False])
def test_word_movers_distance(ours, theirs, monkeypatch, with_pot, norm):
    expected = theirs.wmdistance(*DOCUMENTS, norm=norm)
    if not with_pot:
        monkeypatch.setitem(sys.modules, "ot", None)
    assert ours.wmdistance(*DOCUMENTS, norm=norm) == pytest.approx(expected)
    assert ours.wmdistance(DOCUMENTS[0], DOCUMENTS[0][::-1]) == pytest.approx(0)
    assert ours.wmdistance(["w1"], ["absent"]) == float("inf")


@pytest.mark.parametrize(("topn", "restrict"), [(0, None), (7, None), (7, 250), (9, 3)])
def test_a_batch_equals_a_loop(ours, monkeypatch, topn, restrict):
    monkeypatch.setattr(search, "QUERIES_AT_ONCE", 2)
    queries = ["w1", 400, VECTOR, ["w2", "w3", ("w4", -1)], "é"]
    expected = [ours.most_similar(query, topn=topn, restrict_vocab=restrict) for query in queries]
    assert_alike(ours.most_similar_batch(iter(queries), topn, restrict_vocab=restrict), expected)


def test_batch_edges(ours):
    assert [found[0][0] for found in ours.most_similar_batch(ours.vectors[:2])] == ["w0", "w1"]
    assert ours.most_similar_batch([]) == []
    assert KeyedVectors(19).most_similar_batch([VECTOR]) == [[]]
    for single in ("w1", VECTOR):
        with pytest.raises(TypeError, match="most_similar"):
            ours.most_similar_batch(single)
    with pytest.raises(ValueError, match="NaN"):
        ours.most_similar_batch([VECTOR * np.nan])


def test_a_batch_needs_little_memory():
    table = KeyedVectors(32)
    table.add_vectors(range(50_000), np.random.default_rng(0).normal(size=(50_000, 32)))
    tracemalloc.start()
    table.most_similar_batch(range(500), topn=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.vectors.nbytes / 4


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 700), st.integers(1, 100), st.sampled_from([np.float32, np.float64]))
def test_ranking_is_a_stable_sort_without_nan(length, count, dtype):
    scores = np.random.default_rng(length).integers(-20, 20, length).astype(dtype)
    scores[scores == 19] = np.nan
    expected = [row for row in np.argsort(-scores, kind="stable") if not np.isnan(scores[row])]
    (ranking,) = search.top_k(search.Scores(scores[np.newaxis]), count, RowFilter(range(length)))
    assert ranking == [(row, scores[row]) for row in expected[:count]]
