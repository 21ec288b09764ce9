"""Files that are cut, damaged, too new, of another kind, or that hold code."""

import gzip
import io
import json
import os
import pickle
import pickletools
import sys

import numpy as np
import pytest

from tests.formats.saved import Bag, from_bytes, to_bytes
from w2v._formats.native import container

SMALL = to_bytes(Bag(matrix=np.eye(2), lifecycle_events=None))
calls = []


def record_call(*args):
    calls.append(args)
    return "ran"


class Payload:
    def __reduce__(self):
        return record_call, ()


class CallsItsHook(Bag):
    def _restore(self):
        self.hook()


@pytest.fixture(autouse=True)
def no_calls_yet():
    calls.clear()


def with_header(data, change):
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    change(header)
    text = json.dumps(header, separators=(",", ":")).encode()
    return len(text).to_bytes(8, "little") + text + data[8 + length :]


def holding(value, cls="tests.formats.saved:Bag", **tensors):
    """Return a file with right checksums whose attribute `hook` is the node `value`."""
    tree = {"type": "object", "class": cls, "base": "SaveLoad", "attributes": {"hook": value}}
    file = io.BytesIO()
    state = np.frombuffer(json.dumps(tree).encode(), np.uint8)
    container.write_tensors(file, {"__state__": state, **tensors})
    return file.getvalue()


def test_every_cut_is_reported(tmp_path):
    for length in range(len(SMALL)):
        with pytest.raises(ValueError, match="cut short"):
            from_bytes(SMALL[:length])
    (tmp_path / "m").write_bytes(SMALL[:-20])
    with pytest.raises(ValueError, match=r"cannot load .*m: the file is cut short"):
        Bag.load(tmp_path / "m", mmap="r")


def test_every_flipped_bit_is_reported():
    for bit in range(8 * len(SMALL)):
        data = bytearray(SMALL)
        data[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match=r"damaged|cut short|format version"):
            from_bytes(data)


def test_damage_in_a_small_mapped_matrix_is_reported(tmp_path):
    (tmp_path / "m").write_bytes(SMALL.replace(b"\xf0\x3f", b"\xf1\x3f", 1))
    with pytest.raises(ValueError, match="checksum of matrix"):
        Bag.load(tmp_path / "m", mmap="r")


def test_a_newer_version_says_to_upgrade():
    def from_the_future(header):
        header["__metadata__"].update(version="2", writer="w2v 9.0")
        header["matrix"]["dtype"] = "F128"

    with pytest.raises(ValueError, match=r"version 2, from w2v 9\.0.*Upgrade w2v"):
        from_bytes(with_header(SMALL, from_the_future))


def test_a_header_that_claims_too_much_allocates_nothing(tmp_path):
    def inflate(header):
        extra = 2**50 - 32
        for name, entry in list(header.items())[1:]:
            begin, end = entry["data_offsets"]
            entry["data_offsets"] = [begin + extra * (name != "matrix"), end + extra]
        header["matrix"]["shape"] = [2**46, 2]

    (tmp_path / "m").write_bytes(with_header(SMALL, inflate))
    with pytest.raises(ValueError, match="header promises"):
        Bag.load(tmp_path / "m")
    with pytest.raises(MemoryError):
        from_bytes(gzip.compress(with_header(SMALL, inflate)))


@pytest.mark.parametrize(
    "claim",
    [
        b"\x8e" + (2**40).to_bytes(8, "little"),
        b"Nr\xff\xff\xff\x7f",
        b"X\xff\xff\xff\x7f",
        b"\x8c\xff",
    ],
)
def test_a_pickle_that_claims_too_much_allocates_nothing(claim):
    with pytest.raises(ValueError, match="promises more"):
        from_bytes(b"\x80\x04" + claim + b"N.")


