"""Rearranging the attributes of older gensims' objects as gensim 4 and w2v have them."""

from typing import Any

import numpy as np

from w2v._formats.errors import ModelFileError
from w2v._formats.names import own
from w2v._formats.native.decode import object_array

State = dict[str, Any]


def upgrade(kind: str, state: State) -> None:
    """Bring the attributes of one of gensim's objects up to date, in place."""
    if kind == "KeyedVectors" and "index_to_key" not in state:
        _upgrade_vectors(state)
    elif kind == "FastTextKeyedVectors" and "index_to_key" not in state:
        _upgrade_ngrams(state)
        _upgrade_vectors(state)
    elif kind in ("Word2Vec", "Doc2Vec"):
        _upgrade_model(state)
    elif kind == "FastText" and "trainables" in state:
        _upgrade_model(state)
        del state["bucket"]
        for name in ("vectors_vocab_lockf", "vectors_ngrams_lockf"):
            state.pop(name, None)  # gensim 4 gives these arrays another shape.
    elif kind in ("Phrases", "FrozenPhrases") and "connector_words" not in state:
        _upgrade_phrases(state)


def _upgrade_vectors(state: State) -> None:
    vocab = state.pop("vocab")
    keys = state.pop("index2word" if "index2word" in state else "index2entity")
    if "syn0" in state:
        state["vectors"] = state.pop("syn0")
    for cache in ("vectors_norm", "syn0norm"):
        state.pop(cache, None)
    entries = [vocab.get(key, {}) for key in keys]
    expandos = {}
    for name in dict.fromkeys(name for entry in entries for name in entry if name != "index"):
        values = [
            entry.get(name) or 0 if name == "count" else entry.get(name, 0) for entry in entries
        ]
        if name == "count":
            expandos[name] = np.array(values, np.int64)
        elif name == "sample_int":  # gensim 3 marks a word that is always kept with 2**32.
            expandos[name] = np.array(values, np.float64).clip(0, 2**32 - 1).astype(np.uint32)
        else:
            expandos[name] = object_array(values, len(values))
    state.update(
        vector_size=state.get("vector_size") or state["vectors"].shape[1],
        index_to_key=keys,
        key_to_index={key: vocab[key]["index"] for key in keys if key in vocab},
        expandos=expandos,
        next_index=len(keys),
        norms=None,
        mapfile_path=None,
    )


def _upgrade_ngrams(state: State) -> None:
    if not state.get("compatible_hash"):
        raise ModelFileError(
            "its n-grams are hashed as in gensim 3.6 and earlier, which is not fastText's way. "
            "Train it again, or export its words from gensim 3.8 with save_word2vec_format"
        )
    rows_of = state.pop("hash2index", None)
    if rows_of and any(bucket != row for bucket, row in rows_of.items()):
        # gensim 3.7.0 stored only the buckets in use.
        rows = state.pop("vectors_ngrams")[list(rows_of.values())]
        state["_ngrams"] = {"rows": rows, "buckets": np.array(list(rows_of), np.uint32)}


def _upgrade_model(state: State) -> None:
    if "wv" not in state:
        raise ModelFileError(
            "it is from gensim 0.13.3 or earlier. Load and save it with gensim 3.8 first"
        )
    if "trainables" in state:  # gensim 3.3 to 3.8 kept a model in three parts.
        for part in ("vocabulary", "trainables"):
            state.update(state.pop(part))
    elif "epochs" not in state:
        state["epochs"] = state.pop("iter")
        state["vectors_lockf"] = state.pop("syn0_lockf", None)
        state.pop("syn0norm", None)
        state.setdefault("compute_loss", False)
        state.setdefault("running_training_loss", 0.0)
    else:
        return
    state.pop("model_trimmed_post_training", None)
    locks = state.pop("vectors_lockf", None)
    state["wv"].vectors_lockf = np.ones(1, np.float32) if locks is None else locks
    state["cum_table"] = None


def _upgrade_phrases(state: State) -> None:
    delimiter = state["delimiter"] = _text(state["delimiter"])
    state["connector_words"] = frozenset(map(_text, state.pop("common_terms", ())))
    if isinstance(scoring := state.get("scoring", "default"), str):
        # Before gensim 3.1, the scorer was a name.
        state["scoring"] = own("npmi_scorer" if scoring == "npmi" else "original_scorer")
    if "vocab" in state:
        state.setdefault("corpus_word_count", 0)
        state["vocab"] = {_text(key): count for key, count in state["vocab"].items()}
    else:
        state["phrasegrams"] = {
            # Before 3.7 a phrase has its count beside its score.
            delimiter.join(map(_text, words)): score[-1] if isinstance(score, tuple) else score
            for words, score in state["phrasegrams"].items()
        }


def _text(word: str | bytes) -> str:
    return word.decode() if isinstance(word, bytes) else word
