"""What can be downloaded.

The names, counts, sizes, checksums and licences are those of `list.json` in gensim-data, which
packed and hosts the files: https://github.com/piskvorky/gensim-data
"""

from difflib import get_close_matches
from typing import Any, NamedTuple


class _Source(NamedTuple):
    description: str
    license: str
    page: str


_UNSTATED = "not found"  # gensim's `info` gives this for a missing licence.
_GLOVE = "http://opendatacommons.org/licenses/pddl/", "https://nlp.stanford.edu/projects/glove/"
_TEXT8 = _Source(
    "Matt Mahoney's 100 MB of English Wikipedia, in lower case and without punctuation.",
    _UNSTATED,
    "http://mattmahoney.net/dc/textdata.html",
)
_GIGAWORD = _Source("Stanford's GloVe, from Wikipedia and Gigaword news, in lower case.", *_GLOVE)
_TWITTER = _Source("Stanford's GloVe, from two billion tweets, in lower case.", *_GLOVE)
_GOOGLE = _Source(
    "Google's word2vec for words and phrases, from some 100 billion words of news.",
    _UNSTATED,
    "https://code.google.com/archive/p/word2vec/",
)
_RUSSIAN = _Source(
    "RusVectores' skip-gram, from the Russian National Corpus. Keys are lemmas with a word class.",
    "https://creativecommons.org/licenses/by/4.0/deed.en",
    "http://rusvectores.org/en/",
)
_FASTTEXT = _Source(
    "Facebook's fastText, from Wikipedia, the web and news. It holds words, and no n-grams.",
    "https://creativecommons.org/licenses/by-sa/3.0/",
    "https://fasttext.cc/docs/en/english-vectors.html",
)
_CONCEPTNET = _Source(
    "ConceptNet's Numberbatch: other published vectors, fitted to its knowledge graph.",
    "https://github.com/commonsense/conceptnet-numberbatch/blob/master/LICENSE.txt",
    "https://github.com/commonsense/conceptnet-numberbatch",
)

# Each download has a source, a number of texts or keys, a size in bytes, and an MD5 checksum.
CORPORA = {"text8": (_TEXT8, 1701, 33182058, "68799af40b6bda07dfa47a32612e5364")}
MODELS = {
    "fasttext-wiki-news-subwords-300": (
        _FASTTEXT, 999999, 1005007116, "de2bb3a20c46ce65c9c131e1ad9a77af"
    ),
    "conceptnet-numberbatch-17-06-300": (
        _CONCEPTNET, 1917247, 1225497562, "fd642d457adcd0ea94da0cd21b150847"
    ),
    "word2vec-ruscorpora-300": (_RUSSIAN, 184973, 208427381, "9bdebdc8ae6d17d20839dd9b5af10bc4"),
    "word2vec-google-news-300": (_GOOGLE, 3000000, 1743563840, "a5e5354d40acb95f9ec66d5977d140ef"),
    "glove-wiki-gigaword-50": (_GIGAWORD, 400000, 69182535, "c289bc5d7f2f02c6dc9f2f9b67641813"),
    "glove-wiki-gigaword-100": (_GIGAWORD, 400000, 134300434, "40ec481866001177b8cd4cb0df92924f"),
    "glove-wiki-gigaword-200": (_GIGAWORD, 400000, 264336934, "59652db361b7a87ee73834a6c391dfc1"),
    "glove-wiki-gigaword-300": (_GIGAWORD, 400000, 394362229, "29e9329ac2241937d55b852e8284e89b"),
    "glove-twitter-25": (_TWITTER, 1193514, 109885004, "50db0211d7e7a2dcd362c6b774762793"),
    "glove-twitter-50": (_TWITTER, 1193514, 209216938, "c168f18641f8c8a00fe30984c4799b2b"),
    "glove-twitter-100": (_TWITTER, 1193514, 405932991, "b04f7bed38756d64cf55b58ce7e97b15"),
    "glove-twitter-200": (_TWITTER, 1193514, 795373100, "e52e8392d1860b95d5308a525817d8f9"),
}  # fmt: skip
BINARY = ("word2vec-ruscorpora-300", "word2vec-google-news-300")  # The other vectors are text.


def entry(name: str) -> dict[str, Any]:
    """Return what is known of a download, under the keys that gensim's `info` uses."""
    known = CORPORA | MODELS
    if not isinstance(name, str) or name not in known:
        alike = get_close_matches(str(name).lower(), known, 1)
        raise ValueError(
            f"{name!r:.60} is not among the downloads, which are gensim-data's vectors and text8. "
            + (f"Did you mean {alike[0]!r}?" if alike else "info(name_only=True) lists them.")
        )
    source, records, size, checksum = known[name]
    facts = {
        "description": source.description,
        "num_records": records,
        "file_name": f"{name}.gz",
        "file_size": size,
        "checksum": checksum,
        "parts": 1,
        "license": source.license,
        "read_more": [source.page],
    }
    if name in MODELS:
        return facts | {"parameters": {"dimension": int(name.rpartition("-")[2])}}
    return facts | {"record_format": "list of str (tokens)"}
