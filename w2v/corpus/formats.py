"""Recognise files that are text, but are records rather than running words."""

import csv
import json
import re

_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*"([^"\\\n]|\\.)*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*,\s*")')
_COLUMN_NAME = re.compile(r"[^\W\d][\w.:/()-]*( [\w.:/()-]+){0,3}|")
_CSV_NAME = re.compile(r"\.csv(\.\w{2,3})?$", re.IGNORECASE)
_SAMPLE_LINES = 50
_ENOUGH_ROWS = 3


def record_format(sample: str, name: str) -> str | None:
    """Return "JSON Lines", "JSON" or "CSV" if a file that starts with `sample` evidently is so."""
    *lines, last = re.split("\r?\n" if "\n" in sample else "\r", sample, maxsplit=_SAMPLE_LINES)
    lines = [line for line in lines or [last] if line.strip()]  # The last one may be cut.
    if not lines:
        return None
    if all(map(_is_json_record, lines)):
        return "JSON Lines"
    if _JSON_START.match(sample) and not _is_json_record(lines[0]):
        return "JSON"
    named = _CSV_NAME.search(name) is not None
    return "CSV" if any(_is_table(lines, mark, named) for mark in ",;") else None


def _is_json_record(line: str) -> bool:
    if not line.lstrip().startswith(("{", "[")):
        return False
    try:
        return len(json.loads(line)) > (line.lstrip()[0] == "[")  # "[1]" may be a footnote.
    except (ValueError, RecursionError):
        return False


def _is_table(lines: list[str], delimiter: str, named: bool) -> bool:
    if sum(delimiter in line for line in lines) * 2 <= len(lines):
        return False
    if named:
        return True
    if len(lines) < _ENOUGH_ROWS:
        return False
    if all(len(line.split()) == 1 for line in lines):
        return all(delimiter in line.strip(delimiter) for line in lines)
    try:
        header, *rows = csv.reader(lines, delimiter=delimiter)
    except csv.Error:
        return False
    if len(header) < 2 or not rows or any(len(row) != len(header) for row in rows[:-1]):
        return False
    # Prose puts a space after its commas, and tokenised prose one before them too.
    if any(field.startswith(" ") for row in rows for field in row[1:2]):
        return False
    return all(map(_COLUMN_NAME.fullmatch, header)) or all(
        row[0].isalnum() and len(row) == 2 for row in (header, *rows)
    )