def test_a_wrong_frame_length_cannot_change_what_is_read():
    data = pickle.dumps(Bag(text="x" * 100), 4)
    opcodes = {position - 11 for _, _, position in pickletools.genops(data)}
    for length in range(len(data) - 11):
        changed = data[:3] + length.to_bytes(8, "little") + data[11:]
        if length in opcodes:
            assert from_bytes(changed).text == "x" * 100
        else:
            with pytest.raises(ValueError, match="promises more"):
                from_bytes(changed)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_pickle_of_many_frames_is_read(protocol):
    words, matrix = [f"word{i}" for i in range(30_000)], np.arange(100_000.0)
    bag = from_bytes(pickle.dumps(Bag(words=words, matrix=matrix, last="x" * 70_000), protocol))
    assert bag.words == words and np.array_equal(bag.matrix, matrix) and len(bag.last) == 70_000


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"3 2\nthe 0.1 0.2\n", "load_word2vec_format"),
        (b"the -0.41 0.25 0.3\n", "load_word2vec_format"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "not written by save"),
        (pickle.dumps({"a": 1}), "holds a dict, not a model"),
    ],
)
def test_other_files_are_named(data, message):
    with pytest.raises(ValueError, match=message):
        from_bytes(data)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_pickle_holding_code_is_refused(protocol):
    for value in (Payload(), Bag(extra=[Payload()])):
        with pytest.raises(pickle.UnpicklingError, match=r"record_call.*allow_pickle=True"):
            from_bytes(pickle.dumps(value, protocol))
    assert not calls
    assert from_bytes(pickle.dumps(value, protocol), allow_pickle=True).extra == ["ran"]


def test_numpy_is_not_handed_raw_pointers():
    class Pointers:
        def __reduce__(self):
            return np.ndarray, ((1,), "O", b"\1" * 8)

    with pytest.raises(ValueError, match="refused"):
        from_bytes(pickle.dumps(Bag(x=Pointers())))
    node = {"type": "raw_array", "dtype": "|O", "shape": [1], "tensor": "t"}
    with pytest.raises(ValueError, match="damaged"):
        from_bytes(holding(node, t=np.ones(8, np.uint8)))


def test_a_generator_cannot_point_outside_its_table():
    random = np.random.RandomState(0)
    random.set_state(("MT19937", random.get_state()[1], 613, 0, 0.0))
    table = {"type": "dict", "keys": ["pos"], "values": [10**9]}
    state = {"type": "dict", "keys": ["bit_generator", "state"], "values": ["MT19937", table]}
    native = holding({"type": "RandomState", "state": state})
    # NumPy may refuse to set a wrong position, so it is changed in the pickle.
    inside, outside = (pickle.BININT2 + at.to_bytes(2, "little") for at in (613, 60_000))
    pickled = pickle.dumps(Bag(random=random)).replace(inside, outside)
    for data in (native, pickled):
        with pytest.raises(ValueError, match="random generator"):
            from_bytes(data)


def test_an_attribute_that_is_not_data_loads_only_on_request():
    with pytest.warns(UserWarning, match="'extra'.*not plain data"):
        data = to_bytes(Bag(extra=Payload(), x=1))
    with pytest.warns(UserWarning, match="'extra'.*was not loaded"):
        loaded = from_bytes(data)
    with pytest.raises(AttributeError, match="allow_pickle=True"):
        loaded.extra.anything()
    assert loaded.x == 1 and not calls
    assert from_bytes(to_bytes(loaded), allow_pickle=True).extra == "ran"


def test_a_users_function_is_found_by_name_and_never_called():
    assert from_bytes(to_bytes(Bag(hook=record_call))).hook is record_call
    for data in (
        to_bytes(CallsItsHook(hook=record_call)),
        pickle.dumps(CallsItsHook(hook=record_call)),
    ):
        with pytest.raises(ValueError, match="record_call was not loaded"):
            from_bytes(data)
    assert not calls


@pytest.mark.parametrize(
    "name",
    ["os:makedirs", "builtins:eval", f"{__name__}:os.makedirs", "pytest:os", "tabnanny:check"],
)
def test_other_functions_are_not_looked_up(name):
    with pytest.warns(UserWarning, match="was not loaded"):
        hook = from_bytes(holding({"type": "function", "name": name})).hook
    with pytest.raises(RuntimeError, match="was not loaded"):
        hook("1")
    assert "tabnanny" not in sys.modules


def test_a_trusted_file_may_name_any_function():
    data = holding({"type": "function", "name": "os:makedirs"})
    assert from_bytes(data, allow_pickle=True).hook is os.makedirs


def test_a_file_cannot_replace_a_method():
    with pytest.warns(UserWarning, match="was not loaded"):
        loaded = from_bytes(to_bytes(Bag(to_gensim=record_call)))
    assert loaded.to_gensim is not record_call


def test_an_attribute_named_by_a_number_is_damage():
    bag = Bag()
    vars(bag)[7] = record_call
    with pytest.raises(ValueError, match="name is not a string"):
        from_bytes(pickle.dumps(bag))


def test_only_subclasses_are_instantiated():
    with pytest.warns(UserWarning, match="plain SaveLoad"):
        assert not isinstance(from_bytes(holding(1, cls=f"{__name__}:Payload")), Payload)
