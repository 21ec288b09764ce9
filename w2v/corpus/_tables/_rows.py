"""The former home of two loops. Delete this file once their callers import them directly."""

from w2v.corpus._events._shuffle import shuffle_rows
from w2v.corpus._tables._lines import as_lines

__all__ = ["as_lines", "shuffle_rows"]
