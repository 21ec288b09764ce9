import copy
import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from w2v import KeyedVectors, matutils
from w2v.models import keyedvectors


def test_names_and_signatures_are_gensims(theirs):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.kind != p.KEYWORD_ONLY]

    module = inspect.getmodule(type(theirs))
    pairs = [
        (value, getattr(keyedvectors, name))
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and not name.startswith("_")
    ]
    public = {name for name in dir(type(theirs)) if not name.startswith("_")}
    added = {"build_index", "most_similar_batch", "to_gensim", "to_frame", "export"}
    added |= {"embedding_matrix", "encode_texts", "mean_vectors", "aligned_to"}
    present = {name for name in dir(KeyedVectors) if hasattr(KeyedVectors, name)}
    assert {name for name in present if not name.startswith("_")} == public | added
    pairs += [(getattr(type(theirs), name), getattr(KeyedVectors, name)) for name in public]
    for expected, found in pairs:
        if callable(expected):
            assert parameters(found) == parameters(expected), expected


def test_state_has_gensims_keys_and_can_be_replaced(ours, theirs):
    assert vars(ours).keys() == vars(theirs).keys()
    assert str(ours) == str(theirs)
    twin = KeyedVectors(1)
    twin.__dict__ = dict(vars(theirs))
    assert twin.most_similar("w1") == ours.most_similar("w1")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))])
def test_copies_answer_alike(ours, clone):
    assert clone(ours).most_similar("w1") == ours.most_similar("w1")


def test_lookup(ours):
    assert_array_equal(ours[["w3", 5]], ours.vectors[[3, 5]])
    assert not ours["w3"].flags.writeable
    assert ours.vectors.flags.writeable
    assert ours.get_index("absent", -7) == -7
    for absent in ("absent", -1, len(ours)):
        assert absent not in ours
        with pytest.raises(KeyError):
            ours[absent]


def test_any_hashable_is_a_key():
    table = KeyedVectors(2)
    table.add_vectors([7, ("a", 1), b"b"], [[1, 0], [1, 1], [0, 1]])
    assert [table[key].tolist() for key in (7, ("a", 1), b"b")] == [[1, 0], [1, 1], [0, 1]]
    assert table.most_similar(("a", 1), topn=1)[0][0] == 7
    table[0] = [5, 5]  # 0 was a row number, but no key.
    assert table.index_to_key[-1] == 0
    assert table[7].tolist() == [1, 0]


def test_integer_tags_are_their_own_rows(tmp_path):
    table = KeyedVectors(2)
    table.index_to_key, table.key_to_index = [0, 1, "x", "y"], {"x": 2, "y": 3}
    table.vectors = np.float32([[1, 0], [0, 1], [1, 1], [2, 1]])
    table.expandos["doc_count"] = np.array([0, 0, 1, 2])
    table[1] = [1, 0.125]
    assert table.most_similar(0, topn=1)[0][0] == 1
    table.save_word2vec_format(tmp_path / "out", prefix="*", sort_attr="doc_count")
    assert (
        tmp_path / "out"
    ).read_text() == "4 2\n*0 1.0 0.0\n*1 1.0 0.125\n*y 2.0 1.0\n*x 1.0 1.0\n"


@pytest.mark.parametrize(("replace", "expected"), [(False, [1, 3]), (True, [2, 4])])
def test_adding_keys_twice(replace, expected):
    table = KeyedVectors(1)
    table["a"] = [1]
    table.add_vectors(list("abb"), [[2], [3], [4]], {"count": [2, 3, 4]}, replace)
    assert table.index_to_key == ["a", "b"]
    assert table.vectors.ravel().tolist() == expected
    assert table.get_vecattr("b", "count") == expected[1]


@pytest.mark.parametrize("shape", [(2, 18), (1, 19), (3, 19)])
def test_a_bad_addition_changes_nothing(ours, shape):
    with pytest.raises(ValueError, match="shape"):
        ours.add_vectors(["x", "y"], np.ones(shape))
    assert "x" not in ours
    assert len(ours) == len(ours.vectors)


