"""Figures made from Python."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import w2v
from w2v.models.doc2vec import TaggedDocument

ANIMALS, CITIES = ["cat", "dog", "horse", "goat"], ["paris", "rome", "oslo", "bern"]
TEXTS = [np.random.default_rng(n).choice([ANIMALS, CITIES][n % 2], 20).tolist() for n in range(200)]
SMALL = {"vector_size": 8, "sample": 0, "workers": 1}


@pytest.fixture(scope="module")
def model():
    return w2v.Word2Vec(TEXTS, compute_loss=True, **SMALL)


def random_vectors(keys, size=4):
    vectors = w2v.KeyedVectors(size)
    vectors.add_vectors(keys, np.random.default_rng(0).normal(size=(len(keys), size)))
    return vectors


def names(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def points(figure):
    return np.asarray(figure.axes[0].collections[0].get_offsets())


def colours(figure):
    return list(map(to_hex, figure.axes[0].collections[0].get_facecolors()))


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_a_map_of_two_dimensions_keeps_the_distances_between_directions():
    vectors = random_vectors(list("abcde"), size=2)
    drawn, units = points(w2v.plot.vectors(vectors)), vectors.get_normed_vectors()
    distances = [np.linalg.norm(rows[:, None] - rows, axis=2) for rows in (drawn, units)]
    np.testing.assert_allclose(*distances, atol=1e-6)


def test_neighbours_take_the_colour_of_their_key(model):
    figure = w2v.plot.vectors(model, iter(["cat", "paris"]), neighbours=3)
    colour = dict(zip(names(figure), colours(figure), strict=True))
    assert [len({colour[key] for key in topic}) for topic in (ANIMALS, CITIES)] == [1, 1]
    assert colour["cat"] != colour["paris"]
    limited = w2v.plot.vectors(model.wv, "cat", neighbours=7, limit=3)
    assert set(names(limited)) == {"cat", *model.wv.index_to_key[:3]}


def test_labels_are_a_mapping_or_a_list(model):
    with pytest.warns(UserWarning, match="1 unknown keys, such as 'yak'"):
        mapped = w2v.plot.vectors(model, labels={"cat": 0, "dog": 0, "yak": 0, "rome": 1})
    listed = w2v.plot.vectors(model, ["cat", "dog", "rome"], labels=np.array([0, 0, 1]))
    assert names(mapped) == names(listed) and legend(mapped) == legend(listed) == ["0", "1"]
    cat, dog, rome = colours(listed)
    assert cat == dog != rome


def test_a_crowd_has_no_names_and_rare_labels_are_grey():
    vectors = random_vectors([f"w{n}" for n in range(300)])
    figure = w2v.plot.vectors(vectors, labels={f"w{n}": n % 30 for n in range(200)})
    assert (len(points(figure)), names(figure)) == (200, [])
    assert len(set(colours(figure))) == len(legend(figure)) == 19
    assert legend(figure)[-1] == "(other)"
    assert len(points(w2v.plot.vectors(vectors, limit=150))) == 150


def test_documents_and_unseen_words():
    documents = [TaggedDocument(text, [f"d{n % 3}"]) for n, text in enumerate(TEXTS)]
    dbow, dm = (w2v.Doc2Vec(documents, dm=dm, epochs=1, **SMALL) for dm in (0, 1))
    assert names(w2v.plot.vectors(dbow)) == names(w2v.plot.vectors(dm, documents=True))
    assert names(w2v.plot.vectors(dm)) == dm.wv.index_to_key
    with pytest.raises(RuntimeError, match="trains no word vectors"):
        w2v.plot.vectors(dbow, documents=False)
    subwords = w2v.FastText(TEXTS, bucket=100, epochs=1, **SMALL)
    figure = w2v.plot.vectors(subwords, ["cats", "rome"], labels=["animal", "city"])
    assert (names(figure), legend(figure)) == (["cats", "rome"], ["animal", "city"])


def test_keys_and_labels_stay_text():
    keys = ["$x^$", "a\x1bb", "_under", ("a", 1)]
    figure = w2v.plot.vectors(random_vectors(keys), keys, labels=keys)
    shown = ["$x^$", r"a\x1bb", "_under", "('a', 1)"]
    assert (names(figure), legend(figure)) == (shown, sorted(shown))
    figure.savefig(picture := io.BytesIO(), format="svg")
    assert ElementTree.fromstring(picture.getvalue()).tag.endswith("svg")


def test_the_loss_and_the_scores_are_drawn_by_epoch(model):
    (axes,) = w2v.plot.loss(model).axes
    assert axes.lines[0].get_xydata().tolist() == [*map(list, enumerate(model.loss_history, 1))]
    for compute_loss in False, True:
        scored = w2v.Word2Vec(TEXTS, compute_loss=compute_loss, validation=lambda _: 0.5, **SMALL)
        curves = [list(axes.lines[0].get_ydata()) for axes in w2v.plot.loss(scored).axes]
        assert curves == [scored.loss_history] * compute_loss + [[0.5] * 5]


@pytest.mark.slow
def test_given_axes_are_drawn_on(model):
    figure = Figure()
    left, right = (part.add_subplot() for part in figure.subfigures(1, 2))
    assert w2v.plot.loss(model, ax=left) is w2v.plot.vectors(model, ax=right) is figure
    assert (len(left.lines), len(right.texts)) == (1, 8)


def test_a_notebook_gets_a_picture(model):
    assert w2v.plot.loss(model)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"keys": ["cat", "yak"]}, KeyError, "yak"),
        ({"keys": ["cat"]}, ValueError, "neighbours=10"),
        ({"keys": []}, ValueError, "two known keys"),
        ({"neighbours": 3}, ValueError, "to start from"),
        ({"keys": ANIMALS, "neighbours": -1}, ValueError, "neighbours must"),
        ({"keys": ANIMALS, "labels": ["a"]}, ValueError, "1 labels for 4 keys"),
        ({"labels": {"yak": "a"}}, ValueError, "first is 'yak'"),
        ({"documents": True}, TypeError, "Doc2Vec"),
    ],
)
def test_mistakes_are_named(model, arguments, error, message):
    with pytest.raises(error, match=message):
        w2v.plot.vectors(model, **arguments)


def test_what_has_nothing_to_draw_is_refused(model):
    with pytest.raises(TypeError, match="not str"):
        w2v.plot.vectors("model.w2v")
    with pytest.raises(TypeError, match="whole model"):
        w2v.plot.loss(model.wv)
    with pytest.raises(ValueError, match="compute_loss=True"):
        w2v.plot.loss(w2v.Word2Vec())


@pytest.mark.slow
def test_a_missing_matplotlib_names_the_extra():
    code = "import sys, w2v; sys.modules['matplotlib'] = None; w2v.plot"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "extra `plot`" in error


@pytest.mark.slow
def test_matplotlibs_state_is_left_alone():
    code = """if True:
        import matplotlib, w2v
        before = dict(dict.items(matplotlib.rcParams))  # This reading chooses no backend.
        model = w2v.Word2Vec([["a", "b", "c"]] * 9, sample=0, compute_loss=True)
        w2v.plot.vectors(model), w2v.plot.loss(model)
        from matplotlib import pyplot
        print(dict(dict.items(matplotlib.rcParams)) == before, pyplot.get_fignums())
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True []\n"


def test_a_long_key_is_shortened_in_its_middle(caplog):
    vectors = w2v.KeyedVectors(3)
    vectors.add_vectors([f"https://example.org/{'x' * 300}/{end}" for end in "abc"], np.eye(3))
    names = [text.get_text() for text in w2v.plot.vectors(vectors).axes[0].texts]
    assert names == [f"https://example.org/…{'x' * 27}/{end}" for end in "abc"]
    assert "too long" not in caplog.text
