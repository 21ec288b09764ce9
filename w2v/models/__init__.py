"""The models, under the names that gensim gives them."""

from w2v.models import callbacks, doc2vec, fasttext, keyedvectors, phrases, word2vec
from w2v.models.doc2vec import Doc2Vec
from w2v.models.fasttext import FastText
from w2v.models.keyedvectors import KeyedVectors
from w2v.models.node2vec import Node2Vec
from w2v.models.phrases import Phrases
from w2v.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "Doc2Vec",
    "FastText",
    "KeyedVectors",
    "Node2Vec",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "keyedvectors",
    "phrases",
    "word2vec",
]
