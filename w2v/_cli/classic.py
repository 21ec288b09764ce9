"""Translate word2vec.c's command line into `w2v train`'s, with that program's defaults."""

from w2v._cli.console import UserError

_RENAMED = {
    "-output": "--output",
    "-size": "--vector-size",
    "-window": "--window",
    "-sample": "--sample",
    "-negative": "--negative",
    "-threads": "--workers",
    "-iter": "--epochs",
    "-min-count": "--min-count",
    "-save-vocab": "--save-vocab",
    "-read-vocab": "--read-vocab",
}
_WHOLE_NUMBERS = {"-cbow": 1, "-hs": 0, "-binary": 0, "-debug": 2, "-classes": 0}
_FLAGS = {"-train", "-alpha", *_RENAMED, *_WHOLE_NUMBERS}
_FINAL_RATE = 1e-4  # The learning rate falls to this fraction of its first value.


def translate(words: list[str]) -> list[str]:
    """Return the command line as it is, unless it uses word2vec.c's flags."""
    rest = words[1:] if words[0] == "train" else words
    if not (words[0] == "train" or words[0].startswith("-")) or _FLAGS.isdisjoint(rest):
        return words

    given: dict[str, str] = {}
    others = []  # w2v's own flags may be mixed in.
    remaining = iter(rest)
    for word in remaining:
        if word not in _FLAGS:
            if len(word) > 2 and word[0] == "-" and word[1].isalpha():
                raise UserError(f"word2vec.c has no flag {word}; w2v's own start with two dashes")
            others.append(word)
        elif (value := next(remaining, None)) is None:
            raise UserError(f"{word} needs a value")
        else:
            given.setdefault(word, value)  # word2vec.c takes the first value of a flag.
    if "-train" not in given:
        flag = next(iter(given))
        raise UserError(
            f"{flag} is word2vec.c's flag, and goes with -train FILE; "
            f"w2v's own start with two dashes. See `w2v train --help`"
        )
    return ["train", given["-train"], *_own_flags(given), *others]


def _own_flags(given: dict[str, str]) -> list[str]:
    cbow, hs, binary, debug, classes = (
        int(_number(given, flag, default)) for flag, default in _WHOLE_NUMBERS.items()
    )
    alpha = _number(given, "-alpha", 0.05 if cbow else 0.025)
    flags = [f"{_RENAMED[flag]}={value}" for flag, value in given.items() if flag in _RENAMED]
    flags += [f"--alpha={alpha}", f"--min-alpha={alpha * _FINAL_RATE}"]
    flags += [f"--sg={int(not cbow)}", f"--hs={int(bool(hs))}"]
    flags.append(
        f"--classes={classes}" if classes else f"--format={'binary' if binary else 'text'}"
    )
    return flags if debug > 0 else [*flags, "--quiet"]


def _number(given: dict[str, str], flag: str, default: float) -> float:
    try:
        return (int if flag in _WHOLE_NUMBERS else float)(given.get(flag, default))
    except ValueError:
        raise UserError(f"{flag} takes a number, not {given[flag]!r}") from None
