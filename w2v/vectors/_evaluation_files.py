"""Read the two kinds of test set: analogy questions, and word pairs with ratings."""

import logging
import re
from itertools import zip_longest

import numpy as np

from w2v._io import cells
from w2v._io.cells import MISSING, Row, as_numbers, is_number
from w2v._io.decoding import text_lines, utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import File, is_path, name_of
from w2v._io.tables import table_format
from w2v._system.messages import Message

logger = logging.getLogger(__name__)

Question = tuple[str, ...]
Section = tuple[str, list[Question]]
RatedPair = tuple[str, str, float]

_WORD_HEADING = re.compile(r"(word|w|term|lemma|item|user)[12ab]")
_MEAN_HEADING = re.compile(r"mean|average|avg|gold")
_RATING_HEADING = re.compile(
    rf"({_MEAN_HEADING.pattern}|human|score|rating|similarity|relatedness|sim(lex\d*|verb\d*)?)+"
)
_FOR_A_LOG = "For a log of events, pass Events(file, by=..., item=...) as the histories."
_FLAGS_FOR_A_LOG = "For a log of events, name its columns with --by and --column."
_NUMBER_FIELD = re.compile(r"(^|[\s;,|])\W{0,2}\d+([.,]\d+)?\W?($|[\s;,|])")


def check_is_text(source: File) -> None:
    """Refuse a table in a format such as Parquet, which is likelier to be a log than a test."""
    if is_path(source) and table_format(source) not in (None, "csv", "tsv"):
        cause = f"{name_of(source)} is a table, not a text file of pairs or analogies."
        raise ValueError(Message(cause, _FOR_A_LOG, shell=_FLAGS_FOR_A_LOG))


def holds_analogies(name: str, lines: list[str]) -> bool:
    """Tell a file of analogies from one of rated pairs, and refuse an empty file."""
    items = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if not items:
        raise ValueError(f"{name} is empty")
    questions = [item for item in items if len(item.split()) == 4 and item.split()[0] != ":"]
    unrated = sum(not _NUMBER_FIELD.search(item) for item in questions)
    has_heading = any(item.startswith(":") for item in items[:5])
    return bool(questions) and (has_heading or 2 * unrated > len(items))


def read_analogies(source: File, encoding: str, errors: str) -> list[Section]:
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
    _report_skipped(name, skipped, sum(len(part) for _, part in sections), "four words")
    return sections


def read_pairs(
    source: File, delimiter: str | None, encoding: str, errors: str, column: int | str | None = None
) -> list[RatedPair]:
    """Return two words and their rating for each line, passing over comments and a header.

    A tab, which is the default, also stands for whichever other delimiter the file shows.
    """
    name, chunks = name_of(source), utf8_chunks(source, encoding=encoding, errors=errors)
    mark = {"\t": None, None: " "}.get(delimiter, delimiter)
    text = Delimited(chunks, name, mark, is_header=_is_header)
    rows = [(number, row) for number, row in text.rows() if row and not row[0].startswith("#")]
    expected = f"two words and a rating, separated by {text.delimiter!r}"
    positions = _pair_columns(text, [row for _, row in rows if len(row) > 2], column)
    fields = [[row[at] if at < len(row) else "" for at in positions] for _, row in rows]
    ratings = as_numbers([row[2] for row in fields]).tolist() if positions else []
    pairs, skipped, unrated = [], [], 0
    for (number, row), words, rating in zip(rows, fields, ratings, strict=False):
        if all(words) and np.isfinite(rating):
            pairs.append((words[0], words[1], rating))
        else:
            skipped.append((number, text.delimiter.join(row)))
            unrated += len(row) > max(positions) and words[2] in MISSING
    if not pairs:
        remedy = f"Pass any other separator as {{delimiter=}}. {_FOR_A_LOG}"
        shell = f"Name any other with {{delimiter}}. {_FLAGS_FOR_A_LOG}"
        raise ValueError(Message(f"{name} has no line of {expected}.", remedy, shell=shell))
    _report_skipped(name, skipped, len(pairs), expected, unrated)
    return pairs


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    return [at for at, column in columns if 2 * sum(map(is_number, column)) >= len(rows)]


