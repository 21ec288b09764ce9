"""The base class that gives models `save` and `load`."""

import logging
import pickle
import platform
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from w2v import __version__
from w2v.storage.atomic import Target, atomic_write
from w2v.storage.state import Stateful

logger = logging.getLogger("w2v.utils")

#: The release of gensim whose interface w2v follows.
GENSIM_VERSION = "4.4.0"


class SaveLoad(Stateful):
    """An object that can be saved to one file and loaded again."""

    lifecycle_events: list[dict[str, Any]] | None

    def add_lifecycle_event(
        self, event_name: str, log_level: int = logging.INFO, **event: Any
    ) -> None:
        """Log an event and append it to `lifecycle_events`, unless that attribute is None."""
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

    def save(
        self,
        fname_or_handle: Target,
        separately: Iterable[str] | None = None,
        sep_limit: int = 10 * 1024**2,
        ignore: Iterable[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Write the object to one file."""
        with atomic_write(fname_or_handle) as file:
            pickle.dump(self, file)

    @classmethod
    def load(cls, fname: Target, mmap: str | None = None, *, allow_pickle: bool = False) -> Any:
        """Read what `save` wrote."""
        from w2v.corpus.opening import open_binary

        with open_binary(fname) as file:
            return pickle.load(file)
