"""Read the two kinds of test set: analogy questions, and word pairs with ratings."""

import csv
import logging
import re
from typing import Any

from w2v._io.decoding import text_lines
from w2v._io.opening import name_of
from w2v._system.messages import Advice
from w2v.vectors.rating_columns import as_rating, find_columns, is_data, is_value, plain_fields

logger = logging.getLogger(__name__)

Question = tuple[str, ...]
Section = tuple[str, list[Question]]
RatedPair = tuple[str, str, float]

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+")
_NUMBER_FIELD = re.compile(r"(^|[\s;,|])\W{0,2}\d+([.,]\d+)?\W?($|[\s;,|])")


def data_lines(lines: list[str]) -> list[str]:
    """Return the lines that are neither blank nor comments."""
    return [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]


def count_questions(lines: list[str]) -> int:
    """Return how many analogies a file holds, or 0 if it seems to hold rated pairs."""
    items = data_lines(lines)
    questions = [item for item in items if len(item.split()) == 4 and item.split()[0] != ":"]
    unrated = sum(not _NUMBER_FIELD.search(item) for item in questions)
    has_heading = any(item.startswith(":") for item in items[:5])
    return len(questions) if has_heading or 2 * unrated > len(items) else 0


def likely_delimiter(lines: list[str]) -> str | None:
    """Return the separator that most items have two of. None means any white space."""
    items = data_lines(lines)
    most = len(items) / 2
    return next((mark for mark in "\t;,|" if sum(x.count(mark) >= 2 for x in items) > most), None)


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
        elif len(words) == 4:
            sections = sections or [("questions", [])]
            sections[-1][1].append(tuple(words))
        else:
            skipped.append((number, line))
    if not any(questions for _, questions in sections):
        raise ValueError(f"{name} has no questions: lines of four words with spaces between them")
    _report_skipped(name, skipped, "four words")
    return sections


def read_pairs(
    source: Any, delimiter: str | None, encoding: str, errors: str, column: int | str | None = None
) -> list[RatedPair]:
    """Return two words and their rating for each line, passing over comments and a heading."""
    name = name_of(source)
    lines = list(text_lines(source, encoding=encoding, errors=errors))
    rows = [_split(line, delimiter) for line in lines]
    columns = find_columns(name, rows, column)
    pairs: list[RatedPair] = []
    has_heading = columns is not None
    skipped: list[tuple[int, str]] = []
    for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
        if not is_data(row) or (columns and number <= columns.first_line):
            continue
        fields = plain_fields(row) if columns is None else columns.fields(row)
        if len(fields) == 3 and (rating := as_rating(fields[2])) is not None:
            pairs.append((fields[0], fields[1], rating))
        elif len(fields) == 3 and _DECIMAL_COMMA.fullmatch(fields[2]):
            raise ValueError(
                f"{name}, line {number}: write the rating {fields[2]!r} with a decimal point"
            )
        elif pairs or skipped or has_heading or len(fields) in (0, 2) or is_value(fields[-1]):
            skipped.append((number, line))
        else:
            has_heading = True
    separator = "white space" if delimiter is None else repr(delimiter)
    expected = f"two words and a rating, separated by {separator}"
    if not pairs:
        last = f" (line {skipped[-1][0]} is {skipped[-1][1]!r:.60})" if skipped else ""
        remedy = "Pass any other separator as {delimiter=}"
        raise ValueError(Advice(f"{name} has no line of {expected}{last}.", remedy))
    _report_skipped(name, skipped, expected)
    return pairs


def _split(line: str, delimiter: str | None) -> list[str]:
    """Return the fields, without padding or a spreadsheet's quotes."""
    fields = line.split(delimiter)
    if '"' in line and delimiter and len(delimiter) == 1 and '"' not in fields:
        try:
            fields = next(csv.reader([line], delimiter=delimiter, strict=True))
        except csv.Error:
            logger.debug("the quotes in %r are part of its words", line)
    return list(map(str.strip, fields))


def _report_skipped(name: str, skipped: list[tuple[int, str]], expected: str) -> None:
    if skipped:
        number, line = skipped[0]
        lines = f"{len(skipped):,} lines that are" if len(skipped) > 1 else "1 line that is"
        logger.warning(
            "%s: skipped %s not %s, starting at line %d: %r",
            *(name, lines, expected, number, line[:60]),
        )
