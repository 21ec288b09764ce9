"""The file formats. `detect.py` has their table, and each has a module or a package of its own.

A format reads and writes plain data: keys and arrays, or the saved state of an object. The step
between that data and a model is in `models/`.
"""