def test_reserved_rows_fill_in_turn_and_are_never_answers():
    table = KeyedVectors(2, 3)
    assert [table.add_vector(key, [x, 1]) for key, x in (("a", 2), ("b", -2))] == [0, 1]
    assert [key for key, _ in table.most_similar("a")] == ["b"]
    assert [key for key, _ in table.most_similar_batch(["a"])[0]] == ["b"]
    table.add_vector("c", [1, 1])
    with pytest.warns(UserWarning, match="whole matrix"):
        assert table.add_vector("d", [1, 1]) == 3


def test_attributes_keep_their_type(ours):
    ours.set_vecattr("w1", "label", "a long string")
    assert ours.get_vecattr("w1", "label") == "a long string"
    with pytest.raises(TypeError, match="count"):
        ours.set_vecattr("w1", "count", 1.5)


def test_sorting_keeps_everything_with_its_key(ours):
    ours.vectors_lockf = np.arange(len(ours), dtype=np.float32)
    before = copy.deepcopy(ours)
    ours.sort_by_descending_frequency()
    rows = [before.key_to_index[key] for key in ours.index_to_key]
    assert rows == sorted(rows, key=lambda row: (before.expandos["count"][row], row), reverse=True)
    assert_array_equal(ours[before.index_to_key], before.vectors)
    assert_array_equal(ours.expandos["count"], before.expandos["count"][rows])
    assert_array_equal(ours.vectors_lockf, rows)


def test_resizing_and_subsets_are_gensims(ours, theirs):
    for table in (ours, theirs):
        table.key_to_index["new"] = len(table)
        table.index_to_key.append("new")
        table.resize_vectors(seed=3)
    assert_array_equal(ours.vectors, theirs.vectors)
    for attrs in (False, True):
        found, expected = (
            table.vectors_for_all(["w9", "absent", "new", "w9"], copy_vecattrs=attrs)
            for table in (ours, theirs)
        )
        assert found.key_to_index == expected.key_to_index
        assert_array_equal(found.vectors, expected.vectors)
        assert_array_equal(found.expandos["count"], expected.expandos["count"])


def test_read_only_vectors_are_copied_before_a_change(ours):
    mapped = ours.vectors
    mapped.setflags(write=False)
    ours["w0"] = np.ones(19)
    assert ours["w0"].tolist() == [1] * 19 != mapped[0].tolist()


def test_old_names(ours):
    with pytest.deprecated_call():
        assert_array_equal(ours.word_vec("w1"), ours["w1"])
    with pytest.deprecated_call():
        assert ours.words_closer_than("w1", "w2") == ours.closer_than("w1", "w2")
    with pytest.deprecated_call():
        ours.init_sims(replace=True)
    assert_allclose(np.linalg.norm(ours.vectors, axis=1), 1, rtol=1e-6)
    for name in ("vocab", "index2word", "index2entity", "vectors_norm"):
        with pytest.raises(AttributeError, match="removed"):
            getattr(ours, name)


@pytest.mark.parametrize("norm", ["l1", "l2", "unique"])
def test_unitvec_is_gensims(norm):
    reference = pytest.importorskip("gensim.matutils")
    for vector in (np.float32([3, 0, -4]), np.array([1, 2]), np.zeros(2), [(1, 3), (5, -4)]):
        found, length = matutils.unitvec(vector, norm, return_norm=True)
        expected, expected_length = reference.unitvec(vector, norm, return_norm=True)
        assert np.asarray(found).dtype == np.asarray(expected).dtype
        assert_allclose(found, expected, rtol=1e-6)
        assert length == pytest.approx(expected_length)


def test_other_helpers():
    from scipy.sparse import csr_matrix

    assert_allclose(matutils.unitvec(csr_matrix([[3, 0, 4]])).toarray(), [[0.6, 0, 0.8]])
    assert matutils.argsort(np.uint8([3, 0, 2, 1]), 3, reverse=True).tolist() == [0, 2, 3]
    assert matutils.argsort([0.3, 0.1, 0.2]).tolist() == [1, 2, 0]
    aligned = matutils.zeros_aligned((3, 5), np.float32)
    assert (aligned.shape, aligned.ctypes.data % 128, aligned.any()) == ((3, 5), 0, False)
