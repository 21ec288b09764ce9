"""Private: search and evaluation over plain arrays."""
