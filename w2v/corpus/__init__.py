"""Turn whatever the user gave into word counts and jobs of integer ids. Only `readers` is public.

A `Source` knows how to read one kind of input. A `Corpus` decides when it is read and what is kept,
and is all that training sees. `open_corpus`, in `_open.py`, makes both.
"""
