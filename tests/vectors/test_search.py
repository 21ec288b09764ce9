import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from w2v import KeyedVectors
from w2v._system import pool
from w2v.vectors import _cosine as cosine
from w2v.vectors import _search as search
from w2v.vectors._row_filter import RowFilter


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setenv("W2V_NUM_THREADS", "3")
    monkeypatch.setattr(cosine, "THREAD_VALUES", 100)
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)


def random_table(rows, size):
    table = KeyedVectors(size)
    table.add_vectors(range(rows), np.random.default_rng(0).normal(size=(rows, size)))
    return table


def keys_of(found):
    return [key for key, _ in found]


@pytest.mark.parametrize("size", [1, 3, 4, 7, 8, 12, 16, 19, 36, 100, 300])
def test_the_kernel_is_numpys_cosine(kernel, size):
    generator = np.random.default_rng(size)
    matrix = generator.normal(size=(2100, size)) * generator.lognormal(0, 3, (2100, 1))
    matrix = matrix.astype(np.float32)
    matrix[2], matrix[5, -1] = 0, np.nan
    query = cosine.unit_vector(matrix[7])
    lengths = np.linalg.norm(matrix.astype(np.float64), axis=1)
    expected = matrix.astype(np.float64) @ query / np.where(lengths == 0, 1, lengths)
    some = np.flatnonzero(generator.random(2100) < 0.3)
    for rows in (*map(range, range(20)), range(3, 2100), some, some[:1], some[:0]):
        norms = np.empty(len(rows), np.float32)
        assert_allclose(cosine.row_cosines(matrix, query, rows, norms), expected[rows], atol=1e-6)
        assert_allclose(norms, lengths[rows], rtol=1e-6)


@pytest.mark.parametrize("topn", [1, 10, 150, 9000])
def test_ties_go_to_earlier_rows_on_any_thread(kernel, threads, topn):
    table = random_table(8000, 21)
    table.vectors = table.vectors[np.random.default_rng(1).integers(0, 300, 8000)]
    table.vectors[100:200] = np.nan
    for query in table.vectors[:4]:
        cosines = table.most_similar(query, topn=None)
        assert len(np.unique(cosines)) <= 301
        expected = np.argsort(-cosines, kind="stable")[: min(topn, 7900)].tolist()
        assert keys_of(table.most_similar(query, topn=topn)) == expected


def test_a_query_fills_norms_for_gensims_clients(ours):
    ours.most_similar("w1")
    assert_allclose(ours.norms, np.linalg.norm(ours.vectors, axis=1), rtol=1e-6)


def test_callers_on_many_threads_get_their_own_answers(threads):
    table = random_table(5000, 20)
    with ThreadPoolExecutor(4) as callers:
        found = list(callers.map(table.most_similar, range(200)))
    assert list(map(keys_of, found)) == list(map(keys_of, table.most_similar_batch(range(200))))


def test_threads_that_look_up_integers_at_once_agree_on_their_meaning():
    table = KeyedVectors(1)
    # A quarter of the keys are numbers. Counted twice, they would make this a table of ids.
    keys = [str(10**6 + n) if n % 4 == 0 else chr(0x10000 + n) for n in range(200_000)]
    table.add_vectors(keys, np.ones((len(keys), 1)))
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(table.get_index, range(8))) == list(range(8))


def pool_threads():
    return [thread for thread in threading.enumerate() if thread.name == "w2v-pool"]


def wait_for_the_pool_to_empty():
    for thread in pool_threads():
        thread.join(30)
    assert not pool_threads()


def test_the_threads_of_a_search_end_when_idle(ours, threads):
    ours.most_similar("w1")
    assert pool_threads()
    wait_for_the_pool_to_empty()


def test_a_search_works_when_no_thread_can_start(ours, threads, monkeypatch):
    expected = ours.most_similar("w1")
    wait_for_the_pool_to_empty()
    monkeypatch.setattr(threading.Thread, "start", Mock(side_effect=RuntimeError))
    assert ours.most_similar("w1") == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_searches_on_threads_of_its_own(ours, threads):
    expected = ours.most_similar("w1")
    if not (child := os.fork()):
        try:
            os._exit(ours.most_similar("w1") != expected or not pool_threads())
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


