"""From the contents of a .bin file of Facebook's fastText to a model, and back."""

from collections import defaultdict
from typing import TypeVar

import numpy as np

from w2v._formats import facebook
from w2v._formats.facebook import HIERARCHICAL, NEGATIVES, Contents
from w2v._io.opening import File, name_of
from w2v._vocab.huffman import Paths, facebook_paths
from w2v._vocab.sampling import ALWAYS, survival
from w2v.models._export import facebook_contents
from w2v.models._fasttext_vectors import FastTextKeyedVectors, fill_from_facebook, to_facebook
from w2v.models.word2vec import Word2Vec

_Model = TypeVar("_Model", bound=Word2Vec)
# A file of hierarchical softmax still has a number of negatives, which is kept to be written back.
_UNUSED_NEGATIVE = "_unused_negative"


def load_facebook_vectors(
    path: File, encoding: str = "utf-8", *, mmap: str | None = None
) -> FastTextKeyedVectors:
    """Return the word and n-gram vectors in a .bin file of Facebook's fastText, supervised or not.

    Args:
        path: A path, a URL or an open binary file, compressed or not.
        encoding: The encoding of the training text. Bytes that it cannot decode become `\\xNN`.
        mmap: "r" maps the matrices read-only, so that only the rows in use are ever read; "c" maps
            them copy-on-write.

    Raises:
        ValueError: The file is cut, damaged or of another format.
        NotImplementedError: The model is quantised.
        MemoryError: The vectors would not fit.
    """
    contents = facebook.read_parts(path, mmap, outputs=False, allow_supervised=True)
    return vectors_from(contents, encoding, name_of(path))


def save_facebook_model(
    model: Word2Vec | FastTextKeyedVectors,
    path: File,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a .bin file from which Facebook's fastText gives the same vectors.

    Args:
        model: A `FastText` model, or just its vectors.
        path: A path, a URL or an open binary file. A name such as "x.bin.gz" is compressed.
        encoding: The encoding of the words in the file.
        lr_update_rate: A setting of fastText's, which is only recorded.
        word_ngrams: Another that is only recorded.

    Raises:
        TypeError: The model is of another kind.
        ValueError: It has no vocabulary, or a word with a NUL.
    """
    contents = facebook_contents(model, encoding)
    header = contents.header._replace(lr_update_rate=lr_update_rate, word_ngrams=word_ngrams)
    facebook.write(contents._replace(header=header), path)


def vectors_from(contents: Contents, encoding: str, name: str) -> FastTextKeyedVectors:
    """Return the vectors in the contents of the file `name`."""
    header = contents.header
    wv = FastTextKeyedVectors(header.vector_size, header.min_n, header.max_n, header.bucket)
    fill_from_facebook(wv, contents, encoding)
    wv.add_lifecycle_event("load_facebook_vectors", fname=name)
    return wv


def model_from(cls: type[_Model], contents: Contents, encoding: str, name: str) -> _Model:
    """Return a model that can train on. `cls` is `FastText`, whose module imports this one."""
    header, hs = contents.header, contents.header.loss == HIERARCHICAL
    same = ("vector_size", "min_count", "bucket", "min_n", "max_n", "epochs")
    model = cls(
        sg=header.model == facebook.SKIP_GRAM,
        hs=hs,
        negative=0 if hs else header.negative,
        # From 1 on, fastText's threshold keeps every word, and ours would be taken as a count.
        sample=header.sample if header.sample < 1 else 0,
        window=max(1, header.window),
        **{setting: getattr(header, setting) for setting in same},
    )
    assert isinstance(model.wv, FastTextKeyedVectors)
    fill_from_facebook(model.wv, contents, encoding)
    kept = survival(contents.counts, model.sample)
    model.wv.expandos["sample_int"] = (kept * int(ALWAYS)).astype(np.uint32)
    model.corpus_total_words = contents.corpus_tokens
    model.effective_min_count, model.raw_vocab = model.min_count, defaultdict(int)
    if hs:
        model.syn1 = contents.outputs
        setattr(model, _UNUSED_NEGATIVE, header.negative)
        model.create_binary_tree()
    else:
        model.syn1neg = contents.outputs
        model.make_cum_table()
    model.add_lifecycle_event("load_facebook_model", fname=name)
    return model


facebook_contents.register(FastTextKeyedVectors, to_facebook)


@facebook_contents.register(Word2Vec)
def _contents_of_model(model: Word2Vec, encoding: str = "utf-8") -> Contents:
    """Add a model's settings and output weights to the contents of its vectors."""
    if not isinstance(model.wv, FastTextKeyedVectors):
        return facebook_contents.dispatch(object)(model)
    contents = to_facebook(model.wv, encoding)
    sample = model.sample or 0
    if sample >= 1:  # This is a count, and fastText's threshold is always a share.
        sample /= max(1, contents.counts.sum())
    header = contents.header._replace(
        window=int(model.window),
        epochs=int(model.epochs),
        min_count=int(model.min_count),
        negative=model.negative or getattr(model, _UNUSED_NEGATIVE, 0),
        loss=HIERARCHICAL if model.hs else NEGATIVES,
        model=facebook.SKIP_GRAM if model.sg else facebook.CBOW,
        sample=sample or 1,
    )
    tokens = model.corpus_total_words or contents.corpus_tokens
    contents = contents._replace(header=header, corpus_tokens=tokens)
    outputs = getattr(model, "syn1" if model.hs else "syn1neg", None)
    if outputs is None or len(outputs) != len(model.wv):
        return contents
    # A file holds no tree, so trained nodes are of use only if its reader builds the same tree.
    if model.hs and not _has_facebooks_tree(model.wv):
        return contents
    return contents._replace(outputs=outputs)


def _has_facebooks_tree(wv: FastTextKeyedVectors) -> bool:
    ours = Paths.join(wv.expandos["point"], wv.expandos["code"])
    theirs = facebook_paths(wv.expandos["count"])
    return all(map(np.array_equal, ours, theirs))  # type: ignore[arg-type]
