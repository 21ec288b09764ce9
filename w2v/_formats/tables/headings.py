"""Find the keys and the values among the columns of a table, which another program may have made.

docs/exports.md gives the rules. CSV and Parquet are both read as batches of rows, and joined here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from w2v._formats.contents import Vectors
from w2v._formats.tables.columns import COUNT, KEY, KEY_TYPE, VECTOR, from_columns
from w2v._io.cells import KEY_HEADING, folded
from w2v._system.messages import warn

INTEGER_KEY = "int_key"
"""CSV has no types, so this heading tells the key 7 from "7"."""
FRACTION = re.compile(r"[-+]?(\d*[.,]\d+([eE][-+]?\d+)?|\d+[eE][-+]\d+)")
_VECTOR_HEADING = re.compile(r"(vec|vector|embedding)s?")
_OTHER_HEADING = re.compile(r"freq(uency)?|count|n|rank|index|label|class|cluster|norm")

Batch: TypeAlias = tuple[dict[str, list], np.ndarray]
"""Some rows: the columns that are not values, by heading and with the keys first, and a matrix."""


def choose_columns(name: str, names: list) -> tuple[list[int], list[int]]:
    """Return the positions of the keys, their types and their counts, and those of the values.

    `names` are the headings of the table `name`, or its columns' positions if it has no header.
    """
    if not names:
        raise ValueError(f"{name} is empty.")
    if names[0] == 0:
        return [0], names[1:] or names
    headings = dict(enumerate(map(folded, names)))
    own_keys = [names.index(column) for column in (KEY, INTEGER_KEY) if column in names]
    likely_keys = [at for at, text in headings.items() if KEY_HEADING.fullmatch(text)]
    unnamed = [at for at, text in headings.items() if not text]
    extras = [at for at in headings if names[at] in (KEY_TYPE, COUNT)]
    lists = [at for at, text in headings.items() if _VECTOR_HEADING.fullmatch(text)]
    free = [at for at, text in headings.items() if not (text.isdecimal() or at in extras + lists)]
    key = (own_keys or likely_keys or unnamed or free or [0])[0]

    taken = {key, *own_keys, *likely_keys, *unnamed, *extras}
    rest = [at for at in headings if not (at in taken or _OTHER_HEADING.fullmatch(headings[at]))]
    values = [names.index(VECTOR)] if VECTOR in names else lists[:1]
    values = values or _numbered_columns(name, names, rest) or rest
    if not values:
        raise ValueError(f"{name} has no columns of vectors: it begins {names!r:.80}.")

    # pandas adds its row numbers as an unnamed column, which needs no warning.
    row_numbers = {at for at in unnamed if names[at] or at > values[-1] or (own_keys and not at)}
    if unused := sorted(headings.keys() - {key, *extras, *values} - row_numbers):
        warn(f"{name}: left out the columns {[names[at] for at in unused]!r:.80}.")
    return [key, *extras], values


def _numbered_columns(name: str, names: list[str], positions: list[int]) -> list[int]:
    """Return the most columns that differ only in their number, such as d0 and d1, in its order."""
    by_stem: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for at in positions:
        if match := re.fullmatch(r"(\D*)(\d+)", names[at]):
            by_stem[match[1]].append((int(match[2]), at))
    stem = max(by_stem, key=lambda stem: len(by_stem[stem]), default=None)
    if stem is None or (stem and len(by_stem[stem]) < 2):
        return []
    numbers, found = zip(*sorted(by_stem[stem]), strict=True)
    # Bare numbers that start at 1 beside other columns have lost their column 0.
    may_start_at_one = stem or len(found) == len(positions)
    first = 1 if numbers[0] > 0 and may_start_at_one else 0
    if numbers != tuple(range(first, first + len(found))):
        raise ValueError(f"{name} lacks some of its numbered columns, or has no header.")
    return list(found)


def parse_vectors(cells: list[str], name: str) -> np.ndarray:
    """Parse cells that each hold a whole vector, as NumPy, Python or a database prints one."""
    rows = [re.sub(r"np\.\w+|[][(){},;]", " ", cell).split() for cell in cells]
    if any(cell.count("[") != cell.count("]") for cell in cells):
        raise ValueError(f"{name}: a vector is cut at a delimiter. Put quotes around each.")
    if len(set(map(len, rows))) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    try:
        return np.array(rows, np.float32)
    except ValueError as error:  # NumPy prints "..." for the middle of a long vector.
        raise ValueError(f"{name}: each vector must hold plain numbers ({error!s:.120}).") from None


def join_batches(batches: Iterable[Batch], name: str, limit: int | None) -> Vectors:
    """Return the vectors in the first `limit` rows of the table `name`."""
    joined: dict[str, list] = defaultdict(list)
    matrices: list[np.ndarray] = []
    key_heading, rows = KEY, 0
    for columns, matrix in batches:
        key_heading = next(iter(columns))
        wanted = slice(None if limit is None else limit - rows)
        for heading, cells in columns.items():
            if None in cells[wanted]:
                row = rows + cells.index(None) + 1
                raise ValueError(f"{name}, row {row}: the column {heading!r:.40} is empty.")
            joined[KEY if heading == key_heading else heading] += cells[wanted]
        matrices.append(matrix[wanted])
        rows += len(matrices[-1])
        if rows == limit:
            break
    if len({matrix.shape[1] for matrix in matrices}) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    _check_are_keys(joined[KEY][:1000], key_heading, name)
    if key_heading == INTEGER_KEY and joined[KEY] and isinstance(joined[KEY][0], str):
        joined[KEY_TYPE] = ["int"] * rows
    return from_columns(joined, np.concatenate(matrices or [np.empty((0, 0))]), name)


def _check_are_keys(sample: list, heading: str, name: str) -> None:
    """Refuse a table without keys, whose first dimension would silently be taken for them."""
    not_whole = [key for key in map(str, sample) if not re.fullmatch(r"[-+]?\d+", key)]
    are_fractions = not_whole and all(map(FRACTION.fullmatch, not_whole))
    if are_fractions and not KEY_HEADING.fullmatch(folded(heading)):
        raise ValueError(
            f"{name} has no column of keys: its column {heading!r:.40} holds fractions. Put a key "
            "before each row, as `paste keys.tsv vectors.tsv` does or, if those are the keys, "
            f"name it {KEY!r}."
        )
