"""Private: the native file format, word2vec text and binary, and gensim's files."""
