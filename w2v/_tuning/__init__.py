"""Private: `w2v.tune`, the search for good settings."""
