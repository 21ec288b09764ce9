"""Search and evaluation over plain arrays. Only `index` is public."""
