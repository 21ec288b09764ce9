"""Keep a spreadsheet from taking users' text for a formula, in a way that can be undone."""

import re

# An apostrophe counts as part of the start, so that text which already has one is told apart.
_FORMULA = re.compile(r"""['"\s]*[=+\-@]""")
# Words such as -ing, @user and == compute nothing, and programs need them as they are.
_PLAIN_WORD = re.compile(r"[-+@]*\w*\W*")
_NUMBER = re.compile(r"[+-]\d*\.?\d+([eE][+-]?\d+)?")


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would compute. Numbers stay numbers."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def escape_label(text: str) -> str:
    """Escape a formula in text that w2v will not read back, and leave plain words as they are."""
    return text if _PLAIN_WORD.fullmatch(text) else escape_formula(text)


def unescape_formula(cell: str) -> str:
    """Return the text that `escape_formula` was given."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
