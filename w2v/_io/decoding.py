"""Decode text. Encodings, byte-order marks and line ends are dealt with here and nowhere else.

What comes out is UTF-8 with LF line ends. It keeps lone surrogates, which only an `errors` handler
or a file opened as text can bring, so decode it with `to_text`. No encoding is ever guessed.
"""

import codecs
import io
import re
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import BinaryIO

from w2v._io.archives import SPREADSHEET
from w2v._io.opening import File, is_path, name_of, open_binary
from w2v._system.messages import Message

CHUNK_BYTES = 1 << 20
SAMPLE_BYTES = 1 << 13
PARQUET_MARK = b"PAR1\x15"
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1B)])
_PDF = re.compile(rb"%PDF-\d\.\d\s*%")  # A PDF may start like text.
# Some of these hold so much text that they would not be recognised as binary.
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": f"an old Office file. If it is {SPREADSHEET}",
    b"SQLite format 3\0": "an SQLite database. Pass what pandas.read_sql returns, or export CSV.",
    b"ORC": "an ORC table. Pass pyarrow.orc.read_table(file), or save it as Parquet.",
    b"Obj\x01": "an Avro table. Pass polars.read_avro(file), or save it as Parquet.",
}


class UndecodableError(UnicodeDecodeError):
    """A decoding error whose reason names the file, the line and the remedy."""

    def __str__(self) -> str:
        return self.reason


def to_text(data: bytes) -> str:
    """Decode what `utf8_chunks` yields."""
    return data.decode("utf-8", "surrogatepass")


def to_utf8(text: str) -> bytes:
    """Encode text as `utf8_chunks` does."""
    return text.encode("utf-8", "surrogatepass")


def utf8_chunks(
    source: File, *, encoding: str = "utf-8", errors: str = "strict"
) -> Generator[bytes, None, None]:
    """Yield the text of `source` as UTF-8, about a megabyte at a time, cut between characters.

    A byte-order mark overrules `encoding` and is dropped. CRLF becomes LF, and so does a lone CR
    in a file without LF.
    """
    check_codec(encoding, errors)
    if not is_path(source) and hasattr(source, "read") and isinstance(source.read(0), str):
        first = source.read(CHUNK_BYTES).removeprefix("\ufeff")
        texts = chain([first], iter(partial(source.read, CHUNK_BYTES), ""))
        yield from _with_lf(map(to_utf8, texts))
        return
    with open_binary(source) as stream:
        yield from _with_lf(_from_bytes(stream, name_of(source), encoding, errors))


