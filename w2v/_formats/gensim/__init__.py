"""Reading the files that gensim saves, and making its objects."""
