"""Keys and key lists of every kind get the right answer or an error."""

import io
import json
import pickle
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import w2v
from w2v import KeyedVectors, Word2Vec

pytestmark = pytest.mark.filterwarnings("error")
VECTORS = [[1, 0], [-1, 0.2], [-1, -1]]


def table_of(keys, kind=KeyedVectors, count=0):
    table = kind(2, count)
    table.add_vectors(keys, VECTORS)
    return table


def keys_of(found):
    return [key for key, _ in found]


@pytest.mark.parametrize(
    "keys", [[10, 20, 30], np.array([10, 20, 30]), ["a", 20, 30], ["10", "20", "30"]]
)
def test_an_unknown_id_is_not_a_row(keys, tmp_path):
    table_of(keys).save_word2vec_format(tmp_path / "vectors.txt")
    for table in table_of(keys), w2v.load(tmp_path / "vectors.txt"):
        assert 1 not in table and table[30].tolist() == table["30"].tolist() == VECTORS[2]
        assert np.array_equal(table.get_mean_vector([30, 1]), table.get_mean_vector([30]))
        assert len(table.vectors_for_all([1])) == 0
        for use in table.__getitem__, table.most_similar, partial(table.similarity, 30):
            with pytest.raises(KeyError):
                use(np.int64(1))


def test_a_model_of_ids_knows_them_in_either_spelling():
    model = Word2Vec([["101", "102", "103"]] * 50, sample=0, vector_size=4)
    assert model.predict_output_word([1]) is None
    assert keys_of(model.recommend([[101, 102]])[0]) == ["103"]


@pytest.mark.parametrize("keys", [["a", "b", "c"], [0, 1, "x"], [0, 1, 2]])
def test_an_integer_is_a_row_of_other_tables(keys):
    assert np.allclose(table_of(keys)[[0, 1, 2]], VECTORS)


def test_the_meaning_of_an_integer_follows_new_keys_and_leaves_no_state():
    table = table_of(["a", "b", "c"])
    names = set(vars(table))
    assert 1 in table
    table[7] = [1, 1]
    assert 1 not in table
    assert set(vars(table)) == set(vars(pickle.loads(pickle.dumps(table)))) == names


def test_two_keys_are_not_written_alike():
    with pytest.raises(ValueError, match="both be written as '1'"):
        table_of([1, "1", "a"]).save_word2vec_format(io.BytesIO())


@pytest.mark.parametrize("reserved", [0, 5])
def test_adding_a_key_again_replaces_its_vector(reserved):
    table = KeyedVectors(2, reserved)
    with pytest.warns(UserWarning, match="copies") if not reserved else nullcontext():
        table.add_vector("a", [1, 0])
        table.add_vector("b", [1, 1])
    assert table.add_vector("a", [0, 1]) == 0
    assert table["a"].tolist() == [0, 1] and keys_of(table.most_similar("a")) == ["b"]


def test_reserved_rows_are_not_in_the_mean_that_stands_for_unknown_keys():
    table = KeyedVectors(2, 10)
    table.add_vector("a", [2, 0])
    table.add_vector("b", [0, 2])
    assert table.embedding_matrix()[1].tolist() == [1, 1]


@pytest.mark.parametrize(
    "use",
    [
        lambda t: t.n_similarity("a b", ["c"]),
        lambda t: t.wmdistance("a b", ["c"]),
        lambda t: t.get_mean_vector("a b"),
        lambda t: t.doesnt_match("a b c"),
        lambda t: t.rank_by_centrality("a b c"),
        lambda t: t.mean_vectors(["a b"]),
    ],
)
def test_a_sentence_is_not_read_as_its_characters(use):
    with pytest.raises(TypeError, match="split"):
        use(table_of(["a", "b", "c"]))


@pytest.mark.parametrize(
    ("keys", "unknown"),
    [
        ([b"a", b"b", b"c"], b"\x00\x01"),
        (["a", "b", "c"], b"\x00\x01"),
        ([(0, 1), (1, 2), (2, 0)], (0, 2)),
        ([("a", 1), ("b", 2), ("c", 0)], ("x", "y", "z")),
        ([frozenset([0]), frozenset([1]), frozenset([2])], frozenset([0, 1])),
    ],
)
def test_an_unknown_key_is_not_read_as_its_items(keys, unknown):
    table = table_of(keys)
    for query in (table.__getitem__, table.most_similar, table.similar_by_key, table.distances):
        with pytest.raises(KeyError):
            query(unknown)
    for query in (table.most_similar, table.most_similar_cosmul, table.most_similar_batch):
        with pytest.raises(KeyError):
            query([unknown])
    assert table[tuple(keys)].shape == (3, 2)
    assert table.most_similar(((keys[0], 2),)) == table.most_similar([(keys[0], 1.0)])


