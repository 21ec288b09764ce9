"""Count and join collocations."""
