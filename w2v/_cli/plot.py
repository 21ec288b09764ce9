"""`w2v plot`."""

import os
from argparse import Namespace

from w2v import _plotting
from w2v._cli.console import UserError, note, print_json
from w2v._cli.inputs import known_keys, load_model, vectors_of
from w2v._cli.labels import read_labels
from w2v._cli.outputs import check_outputs
from w2v._io.atomic import atomic_write

_PICTURES = (".png", ".svg", ".pdf")


def plot(options: Namespace) -> int:
    """Draw each epoch's loss and validation score, and a map of the chosen words."""
    suffix = os.path.splitext(options.output)[1].lower()
    if suffix not in _PICTURES:
        raise UserError(f"the picture's name must end in one of {', '.join(_PICTURES)}")
    check_outputs([options.output], [options.model, options.labels], options)
    model = load_model(options.model, options)
    losses = [] if options.no_loss else list(getattr(model, "loss_history", []))
    scores = [] if options.no_loss else list(getattr(model, "validation_history", []))
    widths = [_plotting.LOSS_WIDTH] if losses or scores else []
    if has_map := options.words or options.labels:
        widths.append(_plotting.MAP_WIDTH)
    if not widths:
        raise UserError(f"there is no loss to draw from {options.model}; name some words to map")

    height = _plotting.MAP_HEIGHT if has_map else _plotting.LOSS_HEIGHT
    figure = _plotting.new_figure(sum(widths), height)
    (panels,) = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)
    if losses or scores:
        _plotting.draw_loss(panels[0], losses, scores)
    unknown: list[str] = []
    points = []
    if has_map:
        vectors = vectors_of(model, options)
        keys = list(known_keys(vectors, options.words, unknown)) if options.words else None
        labels = read_labels(vectors, options) if options.labels else None
        drawn = _plotting.draw_map(panels[-1], vectors, keys, labels, options.neighbours or 0)
        for key, (x, y) in drawn.items():
            label = {"label": labels.get(key)} if labels else {}
            points.append({"key": key, "x": x, "y": y, **label})

    with atomic_write(options.output) as file:
        figure.savefig(file, format=suffix[1:])
    note(options, f"Wrote {options.output}")
    if options.json:
        print_json(
            {"output": options.output, "loss": losses, "validation": scores, "points": points}
        )
    return 1 if unknown else 0
