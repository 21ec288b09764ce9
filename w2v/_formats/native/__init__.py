"""The data-only format that `save` writes."""
