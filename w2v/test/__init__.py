"""Holds `utils`, under the name by which gensim's tutorials import it. w2v's tests are not here."""

from w2v.test import utils

__all__ = ["utils"]
