"""A folder that goes on sys.path only while w2v stands in for gensim."""
