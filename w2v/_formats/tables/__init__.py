"""Vectors as a column of keys beside their values: .npz, Parquet and CSV."""
