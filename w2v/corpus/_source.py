"""What every kind of input provides. Only `texts` is required; the rest are there to be faster."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v._vocab._encoder import TextEncoder
from w2v.corpus._blocks import Block
from w2v.corpus._reading import Progress, Reading, read_objects
from w2v.corpus._text.files import Tokenizer


class Source:
    """Texts in some form, not yet read."""

    rereadable = True
    """Whether a second pass gives the texts again."""
    varies = False
    """Whether each pass may give other texts, as a user's iterable may."""
    may_rewind = False
    """Whether it is yet unread, and might prove `restarted` once it has been."""
    editable = False
    """Whether a callback could change the texts between epochs."""
    numbered = False
    """Whether the tags are the texts' positions."""
    shuffled = False
    """Whether each epoch shuffles the tokens of each text."""
    preparation: Mapping[str, Any] = {}
    """How text is made into tokens, as the settings `lower` and `tokenize`."""

    def __init__(self, tagged: bool) -> None:
        self.tagged, self._read = tagged, False

    def texts(self) -> Iterator[Any]:
        """Make one pass, yielding token lists or tagged documents."""
        raise NotImplementedError

    def corpus(self, options: Any) -> Any:
        """Return a `Corpus` of its own, if the workers can make its texts in place of reading."""
        return None

    def read(
        self,
        key_to_index: Mapping[Any, int] | None,
        workers: int,
        store: ArrayStore | None,
        progress: Progress | None = None,
    ) -> Reading:
        """Encode the words of `key_to_index`, or with None count and encode every word.

        Without a store, the blocks keep only their sizes.
        """
        return read_objects(self.texts(), self.tagged, key_to_index, store, progress=progress)

    def counted_texts(self) -> Iterator[Any]:
        """Do as `texts`, but cut them as `Counts.text_count` does."""
        return self.texts()

    def whole_texts(
        self, key_to_index: Mapping[Any, int], size: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield the ids and the starts of some texts at a time, empty ones too, without tags."""
        encoder = TextEncoder(self.texts(), key_to_index, documents=True)
        return (batch[:2] for batch in iter(lambda: encoder.read(size), None) if batch)

    def prepare(self, lower: bool, tokenize: Tokenizer) -> "Source":
        """Take on a model's `preparation` beside its own, if it is a source that does so."""
        return self

    def arranged(self, found: list[Block], epoch_key: int) -> list[Block]:
        """Return the blocks that `read` gave as one epoch trains them, each at the same size."""
        return found

    def replayable(self) -> "Source":
        """Return a rereadable source of the same texts, copying them to disk if need be."""
        return self

    def restarted(self) -> "Source | None":
        """After a pass over what seemed a one-shot source, return its texts if it has more."""
        return None

    def size(self) -> tuple[int, int] | None:
        """Return the number of texts and of tokens, if that takes no reading."""
        return None

    def _begin_pass(self) -> None:
        if self._read and not self.rereadable:
            raise ValueError(
                "The corpus is a pipe, or is or holds one-shot iterators, and has already been "
                "read. Pass a file, a list, or an object whose __iter__ starts again."
            )
        self._read, self.may_rewind = True, False


class Reader:
    """A corpus class of w2v's: users iterate it, and models ask it for its `Source`."""

    _tagged: ClassVar[bool] = False

    def __iter__(self) -> Iterator[Any]:
        return self._source(self._tagged).texts()

    def _source(self, tagged: bool) -> Source:
        raise NotImplementedError