FORMS = {
    "list": lambda keys, mask: keys + keys[:3],
    "set": lambda keys, mask: set(keys),
    "tuple": lambda keys, mask: tuple(keys),
    "iterator": lambda keys, mask: reversed(keys),
    "array": lambda keys, mask: np.array(keys),
    "series": lambda keys, mask: pd.Series(keys, range(5, 5 + len(keys))),
    "row numbers": lambda keys, mask: np.flatnonzero(mask),
    "mask": lambda keys, mask: mask,
    "listed mask": lambda keys, mask: mask.tolist(),
    "series mask": lambda keys, mask: pd.Series(mask),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("among", "exclude"), [(0.4, 0), (0, 0.05), (0, 0.6), (0.5, 0.5), (0.01, 0)]
)
def test_among_and_exclude_filter_the_full_ranking(ours, form, dtype, among, exclude):
    ours.vectors = ours.vectors.astype(dtype)
    draws = np.random.default_rng(2).random((2, len(ours)))
    masks = {"among": draws[0] < among, "exclude": draws[1] < exclude}
    left = (masks["among"] | (not among)) & ~masks["exclude"]

    def choices():
        keys = np.array(ours.index_to_key)
        return {n: FORMS[form](keys[m].tolist(), m) for n, m in masks.items() if m.any()}

    own = ours.index_to_key[np.flatnonzero(left)[0]]
    full = ours.most_similar(own, topn=999, restrict_vocab=600)
    expected = [pair for pair in full if left[ours.get_index(pair[0])]][:20]
    assert ours.most_similar(own, topn=20, restrict_vocab=600, **choices()) == [
        (key, pytest.approx(score)) for key, score in expected
    ]
    batch = ours.most_similar_batch(["w1", own], 20, restrict_vocab=600, **choices())
    assert keys_of(batch[1]) == keys_of(expected)
    cosines = np.where(left, ours.most_similar(own, topn=None), -np.inf)
    assert_allclose(ours.most_similar(own, topn=None, clip_start=9, **choices()), cosines[9:])


def test_choices_at_the_edges(ours):
    assert keys_of(ours.most_similar("w1", among="w22")) == ["w22"]
    assert ours.most_similar("w1", exclude=[]) == ours.most_similar("w1")
    for nothing in ({"among": ["w1"]}, {"exclude": ours.index_to_key}, {"among": 5, "exclude": 5}):
        assert ours.most_similar("w1", **nothing) == []
        assert ours.most_similar_batch(["w1"], **nothing) == [[]]


def test_reserved_rows_are_not_among_the_answers():
    table = KeyedVectors(2, count=4)
    table.add_vector("a", [1, 0])
    table.add_vector("b", [-1, 0])
    assert table.most_similar("a", topn=1, among=[True] * 4) == [("b", -1)]
    assert table.most_similar_batch(["a"], 1, exclude=[]) == [[("b", -1)]]


@pytest.mark.parametrize(
    ("choice", "error", "message"),
    [
        ({"among": ["w2", "absent"]}, KeyError, "among has an unknown key: 'absent'"),
        ({"exclude": "absent"}, KeyError, "exclude has an unknown key"),
        ({"among": []}, ValueError, "among names no key"),
        ({"among": np.zeros(704, bool)}, ValueError, "among names no key"),
        ({"exclude": [True, False]}, ValueError, "each of the 704 rows"),
        ({"among": np.ones((2, 19))}, ValueError, "must be keys, or a mask"),
        ({"among": np.arange(704) % 2}, ValueError, r"astype\(bool\)"),
        ({"exclude": [["w2"], ["w3"]]}, TypeError, "serves every query"),
        ({"among": ["w2"], "indexer": object()}, ValueError, "indexer cannot search part"),
    ],
)
def test_bad_choices(ours, choice, error, message):
    with pytest.raises(error, match=message):
        ours.most_similar("w1", **choice)
    with pytest.raises(error, match=message):
        ours.most_similar_batch(["w1"], **choice)


def test_a_choice_of_items_is_never_read_as_other_rows():
    table = KeyedVectors(2)
    table.add_vectors([30, 10, 20], [[1, 0], [1, 1], [0, 1]])
    with pytest.raises(KeyError, match="among has an unknown key: 1 "):
        table.most_similar(30, among=[20, 1])
    in_stock = pd.Series({30: False, 10: False, 20: True})
    for mask in (in_stock, in_stock.reset_index(drop=True), in_stock.set_axis([2, 0, 1])):
        assert keys_of(table.most_similar(30, among=mask)) == [20]
    with pytest.raises(ValueError, match=r"another order.*mask\.index\[mask\]"):
        table.most_similar(30, among=in_stock.sort_index())
    assert keys_of(table.most_similar(30, among=in_stock.index[in_stock])) == [20]


def test_a_small_choice_allocates_nothing_for_each_row():
    table = random_table(200_000, 2)
    tracemalloc.start()
    table.most_similar(0, among=range(0, 200_000, 2000), exclude=[2000])
    table.most_similar_batch([0, 1], among=range(0, 200_000, 2000), exclude=[2000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(table) / 4


def test_a_batch_leaves_out_each_querys_rows():
    generator = np.random.default_rng(3)
    matrix, queries = generator.normal(size=(900, 8)), generator.normal(size=(5, 8))
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    rows = np.flatnonzero(generator.random(900) < 0.7)
    seen = [set(generator.choice(900, count).tolist()) for count in (0, 1, 50, 700, 300)]
    asked = list(map(search.Query, queries, seen))
    found = search.top_k(search.Cosines(matrix, asked), 7, RowFilter(rows))
    for answer, query, own in zip(found, queries, seen, strict=True):
        best = [row for row in rows[np.argsort(-matrix[rows] @ query)] if row not in own][:7]
        assert_array_equal(keys_of(answer), best)
        assert_allclose([score for _, score in answer], matrix[best] @ query, rtol=1e-5)
