"""Walk a sentence and join its phrases. The model's `score_candidate` decides what is a phrase."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport pow


@cython.final
cdef class PairFilter:
    """Rules out most pairs of words quickly, so that few need a call to `score_candidate`.

    The filter copies nothing from `table`, so it sees every edit. A pair passes if its `value` in
    the table is at least `floor` and, if there is a `ratio`, the values of its two words satisfy
    `(value - discount) ** power >= ratio * first * last`. Both built-in scorers have this form.
    """

    cdef object get
    cdef str delimiter
    cdef double floor, ratio, discount, power

    def __cinit__(self, table, delimiter, floor, ratio=0, discount=0, power=1):
        self.get, self.delimiter, self.floor = table.get, str(delimiter), floor
        self.discount, self.power = discount, power
        self.ratio = 0.999 * ratio  # The margin keeps rounding from losing a phrase.

    cdef bint passes(self, first, last, list between) except -1:
        if between or type(first) is not str or type(last) is not str:
            value = self.get(self.delimiter.join([first, *between, last]))
        else:  # This makes the same string faster.
            value = self.get(f"{<str>first}{self.delimiter}{<str>last}")
        if value is None or <double>value < self.floor:
            return False
        if self.ratio == 0:
            return True
        cdef double product = <double>self.get(first, 0) * <double>self.get(last, 0)
        return pow(<double>value - self.discount, self.power) >= self.ratio * product


def join(sentence, connector_words, score_candidate, PairFilter pair_filter, list scores=None):
    """Return the sentence with its phrases joined, and put each token's score in `scores`."""
    cdef list tokens = [], between = []
    cdef bint started = False, has_connectors = len(connector_words) > 0
    start = None
    for word in sentence:
        if has_connectors and word in connector_words:
            (between if started else tokens).append(word)
            continue
        hash(word)  # This raises TypeError for a list, as in a corpus given for a sentence.
        score = None
        if started:
            if isinstance(start, str) and isinstance(word, str):
                if pair_filter is None or pair_filter.passes(start, word, between):
                    phrase, score = score_candidate(start, word, list(between))
            if score is None:
                tokens.append(start)
                if between:
                    tokens += between
            else:
                if scores is not None:
                    scores += [None] * (len(tokens) - len(scores))
                    scores.append(score)
                tokens.append(phrase)
            if between:
                between = []
        started = score is None
        start = word
    if started:
        tokens.append(start)
        tokens += between
    if scores is not None:
        scores += [None] * (len(tokens) - len(scores))
    return tokens


def keys_from(table, double floor):
    """Return the keys whose values are at least `floor`."""
    cdef list keys = []
    # Given `table.items()` itself, Cython would loop over borrowed references.
    items = table.items()
    for key, value in items:
        if <double>value >= floor:
            keys.append(key)
            PyErr_CheckSignals()
    return keys
