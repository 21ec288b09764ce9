"""`w2v plot`."""

import io
import os
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from w2v._cli.console import UserError, note, print_json, printable
from w2v._cli.inputs import known_keys, load_model, vectors_of
from w2v._cli.labels import read_labels
from w2v._cli.outputs import check_outputs
from w2v._io.atomic import atomic_write

_PICTURES = (".png", ".svg", ".pdf")
_MOST_NAMES = 100  # More labelled points than this are drawn without their keys.
_GREY = "0.7"
_LOSS = "Training loss", "Mean loss for each word trained"
_VALIDATION = "Validation", "Score (higher is better)"


def plot(options: Namespace) -> int:
    """Draw each epoch's loss and validation score, and a map of the chosen words."""
    suffix = os.path.splitext(options.output)[1].lower()
    if suffix not in _PICTURES:
        raise UserError(f"the picture's name must end in one of {', '.join(_PICTURES)}")
    if options.labels and options.neighbours and not options.words:
        raise UserError("--neighbours needs some words to start from")
    figure = _new_figure()
    check_outputs([options.output], [options.model, options.labels], options)
    model = load_model(options.model, options)
    losses = [] if options.no_loss else list(getattr(model, "loss_history", []))
    scores = [] if options.no_loss else list(getattr(model, "validation_history", []))
    curves = [curve for curve in ((losses, *_LOSS), (scores, *_VALIDATION)) if curve[0]]
    has_map = bool(options.words or options.labels)
    if not curves and not has_map:
        raise UserError(f"there is no loss to draw from {options.model}; name some words to map")

    widths = [5.0] * len(curves) + [7.5] * has_map
    figure.set_size_inches(sum(widths) + 0.5, 6 if has_map else 4)
    panels = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    points = []
    unknown: list[str] = []
    for axes, curve in zip(panels, curves, strict=False):
        _draw_curve(axes, *curve)
    if has_map:
        vectors = vectors_of(model, options)
        chosen = list(dict.fromkeys(known_keys(vectors, options.words, unknown)))
        points = _draw_map(panels[-1], vectors, chosen, options)
    with atomic_write(options.output) as file:
        figure.savefig(file, format=suffix[1:])
    note(options, f"Wrote {options.output}")
    if options.json:
        print_json(
            {"output": options.output, "loss": losses, "validation": scores, "points": points}
        )
    return 1 if unknown else 0


def _new_figure() -> Any:
    try:
        import adjustText  # noqa: F401
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    except ImportError as error:
        raise UserError(
            "plotting needs the plot extra: pip install matplotlib adjustText"
        ) from error
    return FigureCanvasAgg(Figure(dpi=130, layout="constrained")).figure


def _draw_curve(axes: Any, values: list[float], title: str, unit: str) -> None:
    axes.plot(range(1, len(values) + 1), values, marker="o" if len(values) <= 30 else None)
    axes.set(title=title, xlabel="Epoch", ylabel=unit)
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_map(axes: Any, vectors: Any, chosen: list[Any], options: Namespace) -> list[Any]:
    groups = {key: number if options.neighbours else 0 for number, key in enumerate(chosen)}
    for number, key in enumerate(chosen):
        for near, _ in vectors.most_similar([key], topn=options.neighbours or 0):
            groups.setdefault(near, number)
    labels = read_labels(vectors, options) if options.labels else {}
    keys = list(groups if options.words else labels)
    if len(keys) < 2:
        raise UserError("a map needs two known words; add some, or pass --neighbours 10")

    places, shares = _project([vectors.get_vector(key, norm=True) for key in keys])
    if labels:
        colours = _colour_by_label(axes, [labels.get(key) for key in keys])
    else:
        colours = [f"C{group}" for group in groups.values()]
    is_crowd = not options.words and len(keys) > _MOST_NAMES
    sizes = 6 if is_crowd else [45 if key in chosen else 16 for key in keys]
    axes.scatter(*places.T, c=colours, s=sizes, linewidths=0 if is_crowd else None)
    axes.set(
        title="Map of " + ("documents" if options.vectors == "documents" else "words"),
        xlabel=f"First component ({shares[0]:.0%} of the variance)",
        ylabel=f"Second component ({shares[1]:.0%})",
        xticks=[],
        yticks=[],
    )
    axes.set_aspect("equal", adjustable="datalim")
    if not is_crowd:
        _name_points(axes, keys, places, colours, chosen if options.neighbours else [])
    return [
        {"key": key, "x": x, "y": y} | ({"label": labels.get(key)} if labels else {})
        for key, (x, y) in zip(keys, places, strict=True)
    ]


def _colour_by_label(axes: Any, labels: list[str | None]) -> list[Any]:
    """Draw a legend of the commonest labels, and return each point's colour. The rest are grey."""
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    shades = [colormaps["tab20"](pair + light) for light in (0, 1) for pair in range(0, 20, 2)]
    hues = [shade for shade in shades if len(set(shade[:3])) > 1]
    common = sorted(label for label, _ in Counter(filter(None, labels)).most_common(len(hues)))
    palette: dict[Any, Any] = dict(zip(common, hues, strict=False))
    entries = [(printable(label)[:40], colour) for label, colour in palette.items()]
    entries += [("(other)", _GREY)] * any(label not in palette for label in labels)
    patches = [Patch(color=colour) for _, colour in entries]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    legend = axes.legend(patches, ["."] * len(patches), **beside)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)  # Given sooner, a label such as _x would be hidden.
    return [palette.get(label, _GREY) for label in labels]


def _name_points(
    axes: Any, keys: list[Any], places: Any, colours: list[Any], bold: list[Any]
) -> None:
    from adjustText import adjust_text

    axes.figure.draw_without_rendering()  # Labels are placed in the final layout.
    # Room for them. Margins would not do, because an equal aspect takes those back.
    axes.set(xlim=_widened(*axes.get_xlim()), ylim=_widened(*axes.get_ylim()))
    labels = []
    for key, place, colour in zip(keys, places, colours, strict=True):
        weight = "bold" if key in bold else "normal"
        style = {"color": colour, "weight": weight, "ha": "center", "va": "center"}
        labels.append(axes.text(*place, printable(key), parse_math=False, **style))
    with redirect_stdout(io.StringIO()):  # It prints advice for programmers.
        leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.6}
        adjust_text(labels, ax=axes, expand=(1.25, 1.7), min_arrow_len=0, arrowprops=leader)


def _widened(low: float, high: float) -> tuple[float, float]:
    return low - 0.08 * (high - low), high + 0.08 * (high - low)


def _project(rows: list[Any]) -> tuple[Any, Any]:
    """Return the rows' first two principal components, and each one's share of the variance."""
    centred = np.array(rows, np.float64)
    centred = np.pad(centred - centred.mean(axis=0), [(0, 0), (0, 1)])  # Even if vector_size is 1.
    left, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    return left[:, :2] * spreads[:2], spreads[:2] ** 2 / (np.sum(spreads**2) or 1)
