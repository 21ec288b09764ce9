"""The base class that gives models `save` and `load`."""

import logging
import ntpath
import os
import platform
import re
import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from w2v import __version__
from w2v._formats.arrays import check_mmap_mode
from w2v._formats.contents import ReadOptions
from w2v._formats.errors import ModelFileError, damaged, loading, malformed_is_damaged
from w2v._formats.gensim.export import to_gensim
from w2v._formats.names import Builder
from w2v._formats.native.container import START_BYTES, read_tensors, write_tensors
from w2v._formats.native.decode import decode
from w2v._formats.native.encode import encode
from w2v._formats.signatures import is_native, is_pickle, wrong_format
from w2v._formats.state import Stateful
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, is_path, name_of, open_binary

logger = logging.getLogger("w2v.utils")

#: The release of gensim whose interface w2v follows.
GENSIM_VERSION = "4.4.0"

_PATH_IN_EVENT = {
    "fname": re.compile(r"(?s).+"),
    "fname_or_handle": re.compile(r"(?s).+"),
    "msg": re.compile(r"(?s)(?<= from ).+"),
}


class SaveLoad(Stateful):
    """An object that can be saved to one file and loaded again.

    Examples:
        >>> thing = SaveLoad()
        >>> thing.sizes = [1, 2]
        >>> thing.save("thing.w2v")
        >>> SaveLoad.load("thing.w2v").sizes
        [1, 2]
    """

    lifecycle_events: list[dict[str, object]] | None

    def add_lifecycle_event(
        self, event_name: str, log_level: int = logging.INFO, **event: object
    ) -> None:
        """Log an event and append it to `lifecycle_events`, unless that attribute is None.

        Args:
            event_name: What happened, such as "train".
            log_level: The level at which to log it, or 0 not to.
            **event: Details to keep beside the time, the versions and the platform.
        """
        event.update(
            datetime=datetime.now().isoformat(),
            gensim=GENSIM_VERSION,
            w2v=__version__,
            python=sys.version,
            platform=f"{platform.system()}-{platform.release()}-{platform.machine()}",
            event=event_name,
        )
        if not hasattr(self, "lifecycle_events"):
            self.lifecycle_events = []
        if log_level:
            logger.log(log_level, "%s event: %s", type(self).__name__, event)
        if self.lifecycle_events is not None:
            self.lifecycle_events.append(event)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if isinstance(events := state.get("lifecycle_events"), list):
            state["lifecycle_events"] = list(map(_without_folders, events))
        return state

    def save(
        self,
        fname_or_handle: File,
        separately: Iterable[str] | None = None,
        sep_limit: int = 10 * 1024**2,
        ignore: Iterable[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Write the object, with all that further training needs, to one data-only file.

        Args:
            fname_or_handle: A path, a smart_open URL or an open binary file. A name ending in
                .gz, .bz2, .xz or .zst is compressed. An old file stays whole if saving fails.
            separately: Has no effect: there are no side files, and any matrix can be mapped.
            sep_limit: Has no effect.
            ignore: Names of attributes to leave out. They load as None.
            pickle_protocol: Has no effect.

        Raises:
            pickle.PicklingError: An attribute is neither plain data nor can be pickled.
        """
        ignored = frozenset([ignore] if isinstance(ignore, str) else ignore or ())
        self.add_lifecycle_event("saving", fname_or_handle=name_of(fname_or_handle))
        tensors = encode(self, ignored)
        with atomic_write(fname_or_handle) as file:
            write_tensors(file, tensors)

    @classmethod
    def load(cls, fname: File, mmap: str | None = None, *, allow_pickle: bool = False) -> Any:
        """Return the object that w2v or gensim saved in a file, whatever its class.

        Args:
            fname: A path, a smart_open URL or an open binary file, compressed or not.
            mmap: "r" maps the matrices read-only instead of reading them, so that processes
                share them; "c" maps them copy-on-write.
            allow_pickle: Also import and run whatever the file names. Only for files you trust.

        Raises:
            ValueError: The file is cut, damaged, from a newer w2v, or a pickle that holds code.
        """
        check_mmap_mode(mmap)
        builder = Builder(cls, trusted=allow_pickle)
        with loading(name_of(fname)):
            loaded = _read_object(fname, mmap, builder)
            with malformed_is_damaged():
                SaveLoad.add_lifecycle_event(loaded, "loaded", fname=name_of(fname))
            builder.finish()
        return loaded

    def _load_specials(
        self, fname: str, mmap: str | None, compress: bool, subname: Callable[[str, str], str]
    ) -> None:
        """Read side files for gensim, which asks each part of an object that it is loading.

        After `patch_gensim()`, objects such as gensim's WmdSimilarity hold w2v's vectors.
        """
        from w2v._formats.gensim.files import read_side_file

        for name, part in vars(self).items():
            if isinstance(part, SaveLoad):
                part._load_specials(f"{fname}.{name}", mmap, compress, subname)
        for name in vars(self).pop("_side_files", ()):
            setattr(self, name, read_side_file(subname(fname, name), compress, mmap))

    def to_gensim(self) -> Any:
        """Return an independent copy as an object of gensim's.

        Raises:
            ImportError: gensim is not installed.
        """
        return to_gensim(self)


def read(source: File, options: ReadOptions) -> SaveLoad:
    """Return the object that w2v or gensim saved."""
    return SaveLoad.load(source, options.mmap, allow_pickle=options.allow_pickle)


def write(saved: SaveLoad, target: File) -> None:
    """Write an object in w2v's own format."""
    saved.save(target)


def _without_folders(event: object) -> object:
    """Keep only base names, also in events that gensim or an earlier release logged."""
    if not isinstance(event, dict):
        return event
    event = dict(event)
    for key, pattern in _PATH_IN_EVENT.items():
        if isinstance(event.get(key), str):
            event[key] = pattern.sub(lambda path: ntpath.basename(name_of(path[0])), event[key])
    return event


def _read_object(source: File, mmap: str | None, builder: Builder) -> SaveLoad:
    with open_binary(source) as file:
        start = file.read(START_BYTES)
        if is_native(start):
            tensors = read_tensors(file, start, mmap)
            # Reading past the end also makes an archive test its checksum.
            if is_path(source) and file.read(1):
                raise damaged("it goes on after the model ends")
            with malformed_is_damaged():
                loaded = decode(tensors, builder)
        elif is_pickle(start):
            from w2v._formats.gensim.files import read_gensim

            name = os.fsdecode(source) if is_path(source) else None  # type: ignore[arg-type]
            with malformed_is_damaged():
                loaded = read_gensim(start + file.read(), name, mmap, builder)
        else:
            raise wrong_format(start, "save()")
    if not isinstance(loaded, SaveLoad):
        raise ModelFileError(f"it holds a {type(loaded).__name__}, not a model")
    return loaded