@pytest.mark.parametrize("how", ["add_vector", "add_vectors", "sorted"])
def test_reserved_rows_are_never_answers(how):
    table = KeyedVectors(2, 5) if how == "add_vector" else table_of(list("abc"), count=5)
    if how == "add_vector":
        list(map(table.add_vector, "abc", VECTORS))
    if how == "sorted":
        table.set_vecattr("b", "count", 1)
        table.sort_by_descending_frequency()
    for found in (
        table.most_similar("a", topn=2),
        table.most_similar_cosmul("a"),
        table.most_similar_batch(["a"], 2)[0],
    ):
        assert keys_of(found) == ["c", "b"]
    assert (table.closer_than("a", "b"), table.rank("a", "c")) == (["c"], 1)
    assert None not in keys_of(table.most_similar("a", clip_start=1))
    _, (_, total) = table.evaluate_word_analogies(io.StringIO("a a a c\na a a none"))
    assert (total["correct"], total["incorrect"]) == ([("A", "A", "A", "C")], [])


@pytest.mark.parametrize(
    "form",
    [np.array, pd.Index, tuple, lambda keys: pd.Series(keys, [7, 0, 1]), dict.fromkeys, iter],
)
def test_any_sequence_can_hold_the_keys(form, tmp_path):
    def answers(table):
        table.save_word2vec_format(text := io.BytesIO())
        table.save(tmp_path / "saved")
        found = [
            table.most_similar("a"),
            table.most_similar(0, restrict_vocab=2),
            table.most_similar_batch(["a"]),
            table.most_similar_cosmul("a"),
            table.closer_than("a", "b"),
            table.evaluate_word_analogies(io.StringIO("a a a c")),
            table.evaluate_word_pairs(io.StringIO("a b 1\na c 2\nb c 4"), " "),
            KeyedVectors.load(tmp_path / "saved").most_similar("a"),
            text.getvalue().decode(),
        ]
        table["d"] = [1, 1]
        return json.dumps([found, table.most_similar("d")])

    table = table_of(list("abc"))
    table.index_to_key = form(table.index_to_key)
    assert answers(table) == answers(table_of(list("abc")))


@pytest.mark.parametrize("form", [np.array, pd.Index, tuple])
def test_a_model_trains_on_with_any_sequence_of_keys(form):
    model = Word2Vec([list("abc")] * 5, vector_size=2, sample=0, workers=1)
    model.wv.index_to_key = form(model.wv.index_to_key)
    assert model.train([list("abc")], total_examples=1, epochs=1) == (3, 3)
    assert len(model.predict_output_word(["a"])) == 3
    model.build_vocab([["d"]] * 5, update=True)
    assert model.wv.index_to_key[-1] == "d"


def test_queries_ask_a_subclass_for_vectors():
    class Folding(KeyedVectors):
        def get_vector(self, key, norm=False):
            return super().get_vector(key.lower(), norm)

    table = table_of(list("abc"), Folding)
    for found in (
        table.most_similar("A"),
        table.most_similar([("A", 2)]),
        table.similar_by_word("A"),
        table.most_similar_cosmul("A"),
        table.most_similar_batch(["A"])[0],
    ):
        assert keys_of(found) == ["a", "c", "b"]
    assert table.distances("A", ["B"]) == table.distances("a", ["b"])
    assert table.closer_than("A", "B") == ["a", "c"]


def test_gensim_3_names_give_their_replacements():
    table = table_of(list("abc"))
    for old, new in [("syn0", "vectors"), ("add", "add_vectors"), ("vocab", "key_to_index")]:
        with pytest.raises(AttributeError, match=f"{old} was removed.*use {new}"):
            getattr(table, old)
    with pytest.raises(AttributeError, match="no attribute 'misspelt'"):
        _ = table.misspelt
    with pytest.raises(TypeError, match="use norm="):
        table.word_vec("a", use_norm=True)
