"""Pictures of vectors and of training, as matplotlib figures. They need the extra `plot`.

A figure is neither shown nor saved. A notebook displays it as a cell's result, and
`figure.savefig(path)` writes it. For a window, pass an `ax` from `matplotlib.pyplot.subplots`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

from w2v import _plotting
from w2v._system.checks import whole_number
from w2v.models.doc2vec import Doc2Vec
from w2v.models.keyedvectors import KeyedVectors
from w2v.models.word2vec import Word2Vec

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["loss", "vectors"]


def vectors(
    vectors_or_model: KeyedVectors | Word2Vec,
    keys: Iterable[Hashable] | None = None,
    *,
    labels: Mapping[Hashable, object] | Iterable[object] | None = None,
    neighbours: int = 0,
    documents: bool | None = None,
    limit: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a map of vectors: their directions, on their first two principal components.

    Args:
        vectors_or_model: `KeyedVectors`, or any model.
        keys: The keys to draw and name. By default they are those of `labels`, or else the first
            100. A default of more than 100 keys is drawn without names.
        labels: A mapping from keys to labels, or a label for each of `keys`. The 18 commonest
            labels get a colour and a line in the legend, and other points are grey. Unknown keys
            of a mapping are left out with a warning.
        neighbours: Add this many of the nearest keys to each of `keys`, in that key's colour.
        documents: Draw a `Doc2Vec` model's documents instead of its words. By default that is done
            only if it has trained no words.
        limit: Take neighbours from only this many first keys. With no `keys` or `labels`, draw
            this many instead of 100.
        ax: The axes to draw on, instead of a new figure.

    Returns:
        The figure.

    Raises:
        KeyError: One of `keys` is unknown.
        ValueError: There are fewer than two keys, or `labels` does not fit them.
        TypeError: The first argument has no such vectors.

    Examples:
        >>> model = Word2Vec([["cats", "purr"], ["dogs", "bark"]] * 9, vector_size=8)
        >>> figure = vectors(model, ["cats", "dogs", "bark"], labels=["noun", "noun", "verb"])
        >>> figure.savefig("map.png")
    """
    source = _vectors_of(vectors_or_model, documents)
    neighbours = whole_number("neighbours", neighbours, 0)
    limit = None if limit is None else whole_number("limit", limit, 1)
    if keys is not None:
        keys = [keys] if isinstance(keys, str) else list(keys)
    by_key = None if labels is None else _labels_by_key(labels, keys)
    if ax is None:
        ax = _plotting.new_figure(_plotting.MAP_WIDTH, _plotting.MAP_HEIGHT).add_subplot()
    _plotting.draw_map(ax, source, keys, by_key, neighbours, limit)
    return _plotting.figure_of(ax)


def loss(model: Word2Vec, *, ax: Axes | None = None) -> Figure:
    """Draw each epoch's loss, and its validation score if there is one, on a second y-axis.

    Args:
        model: A model that was trained with `compute_loss`, `progress` or `validation`.
        ax: The axes to draw on, instead of a new figure.

    Returns:
        The figure.

    Raises:
        ValueError: The model has recorded neither a loss nor a score.
        TypeError: `model` is not a model.

    Examples:
        >>> model = Word2Vec([["cats", "purr"], ["dogs", "bark"]] * 9, sample=0, compute_loss=True)
        >>> loss(model).savefig("loss.png")
    """
    if not isinstance(model, Word2Vec):
        raise TypeError(f"Only a whole model records its loss, not {type(model).__name__}.")
    if not (model.loss_history or model.validation_history):
        raise ValueError("The model has recorded no loss. Train it with compute_loss=True.")
    if ax is None:
        ax = _plotting.new_figure(_plotting.LOSS_WIDTH, _plotting.LOSS_HEIGHT).add_subplot()
    _plotting.draw_loss(ax, model.loss_history, model.validation_history)
    return _plotting.figure_of(ax)


def _vectors_of(model: object, documents: bool | None) -> KeyedVectors:
    if isinstance(model, Doc2Vec):
        if documents is None:
            documents = not (model.dm or model.dbow_words)
        return model.dv if documents else model.wv
    if documents:
        raise TypeError(f"documents=True needs a Doc2Vec model, not {type(model).__name__}.")
    if not isinstance(found := getattr(model, "wv", model), KeyedVectors):
        raise TypeError(f"A map needs KeyedVectors or a model, not {type(model).__name__}.")
    return found


def _labels_by_key(
    labels: Iterable[object], keys: Iterable[Hashable] | None
) -> dict[Hashable, object]:
    if isinstance(labels, Mapping):
        return dict(labels)
    keys, labels = list(keys or ()), list(labels)
    if len(keys) != len(labels):
        raise ValueError(
            f"There are {len(labels):,} labels for {len(keys):,} keys. Give a label for each of "
            "keys, or a mapping from keys to labels."
        )
    return dict(zip(keys, labels, strict=True))
