"""Sources: what every kind of input provides, and the readers that users hold.

To add a kind of input, subclass `Reader` and yield its texts from `_texts`. That is enough for
every model, for checkpoints and for MPI ranks. To read it without a Python object for each token,
have `_source` return a `Source` that overrides `read`, as `TextSource` does.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import Enum, auto
from itertools import islice
from typing import Any, ClassVar, TypeAlias, TypeGuard

from numpy.typing import NDArray

from w2v._vocab._encoder import TextEncoder
from w2v.corpus._reading import Reading, Request, read_objects
from w2v.corpus._text.files import Tokenizer

Text: TypeAlias = Iterable[Hashable]
"""A sentence or a document: its tokens, or a `TaggedDocument`."""
Texts: TypeAlias = Iterable[Text]


class Passes(Enum):
    """What a second pass over a source gives."""

    FIXED = auto()
    """The same texts, as a file does."""
    EDITABLE = auto()
    """The same texts unless a callback has changed them, as a list does."""
    VARYING = auto()
    """Perhaps other texts, as a user's class may shuffle or sample."""
    ONE_SHOT = auto()
    """Nothing, as a pipe or a generator does."""


class Source:
    """Texts in some form, not yet read. Only `texts` is required."""

    passes = Passes.FIXED
    numbered = False
    """Whether the tags are the texts' positions."""
    shuffled = False
    """Whether each epoch shuffles the tokens of each text."""
    preparation: Mapping[str, Tokenizer] = {}
    """The settings `lower` and `tokenize` by which its text becomes tokens."""

    def __init__(self, tagged: bool) -> None:
        self.tagged = tagged
        self.was_read = False

    def texts(self) -> Iterator[Text]:
        """Make one pass, yielding token lists or tagged documents."""
        raise NotImplementedError

    def read(self, request: Request) -> Reading:
        """Make one pass, and turn it into blocks of ids."""
        return read_objects(self.texts(), self.tagged, request)

    def counted_texts(self) -> Iterator[Text]:
        """Make one pass for counting, in which texts are cut as gensim's `corpus_count` has it."""
        return self.texts()

    def whole_texts(
        self, key_to_index: Mapping[Hashable, int], size: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield the ids and the starts of some texts at a time, for inference and scoring.

        Empty texts are kept, tags are dropped, and no text is cut.
        """
        encoder = TextEncoder(self.texts(), key_to_index, documents=True)
        while batch := encoder.read(size):
            yield batch[:2]

    def prepare(self, lower: bool, tokenize: Tokenizer) -> "Source":
        """Also apply a model's `lower` and `tokenize`. A source of ready tokens is unchanged."""
        return self

    def replayable(self) -> "Source":
        """Return a source of the same texts that can be read again, from disk if need be."""
        return self

    def _begin_pass(self) -> None:
        if self.was_read and self.passes is Passes.ONE_SHOT:
            raise ValueError(
                "The corpus is a pipe, or is or holds one-shot iterators, and has already been "
                "read. Pass a file, a list, or an object whose __iter__ starts again."
            )
        self.was_read = True


class IterableSource(Source):
    """The texts that the function `start` yields anew for each pass."""

    def __init__(
        self, start: Callable[[], Texts], tagged: bool, passes: Passes = Passes.FIXED
    ) -> None:
        super().__init__(tagged)
        self.start, self.passes = start, passes

    def texts(self) -> Iterator[Text]:
        self._begin_pass()
        # A user's iterator may rewind whenever iter() is called on it, and islice never does.
        return islice(self.start(), None)


class Reader:
    """A corpus class of w2v's. Users iterate over it, and models read its `Source`."""

    _tagged: ClassVar[bool] = False
    """Whether the texts are `TaggedDocument`s, for which `w2v.train` chooses Doc2Vec."""
    _input: ClassVar[str] = "source"
    """The attribute that holds the files or folders to be read, which no output may replace."""

    def __iter__(self) -> Iterator[Any]:
        return self._source(self._tagged).texts()

    def _texts(self) -> Texts:
        """Make one pass. Every pass must give the same texts."""
        raise NotImplementedError

    def _source(self, tagged: bool) -> Source:
        return IterableSource(self._texts, tagged)


def is_reader(corpus: object) -> TypeGuard[Reader]:
    """Tell whether a corpus is a `Reader` whose class has not replaced `__iter__`."""
    return getattr(type(corpus), "__iter__", None) is Reader.__iter__


def source_of(reader: Reader, tagged: bool) -> Source:
    """Return a reader's texts as a source, with or without tags."""
    return reader._source(tagged)


def input_of(reader: Reader) -> object:
    """Return the files, folders or table that a reader was given."""
    return getattr(reader, reader._input, None)


def yields_tags(reader: Reader) -> bool:
    """Tell whether iterating over a reader gives tagged documents."""
    return reader._tagged
