"""Texts that come in rows: a column of a table, or the files of a folder."""
