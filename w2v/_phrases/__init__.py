"""Private: counting and joining collocations."""
