"""Drawing on matplotlib's axes, for `w2v.plot` and the `plot` command.

Nothing here goes through pyplot, so the user's backend and current figure stay as they are.
"""

import io
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import redirect_stdout

import numpy as np
from numpy.typing import NDArray

from w2v._system.escaping import escape_controls
from w2v._system.messages import Message, warn
from w2v.models.keyedvectors import KeyedVectors

try:
    from adjustText import adjust_text
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.colors import to_hex
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError(
        "Plotting needs w2v's extra `plot`: pip install matplotlib adjustText"
    ) from error

LOSS_WIDTH, LOSS_HEIGHT = 6.0, 4.0
MAP_WIDTH, MAP_HEIGHT = 8.0, 6.0
MOST_NAMES = 100  # A map of more keys than this names them only if the user listed them.
_GREY = "0.7"


class _NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of this size in inches."""
    figure = _NotebookFigure(figsize=(width, height), dpi=130, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def figure_of(axes: Axes) -> Figure:
    """Return the whole figure, even if the axes are in a subfigure."""
    return axes.figure.figure


def draw_loss(axes: Axes, losses: Sequence[float], scores: Sequence[float]) -> None:
    """Draw each epoch's loss and validation score. If there are both, each has its own y-axis."""
    if losses:
        _draw_curve(axes, losses, "Mean loss for each word trained", "C0")
    if scores:
        own = axes.twinx() if losses else axes
        _draw_curve(own, scores, "Validation score (higher is better)", "C1")
    title = "Training loss and validation" if scores else "Training loss"
    axes.set(title=title if losses else "Validation", xlabel="Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)


def _draw_curve(axes: Axes, values: Sequence[float], name: str, colour: str) -> None:
    marker = "o" if len(values) <= 30 else None
    axes.plot(range(1, len(values) + 1), values, color=colour, marker=marker, label=name)
    axes.set_ylabel(name, color=colour)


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
        groups = dict.fromkeys(known_labels or vectors.index_to_key[: limit or MOST_NAMES], 0)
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
    if not centres and len(keys) > MOST_NAMES:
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
    figure_of(axes).draw_without_rendering()  # The names must be placed in the final layout.
    # Margins would make no room for the names, because an equal aspect takes them back.
    axes.set(xlim=_widened(*axes.get_xlim()), ylim=_widened(*axes.get_ylim()))
    names = []
    for key, (x, y), colour in zip(keys, points, colours, strict=True):
        name = axes.text(x, y, escape_controls(str(key)), parse_math=False, usetex=False)
        name.set(color=colour, weight="bold" if key in bold else "normal", ha="center", va="center")
        names.append(name)
    with redirect_stdout(io.StringIO()):  # adjustText prints advice for programmers.
        leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.6}
        adjust_text(names, ax=axes, expand=(1.25, 1.7), min_arrow_len=0, arrowprops=leader)


def _widened(low: float, high: float) -> tuple[float, float]:
    return low - 0.08 * (high - low), high + 0.08 * (high - low)
