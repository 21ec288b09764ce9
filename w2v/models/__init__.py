"""The models, under the names that gensim gives them."""
