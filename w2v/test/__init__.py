"""gensim's tutorials import `test.utils`, so this package has it. w2v's tests are not here."""

from w2v.test import utils

__all__ = ["utils"]
