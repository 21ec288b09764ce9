import copy
import gzip
import io
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as np_st

from tests.formats.saved import Bag, assert_same, every_kind_of_value, from_bytes, to_bytes
from w2v.utils import SaveLoad

KEYS = st.recursive(
    st.one_of(
        st.text(st.characters(), max_size=4),
        st.integers(),
        st.binary(max_size=4),
        st.integers(0, 99).map(np.int64),
        st.text(max_size=3).map(np.str_),
    ),
    lambda inner: st.tuples(inner, inner),
    max_leaves=3,
)
VALUES = st.recursive(
    st.one_of(
        KEYS,
        st.floats(),
        st.lists(st.integers(-(2**64), 2**64), min_size=16, max_size=17),
        np_st.arrays(np_st.scalar_dtypes(), np_st.array_shapes(min_dims=0, min_side=0, max_side=3)),
    ),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(VALUES)
def test_any_data_round_trips(value):
    assert_same(from_bytes(to_bytes(Bag(value=value))).value, value)


def test_every_kind_of_value_round_trips():
    assert_same(from_bytes(to_bytes(every_kind_of_value())), every_kind_of_value())


def test_equal_keys_of_different_types_stay_apart():
    bag = Bag(listed=[1, 2], index={1.0: 0, np.int8(2): 1}, flags={1: False, 2: True})
    assert_same(from_bytes(to_bytes(bag)), bag)


def test_shared_values_and_cycles_stay_so():
    bag = Bag(first=np.ones(3), loop=[], child=Bag())
    bag.second, bag.child.parent = bag.first, bag
    bag.loop.append((bag.loop,))
    loaded = from_bytes(to_bytes(bag))
    assert loaded.first is loaded.second
    assert loaded.child.parent is loaded
    assert loaded.loop[0][0] is loaded.loop


@pytest.mark.parametrize("name", ["m", "m.gz", "m.bz2", "m.xz", "m.zst"])
def test_one_file_under_any_name(tmp_path, name):
    bag = Bag(large=np.arange(300_000, dtype=np.float32).reshape(2, -1).T)
    bag.large = bag.large % 3
    bag.save(tmp_path / name, separately=["large"], sep_limit=0)
    assert os.listdir(tmp_path) == [name]
    assert_same(Bag.load(str(tmp_path / name)), bag)


def test_two_objects_in_one_open_file(tmp_path):
    with open(tmp_path / "m", "wb") as file:
        Bag(m=np.eye(2)).save(file)
        Bag(m=np.eye(3)).save(file)
    with open(tmp_path / "m", "rb") as file:
        assert [Bag.load(file, mmap="r").m.sum() for _ in range(2)] == [2, 3]


def test_loading_over_http(tmp_path):
    pytest.importorskip("requests")
    Bag(x=np.eye(2)).save(tmp_path / "m.gz")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            assert Bag.load(f"http://127.0.0.1:{server.server_port}/m.gz").x.sum() == 2
        finally:
            server.shutdown()
            thread.join()


def test_mapping(tmp_path):
    path = tmp_path / "m"
    Bag(odd=np.ones(3, np.uint8), matrix=np.eye(3, dtype=np.float32), counts=np.ones(3)).save(path)
    shared, private = Bag.load(path, mmap="r"), Bag.load(path, mmap="c")
    assert isinstance(shared.matrix, np.memmap) and shared.matrix.flags.aligned
    assert not shared.matrix.flags.writeable and shared.counts.flags.writeable
    private.matrix[:] = 7
    assert shared.matrix.sum() == Bag.load(path).matrix.sum() == 3
    with pytest.raises(ValueError, match="copy-on-write"):
        Bag.load(path, mmap="r+")
    shared.save(tmp_path / "m.gz")
    with pytest.raises(OSError, match="mmap=None"):
        Bag.load(tmp_path / "m.gz", mmap="r")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows replaces no mapped file")
def test_saving_over_the_file_that_is_mapped(tmp_path):
    Bag(matrix=np.eye(300)).save(tmp_path / "m")
    mapped = Bag.load(tmp_path / "m", mmap="r")
    mapped.save(tmp_path / "m")
    assert mapped.matrix.sum() == Bag.load(tmp_path / "m").matrix.sum() == 300


def test_a_mapped_matrix_is_never_whole_in_memory(tmp_path):
    matrix = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(100_000, 100))
    matrix[-1] = 1
    tracemalloc.start()
    try:
        Bag(matrix=matrix).save(tmp_path / "m")
        loaded = Bag.load(tmp_path / "m", mmap="r")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < matrix.nbytes / 5
    assert loaded.matrix[-2:].sum() == 100


