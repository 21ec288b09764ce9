"""Showing a user's text so that it can act as nothing but text."""

import re

CONTROLS = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""These characters can command a terminal, end a line or a field, reverse text, or spoil an SVG."""


def escape_controls(text: str) -> str:
    r"""Return the text with its control characters spelled out, as in \t or \x1b."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
