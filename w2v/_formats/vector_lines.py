"""What a line of a word2vec text file means, where the native parser has declined it."""

import re

MAX_DIMENSIONS = 1_000_000
MAX_KEY_BYTES = 1 << 20

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})\s*")
_FIELD = re.compile(rb"[^ \t]+")
_INTEGER = re.compile(rb"[+-]?\d+")
_NUMBER = re.compile(rb"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_SPARSE_ROW = re.compile(rb"\S+([ \t]+\d+:[-+.\deE]+)+\s*")


def shown(data: bytes) -> str:
    """Quote the start of some bytes for a message."""
    return repr(data[:40].decode("utf-8", "replace") + "..." * (len(data) > 40))


def parse_header(line: bytes) -> tuple[int, int] | None:
    """Return the rows and dimensions that a header gives, or None if the line is not one."""
    match = _HEADER.fullmatch(line)
    return (int(match[1]), int(match[2])) if match else None


def refuse_sparse(name: str, data: bytes) -> None:
    """Raise ValueError if any of the first lines of `data` is a key and `index:value` fields."""
    for line in data.split(b"\n", 5)[:5]:
        if _SPARSE_ROW.fullmatch(line):
            raise ValueError(
                f"{name} holds sparse vectors, as index:value in {shown(line)}. "
                "Only dense vectors can be loaded: write out every value of each row"
            )


def is_fraction(field: bytes) -> bool:
    """Tell whether a field is written as a number, but not as a whole one."""
    return bool(_NUMBER.fullmatch(field)) and not _INTEGER.fullmatch(field)


def count_values(line: bytes) -> int:
    """Count the numbers that follow the key, for a file that has no header to say."""
    line = line.rstrip(b" \t\r")
    fields = _FIELD.findall(line)[1:]
    if line.count(b"\t") == 1 and all(map(_NUMBER.fullmatch, line.partition(b"\t")[2].split(b" "))):
        return line.partition(b"\t")[2].count(b" ") + 1
    words = (count for count, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field))
    return next(words, len(fields))


def split_row(line: bytes, size: int) -> tuple[bytes, list[bytes]]:
    """Return the key and the `size` values of a line, whose key may hold spaces or tabs."""
    line = line.rstrip(b" \t\r")
    # Single spaces after a key without any, or after the last tab, leave no doubt about the key.
    for key, separator, rest in (line.partition(b" "), line.rpartition(b"\t")):
        values = rest.split(b" ")
        if separator and len(values) == size and all(map(_NUMBER.fullmatch, values)):
            return key, values

    fields = list(_FIELD.finditer(line))
    if len(fields) < size or (len(fields) == size and fields[0].start() == 0):
        raise ValueError(f"{shown(line)} has {max(len(fields) - 1, 0)} values, not {size}")
    values = [field[0] for field in fields[-size:]]
    for value in values:
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"expected {size} numbers after the key, but found {shown(value)}")
    if len(fields) == size:  # The key itself is white space.
        return line[: fields[0].start() - 1], values
    last_word = fields[-size - 1]
    # "area 51" may stand before fractions; any other number there is a value too many.
    is_name = _INTEGER.fullmatch(last_word[0]) and all(map(is_fraction, values))
    if len(fields) > size + 1 and _NUMBER.fullmatch(last_word[0]) and not is_name:
        raise ValueError(
            f"{shown(line)} has {count_values(line)} values, not {size}. "
            "If its key ends in a number, put a tab between the key and the values"
        )
    return line[fields[0].start() : last_word.end()], values


def text_label(key: bytes) -> bytes:
    """Return a key and the separator that lets `split_row` find it again: if possible, a space."""
    if b" " not in key:
        return key + b" "
    is_plain = key == key.strip(b" \t") and b"\t" not in key
    return key + (b" " if is_plain and not _NUMBER.fullmatch(key.rpartition(b" ")[2]) else b"\t")