def test_safetensors_reads_the_file(tmp_path):
    reader = pytest.importorskip("safetensors.numpy")
    bag = every_kind_of_value()
    bag.inner.vectors = np.eye(2, dtype=np.float16)
    bag.save(tmp_path / "m")
    tensors = reader.load_file(tmp_path / "m")
    assert_same(tensors["matrix"], bag.matrix)
    assert_same(tensors["inner.vectors"], bag.inner.vectors)


class Restoring(Bag):
    def _restore(self):
        self.cache = ("restored", self.inner and self.inner.cache)


@pytest.mark.parametrize(
    "again",
    [
        lambda bag: from_bytes(to_bytes(bag)),
        lambda bag: pickle.loads(pickle.dumps(bag)),
        copy.deepcopy,
    ],
)
def test_caches_are_left_out_and_inner_objects_restored_first(again):
    assert again(Bag(cache=threading.Lock())).cache is None
    loaded = again(Restoring(cache=threading.Lock(), inner=Restoring(inner=None)))
    assert type(loaded) is Restoring
    assert loaded.cache == ("restored", ("restored", None))


class OwnState(SaveLoad):
    def __getstate__(self):
        return (self.number,)

    def __setstate__(self, state):
        self.number = state[0] + 1


def test_a_subclass_may_define_its_state():
    original = OwnState()
    original.number = 1
    assert from_bytes(to_bytes(original)).number == 2


def test_ignored_attributes_load_as_none():
    bag = Bag(lock=threading.Lock(), kept=1)
    with pytest.raises(pickle.PicklingError, match=r"'lock'.*ignore="):
        to_bytes(bag)
    loaded = from_bytes(to_bytes(bag, ignore=["lock"]))
    assert (loaded.lock, loaded.kept) == (None, 1) and bag.lock is not None


def test_lifecycle_events():
    bag = Bag()
    bag.add_lifecycle_event("made", note=1)
    events = from_bytes(to_bytes(bag)).lifecycle_events
    assert [event["event"] for event in events] == ["made", "saving", "loaded"]
    assert events[0].keys() >= {"note", "datetime", "gensim", "python", "platform"}
    bag.lifecycle_events = None
    assert from_bytes(to_bytes(bag)).lifecycle_events is None


def test_a_class_that_is_not_imported_loads_as_its_base(tmp_path):
    Bag(x=5).save(tmp_path / "m")
    code = "import sys, w2v; o = w2v.utils.SaveLoad.load(sys.argv[1]); print(type(o).__name__, o.x)"
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "m"], capture_output=True, text=True
    )
    assert done.stdout == "SaveLoad 5\n"
    assert "saved:Bag is not imported" in done.stderr


def test_a_class_that_has_moved_is_found_through_load():
    class Local(Bag):
        pass

    assert type(Local.load(io.BytesIO(to_bytes(Local())))) is Local


def test_a_cut_archive_is_noticed(tmp_path):
    (tmp_path / "m.gz").write_bytes(gzip.compress(to_bytes(Bag()))[:-2])
    with pytest.raises(OSError, match="cut short"):
        Bag.load(tmp_path / "m.gz")
