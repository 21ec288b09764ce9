"""Private: whatever the user gave in, word counts and jobs of integer ids out.

A `Source` (sources/) knows how to read one kind of input. A `Corpus` (base.py) decides when it is
read and what is kept, and is all that training sees. `choose.open_corpus` makes both.
"""
