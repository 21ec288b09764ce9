"""The file of labels that colours `w2v plot`: a key and its label on each line."""

from argparse import Namespace
from collections.abc import Hashable, Iterator

from w2v import KeyedVectors
from w2v._cli.console import UserError
from w2v._cli.inputs import listed_key, sources
from w2v._io.cells import KEY_HEADING, folded
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import name_of
from w2v._io.tables import table_format
from w2v._system.messages import warn


def read_labels(vectors: KeyedVectors, options: Namespace) -> dict[Hashable, str]:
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
