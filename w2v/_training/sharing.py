"""How many predictions may share a draw of negatives. `_core/negatives.pxi` explains the forms.

Sharing saves cache misses, but it makes the updates of a negative's row larger and fewer, and so
noisier. The fitted limits below reduce it wherever that would cost quality.
"""

from typing import NamedTuple

from w2v import _inner
from w2v._training.parameters import DOCUMENTS, Parameters

# A draw serves at most this many tiles.
_MAX_REUSE = 5
# The tiles that share a draw are this far apart, so that their windows have no token in common.
_SPACING = 11
# Documents that make one prediction for each token fill a whole tile as a mini-batch.
_MAX_CURSORS = 10
# The inputs of a tile all move its outputs at once, which overshoots if their rates add up to more.
_MAX_TILE_RATE = 0.25
# In a tiny vocabulary a negative is often a true neighbour, and sharing it multiplies the harm. So
# each input of a tile requires this many words.
_WORDS_PER_TILE_INPUT = 25
# A small vocabulary has few cache misses to save. So each use of a draw requires this many words.
_WORDS_PER_USE = 250
# A draw adds variance to its row with the square of its gradient, times the inputs that share it.
# The limits are for one tile and for all tiles. They matter where frequent words are seldom drawn.
_MAX_TILE_VARIANCE, _MAX_DRAW_VARIANCE = 0.8, 2.2


class Sharing(NamedTuple):
    """The limits on sharing for one worker.

    Attributes:
        tile_inputs: The inputs that may be trained against the same output rows at once.
        cursors: The distant tokens that may share their negatives as a mini-batch.
        reuse: The tiles of one cursor that a draw serves in turn.
        spacing: The distance between those tiles.
    """

    tile_inputs: int
    cursors: int = 1
    reuse: int = 1
    spacing: int = _SPACING


def choose_sharing(parameters: Parameters, rate: float, inferring: bool) -> Sharing:
    """Return the most sharing that is harmless at learning rates up to `rate`."""
    architecture, vocab = parameters.architecture, parameters.vocab
    limit = min(_inner.MAX_TILE_INPUTS, _MAX_TILE_RATE / max(rate, 1e-9))
    if not architecture.negative:
        return Sharing(tile_inputs=max(1, int(limit)))
    if not architecture.shared_negatives:
        return Sharing(tile_inputs=1)

    words, variance = len(vocab.keep), vocab.noise_gradient(architecture.negative) ** 2
    limit = min(limit, words / _WORDS_PER_TILE_INPUT, _MAX_TILE_VARIANCE / variance)
    tile_inputs = max(1, int(limit))
    # A document that met each negative several times would learn the noise. So documents share
    # only with other documents, and a document that is inferred alone shares with none.
    if inferring:
        return Sharing(tile_inputs)
    uses = min(words / _WORDS_PER_USE, _MAX_DRAW_VARIANCE / variance)
    tiles = max(1, int(uses / min(architecture.predictions_per_word, tile_inputs)))
    if DOCUMENTS not in parameters.weights:
        return Sharing(tile_inputs, reuse=min(_MAX_REUSE, tiles))
    cursors = _MAX_CURSORS if architecture.predictions_per_word == 1 else _MAX_REUSE
    return Sharing(tile_inputs, cursors=min(cursors, tiles, tile_inputs))
