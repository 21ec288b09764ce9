"""The text and binary vector files of word2vec and GloVe."""
