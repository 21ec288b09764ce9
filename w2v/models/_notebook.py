"""How objects show themselves in a notebook."""

from collections.abc import Mapping
from html import escape


def summary_table(title: str, rows: Mapping[str, object]) -> str:
    """Return an HTML table of labels and values. All text is escaped, since it may be a user's."""
    cell = '<{tag} style="text-align: left">{text}</{tag}>'
    body = "".join(
        "<tr>"
        + cell.format(tag="th", text=escape(label))
        + cell.format(tag="td", text=escape(str(value)))
        + "</tr>"
        for label, value in rows.items()
    )
    # Notebooks would typeset whatever stands between two dollar signs, without these classes.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(title)}</caption>{body}</table>"


def memory_size(count: int) -> str:
    """Return a number of bytes in the largest unit that it fills, such as "1.2 MB"."""
    for unit, size in ("GB", 10**9), ("MB", 10**6), ("kB", 10**3):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"
