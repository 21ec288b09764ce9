"""What the storage tests share."""

import io
import math

import numpy as np

from w2v.utils import SaveLoad


class Bag(SaveLoad):
    _transient = ("cache",)
    cache = None

    def __init__(self, **attributes):
        vars(self).update(attributes)


def to_bytes(value, **options):
    file = io.BytesIO()
    value.save(file, **options)
    return file.getvalue()


def from_bytes(data, **options):
    return SaveLoad.load(io.BytesIO(data), **options)


def assert_same(ours, theirs, path=""):
    """Compare deeply, types and order included."""
    assert type(ours) is type(theirs), path
    if isinstance(ours, SaveLoad):
        states = [{**value.__getstate__(), "lifecycle_events": None} for value in (ours, theirs)]
        assert states[0].keys() == states[1].keys(), path
        for name in states[0]:
            assert_same(states[0][name], states[1][name], f"{path}.{name}")
    elif isinstance(ours, np.ndarray | np.generic):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), path
        if ours.dtype == object:
            assert_same(list(ours.flat), list(theirs.flat), path)
        else:
            assert ours.tobytes() == theirs.tobytes(), path
    elif isinstance(ours, dict):
        assert getattr(ours, "default_factory", None) is getattr(theirs, "default_factory", None)
        assert_same(list(ours.items()), list(theirs.items()), path)
    elif isinstance(ours, list | tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other, path)
    elif isinstance(ours, np.random.RandomState):
        assert_same(ours.get_state(legacy=False), theirs.get_state(legacy=False), path)
    elif isinstance(ours, np.random.Generator):
        assert_same(ours.bit_generator.state, theirs.bit_generator.state, path)
    elif isinstance(ours, float) and math.isnan(ours):
        assert math.isnan(theirs), path
    else:
        assert ours == theirs, path


def every_kind_of_value():
    """Return an object that uses every kind of node in the format."""
    from collections import Counter, OrderedDict, defaultdict
    from datetime import date, datetime
    from pathlib import Path

    keys = [f"word{n}" for n in range(20)]
    codes = np.zeros(20, object)
    for n in range(18):
        codes[n] = np.arange(n % 5, dtype=np.uint8)
    return Bag(
        atoms=[None, True, -(2**70), 0.1, -0.0, math.inf, math.nan, 1j, "é\0\ud83d\ude00", b"\xff"],
        numpy_atoms=[np.int32(3), np.float32(0.1), np.str_("a"), np.bytes_(b"b"), np.bool_(True)],
        types=[np.float32, np.dtype("<u2"), int, hash],
        others=[Path("a/b"), date(2020, 1, 2), datetime(2020, 1, 2, 3), range(1, 9, 2)],
        containers=[(1, ("a", b"b")), {1}, frozenset("a"), {(1, 2): [], np.int64(4): {}}],
        mappings=[defaultdict(int, a=1), Counter("aab"), OrderedDict(b=1, a=2)],
        keys=keys,
        index={key: n for n, key in enumerate(keys)},
        long=[list(range(120, 140)), [n / 3 for n in range(20)], list(np.arange(20, dtype="i4"))],
        codes=codes,
        matrix=np.arange(12, dtype=np.float32).reshape(3, 4),
        arrays=[np.zeros((0, 3)), np.array(1.5), np.array(["a", "bc"], "<U2"), np.ones(2, ">i2")],
        records=np.array([(1, 2.0)], [("a", "<i4"), ("b", "<f8")]),
        random=[np.random.RandomState(1), np.random.Generator(np.random.PCG64(2))],
        inner=Bag(x=1),
    )
