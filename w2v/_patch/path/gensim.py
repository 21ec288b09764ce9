"""What a worker process finds on `import gensim` when its parent has w2v standing in."""

from w2v._patch.stand_in import install

install()
