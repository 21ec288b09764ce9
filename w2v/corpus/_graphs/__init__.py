"""Graphs as a corpus: `edges` reads what the user gave, `graph` indexes it, `walks` walks it."""
