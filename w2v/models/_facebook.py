"""From what a file of Facebook's fastText holds to a model, and back."""

from collections import defaultdict
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v._formats import facebook
from w2v._formats.facebook import END_OF_LINE, HIERARCHICAL, Contents, Dictionary, Header
from w2v._vocab.huffman import Paths, facebook_paths
from w2v._vocab.sampling import ALWAYS, survival
from w2v._vocab.subwords import Hasher
from w2v.vectors._ngrams import NgramTable

if TYPE_CHECKING:
    from w2v.models.fasttext import FastText, FastTextKeyedVectors


def settings_of(header: Header) -> dict[str, Any]:
    """Return the arguments of the model that a file describes."""
    same = ("vector_size", "min_count", "bucket", "min_n", "max_n", "epochs")
    hs = header.loss == HIERARCHICAL
    return {name: getattr(header, name) for name in same} | {
        "sg": header.model == facebook.SKIP_GRAM,
        "hs": hs,
        "negative": 0 if hs else header.negative,
        # From 1 on, fastText's threshold keeps every word, and ours would be taken as a count.
        "sample": header.sample if header.sample < 1 else 0,
        "window": max(1, header.window),
    }


def fill_vectors(wv: "FastTextKeyedVectors", contents: Contents, encoding: str) -> None:
    """Give empty vectors a file's words and rows."""
    words = contents.dictionary.words
    wv.index_to_key = keys = [word.decode(encoding, "backslashreplace") for word in words]
    wv.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
    wv.expandos, wv.next_index = {"count": contents.dictionary.counts}, len(keys)
    pairs = zip(keys, words, strict=True)
    odd = {key: word for key, word in pairs if key.encode(encoding, "backslashreplace") != word}
    wv._encoding, wv._odd_keys = encoding, {**odd, END_OF_LINE: None}
    wv.vectors_vocab, wv._ngrams = contents.word_rows, NgramTable(contents.ngram_rows)
    wv.adjust_vectors()


def fill_model(model: "FastText", contents: Contents, encoding: str) -> None:
    """Give an empty model all that it needs to train on."""
    fill_vectors(model.wv, contents, encoding)
    kept = survival(contents.dictionary.counts, model.sample)
    model.wv.expandos["sample_int"] = (kept * int(ALWAYS)).astype(np.uint32)
    model.corpus_total_words = contents.dictionary.tokens
    model.effective_min_count, model.raw_vocab = model.min_count, defaultdict(int)
    setattr(model, "syn1" if model.hs else "syn1neg", contents.outputs)
    if model.hs:
        model._unused_negative = contents.header.negative  # to write the same file again
        model.create_binary_tree()
    else:
        model.make_cum_table()


def write(
    model: Any,
    wv: "FastTextKeyedVectors",
    path: Any,
    encoding: str,
    lr_update_rate: int,
    word_ngrams: int,
) -> None:
    """Write a model. If that is only `wv`, it gets default settings and no output weights."""
    spellings = {**wv._odd_keys, END_OF_LINE: None}
    hasher = Hasher(wv.min_n, wv.max_n, wv.bucket, encoding, spellings)
    counts = np.asarray(wv.expandos.get("count", np.ones(len(wv))), np.int64)
    hs, sample = getattr(model, "hs", 0), getattr(model, "sample", 0) or 0
    header = Header(
        **{name: int(getattr(model, name, 5)) for name in ("window", "epochs", "min_count")},
        vector_size=wv.vector_size,
        negative=getattr(model, "negative", 5) or getattr(model, "_unused_negative", 0),
        word_ngrams=word_ngrams,
        loss=HIERARCHICAL if hs else facebook.NEGATIVES,
        model=facebook.SKIP_GRAM if getattr(model, "sg", 0) else facebook.CBOW,
        bucket=wv.bucket,
        min_n=wv.min_n,
        max_n=wv.max_n if wv.bucket else 0,  # or fastText would divide by zero
        lr_update_rate=lr_update_rate,
        sample=(sample if sample < 1 else sample / max(1, counts.sum())) or 1,
    )
    outputs = getattr(model, "syn1" if hs else "syn1neg", None)
    # A file holds no tree, and trained nodes would mislead in the one that its reader builds.
    if outputs is None or len(outputs) != len(wv) or (hs and not _has_facebooks_tree(wv)):
        outputs = np.zeros(wv.vectors_vocab.shape, np.float32)
    tokens = getattr(model, "corpus_total_words", 0) or int(counts.sum())
    dictionary = Dictionary(list(map(hasher.spell, wv.index_to_key)), counts, tokens)
    inputs = chain([wv._own_rows_for(hasher)], wv._ngrams.blocks(wv.bucket))
    facebook.write_facebook(path, header, dictionary, inputs, outputs)


def _has_facebooks_tree(wv: "FastTextKeyedVectors") -> bool:
    paths = Paths.join(wv.expandos["point"], wv.expandos["code"])
    pairs: Any = zip(paths, facebook_paths(wv.expandos["count"]), strict=True)
    return all(np.array_equal(ours, theirs) for ours, theirs in pairs)
