"""Pictures of vectors and of training, as matplotlib figures. They need the extra `plot`.

A figure is neither shown nor saved. A notebook displays it as a cell's result, and
`figure.savefig(path)` writes it. For a window, pass an `ax` from `matplotlib.pyplot.subplots`.
Nothing here goes through pyplot, so your backend and current figure stay as they are.
"""

import io
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout

import numpy as np
from numpy.typing import NDArray

from w2v._system.checks import needs_extra, whole_number
from w2v._system.escaping import escape_controls
from w2v._system.messages import Message, warn
from w2v.models import Doc2Vec, KeyedVectors, Word2Vec

with needs_extra("plot", "Plotting"):
    from adjustText import adjust_text
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.colors import to_hex
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

__all__ = ["loss", "vectors"]

LOSS_SIZE, MAP_SIZE = (6, 4), (8, 6)
_MOST_NAMES = 100  # A map of more keys than this names them only if the user listed them.
_GREY = "0.7"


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
    ax = ax or new_axes(MAP_SIZE)[0]
    draw_map(ax, source, keys, by_key, neighbours, limit)
    return ax.figure.figure  # The axes may be in a subfigure.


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
    losses, scores = model.loss_history, model.validation_history
    if not (losses or scores):
        raise ValueError("The model has recorded no loss. Train it with compute_loss=True.")
    ax = ax or new_axes(LOSS_SIZE)[0]
    if losses:
        _draw_curve(ax, losses, "Mean loss for each word trained", "C0")
    if scores:
        own = ax.twinx() if losses else ax
        _draw_curve(own, scores, "Validation score (higher is better)", "C1")
    title = "Training loss and validation" if scores else "Training loss"
    ax.set(title=title if losses else "Validation", xlabel="Epoch")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(alpha=0.3)
    return ax.figure.figure


class _NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_axes(*sizes: tuple[float, float]) -> list[Axes]:
    """Return axes side by side in a new figure, given the width and height of each in inches."""
    widths, heights = zip(*sizes, strict=True)
    figure = _NotebookFigure(figsize=(sum(widths), max(heights)), dpi=130, layout="constrained")
    FigureCanvasAgg(figure)
    return list(figure.subplots(1, len(sizes), width_ratios=widths, squeeze=False)[0])


def _draw_curve(axes: Axes, values: Sequence[float], name: str, colour: str) -> None:
    marker = "o" if len(values) <= 30 else None
    axes.plot(range(1, len(values) + 1), values, color=colour, marker=marker, label=name)
    axes.set_ylabel(name, color=colour)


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


def draw_map(
    axes: Axes,
    vectors: KeyedVectors,
    chosen: Sequence[Hashable] | None,
    labels: Mapping[Hashable, object] | None,
    neighbours: int = 0,
    limit: int | None = None,
) -> dict[Hashable, NDArray[np.float64]]:
    """Draw the map that `w2v.plot.vectors` describes, and return each key's x and y."""
    centres = list(dict.fromkeys(_as_stored(vectors, key) for key in chosen or ()))
    known_labels = {} if labels is None else _known_labels(vectors, labels, centres)
    if chosen is not None:
        groups = _with_neighbours(vectors, centres, neighbours, limit)
    elif neighbours:
        raise ValueError(Message("needs some words to start from.", setting="neighbours"))
    else:
        groups = dict.fromkeys(known_labels or vectors.index_to_key[: limit or _MOST_NAMES], 0)
    keys = list(groups)
    if len(keys) < 2:
        cause = "A map needs at least two known keys."
        raise ValueError(Message(cause, "Add some, or pass {neighbours=10}."))

    points, shares = _project([vectors.get_vector(key, norm=True) for key in keys])
    if known_labels:
        colours = _colour_by_label(axes, [known_labels.get(key) for key in keys])
    else:
        colours = [f"C{group}" for group in groups.values()]
    axes.set(
        title=f"Map of {len(keys):,} vectors",
        xlabel=f"First component ({shares[0]:.0%} of the variance)",
        ylabel=f"Second component ({shares[1]:.0%})",
        xticks=[],
        yticks=[],
    )
    axes.set_aspect("equal", adjustable="datalim")
    x, y = points.T
    if not centres and len(keys) > _MOST_NAMES:
        axes.scatter(x, y, c=colours, s=6, linewidths=0)
    else:
        axes.scatter(x, y, c=colours, s=[45 if key in centres else 16 for key in keys])
        _name_points(axes, keys, points, colours, bold=centres if neighbours else [])
    return dict(zip(keys, points, strict=True))


