"""Find the two words and the rating among the columns of a published test set."""

import math
import re
from itertools import zip_longest
from typing import NamedTuple

from w2v._system.messages import Advice

Row = list[str]

# What stands in a rating's place on a line of data, as a column's name would not.
_VALUE = re.compile(r"\W*\d.*|[+-]?inf(inity)?|nan|#?n/?a|null|none|[-?]", re.IGNORECASE)
# Headings, in lower case and without spaces or punctuation.
_WORD_HEADING = re.compile(r"(word|w|term|lemma|item)[12ab]")
_MEAN_HEADING = re.compile(r"mean|average|avg|gold")
_RATING_HEADING = re.compile(
    rf"({_MEAN_HEADING.pattern}|human|score|rating|similarity|relatedness|sim(lex\d*|verb\d*)?)+"
)


class Columns(NamedTuple):
    """The places of the two words and the rating, and how many lines precede the data."""

    places: tuple[int, ...]
    first_line: int

    def fields(self, row: Row) -> Row:
        """Return those three fields of a row, less any that it lacks."""
        return [row[place] for place in self.places if place < len(row) and row[place]]


def as_rating(text: str) -> float | None:
    """Return the finite number that `text` spells, or None."""
    try:
        rating = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None


def is_value(text: str) -> bool:
    """Tell a rating, even a missing or mistyped one, from a heading."""
    return _VALUE.fullmatch(text) is not None


def is_data(row: Row) -> bool:
    """Tell whether a row is neither blank nor a comment."""
    return not next(filter(None, row), "#").startswith("#")


def plain_fields(row: Row) -> Row:
    """Return the fields that are not empty, without the notes that may follow the third."""
    fields = list(filter(None, row))
    return fields if any(map(_is_number, fields[3:])) else fields[:3]


def find_columns(name: str, rows: list[Row], column: int | str | None) -> Columns | None:
    """Return the columns to read, or None if each row's `plain_fields` will do.

    Raises:
        ValueError: Several columns could hold the rating, and `column` names none of them.
    """
    data = [row for row in rows if is_data(row) and len(row) > 2]
    plain = sum(len(fields) == 3 and _is_number(fields[2]) for fields in map(plain_fields, data))
    words_come_later = bool(data) and sum(map(_is_word_heading, data[0][2:])) == 2
    if column is None and 2 * plain > len(data) and not words_come_later:
        return None
    cells = [list(filter(None, values)) for values in zip_longest(*data)]
    used = [place for place, values in enumerate(cells) if 2 * len(values) >= len(data)]
    numeric = [place for place in used if 2 * sum(map(_is_number, cells[place])) >= len(data)]
    if not numeric:
        return None
    first_line = _lines_to_heading(rows, numeric)
    heading = rows[first_line - 1] if first_line else []
    names = dict(enumerate(map(_simplified, heading)))

    texts = [place for place in used if place not in numeric]
    words = [place for place in used if _is_word_heading(names.get(place, ""))]
    if len(words) != 2:  # If the words are numbers too, they follow any index without a heading.
        words = texts[:2] if len(texts) > 1 else [p for p in used if names.get(p) != ""][:2]
    indexes = [p for p in numeric if p < min(words, default=0) and _is_index(cells[p])]
    choices = [place for place in numeric if place not in words + indexes]
    if column is None:
        named = [place for place in choices if _RATING_HEADING.fullmatch(names.get(place, ""))]
        means = [place for place in named if _MEAN_HEADING.search(names[place])]
        chosen = means or named or choices
    else:
        by_name = isinstance(column, str)
        wanted = _simplified(str(column)) if by_name else column
        chosen = [p for p in range(len(cells)) if wanted == (names.get(p) if by_name else p)]
    if len(chosen) == 1 and len(words) == 2 and chosen[0] not in words:
        return Columns((*words, *chosen), first_line)
    if not choices or (plain and column is None):
        return None
    labels = dict(enumerate(heading))
    listed = ", ".join(f"{p} ({labels.get(p) or cells[p][0]!r:.24})" for p in choices[:12])
    problem = "any could be the rating" if column is None else f"{column!r} is not one of them"
    cause = f"{name} has numbers in the columns {listed}, counting from 0, and {problem}."
    raise ValueError(
        Advice(cause, f"Choose one by place or heading, as in {{column={choices[0]}}}")
    )


def _lines_to_heading(rows: list[Row], numeric: list[int]) -> int:
    """Count the lines up to and including the heading: 0 if there is none.

    It is the line above the data that names the most columns of numbers. It may be a comment, may
    number some columns, such as the raters', and leaves the place of an index blank.
    """
    best, most = 0, (0, False)
    for number, row in enumerate(rows, 1):
        fields = [row[place] for place in numeric if place < len(row)]
        names = sum(not is_value(field) for field in fields if field)
        if numeric[0] == 0 and any(fields) and not row[0]:
            names += 1
        if is_data(row) and any(fields) and not names:
            break
        if names and len(row) > 2 and (names, is_data(row)) > most:
            best, most = number, (names, is_data(row))
    return best


def _is_word_heading(heading: str) -> bool:
    return _WORD_HEADING.fullmatch(_simplified(heading)) is not None


def _is_index(values: list[str]) -> bool:
    numbers = list(filter(_is_number, values))
    return all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)


def _is_number(text: str) -> bool:
    return as_rating(text.replace(",", ".")) is not None


def _simplified(heading: str) -> str:
    return re.sub(r"[\W_]|^unnamed: \d+$", "", heading.lower())