def _is_header(row: Row, below: list[Row]) -> bool:
    """Tell a header, which may number the raters' columns, or leave an index column unnamed."""
    numeric = _numeric_columns(below)
    names = [row[at] for at in numeric if at < len(row) and row[at] not in MISSING]
    is_named = any(not (is_number(name) or re.match(r"\W*\d", name)) for name in names)
    return is_named or (0 in numeric and not row[0]) or bool(cells.looks_like_header(row, below))


def _pair_columns(text: Delimited, rows: list[Row], column: int | str | None) -> list[int]:
    """Return the positions of the two words and the rating, or none if there are no numbers."""
    names = dict(enumerate(map(cells.folded, text.names) if text.has_header else []))
    numeric, columns = _numeric_columns(rows), list(zip_longest(*rows, fillvalue=""))
    used = [at for at, values in enumerate(columns) if 2 * sum(map(bool, values)) >= len(rows)]
    words = [at for at in used if _WORD_HEADING.fullmatch(names.get(at, ""))]
    if len(words) != 2:
        if any(map(cells.USER_HEADING.fullmatch, names.values())):
            _refuse_log(text)
        # If the words are numbers too, they follow any index without a heading.
        texts = [at for at in used if at not in numeric]
        words = texts[:2] if len(texts) > 1 else [at for at in used if names.get(at) != ""][:2]
    leading = [at for at in numeric if at < min(words, default=0)]
    indexes = [at for at in leading if len({*filter(str.isdecimal, columns[at])}) == len(rows)]
    choices = [at for at in numeric if at not in words + indexes]
    if len(words) < 2 or not choices:
        return []
    if column is None:
        named = [at for at in choices if _RATING_HEADING.fullmatch(names.get(at, ""))]
        chosen = [at for at in named if _MEAN_HEADING.search(names[at])] or named or choices
    else:
        wanted = cells.folded(column) if isinstance(column, str) else column
        chosen = [at for at in choices if wanted in (at, names.get(at))]
    if len(chosen) == 1:
        is_time = cells.TIME_HEADING.fullmatch(names.get(chosen[0], ""))
        if column is None and (is_time or cells.are_times(as_numbers(columns[chosen[0]][:100]))):
            _refuse_log(text)
        return [*words, *chosen]
    labels = dict(enumerate(text.names if text.has_header else rows[0]))
    listed = ", ".join(f"{at} ({labels.get(at, '')!r:.24})" for at in choices[:12])
    problem = "any could be the rating" if column is None else f"{column!r} is not one of them"
    cause = f"{text.name} has numbers in the columns {listed}, counting from 0, and {problem}."
    remedy = f"Choose one by position or heading, as in {{column={choices[0]}}}."
    raise ValueError(Message(cause, f"{remedy} {_FOR_A_LOG}", shell=f"{remedy} {_FLAGS_FOR_A_LOG}"))


def _refuse_log(text: Delimited) -> None:
    cause = f"{text.name} holds events, not rated pairs. Its columns are: {text.names!r:.300}."
    raise ValueError(Message(cause, _FOR_A_LOG, shell=_FLAGS_FOR_A_LOG))


def _report_skipped(
    name: str, skipped: list[tuple[int, str]], read: int, expected: str, unrated: int = 0
) -> None:
    """Log the skipped lines. Many are an error, unless they only lack a rating."""
    if not skipped:
        return
    number, line = skipped[0]
    lines = f"{len(skipped):,} lines that are" if len(skipped) > 1 else "1 line that is"
    fault = f"{lines} not {expected}, starting at line {number}: {line[:60]!r}"
    if len(skipped) - unrated > max(min(3, read - 1), read // 50):
        raise ValueError(f"{name} has {fault}. Write every line in the same way.")
    logger.warning("%s: skipped %s", name, fault)
