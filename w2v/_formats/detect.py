"""The formats in which models and vectors are written, and the names that choose them."""

import os

from w2v._io.opening import has_archive_name, name_of

#: Each format, the endings of a name that choose it, and what it holds.
FORMATS = {
    "native": (".w2v .model", "the whole model, which can be trained further"),
    "vectors": (".kv", "only the vectors, in the same format"),
    "binary": (".bin", "word2vec's binary format"),
    "text": (".txt .vec -", "word2vec's text format; - is standard output"),
    "glove": (".glove", "the same without the header line"),
    "npz": (".npz", "NumPy's arrays of keys, vectors and counts"),
    "parquet": (".parquet", "a table of the same; needs the tables extra"),
    "csv": (".csv", "a table of keys and values; needs the tables extra"),
    "projector": (".tsv", "for the Embedding Projector, with NAME.metadata.tsv"),
    "fasttext": ("", "Facebook's .bin, for a FastText model"),
    "gensim": (".gensim", "for gensim's load(); needs gensim"),
}
_FORMAT_OF = {ending: name for name, (endings, _) in FORMATS.items() for ending in endings.split()}


def format_named(name: str) -> str | None:
    """Return the format that a file's name asks for, compressed or not."""
    stem = os.path.splitext(name)[0] if has_archive_name(name) else name
    return _FORMAT_OF.get(os.path.splitext(name_of(stem))[1].lower() or name)
