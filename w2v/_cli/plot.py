"""`w2v plot`, and its file of labels, which has a key and its label on each line."""

import os
from argparse import Namespace
from collections.abc import Hashable, Iterator

from w2v import KeyedVectors
from w2v._cli.console import UserError, note, print_json
from w2v._cli.inputs import known_keys, listed_key, load_model, sources, vectors_of
from w2v._cli.outputs import check_outputs
from w2v._io.atomic import atomic_write
from w2v._io.cells import KEY_HEADING, folded
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import name_of
from w2v._io.tables import table_format
from w2v._system.messages import warn
from w2v.plot import LOSS_SIZE, MAP_SIZE, draw_map, loss, new_axes

_PICTURES = (".png", ".svg", ".pdf")


def plot(options: Namespace) -> int:
    """Draw each epoch's loss and validation score, and a map of the chosen words."""
    suffix = os.path.splitext(options.output)[1].lower()
    if suffix not in _PICTURES:
        raise UserError(f"the picture's name must end in one of {', '.join(_PICTURES)}")
    check_outputs([options.output], [options.model, options.labels], options)
    model = load_model(options)
    losses = [] if options.no_loss else list(getattr(model, "loss_history", []))
    scores = [] if options.no_loss else list(getattr(model, "validation_history", []))
    has_map = options.words or options.labels
    sizes = ([LOSS_SIZE] if losses or scores else []) + ([MAP_SIZE] if has_map else [])
    if not sizes:
        raise UserError(f"there is no loss to draw from {options.model}; name some words to map")

    panels = new_axes(*sizes)
    if losses or scores:
        loss(model, ax=panels[0])
    unknown: list[str] = []
    points = []
    if has_map:
        vectors = vectors_of(model, options)
        keys = list(known_keys(vectors, options.words, unknown)) if options.words else None
        labels = _read_labels(vectors, options) if options.labels else None
        drawn = draw_map(panels[-1], vectors, keys, labels, options.neighbours or 0)
        for key, (x, y) in drawn.items():
            label = {"label": labels.get(key)} if labels else {}
            points.append({"key": key, "x": x, "y": y, **label})

    with atomic_write(options.output) as file:
        panels[0].figure.figure.savefig(file, format=suffix[1:])
    note(options, f"Wrote {options.output}")
    if options.json:
        print_json(
            {"output": options.output, "loss": losses, "validation": scores, "points": points}
        )
    return 1 if unknown else 0


def _read_labels(vectors: KeyedVectors, options: Namespace) -> dict[Hashable, str]:
    """Return the label of each key, in the file's order."""
    (source,) = sources([options.labels])
    name = name_of(source)
    if table_format(source) == "parquet":
        raise UserError(f"{name} is Parquet; save the keys and their labels as CSV")
    chunks = utf8_chunks(source, encoding=options.encoding, errors=options.errors)
    labels: dict[Hashable, str] = {}
    repeated = []
    for word, label in _pairs(chunks, name, vectors):
        key = listed_key(vectors, word)
        if labels.setdefault(word if key is None else key, label) != label:
            repeated.append(word)
    if repeated:
        warn(f"{name}: kept the first label where a key has several, such as {repeated[0]!r:.60}")
    return labels


def _pairs(chunks: Iterator[bytes], name: str, vectors: KeyedVectors) -> Iterator[tuple[str, str]]:
    """Yield each key and its label, from the first two columns or those that a header names."""

    def is_header(row: list[str], below: list[list[str]]) -> bool:
        is_rare = all(other[1:2] != row[1:2] for other in below)  # Labels are used many times.
        is_named = "label" in map(folded, row) or KEY_HEADING.fullmatch(folded(row[0]))
        return is_rare and bool(is_named or (below and listed_key(vectors, row[0]) is None))

    text = Delimited(chunks, name, is_header=is_header)
    heads = list(map(folded, text.names))
    others = [column for column, head in enumerate(heads) if head not in ("", "label")]
    named = [column for column in others if KEY_HEADING.fullmatch(heads[column])]
    key = (named or others or [0])[0]
    label = heads.index("label") if "label" in heads else key + 1
    for number, row in text.rows():
        if text.delimiter == " " and row[1:]:
            row = [row[0], " ".join(row[1:])]
        if len(row) == 1 or any(row[max(len(heads), 2) :]):
            raise UserError(f"{name}, line {number}: expected a key and a label, not {row!r:.60}")
        if len(row) > max(key, label) and row[label]:
            yield row[key], row[label]