def text_lines(source: File, *, encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
    """Yield every line of `source`, blank ones included, without its line end."""
    with closing(utf8_chunks(source, encoding=encoding, errors=errors)) as chunks:
        yield from split_lines(chunks)


def split_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield the lines of clean UTF-8 chunks, without their line ends."""
    for data in whole_lines(chunks):
        yield from to_text(data).split("\n")[:-1]


def whole_lines(chunks: Iterable[bytes], longest: int | None = None) -> Iterator[bytes]:
    """Regroup chunks of text so that each ends in a line feed.

    Raises OverflowError for a line of more than `longest` bytes.
    """
    held: list[bytes] = []
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([*held, chunk[:end]])
            held.clear()
        held.append(chunk[end:])
        if longest and sum(map(len, held)) > longest:
            raise OverflowError(f"a line is limited to {longest:,} bytes")
    if any(held):
        yield b"".join([*held, b"\n"])


def check_codec(encoding: str, errors: str) -> None:
    """Raise LookupError for an unknown `encoding` or `errors`, before anything is read."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # Unlike codecs.lookup, this refuses "hex".
        codecs.lookup_error(errors)
    except LookupError as error:
        remedy = "Give {encoding} and {errors} as for Python's open(), such as 'utf8' and 'strict'."
        raise LookupError(Message(f"{error}.", remedy)) from None


def choose_codec(head: bytes, name: str, encoding: str) -> tuple[str, int]:
    """Return the codec of a file that starts with `head`, and the length of its mark.

    Raises ValueError if the file is evidently not text in that codec.
    """
    codec, skip = codecs.lookup(encoding).name.removesuffix("-sig"), 0
    for mark, marked_codec in _MARKS:
        if head.startswith(mark):
            codec, skip = marked_codec, len(mark)
            break
    if codec in ("utf-16", "utf-32"):
        # The wrong byte order would decode without an error. The zero bytes of ASCII show it.
        big_endian = head[0::4].count(0) > head[1::4].count(0) or head[:2] == b"\0\0"
        codec += "-be" if big_endian else "-le"
    _refuse_binary(head[skip:], name, codec)
    return codec, skip


def _refuse_binary(head: bytes, name: str, codec: str) -> None:
    """Refuse binary data, which latin-1 or an `errors` handler would turn into words."""
    if head.startswith(PARQUET_MARK):
        raise ValueError(table_advice(f"{name} is a Parquet table, not plain text."))
    for start, description in _OTHER_FORMATS.items():
        if head.startswith(start) and b"\0" in head:
            raise ValueError(f"{name} is {description}")
    text = to_utf8(head[:SAMPLE_BYTES].decode(codec, "ignore"))
    controls = len(text) - len(text.translate(None, _CONTROLS))
    if _PDF.match(head) or (b"\0" in text and controls >= max(3, len(text) / 25)):
        remedy = "Extract its text, or if it is text, name its encoding, as in {encoding='utf-16'}."
        raise ValueError(Message(f"{name} looks like a binary file, not {codec} text.", remedy))


def table_advice(cause: str) -> Message:
    """Say how to read a table that was given as plain text."""
    remedy = "To read one of its columns, pass w2v.TextColumn(file, column) as the corpus."
    return Message(cause, remedy, shell="To read one of its columns, name it with {column}.")


def undecodable(error: UnicodeDecodeError, name: str, line: int, codec: str) -> UndecodableError:
    """Restate a decoding error with its file, its line and its remedy."""
    bad = error.object[error.start : error.end]
    if error.reason in ("unexpected end of data", "truncated data"):
        cause = "the text ends inside a character, so it may be cut short"
    else:
        cause = f"{bad!r} is not valid {codec}"
    reason = Message(
        f"{name}, line {line}: {cause}.",
        "If the file is in another encoding, name it, as in {encoding='cp1252'} or "
        "{encoding='latin-1'}; to pass over bad bytes, use {errors='replace'}.",
    )
    return UndecodableError(codec, bytes(bad), 0, len(bad), reason)


def _from_bytes(stream: BinaryIO, name: str, encoding: str, errors: str) -> Iterator[bytes]:
    """Decode a stream and encode it as UTF-8, counting its lines for the sake of errors."""
    head = stream.read(SAMPLE_BYTES)
    codec, skip = choose_codec(head, name, encoding)
    decoder = codecs.getincrementaldecoder(codec)(errors)
    feeds = returns = 0
    for raw in chain([head[skip:]], iter(partial(stream.read, CHUNK_BYTES), b""), [None]):
        state = decoder.getstate()
        failure = None
        if codec == "utf-8" and raw and not state[0] and raw.isascii():
            chunk = raw
        else:
            try:
                chunk = to_utf8(decoder.decode(raw or b"", final=raw is None))
            except UnicodeDecodeError as error:
                # A reader that stops before the bad line must not fail because of it.
                decoder.setstate((b"", state[1]))
                chunk, failure = to_utf8(decoder.decode(error.object[: error.start])), error
        feeds += chunk.count(b"\n")
        returns += 0 if feeds else chunk.count(b"\r")
        yield chunk
        if failure:
            raise undecodable(failure, name, (feeds or returns) + 1, codec) from None


def _with_lf(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Make every line end an LF. A lone CR ends a line only in a text that has no LF.

    Python's universal newlines would end a line at any stray CR, and so shift the tags of all later
    documents. From a first CR, the text is therefore held back until an LF or the end is reached.
    """
    with tempfile.SpooledTemporaryFile(8 * CHUNK_BYTES) as held:
        sizes: list[int] = []
        for chunk in filter(None, chunks):
            if b"\n" in chunk:
                held.seek(0)
                yield from _without_crlf(chain(map(held.read, sizes), [chunk], chunks))
                return
            if sizes or b"\r" in chunk:
                sizes.append(held.write(chunk))
            else:
                yield chunk
        held.seek(0)
        yield from (held.read(size).replace(b"\r", b"\n") for size in sizes)


def _without_crlf(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Replace CRLF with LF, even where the two are in different chunks."""
    held = b""
    for chunk in chunks:
        chunk, held = held + chunk, b""
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n")
            if chunk.endswith(b"\r"):
                chunk, held = chunk[:-1], b"\r"
        if chunk:
            yield chunk
    if held:
        yield held
