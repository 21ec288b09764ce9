"""Read the two kinds of test set: analogy questions, and word pairs with ratings."""

import csv
import logging
import math
import re
from typing import Any

from w2v._io.decoding import text_lines
from w2v._io.opening import name_of
from w2v._system.messages import Advice

logger = logging.getLogger(__name__)

Question = tuple[str, ...]
Section = tuple[str, list[Question]]
RatedPair = tuple[str, str, float]

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+")
# What stands in a rating's place on a line of data, as a column's name would not.
_BAD_RATING = re.compile(r".*\d.*|[+-]?inf(inity)?|nan|#?n/?a|null|none|[-?]", re.IGNORECASE)


def read_analogies(source: Any, encoding: str, errors: str) -> list[Section]:
    """Return the name and the four-word questions of each section."""
    name = name_of(source)
    sections: list[Section] = []
    skipped = []
    for number, line in enumerate(text_lines(source, encoding=encoding, errors=errors), 1):
        words = line.split()
        if not words or words[0] == "#" or (words[0][0] == "#" and len(words) != 4):
            continue
        if words[0] == ":" or (words[0][0] == ":" and len(words) != 4):
            sections.append((line.strip().lstrip(":").strip(), []))
        elif not sections:
            raise ValueError(
                f"{name}, line {number}: a section's heading, such as ': capitals', "
                f"must come before {line[:60]!r}"
            )
        elif len(words) == 4:
            sections[-1][1].append(tuple(words))
        else:
            skipped.append((number, line))
    if not any(questions for _, questions in sections):
        raise ValueError(f"{name} has no questions: lines of four words with spaces between them")
    _report_skipped(name, skipped, "four words")
    return sections


def read_pairs(source: Any, delimiter: str | None, encoding: str, errors: str) -> list[RatedPair]:
    """Return two words and their rating for each line, passing over comments and a heading."""
    name = name_of(source)
    pairs: list[RatedPair] = []
    heading = ""
    skipped: list[tuple[int, str]] = []
    for number, line in enumerate(text_lines(source, encoding=encoding, errors=errors), 1):
        fields = _split(line, delimiter)
        if not fields or fields[0].startswith("#"):
            continue
        if not any(map(_is_number, fields[3:])):
            del fields[3:]  # Notes. Among further numbers, any could be the rating.
        if len(fields) == 3 and (rating := _rating(fields[2])) is not None:
            pairs.append((fields[0], fields[1], rating))
        elif len(fields) == 3 and _DECIMAL_COMMA.fullmatch(fields[2]):
            raise ValueError(
                f"{name}, line {number}: write the rating {fields[2]!r} with a decimal point"
            )
        elif pairs or skipped or heading or len(fields) == 2 or _BAD_RATING.fullmatch(fields[-1]):
            skipped.append((number, line))
        else:
            heading = line
    separator = "white space" if delimiter is None else repr(delimiter)
    expected = f"two words and then a rating, separated by {separator}"
    if not pairs:
        last = f" (line {skipped[-1][0]} is {skipped[-1][1]!r:.60})" if skipped else ""
        remedy = "Keep only those three columns, and pass any other separator as {delimiter=}"
        raise ValueError(Advice(f"{name} has no line of {expected}{last}.", remedy))
    _report_skipped(name, skipped, expected)
    return pairs


def _split(line: str, delimiter: str | None) -> list[str]:
    """Return the fields that are not empty, without a spreadsheet's quotes."""
    fields = line.split(delimiter)
    if '"' in line and delimiter and len(delimiter) == 1 and '"' not in fields:
        try:
            fields = next(csv.reader([line], delimiter=delimiter, strict=True))
        except csv.Error:
            logger.debug("the quotes in %r are part of its words", line)
    return [field for field in map(str.strip, fields) if field]


def _rating(text: str) -> float | None:
    try:
        rating = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None


def _is_number(text: str) -> bool:
    return _rating(text.replace(",", ".")) is not None


def _report_skipped(name: str, skipped: list[tuple[int, str]], expected: str) -> None:
    if skipped:
        number, line = skipped[0]
        lines = f"{len(skipped):,} lines that are" if len(skipped) > 1 else "1 line that is"
        logger.warning(
            "%s: skipped %s not %s, starting at line %d: %r",
            *(name, lines, expected, number, line[:60]),
        )