def _as_stored(vectors: KeyedVectors, key: Hashable) -> Hashable:
    """Return a key as the vectors spell it, since 7 and "7" may name the same row."""
    row = vectors.get_index(key, -1)
    return key if row < 0 else vectors.index_to_key[row]


def _known_labels(
    vectors: KeyedVectors, labels: Mapping[Hashable, object], chosen: list[Hashable]
) -> dict[Hashable, str]:
    """Return the labels of the stored or chosen keys, as text, and warn of any other key."""
    known, unknown = {}, []
    for key, label in labels.items():
        if not (vectors.has_index_for(key) or key in chosen):
            unknown.append(key)
        elif label is not None:
            known[_as_stored(vectors, key)] = str(label)
    if not known:
        example = f": its first is {unknown[0]!r:.60}" if unknown else ""
        cause = f"is of no use, as it labels none of the model's keys{example}."
        raise ValueError(Message(cause, setting="labels"))
    if unknown:
        warn(f"The map left out {len(unknown):,} unknown keys, such as {unknown[0]!r:.60}.")
    return known


def _with_neighbours(
    vectors: KeyedVectors, centres: list[Hashable], neighbours: int, limit: int | None
) -> dict[Hashable, int]:
    """Return the centres and their neighbours, each with the number of its centre."""
    if not neighbours:
        return dict.fromkeys(centres, 0)
    groups = {key: number for number, key in enumerate(centres)}
    for number, key in enumerate(centres):
        for near, _ in vectors.most_similar([key], topn=neighbours, restrict_vocab=limit):
            groups.setdefault(near, number)
    return groups


def _project(rows: list[NDArray[np.float32]]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the rows' first two principal components, and each one's share of the variance."""
    matrix = np.array(rows, np.float64)
    # A column of zeros provides a second component even if vector_size is 1.
    centred = np.pad(matrix - matrix.mean(axis=0), [(0, 0), (0, 1)])
    left, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    return left[:, :2] * spreads[:2], spreads[:2] ** 2 / (np.sum(spreads**2) or 1)


def _colour_by_label(axes: Axes, labels: list[str | None]) -> list[str]:
    """Draw a legend of the commonest labels, and return each point's colour. The rest are grey."""
    # This palette has ten hues, each dark and then light. The eighth is grey.
    shades = [to_hex(colormaps["tab20"](index)) for index in range(20) if index // 2 != 7]
    shades = shades[::2] + shades[1::2]
    common = sorted(label for label, _ in Counter(filter(None, labels)).most_common(len(shades)))
    palette = dict(zip(common, shades, strict=False))
    colours = [palette.get(label or "", _GREY) for label in labels]
    entries = [(escape_controls(label)[:40], colour) for label, colour in palette.items()]
    if _GREY in colours:
        entries.append(("(other)", _GREY))
    # The texts are set afterwards, because `legend` would hide a label such as _x.
    patches = [Patch(color=colour) for _, colour in entries]
    blanks = ["."] * len(entries)
    legend = axes.legend(patches, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False, usetex=False)
    return colours


def _name_points(
    axes: Axes,
    keys: list[Hashable],
    points: NDArray[np.float64],
    colours: list[str],
    bold: list[Hashable],
) -> None:
    axes.figure.figure.draw_without_rendering()  # The names must be placed in the final layout.
    # Margins would make no room for the names, because an equal aspect takes them back.
    axes.set(xlim=_widened(*axes.get_xlim()), ylim=_widened(*axes.get_ylim()))
    names = []
    for key, (x, y), colour in zip(keys, points, colours, strict=True):
        text = escape_controls(str(key))
        if len(text) > 50:  # A name must fit in the axes, and URLs and paths differ at their ends.
            text = f"{text[:20]}…{text[-29:]}"
        name = axes.text(x, y, text, parse_math=False, usetex=False)
        name.set(color=colour, weight="bold" if key in bold else "normal", ha="center", va="center")
        names.append(name)
    with redirect_stdout(io.StringIO()):  # adjustText prints advice for programmers.
        leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.6}
        adjust_text(names, ax=axes, expand=(1.25, 1.7), min_arrow_len=0, arrowprops=leader)


def _widened(low: float, high: float) -> tuple[float, float]:
    return low - 0.08 * (high - low), high + 0.08 * (high - low)
