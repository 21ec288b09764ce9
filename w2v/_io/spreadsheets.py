"""Keep a spreadsheet from taking users' text for a formula, in a way that can be undone."""

import re

# An apostrophe counts as part of the start, so that text which already has one is told apart.
_FORMULA = re.compile(r"""['"\s]*[=+\-@]""")
_NUMBER = re.compile(r"[+-]\d*\.?\d+([eE][+-]?\d+)?")


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would compute. Numbers stay numbers."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Return the text that `escape_formula` was given."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
