"""Reading a pickle as a description of what it would build, without building it.

Even numpy's own constructors are unsafe to hand to a pickle: they will take its bytes for
pointers. So every name becomes a `Record` class, which only notes what is done to it.
"""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from w2v._formats.errors import cut_short, damaged

_OLD_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_OLD_NAMES = {"builtins:long": "builtins:int", "builtins:unicode": "builtins:str"}
_OPCODES = {ord(opcode.code): opcode for opcode in pickletools.opcodes}
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
# gensim never writes protocol 0, or the opcodes that reach an object other than by its name.
_REFUSED = {"PUT", "INST", "OBJ", "EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID", "NEXT_BUFFER"}


class Record:
    """One call in a pickle: the name called, its arguments, and the state and items then set."""

    name = ""
    args: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *args: object) -> "Record":
        """Note the arguments, whether the pickle calls the name or only allocates it."""
        record = super().__new__(cls)
        record.args = args
        return record

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        vars(self).setdefault("items", {})[key] = value

    def extend(self, items: list[object]) -> None:
        """Accept the items of a list-like object, which nothing that is allowed has."""


def read_inert(data: bytes, may_run: Callable[[str], bool]) -> object:
    """Unpickle `data`. Only a "module:name" that `may_run` accepts is imported and run."""
    _check_opcodes(data)
    return _Unpickler(data, may_run).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, may_run: Callable[[str], bool]) -> None:
        # Python 2 pickled the bytes of arrays as str, which only Latin-1 leaves unchanged.
        super().__init__(io.BufferedReader(io.BytesIO(data)), encoding="latin-1")
        self._may_run = may_run

    def find_class(self, module: str, name: str) -> object:
        full = f"{_OLD_MODULES.get(module, module)}:{name}"
        full = _OLD_NAMES.get(full, full)
        if self._may_run(full):
            return super().find_class(module, name)
        return type("Record", (Record,), {"name": full})


def _check_opcodes(data: bytes) -> None:
    """Refuse lengths and memo slots past the file's size: the unpickler allocates them unasked.

    An opcode must also end inside its frame. Otherwise some versions of the unpickler drop bytes,
    and go on to read opcodes other than those that were checked.
    """
    skip, position, frame_end = _short_opcodes().match, 0, 0
    while position < len(data):
        in_frame = position < frame_end
        end = frame_end if in_frame else len(data)
        if match := skip(data, position, end):
            position = match.end()
            continue
        opcode = _OPCODES.get(data[position])
        if opcode is None or opcode.name in _REFUSED or (in_frame and opcode.name == "FRAME"):
            raise damaged(f"byte {position:,} of its pickle is not one that gensim writes")
        if opcode.name == "STOP":
            return
        width = {"LONG_BINPUT": 4, "FRAME": 8}.get(opcode.name)
        counted = width is None
        width = width or _LENGTH_BYTES.get(opcode.arg.n if opcode.arg else 0, len(data))
        number = int.from_bytes(data[position + 1 : position + 1 + min(width, 8)], "little")
        position += 1 + width + (number if counted else 0)
        if opcode.name == "FRAME":
            frame_end = position + number
        if number > len(data) or position > end or frame_end > len(data):
            break
    raise cut_short("its pickle promises more than follows")


@cache
def _short_opcodes() -> re.Pattern[bytes]:
    """Match a run of the opcodes that cannot ask for much, at C speed."""
    by_width: dict[int, bytes] = {}
    for code, opcode in _OPCODES.items():
        if opcode.name not in {*_REFUSED, "STOP", "LONG_BINPUT", "FRAME", "GLOBAL"}:
            width = opcode.arg.n if opcode.arg else 0
            by_width[width] = by_width.get(width, b"") + b"\\x%02x" % code
    lengths = b"|".join(b"\\x%02x.{%d}" % (length, length) for length in range(256))
    padded = b"|".join(b"\\x%02x\\0\\0\\0.{%d}" % (length, length) for length in range(256))
    choices = [
        b"[%s].{%d}" % (codes, width) for width, codes in sorted(by_width.items()) if width >= 0
    ]
    choices += [
        b"[%s](?:%s)" % (by_width[pickletools.TAKEN_FROM_ARGUMENT1], lengths),
        b"X(?:%s)" % padded,  # Protocol 2 gives every string four bytes of length.
        rb"r..[\x00-\x3f]\x00",  # This is a memo slot below four million.
        rb"c[^\n]*\n[^\n]*\n",
        rb"[%s][^\n]*\n" % by_width[pickletools.UP_TO_NEWLINE],
    ]
    return re.compile(b"(?:%s){1,4096}" % b"|".join(choices), re.DOTALL)
