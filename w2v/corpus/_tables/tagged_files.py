"""A folder in which each file is a document."""

import errno
import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from w2v._io import decoding
from w2v._io.opening import is_url, local_path, name_of
from w2v.corpus._source import Source
from w2v.corpus._tables.rows import RowBatch, TextRowSource
from w2v.corpus._text.files import files_in
from w2v.corpus.readers import LineReader


@dataclass(eq=False, repr=False)
class TaggedFiles(LineReader):
    """A `TaggedDocument` for each file in a folder and its subfolders, in order of name.

    The tag is the path within the folder, such as "2024/report.txt". Files may be compressed, and
    hidden ones are skipped. `Word2Vec` takes each file as one text.

    Args:
        folder: The folder, whose files are listed when the reader is made; or a list of files and
            folders, whose paths as given are then the tags.
        lower: Lower the case, as `str.lower` does.
        tokenize: As for `LineSentence`. A function is given each file as one line.
        encoding: As for `open`. A byte-order mark overrules it.
        errors: As for `open`.

    Attributes:
        tags: The tag of each file.

    Raises:
        OSError: There is no such folder.
        ValueError: It has no file or, on reading, one that is not text.

    Examples:
        >>> os.mkdir("notes")
        >>> _ = Path("notes/cats.txt").write_text("Cats purr.")
        >>> list(TaggedFiles("notes", lower=True, tokenize=True))
        [TaggedDocument(words=['cats', 'purr'], tags=['cats.txt'])]
    """

    folder: Any
    _tagged = True

    def __post_init__(self) -> None:
        is_list = isinstance(self.folder, list | tuple)
        for url in filter(is_url, self.folder if is_list else [self.folder]):
            raise ValueError(f"TaggedFiles reads files on disk, so download {name_of(url)} first.")
        if is_list:
            self._root, files = os.getcwd(), [f for path in self.folder for f in files_in(path)]
            self.tags = [Path(local_path(file)).as_posix() for file in files]
        else:
            self._root = root = os.path.abspath(local_path(self.folder))
            if not os.path.isdir(root):
                code = errno.ENOTDIR if os.path.exists(root) else errno.ENOENT
                raise OSError(code, os.strerror(code), name_of(self.folder))
            files = list(filter(os.path.isfile, files_in(root)))
            self.tags = [Path(file).relative_to(root).as_posix() for file in files]
        if not self.tags:
            raise ValueError(f"There is no file in {self.folder}.")

    def _source(self, tagged: bool) -> Source:
        return FilesSource(self, tagged).prepare(self.lower, self.tokenize)


class FilesSource(TextRowSource):
    """The files of a folder, of which one at a time is held whole."""

    def __init__(self, reader: TaggedFiles, tagged: bool) -> None:
        super().__init__(tagged)
        self._reader, self.names = reader, reader.tags

    def batches(self) -> Generator[RowBatch, None, None]:
        reader, names, lines, first = self._reader, self.names, bytearray(), 0
        for count, tag in enumerate(names, 1):
            path = os.path.join(reader._root, tag)
            for chunk in decoding.utf8_chunks(path, encoding=reader.encoding, errors=reader.errors):
                lines += chunk.replace(b"\n", b" ")
            lines += b"\n"
            if len(lines) >= decoding.CHUNK_BYTES or count == len(names):
                yield RowBatch(bytes(lines), names[first:count] if self.tagged else [])
                lines, first = bytearray(), count
